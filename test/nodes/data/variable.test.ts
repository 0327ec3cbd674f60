import { expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { assign, chain, end, fan, numbered, planOf } from "../../support/graph.js";
import { errorOf, outputOf } from "../../support/run-in-memory.js";

const changing = (v: Json, operation: string, value?: Json) => ({
  ...chain({
    a: assign({ name: "v", operation, ...(value !== undefined && { value }) }),
    end: end(["{{ a }}", "{{ $vars }}"]),
  }),
  variables: { v, other: 1 },
});

test.each<[Json, string, Json | undefined, Json]>([
  [1, "set", null, null],
  [1, "add", "2", 3],
  [null, "add", 2, 2],
  [[1], "append", [2], [1, [2]]],
  [null, "append", 1, [1]],
  ["a", "append", 1, "a1"],
  [5, "clear", undefined, 0],
  ["a", "clear", undefined, ""],
  [[1], "clear", undefined, []],
  [{ a: 1 }, "clear", undefined, {}],
])("%j after %s %j is %j", async (before, operation, value, v) => {
  expect(await outputOf(changing(before, operation, value))).toEqual([{ v }, { v, other: 1 }]);
});

test.each<[Json, string, Json]>([
  [1, "add", "x"],
  [1, "add", null],
  [1e308, "add", 1e308],
  [1, "append", 1],
])("%j refuses %s %j by the variable's name", async (before, operation, value) => {
  expect((await errorOf(changing(before, operation, value)))?.message).toMatch(/variable "v"/);
});

test("assignments apply in order, while their templates see the values from before", async () => {
  const a = assign(
    { name: "x", value: "{{ $vars.y }}" },
    { name: "y", value: "{{ $vars.x }}" },
    { name: "y", operation: "add", value: 10 },
  );
  expect(await outputOf({ ...chain({ a }), variables: { x: 1, y: 2 } })).toEqual({ x: 2, y: 11 });
});

test("a node that fails assigns nothing", async () => {
  const a = { ...assign({ name: "x", value: 9 }, { name: "x", operation: "append", value: 1 }), onError: "continue" };
  expect(await outputOf({ ...chain({ a, end: end("{{ $vars }}") }), variables: { x: 1 } })).toEqual({ x: 1 });
});

test("parallel appends lose nothing, and leave the document's own list empty", async () => {
  const appends = numbered(50, (value) => assign({ name: "seen", operation: "append", value }));
  const document = { ...fan({ ...appends, end: end("{{ $vars.seen }}") }), variables: { seen: [] } };
  expect(new Set((await outputOf(document)) as number[]).size).toBe(50);
  expect(planOf(document).document.variables).toEqual({ seen: [] });
});
