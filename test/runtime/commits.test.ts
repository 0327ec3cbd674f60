import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connectionLost, gate } from "../support/database-tap.js";
import { ask, chain, end, numbered, post, set, wait } from "../support/graph.js";
import { describeEvent, eventually, hurryRetries, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const call = (path: string) => post(world.mock.url(path));
const counts = (...paths: string[]) => paths.map((path) => world.mock.calls(path).length);

/** Time for what must not happen to show itself. */
const lull = () => sleep(50);

describe("the cost in commits", () => {
  // On a busy machine a run could use up its turn and so split a commit. With the clock stopped it never does.
  const stopClock = () => vi.useFakeTimers({ toFake: ["Date", "performance"] });

  test.each([0, 1, 10])("of %i side effects in a row, with pure nodes between them, is one more", async (count) => {
    const runtime = await world.open();
    const workflow = await runtime.publish(
      chain(numbered(count * 3 + 2, (index) => (index % 3 === 2 ? call("/a") : set(1)))),
    );
    stopClock();
    expect((await runtime.finish(workflow)).status).toBe("SUCCEEDED");
    expect([counts("/a"), runtime.tap.commits]).toEqual([[count], count + 1]);
  });

  test("of many pure runs that start together is one", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain(numbered(10, () => set(1))));
    await runtime.finish(workflow);
    stopClock();
    runtime.tap.commits = 0;
    await Promise.all(Array.from({ length: 100 }, () => runtime.finish(workflow)));
    expect(runtime.tap.commits).toBe(1);
  });
});

test("no reply, event or side effect comes before its commit", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: call("/a"), b: call("/b") }));
  const seen: string[] = [];
  const results = await runtime.subscriptions.nodeResultsOfWorkflow(workflow);
  const watching = (async () => {
    for await (const { nodeId } of results) if (seen.push(nodeId) === 4) break;
  })();
  const first = runtime.tap.holdNextCommit();
  const replied = vi.fn();
  runtime.start(workflow).then(replied);
  await first.reached.then(lull);
  expect([replied.mock.calls, seen, counts("/a")]).toEqual([[], [], [0]]);

  const reached = gate();
  let release = () => {};
  world.mock.on("/a", () => {
    const second = runtime.tap.holdNextCommit();
    release = second.release;
    second.reached.then(reached.open);
    return undefined;
  });
  first.release();
  await reached.opened.then(lull);
  expect([replied.mock.calls.length, seen, counts("/b")]).toEqual([1, ["start"], [0]]);
  release();
  await watching;
  expect(seen).toEqual(["start", "a", "b", "end"]);
});

test("commits whose replies are lost are sent again, and nothing happens twice", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: call("/a"), b: call("/b"), end: end("{{ start }}") }));
  let taken = 0;
  runtime.tap.onCommit = async (send) => {
    const rows = await send();
    const isLost = rows.length > 0 && ++taken % 2 === 1;
    if (isLost) throw connectionLost();
    return rows;
  };
  const input = "x".repeat(5000);
  const started = await runtime.start(workflow, { input, idempotencyKey: "k" });
  const events = await runtime.events(started);

  expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  expect((await runtime.events(started)).map(describeEvent)).toEqual(events.map(describeEvent));
  expect(await runtime.history.output(await runtime.executions.get(started))).toBe(input);
  expect([counts("/a", "/b"), runtime.logged]).toEqual([[1, 1], []]);
});

test("a start whose reply is lost stays one execution, though its workflow changes before it is sent again", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: call("/a") }));
  runtime.tap.onNextCommit(async (send) => {
    await send();
    await runtime.workflows.update(workflow, chain({}), { publish: true });
    throw connectionLost();
  });
  expect(await runtime.finish(workflow)).toMatchObject({ version: 1, status: "SUCCEEDED" });
  expect([counts("/a"), (await runtime.executions.list("default", {})).edges.length]).toEqual([[1], 1]);
});

test("a writer whose execution was taken over is fenced, and starts no call", async () => {
  const [stale, successor] = [await world.open(), await world.open()];
  const late = gate();
  world.mock.on("/a", async ({ count }) => ({ json: count === 1 ? await late.opened.then(() => "stale") : "fresh" }));
  const started = await stale.start(
    await stale.publish(chain({ a: call("/a"), b: call("/b"), end: end("{{ a.body }}") })),
  );
  await eventually(() => expect(counts("/a")).toEqual([1]));
  const following = stale.events(started);
  await successor.recover();
  await successor.reaches(started, "SUCCEEDED");
  const stored = await world.dump();

  late.open();
  expect((await following).map(describeEvent)).toEqual((await successor.events(started)).map(describeEvent));
  await lull();
  expect([counts("/a", "/b"), await world.dump()]).toEqual([[2, 1], stored]);
  expect(await stale.history.output(await stale.executions.get(started))).toBe("fresh");
});

test("a stale writer is fenced even while it is ahead of its successor", async () => {
  const [stale, successor] = [await world.open(), await world.open()];
  const answers = [gate(), gate()];
  world.mock.on("/a", ({ count }) => answers[count - 1].opened.then(() => undefined));
  const started = await stale.start(await stale.publish(chain({ a: call("/a"), pure: set(1), b: call("/b") })));
  await eventually(() => expect(counts("/a")).toEqual([1]));
  await successor.recover();
  await eventually(() => expect(counts("/a")).toEqual([2]));

  const refused = gate();
  stale.tap.onNextCommit((send) => send().finally(refused.open));
  answers[0].open();
  await refused.opened.then(lull);
  expect([counts("/b"), (await successor.fates(started)).a]).toEqual([[0], "RUNNING"]);
  answers[1].open();
  await successor.reaches(started, "SUCCEEDED");
});

