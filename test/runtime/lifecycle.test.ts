import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { gate } from "../support/database-tap.js";
import { assign, chain, end, graph, node, post, set, wait } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { describeEvent, eventually, PATIENCE_MS, skipTime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const HOUR = 3_600_000;
const call = (path: string, options?: object) => post(world.mock.url(path), options);
const called = (path: string, times = 1) => eventually(() => expect(world.mock.calls(path)).toHaveLength(times));
const owners = () =>
  world.query("select owner is not null as owned, wake_at is not null as timed from stepgraph.executions");

describe("a stop", () => {
  test("aborts the call in flight, stops what waits, skips the rest, and is final", async () => {
    const runtime = await world.open();
    world.mock.on("/a", hang);
    const document = graph({ a: call("/a"), b: wait(HOUR), c: call("/c") }, "start > a > c > end", "start > b > end");
    const started = await runtime.start(await runtime.publish(document));
    await called("/a");

    const [stopped, twice] = await Promise.all([runtime.executions.stop(started), runtime.executions.stop(started)]);
    expect([stopped.status, twice.status]).toEqual(["STOPPED", "STOPPED"]);
    expect(await runtime.fates(stopped)).toEqual({
      start: "SUCCEEDED",
      a: "STOPPED",
      b: "STOPPED",
      c: "EXECUTION_ENDED",
      end: "EXECUTION_ENDED",
    });
    await eventually(() => expect(world.mock.calls("/a")[0].aborted).toBe(true));
    expect(stopped).toMatchObject(await runtime.executions.stop(started));
  });

  test("answers with an ended execution as it is", async () => {
    const runtime = await world.open();
    const ended = await runtime.run(chain({}));
    expect(await runtime.executions.stop(ended)).toEqual(ended);
  });

  test("that comes while a call's start is being committed keeps the call from being made", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({ a: call("/a"), b: call("/b") }));
    const held = gate();
    let commit = { reached: held.opened, release() {} };
    world.mock.on("/a", () => {
      commit = runtime.tap.holdNextCommit();
      commit.reached.then(held.open);
      return undefined;
    });
    const started = await runtime.start(workflow);
    await held.opened;
    const stopping = runtime.executions.stop(started);
    commit.release();
    expect([(await stopping).status, world.mock.calls("/b")]).toEqual(["STOPPED", []]);
  });
});

describe("a long timer", () => {
  test("holds no worker, and wakes by itself", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({ a: wait(2000) }));
    const ending = runtime.finish(workflow, "kept");
    await eventually(async () => expect(await owners()).toEqual([{ owned: false, timed: true }]));
    const ended = await ending;
    expect([ended.status, await runtime.history.output(ended)]).toEqual(["SUCCEEDED", "kept"]);
    expect(ended.finishedAt).toBeGreaterThanOrEqual(ended.startedAt + 2000);
    expect(await owners()).toEqual([{ owned: false, timed: false }]);
  });

  test("is woken by a new runtime once it is due, and no sooner", async () => {
    const first = await world.open();
    world.mock.on("/a", ({ count }) => ({ status: count === 1 ? 503 : 200 }));
    const documents = [
      chain({ a: wait(HOUR) }),
      chain({ a: call("/a", { retry: { delayMs: HOUR } }) }),
      chain({ a: node("wait", { until: "9999-12-31T23:59:59-05:00" }) }),
    ];
    const [slept, retried, later] = await Promise.all(
      documents.map(async (each) => first.reaches(await first.start(await first.publish(each)), "WAITING")),
    );
    await first.close(0);

    skipTime(HOUR + 1000);
    const second = await world.open();
    await second.recover();
    await second.reaches(slept, "SUCCEEDED");
    await second.reaches(retried, "SUCCEEDED");
    expect(await second.executions.get(later)).toEqual(later);
    expect((await second.executions.stop(later)).status).toBe("STOPPED");
    expect(second.logged).toEqual([]);
  });
});

describe("after a shutdown", () => {
  const threeCalls = () => ({
    ...chain({
      n: assign({ name: "n", operation: "add", value: 1 }),
      a: call("/a"),
      b: call("/b", { retry: { attempts: 2, delayMs: 0 } }),
      c: call("/c"),
      end: end(["{{ $vars.n }}", "{{ a.status }}"]),
    }),
    variables: { n: 0 },
  });

  test("a call that was cut off is made again under its key, at no cost to its retries, and no other is", async () => {
    const first = await world.open();
    world.mock.on("/b", ({ count }) => (count === 1 ? hang() : { status: count === 2 ? 503 : 200 }));
    const started = await first.start(await first.publish(threeCalls()));
    await called("/b");
    await first.close(0);

    const second = await world.open();
    await second.recover();
    const events = await second.events(started);
    expect(await second.history.output(await second.executions.get(started))).toEqual([1, 200]);
    expect(["/a", "/b", "/c"].map((path) => world.mock.calls(path).length)).toEqual([1, 3, 1]);
    expect(new Set(world.mock.calls("/b").map(({ headers }) => headers["idempotency-key"])).size).toBe(1);
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    expect(events.map(describeEvent).filter((event) => / b/.test(event))).toEqual([
      "NodeExecuteBefore b",
      "NodeExecuteAfter b SUCCEEDED",
    ]);
  });

  test("a call that ended within the grace time is not made again, and none was started meanwhile", async () => {
    const first = await world.open();
    const answer = gate();
    world.mock.on("/b", () => answer.opened.then(() => undefined));
    const workflow = await first.publish(threeCalls());
    const waiting = first.finish(workflow);
    await called("/b");
    const closing = first.close(PATIENCE_MS);
    await expect(first.start(workflow)).rejects.toMatchObject({ code: "UNAVAILABLE" });
    expect(await first.isReady()).toBe(false);
    answer.open();
    await closing;
    expect([(await waiting).status, world.mock.calls("/c")]).toEqual(["RUNNING", []]);

    const second = await world.open();
    await second.recover();
    await second.reaches(await waiting, "SUCCEEDED");
    expect(["/a", "/b", "/c"].map((path) => world.mock.calls(path).length)).toEqual([1, 1, 1]);
  });

  test("an execution stays on its version", async () => {
    const first = await world.open();
    world.mock.on("/a", ({ count }) => (count === 1 ? hang() : undefined));
    const workflow = await first.publish(chain({ a: call("/a"), end: end("old") }));
    const started = await first.start(workflow);
    await called("/a");
    await first.workflows.update(workflow, chain({ end: end("new") }), { publish: true });
    await first.close(0);
    const second = await world.open();
    await second.recover();
    expect(await second.history.output(await second.reaches(started, "SUCCEEDED"))).toBe("old");
  });

  test("an execution whose node type is missing waits for a process that has it", async () => {
    const own = (run: () => Promise<number>) =>
      defineNode({ name: "own", description: "", config: z.object({}), sideEffects: true, run });
    const first = await world.open({ nodeTypes: [own(hang)] });
    const started = await first.start(await first.publish(chain({ a: node("own"), b: set("{{ a }}") })));
    await first.close(0);

    const second = await world.open();
    await second.recover();
    await eventually(() => expect(second.logged).toEqual([expect.stringMatching(/cannot go on.*own/)]));
    await second.close();
    skipTime(6000);
    const third = await world.open({ nodeTypes: [own(async () => 7)] });
    await third.recover();
    expect(await third.history.output(await third.reaches(started, "SUCCEEDED"))).toBe(7);
  });
});
