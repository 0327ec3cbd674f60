import { expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { chain, graph, start } from "../../support/graph.js";
import { outputOf } from "../../support/run-in-memory.js";

const taking = (field: object, input: Json) => outputOf(chain({ start: start({ name: "field", ...field }) }), input);

test.each<Json>([null, 0, "text", { a: [1] }])("with no declared inputs, %j comes as it is", async (input) => {
  expect(await outputOf(chain({}), input)).toEqual(input);
});

test.each<[string, Json, Json]>([
  ["number", "42", 42],
  ["string", 42, "42"],
  ["boolean", "false", false],
  ["object", '{"a":1}', { a: 1 }],
  ["array", "[1]", [1]],
  ["table", '[{"a":1}]', [{ a: 1 }]],
  ["any", "42", "42"],
])("an input of type %s turns %j into %j", async (type, given, expected) => {
  expect(await taking({ type }, { field: given })).toEqual({ field: expected });
});

test("a default stands in for an absent value alone", async () => {
  expect(await taking({ default: "d" }, null)).toEqual({ field: "d" });
  for (const field of [0, false, "", [], null]) expect(await taking({ default: "d" }, { field })).toEqual({ field });
});

test("a default may be a template", async () => {
  expect(await taking({ type: "number", required: true, default: "{{ 6 * 7 }}" }, {})).toEqual({ field: 42 });
});

test("an optional input left out is null, and undeclared keys are dropped", async () => {
  expect(await taking({}, { other: 1 })).toEqual({ field: null });
});

test.each<[object, Json, RegExp]>([
  [{ required: true }, {}, /"field" is required/],
  [{ required: true, default: 1 }, { field: null }, /"field" is required/],
  [{ type: "number" }, { field: "many" }, /"field" must be a number, not "many"/],
  [{ type: "table" }, { field: [1] }, /a list of objects/],
  [{}, [1], /must be an object/],
  [{ default: 1 }, { Field: 2 }, /"Field" is not an input \(did you mean "field"\?\)/],
  [{ default: 1 }, '{"feild":2}', /"feild" is not an input/],
])("the field %j refuses the input %j", async (field, input, message) => {
  await expect(taking(field, input)).rejects.toMatchObject({
    code: "BAD_USER_INPUT",
    message: expect.stringMatching(message),
  });
});

test("all that is wrong with an input is said at once", async () => {
  const document = chain({ start: start({ name: "a", required: true }, { name: "b", type: "boolean" }) });
  await expect(outputOf(document, { b: 2 })).rejects.toThrow(/"a" is required; "b" must be true or false/);
});

test("the trigger port carries $trigger", async () => {
  expect(await outputOf(graph({}, "start.trigger > end"), 1)).toEqual({ type: "cli" });
});
