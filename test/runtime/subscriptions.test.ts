import { getEventListeners } from "node:events";
import { setImmediate as turn } from "node:timers/promises";
import { expect, test } from "vitest";
import type { ExecutionEvent } from "../../src/runtime/history/events.js";
import { chain, graph, numbered, post, set, wait, when } from "../support/graph.js";
import { collect, describeEvent, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const calls = (count: number) => chain(numbered(count, () => post(world.mock.url("/a"))));
const seqs = (events: ExecutionEvent[]) => events.map(({ seq }) => seq);
const range = (after: number, last: number) => Array.from({ length: last - after }, (_, index) => after + index + 1);

test("an execution's events tell each node's start and end, and a skipped node's end alone", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(graph({ check: when(false) }, "start > check.true > end"));
  expect((await runtime.events(execution)).map(describeEvent)).toEqual([
    "ExecutionStarted",
    "NodeExecuteBefore start",
    "NodeExecuteAfter start SUCCEEDED",
    "NodeExecuteBefore check",
    "NodeExecuteAfter check SUCCEEDED",
    "NodeExecuteAfter end SKIPPED",
    "ExecutionFinished",
  ]);
  expect(seqs(await collect(runtime.subscriptions.nodeResults(execution, 3)))).toEqual([5, 6]);
  expect(await runtime.events(execution, 7)).toEqual([]);
  await expect(runtime.events(execution, -1)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});

test("subscribers that attach at any moment, after any cursor, get each event once and in order", async () => {
  const runtime = await world.open();
  const nodes = numbered(600, (index) =>
    index % 30 === 0 ? post(world.mock.url("/a")) : index % 70 ? set(index) : wait(1),
  );
  const started = await runtime.start(await runtime.publish(chain(nodes)));
  const subscribers: Promise<void>[] = [];
  const lastSeq = 2 * 602 + 2;
  const attach = () => {
    const after = subscribers.length % 2 ? 0 : (subscribers.length * 37) % lastSeq;
    subscribers.push(
      runtime.events(started, after).then((events) => expect(seqs(events)).toEqual(range(after, lastSeq))),
    );
  };
  runtime.tap.onCommit = async (send) => {
    attach();
    const rows = await send();
    attach();
    return rows;
  };
  await runtime.reaches(started, "SUCCEEDED");
  attach();
  await Promise.all(subscribers);
  expect(subscribers.length).toBeGreaterThan(30);
});

test("an event is the same live as when it is read back", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: set(["x".repeat(3000), 2]), b: wait(1) }));
  const session = await runtime.debugSessions.start("default", { workflowId: workflow.id });
  const live = collect(await runtime.subscriptions.nodeResults(session.execution, 0));
  for (let step = 0; step < 4; step++) await runtime.debugSessions.step(session);
  const show = async ({ nodeRun, ...event }: Awaited<typeof live>[number]) => {
    const { seq, attempts, startedAt, durationMs } = nodeRun;
    return [event, seq, attempts, startedAt, durationMs, await nodeRun.input(), await nodeRun.output()];
  };
  const stored = await collect(runtime.subscriptions.nodeResults(session.execution, 0));
  expect(await Promise.all((await live).map(show))).toEqual(await Promise.all(stored.map(show)));
});

test("a subscriber that does not read delays nothing, and loses nothing", async () => {
  const runtime = await world.open();
  const started = await runtime.start(await runtime.publish(calls(20)));
  const events = await runtime.subscriptions.executionEvents(started, 0);
  await events.next();
  const { lastSeq } = await runtime.reaches(started, "SUCCEEDED");
  expect(seqs(await collect(events))).toEqual(range(1, lastSeq));
});

test.each(["return", "abort"])("a subscriber that leaves by %s while it waits is released at once", async (way) => {
  const runtime = await world.open();
  const waiting = await runtime.reaches(
    await runtime.start(await runtime.publish(chain({ a: wait(3_600_000) }))),
    "WAITING",
  );
  const leaving = new AbortController();
  const events = await runtime.subscriptions.executionEvents(waiting, waiting.lastSeq, leaving.signal);
  const pending = events.next();
  await turn();
  if (way === "abort") leaving.abort();
  else await events.return?.();
  expect(await pending).toMatchObject({ done: true });
  expect(getEventListeners(leaving.signal, "abort")).toEqual([]);
});

test("a shutdown ends a subscription with UNAVAILABLE, not as if the execution had ended", async () => {
  const runtime = await world.open();
  const started = await runtime.start(await runtime.publish(chain({ a: wait(3_600_000) })));
  const events = collect(await runtime.subscriptions.executionEvents(started, 0));
  await Promise.all([expect(events).rejects.toMatchObject({ code: "UNAVAILABLE" }), runtime.close()]);
});

test.each(["keeps up", "reads only afterwards"])(
  "a workflow's subscriber that %s gets its later runs alone, each in order",
  async (pace) => {
    const runtime = await world.open();
    const [workflow, other] = [await runtime.publish(calls(3)), await runtime.publish(chain({}))];
    await runtime.finish(workflow);
    const results = await runtime.subscriptions.nodeResultsOfWorkflow(workflow);
    const finishing = Promise.all([other, ...new Array(120).fill(workflow)].map((each) => runtime.finish(each)));
    if (pace !== "keeps up") await finishing;

    const seen = new Map<string, string[]>();
    let count = 0;
    for await (const { executionId, nodeId } of results) {
      seen.set(executionId, [...(seen.get(executionId) ?? []), nodeId]);
      if (++count === 120 * 5) break;
    }
    const expected = (await finishing).slice(1).map(({ id }) => [id, ["start", "n0", "n1", "n2", "end"]] as const);
    expect(seen).toEqual(new Map(expected));
  },
);
