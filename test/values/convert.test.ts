import { expect, test } from "vitest";
import { convert, type JsonKind } from "../../src/values/convert.js";
import type { Json } from "../../src/values/json.js";

test.each<[Json, JsonKind, Json]>([
  ["42", "number", 42],
  [" -1.5e3 ", "number", -1500],
  [".5", "number", 0.5],
  ["9007199254740991", "number", Number.MAX_SAFE_INTEGER],
  [0, "string", "0"],
  [false, "string", "false"],
  [" TRUE ", "boolean", true],
  ["false", "boolean", false],
  ['{"id":12345678901234567890}', "object", { id: "12345678901234567890" }],
  ["[1]", "array", [1]],
])("%j declared as %s is %j", (value, kind, expected) => {
  expect(convert(value, kind)).toEqual(expected);
});

test.each<[JsonKind, Json[]]>([
  ["number", ["", " ", "0x10", "1,5", "12px", "Infinity", "1e999", "9007199254740993", true, null, [1]]],
  ["boolean", ["", "yes", 1, 0, null]],
  ["string", [{}, [], null]],
  ["object", ["[1]", "null", "{", [], 1]],
  ["array", ["{}", "a,b", {}, 1]],
])("no %s is guessed from %j", (kind, values) => {
  expect(values.filter((value) => convert(value, kind) !== undefined)).toEqual([]);
});
