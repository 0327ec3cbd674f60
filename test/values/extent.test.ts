import fc from "fast-check";
import { expect, test } from "vitest";
import { exceededLimit, sizeOf } from "../../src/values/extent.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { nested } from "../support/any-json.js";

test("a value's size is the length of its JSON text, where that has no escapes", () => {
  const plain = fc.jsonValue().filter((value) => !JSON.stringify(value).includes("\\"));
  fc.assert(
    fc.property(plain, (value) => sizeOf(value as Json) === JSON.stringify(value).length),
    { seed: 1 },
  );
});

test("a value may be exactly as large and as deep as the limits", () => {
  const limits = { ...DEFAULT_LIMITS, maxValueBytes: 500 };
  expect(exceededLimit("x".repeat(498), limits)).toBeUndefined();
  expect(exceededLimit("x".repeat(499), limits)).toMatch(/500 bytes \(STEPGRAPH_MAX_VALUE_BYTES\)/);
  expect(exceededLimit(nested(200), limits)).toBeUndefined();
  expect(exceededLimit(nested(201), limits)).toMatch(/200 \(STEPGRAPH_MAX_DEPTH\)/);
});

test("a value far too deep for the stack is refused", () => {
  expect(exceededLimit(nested(200_000), DEFAULT_LIMITS)).toMatch(/nests deeper/);
});

test("a large value that was measured before still counts its depth where it is wrapped", () => {
  const large = [nested(199), "x".repeat(5000)];
  expect(exceededLimit(large, DEFAULT_LIMITS)).toBeUndefined();
  expect(exceededLimit({ large }, DEFAULT_LIMITS)).toMatch(/nests deeper/);
});

test("a value that doubles a shared part a hundred times is refused without being walked", () => {
  let value: Json = "x";
  for (let level = 0; level < 100; level++) value = [value, value];
  expect(exceededLimit(value, DEFAULT_LIMITS)).toMatch(/is larger/);
});
