import { expect, test } from "vitest";
import type { NodeRun } from "../../src/runtime/history/node-run.js";
import type { NodeRunFilter } from "../../src/runtime/history/run-filter.js";
import type { Execution } from "../../src/store/executions.js";
import { restart } from "../support/faults.js";
import { ask, fail, graph, inside, looping, node, post, set, when } from "../support/graph.js";
import { type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const each = (items: unknown, config = {}) => node("for_each", { items, output: null, ...config });
const nameOf = ({ nodeId, iteration, status }: NodeRun) => `${nodeId} ${iteration} ${status}`;

async function find(runtime: TestRuntime, execution: Execution, filter: NodeRunFilter = {}) {
  const runs: NodeRun[] = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await runtime.history.nodeRuns(execution, { first: 1000, ...filter, after });
    runs.push(...page.edges.map(({ node }) => node));
    [after, more] = [page.edges.at(-1)?.cursor, page.hasNextPage];
  }
  return runs;
}

/** Every filter must give what is left of all the runs, which the events tell without any search. */
async function expectExact(runtime: TestRuntime, execution: Execution, filters: NodeRunFilter[]) {
  const all = (await runtime.events(execution))
    .flatMap((event) => (event.type === "NodeExecuteAfter" ? [event.nodeRun] : []))
    .sort((a, b) => a.seq - b.seq);
  for (const filter of filters) {
    const { nodeId, status, iteration } = filter;
    const wanted = all.filter(
      (run) =>
        (nodeId ?? run.nodeId) === run.nodeId &&
        (status?.includes(run.status) ?? true) &&
        (!iteration || String(run.iteration.slice(0, iteration.length || undefined)) === String(iteration)),
    );
    expect(wanted.length, JSON.stringify(filter)).toBeGreaterThan(0);
    expect((await find(runtime, execution, filter)).map(nameOf), JSON.stringify(filter)).toEqual(wanted.map(nameOf));
  }
}

async function charactersRead(runtime: TestRuntime, execution: Execution, filter: NodeRunFilter) {
  runtime.tap.read = 0;
  expect(await find(runtime, execution, filter)).not.toEqual([]);
  return runtime.tap.read;
}

test("runs are found by node, round and status in nested loops whose rounds overlap", async () => {
  const runtime = await world.open();
  const inner = { check: when("$index % 97 === 96"), no: fail("No."), a: set("{{ $index }}") };
  const nodes = {
    outer: each(upTo(40), { concurrency: 32, onItemError: "null" }),
    ...inside("outer", { inner: each(upTo(100), { concurrency: 4, onItemError: "null" }), last: fail("Late.") }),
    ...inside("inner", inner),
  };
  const document = graph(nodes, "start > outer > end", "inner > last", "check.true > no", "check.false > a");
  const execution = await runtime.run(document);
  await expectExact(runtime, execution, [
    {},
    { iteration: [] },
    { iteration: [33], first: 70 },
    { iteration: [39, 99] },
    { iteration: [0], nodeId: "inner" },
    { iteration: [17, 96], status: ["FAILED", "SKIPPED"] },
    { status: ["FAILED"], first: 7 },
    { status: ["SUCCEEDED"], nodeId: "inner", first: 3 },
    { status: ["SKIPPED"], nodeId: "a" },
    { origin: "EXECUTED", iteration: [5], first: 50 },
  ]);
  for (const filter of [{ iteration: [40] }, { iteration: [0, 0, 0] }, { status: [] }, { origin: "PINNED" as const }]) {
    expect(await find(runtime, execution, filter)).toEqual([]);
  }
  expect(await charactersRead(runtime, execution, { nodeId: "a", iteration: [39, 99] })).toBeLessThan(
    runtime.tap.written / 10,
  );
});

test("a failed loop comes before the run that failed it, though it ends last", async () => {
  const runtime = await world.open();
  const body = inside("loop", { check: when("$index === 4211"), no: fail("No.") });
  const execution = await runtime.run(
    graph({ loop: each(upTo(5000)), ...body }, "start > loop > end", "check.true > no"),
  );
  const filter = { status: ["FAILED"] as const, first: 1 };
  expect((await find(runtime, execution, filter)).map(nameOf)).toEqual(["loop  FAILED", "no 4211 FAILED"]);
  expect(await charactersRead(runtime, execution, filter)).toBeLessThan(runtime.tap.written / 8);
});