test("a row that the database refuses fails no other execution of its batch", async () => {
  const runtime = await world.open();
  await world.query("alter table stepgraph.journal add constraint picky check (records not like '%poison%')");
  onTestFinished(async () => void (await world.query("alter table stepgraph.journal drop constraint picky")));
  const workflow = await runtime.publish(chain({ a: call("/a") }));
  const inputs = Array.from({ length: 20 }, (_, index) => (index === 13 ? "poison" : index));
  const outcomes = await Promise.all(
    inputs.map((input) =>
      runtime.finish(workflow, input).then(
        ({ status }) => status,
        () => "refused",
      ),
    ),
  );

  expect(outcomes).toEqual(inputs.map((input) => (input === "poison" ? "refused" : "SUCCEEDED")));
  expect([counts("/a"), (await runtime.executions.list("default", {})).edges.length]).toEqual([[19], 19]);
  expect(runtime.logged.join()).not.toContain("poison");
});

describe("an append that the database refuses every time", () => {
  async function open() {
    hurryRetries();
    await world.query("alter table stepgraph.journal add constraint picky check (records not like '%poison%')");
    onTestFinished(async () => void (await world.query("alter table stepgraph.journal drop constraint picky")));
    return world.open();
  }

  test("fails its execution after a few tries, so that its call is not repeated without end", async () => {
    const runtime = await open();
    world.mock.on("/a", () => ({ json: "poison" }));
    const started = await runtime.start(await runtime.publish(chain({ a: call("/a"), b: call("/b") })));

    expect(await runtime.errorOf(started)).toMatchObject({
      code: "execution.not_recorded",
      message: expect.stringContaining("SQLSTATE 23514"),
    });
    expect(await runtime.fates(started)).toMatchObject({ a: "STOPPED", b: "EXECUTION_ENDED" });
    expect(counts("/a", "/b")).toEqual([3, 0]);
  });

  test("is not held against an execution that gets further in between", async () => {
    const runtime = await open();
    const paths = ["/a", "/b", "/c", "/d"];
    for (const path of paths) world.mock.on(path, ({ count }) => ({ json: count === 1 ? "poison" : "fine" }));
    await runtime.outputOf(await runtime.start(await runtime.publish(chain(numbered(4, (at) => call(paths[at]))))));
    expect(counts(...paths)).toEqual([2, 2, 2, 2]);
  });

  test("leaves a question open if it is that of an answer", async () => {
    const runtime = await open();
    const waiting = await runtime.run(chain({ a: ask("?") }));
    const [{ id: interactionId }] = await runtime.asked(waiting);
    for (let tries = 0; tries < 4; tries++) {
      await expect(runtime.questions.answer(waiting, { interactionId, answer: { value: "poison" } })).rejects.toThrow();
      await sleep(150);
    }
    await runtime.questions.answer(waiting, { interactionId, answer: { value: 1 } });
    expect(await runtime.outputOf(waiting)).toEqual({ value: 1 });
  });
});

describe("in an outage", () => {
  const broken = () => Promise.reject(connectionLost());

  test("callers get UNAVAILABLE, and everything goes on once the database answers", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({ a: call("/a"), b: call("/b") }));
    runtime.tap.onCommit = broken;
    await expect(runtime.start(workflow, { idempotencyKey: "k" })).rejects.toMatchObject({ code: "UNAVAILABLE" });
    await expect(runtime.start(workflow)).rejects.toMatchObject({ code: "UNAVAILABLE" });
    expect([await runtime.isReady(), counts("/a")]).toEqual([false, [0]]);

    runtime.tap.onCommit = (send) => send();
    await eventually(async () => expect(await runtime.isReady()).toBe(true));
    await runtime.reaches(await runtime.start(workflow, { idempotencyKey: "k" }), "SUCCEEDED");
    expect(counts("/a", "/b")).toEqual([1, 1]);
  });

  test("a timer that falls due waits quietly", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({ a: wait(2000) }));
    const { startedAt } = await runtime.reaches(await runtime.start(workflow), "WAITING");
    runtime.tap.onCommit = broken;
    await expect(runtime.start(workflow)).rejects.toMatchObject({ code: "UNAVAILABLE" });
    await sleep(startedAt + 2300 - Date.now());
    expect(runtime.logged.length).toBeLessThanOrEqual(2);
  });

  test("a stop that fails for want of the journal does not cost the execution its timer", async () => {
    const [first, second] = [await world.open(), await world.open()];
    const waiting = await first.reaches(await first.start(await first.publish(chain({ a: wait(2000) }))), "WAITING");
    await first.close(0);
    second.tap.onRead = broken;
    await expect(second.executions.stop(waiting)).rejects.toThrow();
    second.tap.onRead = (send) => send();
    await second.recover();
    await second.reaches(waiting, "SUCCEEDED");
  });

  test("a shutdown does not wait for the database, and tells callers UNAVAILABLE", async () => {
    const runtime = await world.open();
    const workflow = await runtime.publish(chain({}));
    const tried = gate();
    runtime.tap.onCommit = () => broken().finally(tried.open);
    const refusal = runtime.start(workflow).catch((error) => error);
    await tried.opened;
    await runtime.close(0);
    expect(await refusal).toMatchObject({ code: "UNAVAILABLE" });
  });
});
