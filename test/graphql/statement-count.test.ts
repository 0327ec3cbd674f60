import { expect, test, vi } from "vitest";
import { type ApiServer, useApi } from "../support/api-server.js";
import { assign, chain, fail, graph, node, set, when } from "../support/graph.js";

const world = useApi();

// Reads that follow two different replies may or may not share a statement, as the replies happen to arrive. To keep
// the count exact, versions are asked for apart, and only node runs hold a value that is stored outside the journal.
const EXECUTIONS = `executions { nodes {
  input trigger conversationId output error { code iteration } variables edgeStates { status } version { diagnostics { code } }
  workflow { executions(first: 1) { nodes { id } } }
  nodeRuns { nodes { input output errorDetails } } one: nodeRuns(nodeId: "big") { nodes { output } } } }`;
const VERSIONS =
  "latest { settings { onFailure } nodes { parentId rateLimit { calls } } } published { edges { source { nodeId } } } versions { nodes { document } }";

/** `size` workflows of two versions, each with `size` executions that succeed and `size` that fail. */
async function fill(name: string, size: number) {
  const { api } = world;
  const nodes = {
    ok: when("start.n % 2 === 0"),
    big: set("{{ String(start.n).repeat(3000) }}"),
    note: assign({ name: "n", value: "{{ start.n }}" }),
    no: fail("No."),
  };
  const document = { ...graph(nodes, "start > ok", "ok.true > big > note > end", "ok.false > no"), name };
  for (let workflow = 0; workflow < size; workflow++) {
    const id = await api.create(document);
    await api.mutate("updateWorkflow", { id, document }, "__typename");
    await Promise.all(Array.from({ length: size * 2 }, (_, n) => api.run(id, { n })));
  }
}

async function count(api: ApiServer, search: string, size: number) {
  const read = async (selection: string) =>
    (await api.ask(`{ workflows(search: "${search}", first: 10) { nodes { ${selection} } } }`)).nodes;
  world.statements.length = 0;
  expect((await read(EXECUTIONS)).flatMap(({ executions }) => executions.nodes)).toHaveLength(size * size * 2);
  expect((await read(VERSIONS)).flatMap(({ versions }) => versions.nodes)).toHaveLength(size * 2);
  return world.statements.length;
}

test("a deep query sends as many statements for 72 executions as for 2, with warm caches and with cold ones", async () => {
  await fill("few", 1);
  await fill("many", 6);
  const warm = await count(world.api, "few", 1);
  expect(warm).toBeLessThan(10);
  expect(await count(world.api, "many", 6)).toBe(warm);
  const cold = await count(await world.serve(), "few", 1);
  expect(cold).toBeGreaterThan(warm);
  expect(await count(await world.serve(), "many", 6)).toBe(cold);
});

test("the parents, triggers and questions of 12 turns take as many statements as those of 2", async () => {
  const { api } = world;
  const asking = chain({ ask: node("human_input", { prompt: "Go?", fields: [{ name: "note" }] }) });
  const calling = chain({ child: node("subworkflow", { workflowId: await api.create(asking) }) });
  const query = `query($workflowId: ID!) { executions(workflowId: $workflowId) { nodes {
    interactions { execution { parent { trigger conversationId } } } } } }`;
  const counts: number[] = [];
  for (const size of [2, 12]) {
    const workflowId = await api.create(calling);
    for (let n = 0; n < size; n++) {
      await api.mutate("startExecution", { workflowId, conversationId: `chat ${n}`, waitMs: 50_000 }, "id");
    }
    // The first reading lets the last start's own statements pass.
    await api.ask(query, { workflowId });
    world.statements.length = 0;
    const { nodes } = await api.ask(query, { workflowId });
    expect(new Set(nodes.map(({ interactions }) => interactions[0].execution.parent.conversationId)).size).toBe(size);
    counts.push(world.statements.length);
  }
  expect(counts[1]).toBe(counts[0]);
});

test("starting a workflow of pure nodes and asking for its output reads nothing back", async () => {
  const id = await world.api.create(chain({ a: set(1) }));
  await world.api.run(id);
  world.statements.length = 0;
  expect(await world.api.run(id, null, "status output error { code }")).toEqual({
    status: "SUCCEEDED",
    output: 1,
    error: null,
  });
  expect(new Set(world.statements.map((text) => /insert into/i.test(text)))).toEqual(new Set([true]));
});

test("many executions of one version load its document once", async () => {
  const id = await world.api.create(chain({}));
  await Promise.all([1, 2, 3].map(() => world.api.run(id)));
  const cold = await world.serve();
  const findVersion = vi.spyOn(cold.runtime.versions.store, "findVersion");
  const query = "query($id: ID) { executions(workflowId: $id) { nodes { version { number } variables } } }";
  expect((await cold.ask(query, { id })).nodes).toHaveLength(3);
  expect(findVersion).toHaveBeenCalledOnce();
});
