import { expect, test } from "vitest";
import { shapeOf } from "../../src/engine/preview/shape.js";
import { evaluateAt, namesAt, stageAt } from "../../src/engine/preview.js";
import { ExecutionState } from "../../src/engine/state.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { chain, numbered, planOf, set } from "../support/graph.js";

const context = { now: 0, limits: DEFAULT_LIMITS };

function started(document, input) {
  const state = new ExecutionState(planOf(document), { id: "e", workflowId: "w", version: 1, mode: "DEBUG" });
  state.apply({ kind: "started", at: 5, input, trigger: { type: "api" } });
  return state;
}

test("a state in memory is enough, and a name that has no value yet is an error", () => {
  const state = started(chain({ a: set({}) }), { n: 2 });
  const at = (id: string, text: string) => evaluateAt(stageAt(state, id, []), text, "text", context);
  expect(at("start", "{{ [$input.n, $now] }}")).toEqual({ value: [2, "1970-01-01T00:00:00.000Z"], error: null });
  expect(at("end", "{{ a.v ?? 0 }}").error).toBe('"a" has no value here: it has not run.');
  expect(at("end", "{{ $input }}").error).toBe('$input is not known. "a" has no value here: it has not run.');
});

test("of 5,000 upstream nodes the nearest are listed, and a prefix finds the others", () => {
  const stage = stageAt(started(chain(numbered(5000, () => set({}))), null), "end", []);
  const { names, total } = namesAt(stage, {}, context);
  expect([names.length, total]).toEqual([100, 5007]);
  expect(names.slice(0, 8).map(({ name }) => name)).toEqual(
    "$input $inputs $vars $trigger $execution $now n4999 n4998".split(" "),
  );
  expect(namesAt(stage, { prefix: "STA" }, context).names.map(({ name }) => name)).toEqual(["start"]);
});

test("a list's item has the keys of its first rows, and a file is told from an object", () => {
  const file = { $file: "f", name: "a.csv", type: "text/csv", size: 7 };
  expect(shapeOf([{ a: null }, { a: "x".repeat(70), file }], 2)).toEqual({
    type: "list",
    size: 2,
    item: {
      type: "object",
      size: 2,
      keys: [
        { name: "a", shape: { type: "string", size: 70, sample: `${"x".repeat(60)}…` } },
        { name: "file", shape: { type: "file", size: 7, sample: "a.csv" } },
      ],
    },
  });
});

test("a shape stays small however wide and deep its value is", () => {
  let value = "x".repeat(1_000_000);
  for (let level = 0; level < 8; level++) value = numbered(2000, () => value);
  const shape = shapeOf(value, 8);
  expect([shape.size, shape.keys.length]).toEqual([2000, 30]);
  expect(JSON.stringify(shape).length).toBeLessThan(20_000);
});