test("a loop of calls is searched through spans of both levels, and as well without them", async () => {
  const runtime = await world.open();
  world.mock.on("/a", ({ url }) => (/n=(3|700|1099)$/.test(url) ? { status: 400 } : { json: 1 }));
  const body = { a: post(world.mock.url("/a?n={{ $item }}")) };
  const execution = await runtime.run(looping(each(upTo(1100), { onItemError: "null" }), body));
  const levels = await world.query(
    "select distinct span->>'level' as level from stepgraph.journal where span is not null",
  );
  expect(levels).toHaveLength(2);

  const rounds = [0, ...upTo(40).map((n) => 1000 + n), 1099].map((index) => ({ nodeId: "a", iteration: [index] }));
  const filters: NodeRunFilter[] = [...rounds, { status: ["FAILED"], first: 1 }, { iteration: [], first: 2 }];
  await expectExact(runtime, execution, filters);
  const withSpans = await charactersRead(runtime, execution, { iteration: [1099] });
  await world.query("update stepgraph.journal set span = null");
  await expectExact(runtime, execution, filters.slice(-4));
  expect(withSpans).toBeLessThan((await charactersRead(runtime, execution, { iteration: [1099] })) / 2);
});

test("the waiting run of a long loop is found, and its end after a restart", async () => {
  const first = await world.open();
  const body = inside("loop", { check: when("$index === 3000"), a: ask("Go?") });
  const document = graph({ loop: each(upTo(6000)), ...body }, "start > loop > end", "check.true > a");
  const waiting = await first.run(document);
  expect((await find(first, waiting, { status: ["RUNNING", "WAITING"], first: 1 })).map(nameOf)).toEqual([
    "loop  RUNNING",
    "a 3000 WAITING",
  ]);

  const runtime = await restart(world, first);
  const [{ id }] = await runtime.asked(waiting);
  await runtime.questions.answer(waiting, { interactionId: id, answer: { value: "yes" } });
  const ended = await runtime.reaches(waiting, "SUCCEEDED");
  await expectExact(runtime, ended, [
    { iteration: [3000] },
    { iteration: [5999] },
    { nodeId: "a", status: ["SUCCEEDED"] },
  ]);
  expect(await find(runtime, ended, { status: ["WAITING"] })).toEqual([]);
  expect((await find(runtime, waiting, { nodeId: "a", iteration: [3000] })).map(nameOf)).toEqual(["a 3000 WAITING"]);
});

test("a short journal has no labels, and a negative round is refused", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(looping(each(upTo(5)), { a: post(world.mock.url("/a")) }));
  expect(await world.query("select from stepgraph.journal where num_nonnulls(tags, rounds, span) > 0")).toEqual([]);
  await expectExact(runtime, execution, [{ iteration: [4] }, { iteration: [] }]);
  await expect(find(runtime, execution, { iteration: [-1] })).rejects.toThrow("`iteration`");
});

test("the few runs that a retry made again are found among those that it reused", async () => {
  const runtime = await world.open();
  world.mock.on("/a", ({ count }) => (count === 1 ? { status: 400 } : { json: 1 }));
  const body = inside("loop", { check: when("$index === 4999"), a: post(world.mock.url("/a")) });
  const failed = await runtime.run(graph({ loop: each(upTo(5000)), ...body }, "start > loop > end", "check.true > a"));
  const retry = await runtime.executions.retry(failed, { waitMs: 20_000 });

  const all = await find(runtime, retry);
  expect(all.some(({ origin }) => origin === "REUSED")).toBe(true);
  for (const origin of ["EXECUTED", "REUSED"] as const) {
    const wanted = all.filter((run) => run.origin === origin);
    expect((await find(runtime, retry, { origin })).map(nameOf)).toEqual(wanted.map(nameOf));
  }
  const called = await find(runtime, retry, { origin: "EXECUTED", status: ["SUCCEEDED"], nodeId: "a" });
  expect(called.map(nameOf)).toEqual(["a 4999 SUCCEEDED"]);
  expect((await runtime.executions.list("default", { retryOf: failed.id })).edges).toMatchObject([
    { node: { id: retry.id } },
  ]);
});
