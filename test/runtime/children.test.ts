import { describe, expect, test } from "vitest";
import { gate } from "../support/database-tap.js";
import { atEveryStatement, FAULTS } from "../support/faults.js";
import { ask, chain, end, fail, graph, looping, node, post, set, start, wait } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { eventually, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const HOUR = 3_600_000;
const sub = ({ id }: { id: string }, options?: object) => node("subworkflow", { workflowId: id }, options);
const called = (path: string) => eventually(() => expect(world.mock.calls(path)).not.toEqual([]));

test("each round's child runs the published version, and gives its output", async () => {
  const runtime = await world.open();
  const child = await runtime.publish(chain({ end: end("{{ start * 2 }}") }));
  await runtime.workflows.update(child, chain({ end: end("a draft") }), { publish: false });
  const items = Array.from({ length: 30 }, (_, index) => index);
  const parent = await runtime.run(looping(node("for_each", { items, concurrency: 8 }), { a: sub(child) }));

  expect(await runtime.outputOf(parent)).toEqual({ results: items.map((item) => item * 2), errors: [] });
  const children = await runtime.executionsOf(child);
  expect(children.map((each) => each.parent?.ancestors)).toEqual(items.map(() => [parent.id]));
});

test("a child's error message shows on its parent, and each retry gets a new child", async () => {
  const runtime = await world.open();
  const child = await runtime.publish(chain({ a: fail("Out of stock.") }));
  const parent = await runtime.run(chain({ a: sub(child, { retry: { attempts: 3, delayMs: 1 } }) }));
  expect(await runtime.errorOf(parent)).toMatchObject({
    code: "subworkflow.failed",
    message: expect.stringContaining("Out of stock."),
  });
  expect(await runtime.executionsOf(child)).toHaveLength(3);
});

test("a child that cannot be started fails its node with the reason", async () => {
  const runtime = await world.open();
  const strict = await runtime.publish(chain({ start: start({ name: "id", required: true }) }));
  const foreign = await runtime.publish(chain({}), "other");
  for (const [child, reason] of [
    [strict, /"id"/],
    [foreign, /no workflow/],
    [{ id: "nothing" }, /no workflow/],
  ] as const) {
    const error = await runtime.errorOf(await runtime.run(chain({ a: sub(child) }), {}));
    expect(error).toMatchObject({ code: "subworkflow.start", message: expect.stringMatching(reason) });
  }
});

test("a workflow that calls itself ends at the limit of depth", async () => {
  const runtime = await world.open({ limits: { maxChildDepth: 3 } });
  const workflow = await runtime.publish(chain({}));
  await runtime.workflows.update(workflow, chain({ a: sub(workflow) }), { publish: true });
  expect((await runtime.errorOf(await runtime.finish(workflow)))?.message).toContain("STEPGRAPH_MAX_CHILD_DEPTH");
  expect(await runtime.executionsOf(workflow)).toHaveLength(4);
});

describe("a child is stopped", () => {
  test("with its parent, however far down, and its call is aborted", async () => {
    const runtime = await world.open();
    world.mock.on("/a", hang);
    const inner = await runtime.publish(chain({ a: post(world.mock.url("/a")) }));
    const parent = await runtime.start(
      await runtime.publish(chain({ a: sub(await runtime.publish(chain({ a: sub(inner) }))) })),
    );
    await called("/a");
    await runtime.executions.stop(parent);
    await runtime.reaches((await runtime.executionsOf(inner))[0], "STOPPED");
    await eventually(() => expect(world.mock.calls("/a")[0].aborted).toBe(true));
  });

  test("by itself, which fails its parent with no retry", async () => {
    const runtime = await world.open();
    const child = await runtime.publish(chain({ a: ask("?") }));
    const parent = await runtime.run(chain({ a: sub(child, { retry: { attempts: 3 } }) }));
    await runtime.executions.stop((await runtime.executionsOf(child))[0]);
    expect((await runtime.errorOf(parent))?.code).toBe("subworkflow.stopped");
    expect(await runtime.executionsOf(child)).toHaveLength(1);
  });

  test("when its node's time is up, though the parent goes on", async () => {
    const runtime = await world.open();
    const child = await runtime.publish(chain({ a: wait(HOUR) }));
    const parent = await runtime.run(chain({ a: sub(child, { timeoutMs: 300, onError: "continue" }), b: ask("?") }));
    await runtime.reaches(
      await eventually(async () => (await runtime.executionsOf(child))[0] ?? Promise.reject()),
      "STOPPED",
    );
    expect(await runtime.fates(parent)).toMatchObject({ a: "FAILED", b: "WAITING" });
  });

  test("when another node of its parent fails", async () => {
    const runtime = await world.open();
    const child = await runtime.publish(chain({ a: wait(HOUR) }));
    const parent = await runtime.run(graph({ a: sub(child), b: fail("no") }, "start > a > end", "start > b > end"));
    expect(await runtime.fates(parent)).toMatchObject({ a: "STOPPED", b: "FAILED" });
    await runtime.reaches((await runtime.executionsOf(child))[0], "STOPPED");
  });

  test("even if a crash kept its parent from ever noting it", async () => {
    const first = await world.open();
    const child = await first.publish(chain({ a: wait(HOUR) }));
    const workflow = await first.publish(chain({ a: sub(child) }));
    first.tap.onCommit = (send) => {
      if (first.tap.commits === 2) first.tap.breakStatement(2, { forGood: true });
      return send();
    };
    const parent = await first.start(workflow);
    const runtime = await world.open();
    const orphan = await eventually(async () => (await runtime.executionsOf(child))[0] ?? Promise.reject());
    await first.close(0);
    expect((await runtime.fates(parent)).a).toBe("RUNNING");
    await runtime.executions.stop(parent);
    await runtime.reaches(orphan, "STOPPED");
  });
});

test("a child's end reaches a parent that another process has taken over meanwhile", async () => {
  const [stale, successor] = [await world.open(), await world.open()];
  const child = await stale.publish(chain({ a: ask("?"), end: end("done") }));
  // The stale process never gets past its first call, and so never learns that it lost the parent.
  world.mock.on("/a", ({ count }) => (count === 1 ? hang() : undefined));
  const parent = await stale.start(await stale.publish(chain({ a: post(world.mock.url("/a")), b: sub(child) })));
  await called("/a");
  await successor.recover();
  const [{ id: interactionId, executionId: id }] = await successor.asked(parent);
  await eventually(async () =>
    expect(await world.query("select from stepgraph.executions where owner is not null")).toEqual([]),
  );
  await stale.questions.answer({ tenant: "default", id }, { interactionId, answer: {} });
  expect(await successor.outputOf(parent)).toBe("done");
});

describe.each(FAULTS)("after $name at any statement", (fault) => {
  test("just as a child ends, its parent goes on", async () => {
    const statements = await atEveryStatement(world, fault, async (first) => {
      const [path, answer] = [`/${crypto.randomUUID()}`, gate()];
      world.mock.on(path, () => answer.opened.then(() => ({ json: "done" })));
      const child = await first.publish(chain({ a: post(world.mock.url(path)), end: end("{{ a.body }}") }));
      const parent = await first.start(await first.publish(chain({ a: sub(child) })));
      await called(path);
      const resting = `select from stepgraph.executions where id = '${parent.id}' and owner is null`;
      await eventually(async () => expect(await world.query(resting)).toHaveLength(1));
      return { act: answer.open, check: async (runtime) => expect(await runtime.outputOf(parent)).toBe("done") };
    });
    expect(statements).toBeGreaterThan(3);
  });

  test("of a whole run with a child, the child is started once", async () => {
    const statements = await atEveryStatement(world, fault, async (first) => {
      const child = await first.publish(chain({ a: set("done") }));
      const workflow = await first.publish(chain({ a: sub(child) }));
      const request = { idempotencyKey: "once" };
      return {
        act: () => first.start(workflow, request),
        async check(runtime) {
          expect(await runtime.outputOf(await runtime.start(workflow, request))).toBe("done");
          expect(await runtime.executionsOf(child)).toHaveLength(1);
        },
      };
    });
    expect(statements).toBeGreaterThan(6);
  });

  test("of a parent's stop, its child is stopped", async () => {
    await atEveryStatement(world, fault, async (first) => {
      const child = await first.publish(chain({ a: ask("?") }));
      const parent = await first.run(chain({ a: sub(child) }));
      return {
        act: () => first.executions.stop(parent),
        async check(runtime) {
          await runtime.executions.stop(parent);
          await runtime.reaches((await runtime.executionsOf(child))[0], "STOPPED");
        },
      };
    });
  });
});
