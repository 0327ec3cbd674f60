import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { assign, chain, end, graph, post, set, start, wait, when } from "../support/graph.js";
import { startMockService } from "../support/mock-service.js";
import { eventually, PATIENCE_MS } from "../support/runtime.js";

const world = useApi();
const INSTANT = expect.stringMatching(/^\d{4}-.*Z$/);

const WHOLE = `id workflow { id } version { number } mode status input output error { code message nodeId } variables
  edgeStates { edgeId status } interactions { id } lastSeq startedAt finishedAt
  nodeRuns { nodes { nodeId iteration status skipReason origin attempts input output error { code nodeId } errorDetails
    logs startedAt durationMs } }`;

const read = (id: string, selection: string) =>
  world.api.ask(`query($id: ID!) { execution(id: $id) { ${selection} } }`, { id });

test("an execution shows every field, and the same when it is read back", async () => {
  const nodes = { big: when("start.n > 5"), count: assign({ name: "seen", value: "{{ start.n }}" }), small: set(0) };
  const id = await world.api.create(graph(nodes, "start > big", "big.true > count > end", "big.false > small > end"));
  const execution = await world.api.run(id, { n: 9 }, WHOLE);
  expect(execution).toMatchObject({
    ...{ workflow: { id }, version: { number: 1 }, mode: "PRODUCTION", status: "SUCCEEDED", error: null },
    ...{ input: { n: 9 }, output: { seen: 9 }, variables: { seen: 9 }, interactions: [], lastSeq: 11 },
    ...{ startedAt: INSTANT, finishedAt: INSTANT },
    edgeStates: ["ACTIVE", "ACTIVE", "ACTIVE", "SKIPPED", "SKIPPED"].map((status, at) => ({
      edgeId: `e${at}`,
      status,
    })),
  });
  const runOf = (nodeId: string) => execution.nodeRuns.nodes.find((run) => run.nodeId === nodeId);
  const common = { iteration: [], origin: "EXECUTED", error: null, errorDetails: null, logs: [] };
  expect(runOf("big")).toEqual({
    ...{ ...common, nodeId: "big", status: "SUCCEEDED", skipReason: null, attempts: 1 },
    ...{ input: { condition: true }, output: { n: 9 }, startedAt: INSTANT, durationMs: expect.any(Number) },
  });
  expect(runOf("small")).toEqual({
    ...{ ...common, nodeId: "small", status: "SKIPPED", skipReason: "BRANCH_NOT_TAKEN", attempts: 0 },
    ...{ input: null, output: null, startedAt: null, durationMs: null },
  });
  expect(await read(execution.id, WHOLE)).toEqual(execution);
});

test("a failed execution is an answer, with the failure on it and on its node", async () => {
  const mock = await startMockService();
  mock.on("/refuse", () => ({ status: 402, json: { why: "no funds" } }));
  const execution = await world.api.run(
    await world.api.create(chain({ call: post(mock.url("/refuse")) })),
    null,
    WHOLE,
  );
  await mock.close();
  const error = { code: "http.status", nodeId: "call" };
  expect(execution).toMatchObject({
    status: "FAILED",
    output: null,
    error: { ...error, message: expect.stringContaining("402") },
  });
  expect(execution.nodeRuns.nodes[1]).toMatchObject({
    status: "FAILED",
    error,
    errorDetails: { body: { why: "no funds" } },
  });
});

test("MANUAL runs the latest version, and PRODUCTION needs a published one", async () => {
  const workflowId = await world.api.create(chain({ end: end("draft") }), false);
  const begin = (mode: string) =>
    world.api.mutate("startExecution", { workflowId, mode, waitMs: PATIENCE_MS }, "mode output");
  expect(await begin("MANUAL")).toEqual({ mode: "MANUAL", output: "draft" });
  await expect(begin("PRODUCTION")).rejects.toMatchObject({ code: "CONFLICT" });
  await expect(begin("DEBUG")).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});

test("a second start under one idempotency key answers with the first execution", async () => {
  const workflowId = await world.api.create(chain({}));
  const begin = (idempotencyKey: string) => world.api.mutate("startExecution", { workflowId, idempotencyKey }, "id");
  const first = await begin("a");
  expect(await begin("a")).toEqual(first);
  expect(await begin("b")).not.toEqual(first);
});

