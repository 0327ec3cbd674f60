import { randomUUID } from "node:crypto";
import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { graph, inside, node, set } from "../support/graph.js";

const world = useApi();
const DOCUMENT = graph(
  {
    "get-orders": set({ body: { rows: "{{ start }}", "a b": true } }),
    loop: node("for_each", { items: "{{ start }}" }),
    ...inside("loop", { price: set({}) }),
  },
  "start > get-orders > loop > end",
);
const PREVIEW = `query($id: ID!, $node: ID! = "price", $iteration: [Int!], $version: Int, $field: String, $first: Int) {
  previewExpression(executionId: $id, nodeId: $node, iteration: $iteration, version: $version, field: $field,
    template: "$item.n > 1", syntax: CONDITION) {
    value error iteration scope(first: $first) { names { expression } }
  }
}`;
const SCOPE = `query($id: ID!, $path: [String!], $prefix: String) {
  expressionScope(executionId: $id, nodeId: "price", path: $path, prefix: $prefix) {
    total error names { kind expression shape { type size item { keys { name shape { type sample } } } } }
  }
}`;

const run = async () => (await world.api.run(await world.api.create(DOCUMENT), [{ n: 1 }, { n: 2 }])).id;

test("a preview gives its value, its round and the names in scope", async () => {
  const id = await run();
  const { scope, ...preview } = await world.api.ask(PREVIEW, { id, iteration: null });
  expect(preview).toEqual({ value: true, error: null, iteration: [1] });
  expect(scope.names.map(({ expression }) => expression).join(" ")).toBe(
    '$input $inputs $item $index $vars $trigger $execution $now loop $node["get-orders"] start',
  );
  expect(await world.api.ask(PREVIEW, { id, iteration: [0] })).toMatchObject({ value: false, iteration: [0] });
});

test("a path and a prefix complete a name at any depth", async () => {
  const id = await run();
  const scope = (path: string[], prefix?: string) => world.api.ask(SCOPE, { id, path, prefix });
  const item = { keys: [{ name: "n", shape: { type: "NUMBER", sample: 1 } }] };
  expect((await scope(["get-orders", "body"], "R")).names).toEqual([
    { kind: "KEY", expression: '$node["get-orders"].body.rows', shape: { type: "LIST", size: 2, item } },
  ]);
  expect((await scope(["$node", "get-orders", "body"], "a")).names[0].expression).toBe(
    '$node["get-orders"].body["a b"]',
  );
  expect(await scope(["start"])).toMatchObject({
    total: 2,
    names: [{ expression: "start[0]" }, { expression: "start[1]" }],
  });
  expect((await scope(["start", "1"])).names).toMatchObject([{ expression: "start[1].n" }]);
  expect(await scope(["start", "2"])).toEqual({ total: 0, names: [], error: 'start is a list, and has no key "2".' });
  expect((await scope(["end"])).error).toBe('"end" is not in scope at "price".');
});

test("what does not exist is refused by name", async () => {
  const id = await run();
  const unknown = randomUUID();
  for (const [variables, code, message] of [
    [{ id: unknown }, "NOT_FOUND", unknown],
    [{ version: 9 }, "NOT_FOUND", "no version 9"],
    [{ node: "prise" }, "BAD_USER_INPUT", 'no node "prise". Did you mean "price"?'],
    [{ iteration: [] }, "BAD_USER_INPUT", 'for each of "loop", not []'],
    [{ iteration: [-1] }, "BAD_USER_INPUT", "not [-1]"],
    [{ iteration: [2] }, "BAD_USER_INPUT", 'The loop "loop" has no round 2; its last is 1.'],
    [{ node: "end", iteration: [0] }, "BAD_USER_INPUT", '"end" is in no loop'],
    [{ field: "output" }, "BAD_USER_INPUT", 'The field "output"'],
    [{ first: 1001 }, "BAD_USER_INPUT", "first must be between 0 and 1000"],
  ]) {
    const refusal = { code, message: expect.stringContaining(message) };
    await expect(world.api.ask(PREVIEW, { id, ...variables })).rejects.toMatchObject(refusal);
  }
});
