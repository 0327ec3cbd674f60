import { expect, test } from "vitest";
import { chain, set } from "../../support/graph.js";
import { outputOf } from "../../support/run-in-memory.js";

test("every string in its values is a template, and a whole one keeps its type", async () => {
  const values = { n: "{{ start.n }}", list: [{ text: "n={{ start.n }}" }, null, 0], "{{ start.key }}": true };
  expect(await outputOf(chain({ a: set(values) }), { n: 1, key: "k" })).toEqual({
    n: 1,
    list: [{ text: "n=1" }, null, 0],
    k: true,
  });
});

test("its values may be any JSON", async () => {
  for (const values of [null, false, "", [], 0]) expect(await outputOf(chain({ a: set(values) }), 1)).toEqual(values);
});

test("a computed key of __proto__ is a key", async () => {
  const output = await outputOf(chain({ a: set({ "{{ start }}": { a: 1 } }) }), "__proto__");
  expect(JSON.stringify(output)).toBe('{"__proto__":{"a":1}}');
});

test("it can read the time and the run's ids", async () => {
  expect(await outputOf(chain({ a: set(["{{ $now }}", "{{ $execution }}"]) }))).toMatchObject([
    expect.stringMatching(/^\d{4}-\d\d-\d\dT.*Z$/),
    { id: expect.any(String), workflowId: expect.any(String), version: 1 },
  ]);
});
