import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { chain, end, fail, graph, looping, node, set, when } from "../support/graph.js";
import { skipTime } from "../support/runtime.js";

const world = useApi();

const checking = graph({ ok: when("start"), no: fail("No.") }, "start > ok.true > end", "ok.false > no");

test("executions are filtered by mode, version, failed node and time", async () => {
  const { api } = world;
  const id = await api.create(checking);
  const runs = [await api.run(id, true, "id startedAt"), await api.run(id, false, "id startedAt")];
  skipTime(3_600_000);
  await api.mutate("updateWorkflow", { id, document: chain({ other: fail("No.") }) }, "__typename");
  runs.push(await api.mutate("startExecution", { workflowId: id, mode: "MANUAL", waitMs: 20_000 }, "id startedAt"));

  const { startedAt } = runs[2];
  const cases: [string, number[]][] = [
    ["mode: MANUAL", [2]],
    ["version: 1", [1, 0]],
    ["version: 2", [2]],
    ["version: 3", []],
    ['failedNodeId: "no"', [1]],
    ['failedNodeId: "\\u0000\\u001f"', []],
    ["status: [FAILED], mode: PRODUCTION", [1]],
    ["status: []", []],
    [`startedAfter: "${startedAt}"`, [2]],
    [`startedBefore: "${startedAt}"`, [1, 0]],
    ['startedAfter: "0001-01-01", startedBefore: "9999-12-31T23:59+02:00"', [2, 1, 0]],
  ];
  for (const [filter, places] of cases) {
    const wanted = places.map((place) => ({ id: runs[place].id }));
    expect((await api.ask(`{ executions(workflowId: "${id}", ${filter}) { nodes { id } } }`)).nodes, filter).toEqual(
      wanted,
    );
    // Twice in one query, so that the lists share a statement.
    const list = `executions(${filter}) { nodes { id } }`;
    const { a, b } = await api.ask(`{ workflow(id: "${id}") { a: ${list} b: ${list} } }`);
    expect([a.nodes, b.nodes], filter).toEqual([wanted, wanted]);
  }
  expect((await api.ask('{ executions(failedNodeId: "other") { nodes { id } } }')).nodes).toEqual([{ id: runs[2].id }]);
});

test.each([
  ["version: 1", "`workflowId`"],
  ['workflowId: "x", version: 0', "`version`"],
  ['startedAfter: "03/04/2030"', "`startedAfter`"],
  ['startedBefore: "2030-01-31T09:30:00"', "`startedBefore`"],
  ["startedBefore: 5", "`startedBefore`"],
  ['startedAfter: "2030-02-01", startedBefore: "2030-01-01"', "later than"],
])("executions(%s) is refused", async (filter, named) => {
  await expect(world.api.ask(`{ executions(${filter}) { nodes { id } } }`)).rejects.toMatchObject({
    code: "BAD_USER_INPUT",
    message: expect.stringContaining(named),
  });
});

test("the links of 8 executions take as many statements as those of 2", async () => {
  const { api } = world;
  const child = node("subworkflow", { workflowId: await api.create(chain({})) });
  const query = `query($id: ID!) { executions(workflowId: $id) { nodes { id basis { kind } retryOf { id }
    retries { nodes { id } } children(first: 2) { nodes { parent { id } } pageInfo { hasNextPage } } } } }`;
  const counts: number[] = [];
  for (const size of [2, 8]) {
    const id = await api.create(looping(node("for_each", { items: [1, 2, 3] }), { child }));
    for (let n = 0; n < size; n++) await api.run(id);
    await api.ask(query, { id });
    world.statements.length = 0;
    const { nodes } = await api.ask(query, { id });
    counts.push(world.statements.filter((text) => text.startsWith("select") && !text.includes('wake_at" <=')).length);
    expect(nodes).toHaveLength(size);
    for (const { id, ...links } of nodes) {
      const children = { nodes: [{ parent: { id } }, { parent: { id } }], pageInfo: { hasNextPage: true } };
      expect(links).toEqual({ basis: null, retryOf: null, retries: { nodes: [] }, children });
    }
  }
  expect(counts[1]).toBe(counts[0]);
});

test("a comparison tells a missing key from null, and refuses another workflow's execution", async () => {
  const { api } = world;
  const id = await api.create(chain({ a: set("{{ start.x }}"), end: end(1) }));
  const [a, b] = [await api.run(id, { x: {} }), await api.run(id, { x: { y: null } })];
  const query = `query($a: ID!, $b: ID!) { compareExecutions(a: $a, b: $b) { left { id }
    differences { aspect path left right hasLeft hasRight }
    nodeRuns { nodes { nodeId right { output } difference { path } } } } }`;
  const { left, differences, nodeRuns } = await api.ask(query, { a: a.id, b: b.id });
  expect([left.id, nodeRuns.nodes.length]).toEqual([a.id, 2]);
  expect(differences).toEqual([
    { aspect: "INPUT", path: ["x", "y"], left: null, right: null, hasLeft: false, hasRight: true },
  ]);
  expect(nodeRuns.nodes[1]).toEqual({
    nodeId: "a",
    right: { output: { y: null } },
    difference: { path: ["values", "y"] },
  });

  const other = await api.run(await api.create(chain({})));
  await expect(api.ask(query, { a: a.id, b: other.id })).rejects.toThrow("different workflows");
  await expect(api.ask(query, { a: a.id, b: "nope" })).rejects.toMatchObject({ code: "NOT_FOUND" });
});