test("null for an optional argument means its default", async () => {
  const { api } = world;
  const saved = await api.mutate(
    "createWorkflow",
    { document: chain({}), publish: null },
    "workflow { id published { number } }",
  );
  const { id } = saved.workflow;
  expect(saved.workflow.published).toBeNull();
  await api.mutate("updateWorkflow", { id, document: chain({}), publish: null, baseVersion: null }, "__typename");
  await api.mutate("publishWorkflow", { id, version: null }, "__typename");
  const input = { workflowId: id, input: null, mode: null, waitMs: null, idempotencyKey: null };
  const selection =
    "mode version { number } nodeRuns(first: null, after: null, nodeId: null) { pageInfo { hasNextPage } }";
  expect(await api.mutate("startExecution", input, selection)).toEqual({
    ...{ mode: "PRODUCTION", version: { number: 2 } },
    nodeRuns: { pageInfo: { hasNextPage: false } },
  });
  const session = await api.mutate("startDebugSession", { workflowId: id, input: null }, "id");
  const step = "mutation($id: ID!) { stepDebugSession(id: $id, nodeId: null, atSeq: null) { nextNodes { nodeId } } }";
  expect(await api.ask(step, session)).toEqual({ nextNodes: [{ nodeId: "end" }] });
});

test("an input that does not fit the declared ones is BAD_USER_INPUT, and stores nothing", async () => {
  const id = await world.api.create(chain({ start: start({ name: "n", type: "number" }) }));
  await expect(world.api.run(id, { n: "many" })).rejects.toMatchObject({
    code: "BAD_USER_INPUT",
    message: expect.stringContaining('"n"'),
  });
  expect(await world.api.ask("query($id: ID) { executions(workflowId: $id) { nodes { id } } }", { id })).toEqual({
    nodes: [],
  });
});

test("a start answers when waitMs is up, and the execution can then be stopped and found by status", async () => {
  const { api } = world;
  const workflowId = await api.create(chain({ nap: wait(3_600_000) }));
  const waiting = await api.mutate("startExecution", { workflowId, waitMs: 20 }, "id finishedAt");
  expect(waiting.finishedAt).toBeNull();
  await eventually(async () => expect(await read(waiting.id, "status")).toEqual({ status: "WAITING" }));
  const other = await api.launch(workflowId);
  expect(await api.ask("mutation($id: ID!) { stopExecution(id: $id) { status } }", { id: other })).toEqual({
    status: "STOPPED",
  });

  const query = `query($id: ID!) { all: executions(workflowId: $id) { nodes { id } }
    stopped: executions(workflowId: $id, status: [STOPPED, FAILED]) { nodes { id } }
    workflow(id: $id) { executions(status: WAITING) { nodes { id } } } }`;
  const [{ data }] = await api.send("http", { query, variables: { id: workflowId } });
  expect(data).toEqual({
    all: { nodes: [{ id: other }, { id: waiting.id }] },
    stopped: { nodes: [{ id: other }] },
    workflow: { executions: { nodes: [{ id: waiting.id }] } },
  });
});

test("node runs are paged, and can be asked for by node", async () => {
  const { id, nodeRuns } = await world.api.run(
    await world.api.create(chain({ a: set(1), b: set(2) })),
    null,
    "id nodeRuns(first: 3) { pageInfo { hasNextPage endCursor } }",
  );
  expect(nodeRuns.pageInfo.hasNextPage).toBe(true);
  const selection = `rest: nodeRuns(after: "${nodeRuns.pageInfo.endCursor}") { nodes { nodeId } }
    b: nodeRuns(nodeId: "b") { edges { node { output } } }`;
  expect(await read(id, selection)).toEqual({
    rest: { nodes: [{ nodeId: "end" }] },
    b: { edges: [{ node: { output: 2 } }] },
  });
});

test("a debug session is stepped whole or by node, refuses a stale step, and is stopped", async () => {
  const { api } = world;
  const workflowId = await api.create(graph({ a: set(1), b: set(2) }, "start > a > end", "start > b > end"), false);
  const SESSION = "id nextNodes { nodeId iteration } execution { mode status input lastSeq }";
  const begun = await api.mutate("startDebugSession", { workflowId, input: [7] }, SESSION);
  const act = (verb: string, more = "") =>
    api.ask(`mutation($id: ID!) { ${verb}(id: $id ${more}) { ${SESSION} } }`, { id: begun.id });
  const before = (...ids: string[]) => ids.map((nodeId) => ({ nodeId, iteration: [] }));
  expect(begun).toMatchObject({
    nextNodes: before("start"),
    execution: { mode: "DEBUG", status: "PAUSED", input: [7] },
  });

  const atSeq = `atSeq: ${begun.execution.lastSeq}`;
  expect((await act("stepDebugSession", atSeq)).nextNodes).toEqual(before("a", "b"));
  await expect(act("stepDebugSession", atSeq)).rejects.toMatchObject({ code: "CONFLICT" });
  const stepped = await act("stepDebugSession", 'nodeId: "b"');
  expect(stepped.nextNodes).toEqual(before("a"));
  expect(await api.ask(`query($id: ID!) { debugSession(id: $id) { ${SESSION} } }`, { id: begun.id })).toEqual(stepped);
  expect(await act("stopDebugSession")).toMatchObject({ nextNodes: [], execution: { status: "STOPPED" } });
});
