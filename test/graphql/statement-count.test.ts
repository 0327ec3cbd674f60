import { expect, test, vi } from "vitest";
import { type ApiServer, useApi } from "../support/api-server.js";
import { assign, chain, fail, graph, set, when } from "../support/graph.js";

const world = useApi();

// Reads that follow two different replies may or may not share a statement, as the replies happen to arrive. To keep
// the count exact, versions are asked for apart, and only node runs hold a value that is stored outside the journal.
const EXECUTIONS = `executions { nodes {
  input output error { code } variables edgeStates { status } version { diagnostics { code } }
  workflow { executions(first: 1) { nodes { id } } }
  nodeRuns { nodes { input output errorDetails } } one: nodeRuns(nodeId: "big") { nodes { output } } } }`;
const VERSIONS =
  "latest { nodes { nodeId } } published { edges { source { nodeId } } } versions { nodes { document } }";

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
    (await api.ask(`{ workflows(search: "${search}") { nodes { ${selection} } } }`)).nodes;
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
