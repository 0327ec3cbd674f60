import { expect, test } from "vitest";
import type { NodeRunFilter } from "../../src/runtime/history/run-filter.js";
import type { Execution } from "../../src/store/executions.js";
import { gate } from "../support/database-tap.js";
import { assign, chain, edge, fail, graph, numbered, post, set, wait, when } from "../support/graph.js";
import { eventually, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

async function runsOf(runtime: TestRuntime, execution: Execution, filter: NodeRunFilter = {}) {
  return (await runtime.history.nodeRuns(execution, filter)).edges.map(({ node }) => node);
}

test("node runs come in the order in which they began or were skipped, with all that they did", async () => {
  const runtime = await world.open();
  const nodes = {
    slow: wait(5),
    check: when(false),
    never: set(1),
    bad: fail("no {{ start }}", { onError: "continue" }),
  };
  const execution = await runtime.run(graph(nodes, "start > slow > bad > end", "start > check.true > never"), 7);
  const runs = await runsOf(runtime, execution);

  const order = runs.map(({ nodeId }) => nodeId);
  expect(order.filter((id) => id !== "never")).toEqual(["start", "slow", "check", "bad", "end"]);
  expect(runs[order.indexOf("never")]).toMatchObject({
    status: "SKIPPED",
    attempts: 0,
    startedAt: null,
    durationMs: null,
  });
  const bad = runs[order.indexOf("bad")];
  expect(bad).toMatchObject({
    status: "FAILED",
    attempts: 1,
    origin: "EXECUTED",
    iteration: [],
    error: { nodeId: "bad" },
  });
  expect(await bad.input()).toEqual({ message: "no 7" });
  expect(bad.startedAt).toBeGreaterThanOrEqual(execution.startedAt + 5);
});

test("in mid-run, edges, variables and node runs are as of the last commit, and a snapshot stays so", async () => {
  const runtime = await world.open();
  const answer = gate();
  world.mock.on("/call", () => answer.opened.then(() => undefined));
  world.mock.on("/flaky", () => ({ status: 503 }));
  const add = assign({ name: "n", operation: "add", value: 1 });
  const flaky = post(world.mock.url("/flaky"), { retry: { delayMs: 3_600_000 } });
  const closed = edge("before", "end", { condition: "false" });
  const nodes = { before: add, call: post(world.mock.url("/call")), after: add, flaky };
  const document = graph(nodes, "start > before > call > after > end", closed, "start > flaky");
  const started = await runtime.start(await runtime.publish({ ...document, variables: { n: 0, k: "k" } }));

  const snapshot = await eventually(async () => {
    const execution = await runtime.executions.get(started);
    expect(await runtime.fates(execution)).toMatchObject({ call: "RUNNING", flaky: "WAITING" });
    expect(await runsOf(runtime, execution, { nodeId: "flaky" })).toMatchObject([{ error: { code: "http.status" } }]);
    return execution;
  });
  answer.open();
  expect(await runtime.history.variables(await runtime.reaches(started, "WAITING"))).toEqual({ n: 2, k: "k" });

  const edges = (await runtime.history.edgeStates(snapshot)).map(({ status }) => status);
  expect(edges).toEqual(["ACTIVE", "ACTIVE", "WAITING", "WAITING", "SKIPPED", "ACTIVE"]);
  expect(await runtime.history.variables(snapshot)).toEqual({ n: 1, k: "k" });
  expect(await runsOf(runtime, snapshot, { nodeId: "call" })).toMatchObject([{ status: "RUNNING", durationMs: null }]);
  expect([await runtime.history.output(snapshot), await runtime.history.error(snapshot)]).toEqual([null, null]);
});

test("a long journal is paged and searched without being read whole", async () => {
  const runtime = await world.open();
  const count = 19_000;
  const nodes = numbered(count, (index) => (index % 5000 === 0 ? assign({ name: "last", value: index }) : set(index)));
  // `slow` begins on the first page and ends in the last chunks.
  const answer = gate();
  world.mock.on("/slow", () => answer.opened.then(() => undefined));
  world.mock.on("/last", () => void answer.open());
  const route = ["start", ...Object.keys(nodes), "last", "end"].join(" > ");
  const calls = { slow: post(world.mock.url("/slow")), last: post(world.mock.url("/last")) };
  const execution = await runtime.run(graph({ ...nodes, ...calls }, "start > slow > end", route));
  const [{ size }] = await world.query("select sum(length(records))::int as size from stepgraph.journal");

  async function cheaply<Value>(read: () => Value): Promise<Awaited<Value>> {
    runtime.tap.read = 0;
    const value = await read();
    expect(runtime.tap.read).toBeLessThan(Number(size) / 3);
    return value;
  }
  expect(await cheaply(() => runsOf(runtime, execution, { first: 2 }))).toMatchObject([
    { nodeId: "start" },
    { nodeId: "slow", status: "SUCCEEDED" },
  ]);
  const [found, ...others] = await cheaply(() => runsOf(runtime, execution, { nodeId: "n17001" }));
  expect([await found.output(), others]).toEqual([17_001, []]);
  expect(await cheaply(() => runtime.history.variables(execution))).toEqual({ last: 15_000 });
  expect(await cheaply(() => runtime.history.output(execution))).toHaveProperty("slow");
  expect(await cheaply(() => runtime.events(execution, execution.lastSeq - 3))).toHaveLength(3);

  const ids: string[] = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await cheaply(() => runtime.history.nodeRuns(execution, { first: 1000, after }));
    ids.push(...page.edges.map(({ node }) => (node.status === "SUCCEEDED" ? node.nodeId : node.status)));
    [after, more] = [page.edges.at(-1)?.cursor, page.hasNextPage];
  }
  expect(ids).toEqual(["start", "slow", ...Object.keys(nodes), "last", "end"]);
  expect(new Set((await runtime.history.edgeStates(execution)).map(({ status }) => status))).toEqual(
    new Set(["ACTIVE"]),
  );
});

test("an unknown node has no runs, and a wrong page is refused", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(chain({}));
  const [{ cursor }] = (await runtime.executions.list("default", {})).edges;
  expect(await runsOf(runtime, execution, { nodeId: "nope" })).toEqual([]);
  expect(await runtime.history.nodeRuns(execution, { first: 0 })).toMatchObject({ edges: [], hasNextPage: true });
  await expect(runsOf(runtime, execution, { after: cursor })).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  await expect(runsOf(runtime, execution, { first: -1 })).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  await expect(runsOf(runtime, execution, { first: 1001 })).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});

test("executions are listed newest first, by workflow and status, a page at a time", async () => {
  const runtime = await world.open();
  const [good, bad] = [await runtime.publish(chain({})), await runtime.publish(chain({ a: fail("no") }))];
  const ids: string[] = [];
  for (const workflow of [good, bad, good, good]) ids.push((await runtime.finish(workflow)).id);
  const list = async (filter: object) => (await runtime.executions.list("default", filter)).edges;
  const places = async (filter: object) => (await list(filter)).map(({ node }) => ids.indexOf(node.id));

  const after = (await list({ first: 1 }))[0].cursor;
  const filters = [
    {},
    { after, first: 2 },
    { workflowId: good.id, after },
    { workflowId: good.id, first: 1 },
    { status: ["FAILED"] },
    { workflowId: bad.id, status: ["SUCCEEDED"] },
    { workflowId: "nope" },
  ];
  expect(await Promise.all(filters.map(places))).toEqual([[3, 2, 1, 0], [2, 1], [2, 0], [3], [1], [], []]);
});
