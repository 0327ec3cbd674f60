import { expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { useApi } from "../support/api-server.js";
import { chain, edge, end, graph, node, post, set, start, when } from "../support/graph.js";

const world = useApi();
const INSTANT = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const UNKNOWN_ID = "00000000-0000-7000-8000-000000000000";

const read = (id: string, selection: string, api = world.api) =>
  api.ask(`query($id: ID!) { workflow(id: $id) { ${selection} } }`, { id });

test("a version shows its document, and the inputs and outputs that it declares", async () => {
  const nodes = {
    start: start({ name: "n", type: "number", default: 0, label: "Count" }, { name: "who", required: true }),
    end: end({ total: 1 }, { outputs: [{ name: "total", type: "number", description: "The sum." }] }),
  };
  const document = { ...chain(nodes), description: "Adds up.", viewport: { zoom: 2 } };
  const selection = `name createdAt updatedAt published { number } latest { number name description createdAt document
    inputs { name dataType required default label } outputs { name dataType description } }`;
  expect(await read(await world.api.create(document, false), selection)).toEqual({
    name: "Test",
    createdAt: INSTANT,
    updatedAt: INSTANT,
    published: null,
    latest: {
      number: 1,
      name: "Test",
      description: "Adds up.",
      createdAt: INSTANT,
      document,
      inputs: [
        { name: "n", dataType: "number", required: false, default: 0, label: "Count" },
        { name: "who", dataType: "any", required: true, default: null, label: null },
      ],
      outputs: [{ name: "total", dataType: "number", description: "The sum." }],
    },
  });
});

test("a node shows its options, or their defaults", async () => {
  const options = { label: "Call", position: { x: 1.5, y: -2 }, disabled: true, join: "all", timeoutMs: 250 };
  const failure = { retry: { attempts: 5 }, onError: "continue", fallback: { ok: false } };
  const call = post("https://example.com", { ...options, ...failure, outputs: [{ name: "ok", type: "boolean" }] });
  const selection = `latest { nodes { nodeId type label position { x y } config sideEffects disabled join timeoutMs
    retry { attempts delayMs backoff when } onError fallback declaredOutputs { name } } }`;
  const { nodes } = (await read(await world.api.create(chain({ call })), selection)).latest;
  expect(nodes[0]).toEqual({
    ...{ nodeId: "start", type: "start", label: "start", position: null, config: {}, sideEffects: false },
    ...{ disabled: false, join: "ANY", timeoutMs: null, retry: null, onError: "FAIL", fallback: null },
    declaredOutputs: [],
  });
  expect(nodes[1]).toEqual({
    ...{ nodeId: "call", type: "http", config: call.config, sideEffects: true, ...options, join: "ALL" },
    retry: { attempts: 5, delayMs: 1000, backoff: 2, when: null },
    ...{ onError: "CONTINUE", fallback: { ok: false }, declaredOutputs: [{ name: "ok" }] },
  });
});

test("an edge shows its ends, ports, type and condition", async () => {
  const condition = { field: "text", operator: "greater_than", value: 1 };
  const document = graph(
    { start: start({ name: "text", type: "string" }), check: when("true"), say: node("template") },
    edge("start", "check", { id: "first", condition }),
    edge("check.true_exec", "say", { condition: "1 < 2" }),
    edge("start.text", "say.text", { edgeType: "data" }),
    "say > end",
  );
  const selection = `latest { edges { edgeId sourceHandle targetHandle edgeType condition
    source { nodeId outputs { name } } target { nodeId inputs { name dataType required } } } }`;
  const { edges } = (await read(await world.api.create(document), selection)).latest;
  expect(edges).toMatchObject([
    { edgeId: "first", sourceHandle: "output", targetHandle: "input", edgeType: "EXECUTE_DATA", condition },
    { edgeId: "e1", sourceHandle: "true", edgeType: "EXECUTE", condition: "1 < 2", target: { nodeId: "say" } },
    { sourceHandle: "text", targetHandle: "text", edgeType: "DATA", condition: null },
    { source: { nodeId: "say" } },
  ]);
  expect(edges[1].source.outputs).toEqual([{ name: "true" }, { name: "false" }]);
  expect(edges[2].target.inputs).toContainEqual({ name: "text", dataType: "string", required: true });
});

test("saving makes versions, and publishing picks one", async () => {
  const { api } = world;
  const id = await api.create(chain({}));
  const numbers = "workflow { latest { number } published { number } } diagnostics { code severity }";
  const document = graph({ lost: set({}) }, "start > end");
  const diagnostics = [{ code: "node.unreachable", severity: "WARNING" }];
  const state = (latest: number, published: number) => ({
    latest: { number: latest },
    published: { number: published },
  });

  expect(await api.mutate("updateWorkflow", { id, document }, numbers)).toEqual({ workflow: state(2, 1), diagnostics });
  expect(await api.mutate("publishWorkflow", { id }, numbers)).toEqual({ workflow: state(2, 2), diagnostics });
  expect(await api.mutate("publishWorkflow", { id, version: 1 }, numbers)).toEqual({
    workflow: state(2, 1),
    diagnostics: [],
  });
  const third = { id, document, baseVersion: 2, publish: true };
  expect((await api.mutate("updateWorkflow", third, numbers)).workflow).toEqual(state(3, 3));
  await expect(api.mutate("updateWorkflow", third, numbers)).rejects.toMatchObject({ code: "CONFLICT" });
  await expect(api.mutate("publishWorkflow", { id, version: 9 }, numbers)).rejects.toMatchObject({ code: "NOT_FOUND" });

  expect(
    await read(
      id,
      "versions { nodes { number } } two: version(number: 2) { document } no: version(number: -4) { number }",
    ),
  ).toEqual({
    versions: { nodes: [{ number: 3 }, { number: 2 }, { number: 1 }] },
    two: { document },
    no: null,
  });
});

test("a refused document gets its diagnostics from saving and from validating, and is not stored", async () => {
  const document = { ...graph({ a: set("{{ ghost }}") }, "start > a > end", "a.nope > gone"), name: "Refused" };
  const selection = "code severity message nodeIds edgeId field";
  const found = await world.api.ask(
    `query($document: JSON!) { validateWorkflow(document: $document) { ${selection} } }`,
    { document },
  );
  expect(found).toMatchObject([
    { code: "edge.unknown_node", severity: "ERROR", edgeId: "e2", field: "target" },
    { code: "expression.unknown_reference", nodeIds: ["a"], edgeId: null, field: "config.values" },
  ]);
  const saved = await world.api.mutate("createWorkflow", { document }, `workflow { id } diagnostics { ${selection} }`);
  expect(saved).toEqual({ workflow: null, diagnostics: found });
  expect(await world.api.ask('{ workflows(search: "refused") { nodes { id } } }')).toEqual({ nodes: [] });
});

test("workflows are paged by cursor, with nodes, edges and pageInfo", async () => {
  for (const n of [1, 2, 3]) await world.api.create({ ...chain({}), name: `Paged ${n}` });
  const page = (after: string | null) =>
    world.api.ask(
      `query($after: String) { workflows(search: "PAGED", first: 2, after: $after) {
        nodes { name } edges { cursor node { name } } pageInfo { hasNextPage hasPreviousPage startCursor endCursor } } }`,
      { after },
    );
  const first = await page(null);
  const [startCursor, endCursor] = first.edges.map(({ cursor }) => cursor);
  expect(first.nodes).toEqual([{ name: "Paged 3" }, { name: "Paged 2" }]);
  expect(first.edges.map(({ node }) => node)).toEqual(first.nodes);
  expect(first.pageInfo).toEqual({ hasNextPage: true, hasPreviousPage: false, startCursor, endCursor });

  const second = await page(endCursor);
  expect(second).toMatchObject({
    nodes: [{ name: "Paged 1" }],
    pageInfo: { hasNextPage: false, hasPreviousPage: true },
  });
  expect(await page(second.pageInfo.endCursor)).toMatchObject({
    edges: [],
    pageInfo: { startCursor: null, endCursor: null },
  });
  await expect(page("nonsense")).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  await expect(world.api.ask("{ workflows(first: 1001) { nodes { id } } }")).rejects.toMatchObject({
    code: "LIMIT_EXCEEDED",
  });
});

test.each([UNKNOWN_ID, "", "not an id\0"])("the id %j is null to a query and NOT_FOUND to a mutation", async (id) => {
  const { api } = world;
  const query = "query($id: ID!) { workflow(id: $id) { id } execution(id: $id) { id } debugSession(id: $id) { id } }";
  expect(await api.send("http", { query, variables: { id } })).toEqual([
    { data: { workflow: null, execution: null, debugSession: null } },
  ]);
  for (const call of [
    "publishWorkflow(input: { id: $id })",
    "updateWorkflow(input: { id: $id, document: {} })",
    "startExecution(input: { workflowId: $id })",
    "stopExecution(id: $id)",
    "startDebugSession(input: { workflowId: $id })",
    "stepDebugSession(id: $id)",
    "stopDebugSession(id: $id)",
  ]) {
    const answer = api.ask(`mutation($id: ID!) { ${call} { __typename } }`, { id });
    await expect(answer, call).rejects.toMatchObject({ code: "NOT_FOUND" });
  }
});

test("another tenant's workflows, executions and secrets are not there", async () => {
  const { api } = world;
  const { workflows, executions, secrets } = api.runtime;
  const { workflow } = await workflows.create("other", { ...chain({}), name: "Theirs" }, { publish: true });
  const execution = await executions.start("other", { workflowId: workflow.id });
  await secrets.set("other", "THEIRS", "value");
  const query = `query($w: ID!, $e: ID!) { workflow(id: $w) { id } execution(id: $e) { id } secrets { name }
    workflows(search: "Theirs") { nodes { id } } executions(workflowId: $w) { nodes { id } } }`;
  expect(await api.send("http", { query, variables: { w: workflow.id, e: execution.id } })).toEqual([
    { data: { workflow: null, execution: null, secrets: [], workflows: { nodes: [] }, executions: { nodes: [] } } },
  ]);
});

const pickNode = defineNode({
  name: "pick",
  description: "Picks a side.",
  config: z.object({ seed: z.number() }),
  sideEffects: true,
  timeoutMs: 500,
  ports: () => ({ branches: ["left", "right"] }),
  run: () => null,
});

test("node types, a host's own among them, show their config, side effects and ports", async () => {
  const api = await world.serve({ nodeTypes: [pickNode] });
  const types = await api.ask(`{ nodeTypes { name description configSchema sideEffects timeoutMs
    inputs { name dataType required } outputs { name } } }`);
  expect(types.find(({ name }) => name === "set")).toMatchObject({ sideEffects: false, outputs: [{ name: "output" }] });
  expect(types.at(-1)).toEqual({
    ...{ name: "pick", description: "Picks a side.", sideEffects: true, timeoutMs: 500 },
    configSchema: expect.objectContaining({ properties: { seed: { type: "number" } }, required: ["seed"] }),
    inputs: [
      { name: "input", dataType: "any", required: false },
      { name: "seed", dataType: "number", required: true },
    ],
    outputs: [{ name: "left" }, { name: "right" }],
  });
});

test("a version whose node type is gone can still be read, with the reason in its diagnostics", async () => {
  const before = await world.serve({ nodeTypes: [pickNode] });
  const id = await before.create(graph({ p: node("pick", { seed: 1 }) }, "start > p", "p.left > end"));
  const { latest } = await read(id, "latest { nodes { type } edges { edgeId } diagnostics { code } }");
  expect(latest).toMatchObject({ nodes: [{ type: "start" }, { type: "pick" }, { type: "end" }], edges: [{}, {}] });
  expect(latest.diagnostics).toContainEqual({ code: "node.unknown_type" });
});

test("secrets are set, listed by name and deleted", async () => {
  const { ask } = world.api;
  expect(await ask('mutation { setSecret(name: "B", value: "b") a: setSecret(name: "A", value: "a") }')).toBe(true);
  expect(await ask("{ secrets { name updatedAt } }")).toEqual(["A", "B"].map((name) => ({ name, updatedAt: INSTANT })));
  expect(await ask('mutation { deleteSecret(name: "A") }')).toBe(true);
  expect(await ask('mutation { deleteSecret(name: "A") }')).toBe(false);
  expect(await ask("{ secrets { name } }")).toEqual([{ name: "B" }]);
});
