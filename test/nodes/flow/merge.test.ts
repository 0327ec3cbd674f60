import { expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { graph, node, set, wait, when } from "../../support/graph.js";
import { errorOf, outputOf } from "../../support/run-in-memory.js";

/** The first value arrives last, and a third branch is never taken. */
function merging(mode: string | undefined, first: Json, second: Json) {
  return graph(
    { slow: wait(2), a: set(first), b: set(second), never: when(false), merge: node("merge", mode ? { mode } : {}) },
    "start > never.true > merge",
    "start > slow > a > merge > end",
    "start > b > merge",
  );
}

test.each<[string | undefined, Json, Json, Json]>([
  [undefined, 0, 1, 0],
  ["first", "a", "b", "a"],
  ["list", [1], null, [[1], null]],
  ["concat", [1, [2]], [3], [1, [2], 3]],
  ["concat", null, "item", ["item"]],
  ["object", { a: 1, b: 1 }, { b: 2 }, { a: 1, b: 2 }],
  ["object", null, { b: 2 }, { b: 2 }],
])("mode %s makes of %j and %j, in edge order, %j", async (mode, first, second, expected) => {
  expect(await outputOf(merging(mode, first, second))).toEqual(expected);
});

test("mode object refuses what is no object", async () => {
  expect(await errorOf(merging("object", {}, [1]))).toMatchObject({ code: "node.input", nodeId: "merge" });
});

test("mode object keeps __proto__ as a key", async () => {
  const output = await outputOf(merging("object", JSON.parse('{"__proto__":{"a":1}}'), {}));
  expect(JSON.stringify(output)).toBe('{"__proto__":{"a":1}}');
});
