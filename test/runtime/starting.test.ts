import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { connectionLost } from "../support/database-tap.js";
import { chain, end, graph, node, post, start, wait } from "../support/graph.js";
import { PATIENCE_MS, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const calling = (path: string) => chain({ a: post(world.mock.url(path)) });
const refusal = (code: string, message = /./) => ({ code, message: expect.stringMatching(message) });

describe("a start", () => {
  test("with a wrong input, workflow or argument stores nothing", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({ start: start({ name: "n", required: true }) }));
    const input = { n: 1 };
    for (const request of [
      {},
      { input, waitMs: -1 },
      { input, idempotencyKey: "" },
      { input, mode: "DEBUG" as const },
    ]) {
      await expect(runtime.start(workflow, request)).rejects.toMatchObject(refusal("BAD_USER_INPUT"));
    }
    await expect(runtime.start({ ...workflow, id: "nope" }, { idempotencyKey: "k" })).rejects.toMatchObject(
      refusal("NOT_FOUND"),
    );
    expect((await runtime.executions.list("default", {})).edges).toEqual([]);
  });

  test("answers as the execution stands when waitMs is up", async () => {
    const runtime = await world.open();
    const { status } = await runtime.start(await runtime.publish(chain({ a: wait(3_600_000) })), { waitMs: 20 });
    expect(status).toMatch(/WAITING|RUNNING/);
  });

  test("takes the published version, or the latest in MANUAL mode", async () => {
    const runtime = await world.open();
    const workflow = (await runtime.workflows.create("default", chain({}))).workflow as never;
    await expect(runtime.start(workflow)).rejects.toMatchObject(refusal("CONFLICT", /not published/));
    await runtime.workflows.publish(workflow);
    await runtime.workflows.update(workflow, chain({ end: end(2) }));
    expect((await runtime.start(workflow, { mode: "MANUAL" })).version).toBe(2);
    expect((await runtime.start(workflow)).version).toBe(1);
  });

  test("sees at once what another runtime has published, and makes no call of the old version", async () => {
    const [runtime, other] = [await world.open(), await world.open()];
    const workflow = await runtime.publish(calling("/old"));
    await runtime.finish(workflow);
    await other.workflows.update(workflow, calling("/new"), { publish: true });
    expect(await runtime.finish(workflow)).toMatchObject({ version: 2, status: "SUCCEEDED" });
    expect([world.mock.calls("/old").length, world.mock.calls("/new").length]).toEqual([1, 1]);
    expect((await runtime.executions.list("default", {})).edges).toHaveLength(2);
  });

  test("sees it even where its first commit has to be sent twice", async () => {
    const [runtime, other] = [await world.open(), await world.open()];
    const workflow = await runtime.publish(chain({}));
    await runtime.finish(workflow);
    await other.workflows.update(workflow, chain({ end: end(2) }), { publish: true });
    runtime.tap.onNextCommit(() => Promise.reject(connectionLost()));
    expect((await runtime.finish(workflow)).version).toBe(2);
  });

  test("takes an input that only the newly published version takes", async () => {
    const [runtime, other] = [await world.open(), await world.open()];
    const workflow = await runtime.publish(chain({ start: start({ name: "n", required: true }) }));
    await runtime.finish(workflow, { n: 1 });
    await other.workflows.update(workflow, chain({}), { publish: true });
    expect((await runtime.finish(workflow, {})).status).toBe("SUCCEEDED");
  });

  test("is refused with the reason where a node type has changed, and the stale edge is kept and flagged", async () => {
    const type = (port: string) =>
      defineNode({
        name: "own",
        description: "",
        config: z.object({}),
        ports: () => ({ branches: [port] }),
        run: () => null,
      });
    const workflow = await (await world.open({ nodeTypes: [type("yes")] })).publish(
      graph({ a: node("own") }, "start > a.yes > end"),
    );
    const runtime = await world.open({ nodeTypes: [type("ok")] });
    const { plan } = await runtime.versions.get({ tenant: "default", workflowId: workflow.id, number: 1 });
    expect([plan.edges.length, plan.diagnostics]).toMatchObject([2, [{ code: "edge.unknown_port", edgeId: "e1" }]]);
    await expect(runtime.start(workflow)).rejects.toMatchObject(refusal("CONFLICT", /"yes"/));
  });
});

describe("an idempotency key", () => {
  test("starts one execution however many race for it, across two runtimes", async () => {
    const runtimes = [await world.open(), await world.open()];
    const workflow = await runtimes[0].publish(calling("/a"));
    const racing = Array.from({ length: 24 }, (_, index) =>
      runtimes[index % 2].start(workflow, { idempotencyKey: `key ${index % 3}` }),
    );
    const started = await Promise.all(racing);

    expect(started.map(({ id }) => started.findIndex((first) => first.id === id))).toEqual(
      started.map((_, index) => index % 3),
    );
    for (const execution of started.slice(0, 3)) await runtimes[0].reaches(execution, "SUCCEEDED");
    expect([world.mock.calls("/a").length, (await runtimes[0].executions.list("default", {})).edges.length]).toEqual([
      3, 3,
    ]);
    expect(runtimes.flatMap(({ logged }) => logged)).toEqual([]);
  });

  test("may be any text, belongs to one workflow, and lets a repeat wait for the first", async () => {
    const runtime = await world.open();
    const [workflow, other] = [await runtime.publish(chain({ a: wait(50) })), await runtime.publish(chain({}))];
    const idempotencyKey = `\0\ud800${"x".repeat(10_000)}`;
    const { id } = await runtime.start(workflow, { idempotencyKey });
    expect(await runtime.start(workflow, { idempotencyKey, waitMs: PATIENCE_MS })).toMatchObject({
      id,
      status: "SUCCEEDED",
    });
    expect((await runtime.start(other, { idempotencyKey })).id).not.toBe(id);
  });
});

describe("a save", () => {
  test("with an error stores nothing, and one with a warning is stored as it was written", async () => {
    const { workflows, versions } = await world.open();
    expect((await workflows.create("default", chain({ a: node("nope") }))).workflow).toBeUndefined();
    expect((await workflows.list("default", {})).edges).toEqual([]);

    const document = { ...graph({ lonely: end("\0\ud800") }, "start > end"), viewport: { zoom: 2 } };
    const { workflow, diagnostics } = await workflows.create("default", document);
    const ref = { tenant: "default", workflowId: workflow?.id as string, number: 1 };
    expect(diagnostics).toMatchObject([{ severity: "WARNING" }]);
    for (const each of [versions, (await world.open()).versions])
      expect((await each.get(ref)).document).toEqual(document);
  });

  test("from one base version succeeds once, however many race", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({}));
    const saves = [1, 2, 3].map((n) => runtime.workflows.update(workflow, chain({ end: end(n) }), { baseVersion: 1 }));
    const outcomes = await Promise.all(
      saves.map((save) =>
        save.then(
          (saved) => saved.workflow?.latestVersion,
          ({ code }) => code,
        ),
      ),
    );
    expect(outcomes.sort()).toEqual([2, "CONFLICT", "CONFLICT"]);
  });

  test("from a file adds a version only when the file has changed", async () => {
    const { workflows } = await world.open();
    const load = async (output: number) =>
      (await workflows.load("default", "file", chain({ end: end(output) }))).workflow;
    const [first, second] = await Promise.all([load(1), load(1)]);
    expect(second).toMatchObject({ id: first?.id, publishedVersion: 1 });
    expect(await load(2)).toMatchObject({ id: first?.id, publishedVersion: 2 });
  });
});
