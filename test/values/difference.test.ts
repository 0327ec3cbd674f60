import { expect, test } from "vitest";
import { firstDifference } from "../../src/values/difference.js";

test("equal values have no difference, whatever the order of their keys", () => {
  expect(firstDifference({ a: [1, { b: null }], c: "" }, { c: "", a: [1, { b: null }] })).toBeUndefined();
});

test.each([
  [1, "1", [], 1, "1"],
  [[], {}, [], [], {}],
  [{ a: [1, { b: 2 }], c: 1 }, { c: 2, a: [1, { b: 3 }] }, ["a", 1, "b"], 2, 3],
  [[1], [1, null], [1], undefined, null],
  [{ a: null }, {}, ["a"], null, undefined],
  [{}, { constructor: 1 }, ["constructor"], undefined, 1],
  [JSON.parse('{"__proto__":{}}'), {}, ["__proto__"], {}, undefined],
])("%j and %j first differ at %j", (a, b, path, left, right) => {
  expect(firstDifference(a, b)).toStrictEqual({ path, left, right });
});
