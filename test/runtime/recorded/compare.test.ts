import { expect, test } from "vitest";
import { firstMismatch } from "../../../src/runtime/recorded/compare.js";
import type { Json } from "../../../src/values/json.js";

test.each<[Json, Json, boolean]>([
  ["Bearer ***", "Bearer abc", true],
  ["Bearer ***", "Basic abc", false],
  ["***/a/***?b", "https://x/a/1?b", true],
  ["***/a/***?b", "https://x/a/1?c", false],
  ["ab***ba", "aba", false],
  ["***", { any: ["thing"] }, true],
  [{ a: "***" }, {}, false],
  [{ "***ucts": 1 }, { products: 1 }, true],
  [{ "***ucts": 1 }, { products: 2 }, false],
  [{ "***": 1 }, { a: 1, b: 1 }, false],
  ["abc", "***", false],
])("a mask in the recording stands for anything in its place alone: %j and %j", (recorded, actual, fits) => {
  expect(firstMismatch(recorded, actual) === undefined).toBe(fits);
});
