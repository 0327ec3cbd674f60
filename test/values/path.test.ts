import { expect, test } from "vitest";
import { formatPath, replaceAt, valueAt } from "../../src/values/path.js";

test("a path leads through objects and lists", () => {
  expect(valueAt({ a: [{ b: 0 }] }, ["a", 0, "b"])).toBe(0);
  expect(valueAt({ a: [5, 6] }, ["a", "1"])).toBe(6);
  expect(valueAt({ a: 1 }, ["a", "b", "c"])).toBeUndefined();
});

test("a path never reaches a prototype", () => {
  for (const key of ["__proto__", "constructor", "toString", "map"]) {
    expect([valueAt({}, [key]), valueAt([], [key])]).toEqual([undefined, undefined]);
  }
});

test("only an index names an item of a list", () => {
  for (const key of ["", " ", "0x1", "1e0", "1.0"]) expect(valueAt(["a", "b"], [key])).toBeUndefined();
});

test("replacing a part leaves the original as it was", () => {
  const original = { a: [1, { b: 2 }], c: 3 };
  expect(replaceAt(original, ["a", 1, "b"], 9)).toEqual({ a: [1, { b: 9 }], c: 3 });
  expect(replaceAt(original, ["a"], undefined)).toEqual({ c: 3 });
  expect(original).toEqual({ a: [1, { b: 2 }], c: 3 });
});

test("__proto__ is replaced like any other key", () => {
  expect(JSON.stringify(replaceAt({}, ["__proto__", "a"], 1))).toBe('{"__proto__":{"a":1}}');
});

test("a path is written as a user would write it", () => {
  expect(formatPath(["cases", 0, "port"])).toBe("cases[0].port");
});
