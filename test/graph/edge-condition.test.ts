import { expect, test } from "vitest";
import type { Json } from "../../src/values/json.js";
import { assign, diagnosticsOf, edge, end, graph, start } from "../support/graph.js";
import { run } from "../support/run-in-memory.js";

/** Whether the edge lets its target run, or the code under which its source fails. */
async function outcome(condition: Json, output: Json, from = "start") {
  const { fates, error } = await run(graph({}, edge(from, "end", { condition })), output);
  return error?.code ?? fates.end === "SUCCEEDED";
}

test.each<[Json, string, Json, boolean | string]>([
  ["paid", "equals", "paid", true],
  [5, "equals", "5", true],
  [true, "equals", "true", true],
  [0, "equals", "", false],
  [0, "equals", false, false],
  [null, "equals", "", false],
  ["007", "equals", "7", false],
  [{ a: [1], b: 2 }, "equals", { b: 2, a: [1] }, true],
  [[], "equals", {}, false],
  [{ a: null }, "equals", { b: null }, false],
  ["a", "not_equals", "b", true],
  [null, "not_equals", null, false],
  ["hello", "contains", "ell", true],
  ["hello", "contains", null, false],
  [[1, 2], "contains", "2", true],
  [[12], "contains", 2, false],
  [{}, "contains", "constructor", false],
  ["10", "greater_than", "9", true],
  ["10000000000000001", "greater_than", "9007199254740993", true],
  ["10000000000000001", "greater_than", "10000000000000000", true],
  ["10000000000000001", "less_than", 5, false],
  [5, "greater_than", 5, false],
  ["9", "less_than", 10, true],
  ["2024-01-02", "less_than", "2024-02-01", true],
  [null, "less_than", 1, false],
  ["many", "greater_than", 1, "expression.invalid"],
])("%j %s %j is %j", async (left, operator, value, expected) => {
  expect(await outcome({ field: "x", operator, value }, { x: left })).toBe(expected);
});

test("a field is a path, unless the output has that very key", async () => {
  const condition = { field: "a.0.b", operator: "equals", value: 1 };
  expect(await outcome(condition, { a: [{ b: 1 }] })).toBe(true);
  expect(await outcome(condition, { "a.0.b": 2, a: [{ b: 1 }] })).toBe(false);
});

test("any field of null is null, however deep", async () => {
  expect(await outcome({ field: "user.age", operator: "greater_than", value: 1 }, { user: null })).toBe(false);
});

test("a list and a text have a length, as in an expression", async () => {
  expect(await outcome({ field: "items.length", operator: "equals", value: 0 }, { items: [] })).toBe(true);
  expect(await outcome({ field: "length", operator: "greater_than", value: 2 }, "abc")).toBe(true);
});

test("a missing field may be compared for equality, but fails where it is ordered", async () => {
  expect(await outcome({ field: "totl", operator: "not_equals", value: 1 }, { total: 1 })).toBe(true);
  expect(await outcome({ field: "totl", operator: "less_than", value: 1 }, { total: 1 })).toBe("expression.undefined");
});

test("the value to compare with is a template", async () => {
  expect(await outcome({ field: "a", operator: "less_than", value: "{{ start.b }}" }, { a: 1, b: 2 })).toBe(true);
});

test("an expression reads what the edge carries as $value, with or without braces", async () => {
  expect(await outcome("$value.n > 1", { n: 2 })).toBe(true);
  expect(await outcome("{{ $value > 1 }}", { n: 0 }, "start.n")).toBe(false);
});

test("an empty condition is none, and false is false", async () => {
  expect([await outcome("", 1), await outcome(false, 1)]).toEqual([true, false]);
});

test("a condition sees the variables as its source leaves them", async () => {
  const document = graph(
    { a: assign({ name: "n", value: 1 }) },
    "start > a",
    edge("a", "end", { condition: "$vars.n === 1" }),
  );
  expect((await run({ ...document, variables: { n: 0 } })).fates.end).toBe("SUCCEEDED");
});

test.each(["a[0].b", 'a[0]["b"]', "['a'].0.b"])("%s is a path too", async (field) => {
  expect(await outcome({ field, operator: "equals", value: 1 }, { a: [{ b: 1 }] })).toBe(true);
});

test.each<[string, Json, Json]>([
  ["a comparison", { field: "totl.net", operator: "equals", value: 1 }, null],
  ["$value", "$value.totl === 1", null],
  ["$input", "$value.total === 1", "{{ $input.totl === 1 }}"],
])("a typo in a declared input is refused at save in %s", (_, condition, output) => {
  const document = graph({ start: start({ name: "total" }), end: end(output) }, edge("start", "end", { condition }));
  expect(diagnosticsOf(document)).toMatchObject([{ message: expect.stringContaining('Did you mean "total"') }]);
});
