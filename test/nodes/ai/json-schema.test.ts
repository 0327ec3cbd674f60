import { expect, test } from "vitest";
import { compileSchema } from "../../../src/nodes/ai/json-schema.js";
import type { Json, JsonObject } from "../../../src/values/json.js";

const problems = (schema: object, value: Json) => compileSchema(schema as JsonObject)(value);

test("problems are in plain words, each with its path", () => {
  const line = { properties: { price: { type: "number", minimum: 0 } }, required: ["sku"] };
  const schema = {
    type: "object",
    properties: { lines: { type: "array", items: line, maxItems: 1 }, state: { enum: ["open", 1] } },
    additionalProperties: false,
  };
  const value = { lines: [{ sku: 1, price: "ten" }, { price: -1 }], state: "shut", "a/b": 1 };
  expect(problems(schema, value).toSorted()).toEqual([
    "a/b is not allowed",
    "lines must have at most 1 items",
    'lines[0].price must be a number, not "ten"',
    "lines[1].price must be at least 0, not -1",
    "lines[1].sku is required",
    'state must be one of "open", 1, not "shut"',
  ]);
  expect(problems(schema, [])).toEqual(["the value must be an object, not a list"]);
});

test.for<[string, object, Json, Json]>([
  ["a draft 7 tuple", { items: [{ type: "string" }], additionalItems: false }, ["a"], ["a", 1]],
  ["a 2020-12 tuple", { prefixItems: [{ type: "string" }], items: false }, ["a"], [1]],
  ["a draft 4 bound", { $schema: "http://json-schema.org/draft-04/schema#", minimum: 1, exclusiveMinimum: true }, 2, 1],
  ["OpenAPI's nullable", { type: "string", nullable: true }, null, 1],
  ["required on a property", { properties: { a: { required: true } } }, { a: 1 }, {}],
  ["unset and unknown keywords", { type: "string", enum: null, "x-order": 1, $async: true, format: "int64" }, "a", 1],
  ["definitions", { $ref: "#/definitions/a%20b", definitions: { "a b": { type: "integer" } } }, 1, 1.5],
  ["an anchor", { $ref: "#n", $defs: { a: { $anchor: "n", type: "integer" } } }, 1, "1"],
  [
    "its own id",
    { $id: "https://example.com/s", $ref: "https://example.com/s#/$defs/a", $defs: { a: { const: 1 } } },
    1,
    2,
  ],
  ["a tree", { type: "array", items: { $ref: "#" } }, [[[]]], [[1]]],
  ["dependencies", { dependencies: { a: ["b"], c: { required: ["d"] } } }, { a: 1, b: 1 }, { c: 1 }],
  ["a condition", JSON.parse('{ "if": { "type": "string" }, "then": { "minLength": 2 } }'), "ab", "😀"],
  [
    "unevaluated properties",
    { allOf: [{ properties: { a: true } }], unevaluatedProperties: false },
    { a: 1 },
    { b: 1 },
  ],
  ["one of several", { oneOf: [{ type: "number" }, { type: "integer" }] }, 1.5, 1],
  ["cents", { multipleOf: 0.01 }, 19.99, 19.995],
  ["a date", { format: "date" }, "2024-02-29", "2023-02-29"],
  ["two patterns", { allOf: [{ pattern: "^a" }, { pattern: "b\\_$" }] }, "ab_", "a"],
  ["a lookahead", { pattern: "^(?!\\.)\\p{L}+" }, "я", ".a"],
  ["a pattern that would backtrack", { pattern: "^(a+)+$|!$" }, `${"a".repeat(100)}!`, `${"a".repeat(100)}?`],
  ["inherited names", { required: ["constructor"], properties: { toString: false } }, { constructor: 1 }, {}],
  ["a key named valueOf", { enum: [{ valueOf: 1 }] }, { valueOf: 1 }, { valueOf: 2 }],
  [
    "unique objects",
    { uniqueItems: true },
    [{ toString: 1 }, { toString: 2 }],
    [
      { a: 1, b: 2 },
      { b: 2, a: 1 },
    ],
  ],
  ["a name with quotes", { properties: { '"]); throw `${1}`\n': { type: "null" } } }, {}, { '"]); throw `${1}`\n': 1 }],
  [
    "__proto__",
    JSON.parse('{ "properties": { "__proto__": { "type": "number" } }, "additionalProperties": false }'),
    JSON.parse('{ "__proto__": 1 }'),
    JSON.parse('{ "__proto__": "a" }'),
  ],
])("%s is checked", ([, schema, good, bad]) => {
  expect(problems(schema, good)).toEqual([]);
  expect(problems(schema, bad)).not.toEqual([]);
  expect(problems(schema, bad).join()).not.toContain("cannot be checked");
});

test.for<[object, string]>([
  [{ properties: { a: { type: "text" } } }, "properties.a.type must be one of string, number"],
  [{ properties: { a: "string" } }, 'properties.a must be a schema, not "string"'],
  [{ required: "a" }, "required must be a list of names"],
  [{ minimum: "1" }, "minimum must be a number"],
  [{ pattern: "(" }, "pattern must be a regular expression"],
  [{ $ref: "https://example.com/other.json" }, "$ref must be a place within this schema"],
  [{ $ref: "#/__proto__" }, "$ref must be a place within this schema"],
  [{ anyOf: new Array(3000).fill({}) }, "more than 1000 parts"],
  [{ dependentRequired: { a: new Array(3000).fill("b") } }, "more than 1000 parts"],
  [new Array(100).fill(0).reduce((not) => ({ not }), {}), "nests deeper than 64"],
])("a wrong schema is refused: %#", ([schema, message]) => {
  expect(() => problems(schema, null)).toThrow(
    expect.objectContaining({ code: "schema.invalid", message: expect.stringContaining(message) }),
  );
});

test("references that never end, or that double at each step, end in a problem", () => {
  expect(problems({ allOf: [{ $ref: "#" }] }, 1)).toEqual([expect.stringContaining("refers to itself")]);
  const twice = (index: number) => ({ allOf: [0, 1].map(() => ({ $ref: `#/$defs/${index + 1}` })) });
  const $defs = { ...Array.from({ length: 50 }, (_, index) => twice(index)), 50: { type: "number" } };
  expect(problems({ $ref: "#/$defs/0", $defs }, 1)).toEqual([expect.stringContaining("within 1000 ms")]);
});

test("an equal schema is compiled once", () => {
  expect(compileSchema({ type: "null" })).toBe(compileSchema({ type: "null" }));
});

test("definitions are gone through once, however many references name one by its id", () => {
  let reads = 0;
  const $defs = {
    get unused() {
      reads++;
      return {};
    },
    count: { $id: "count", type: "integer" },
  };
  expect(problems({ $defs, allOf: new Array(100).fill({ $ref: "count" }) }, "a")).toHaveLength(1);
  expect(reads).toBeLessThan(5);
});
