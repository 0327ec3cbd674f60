import { expect, test } from "vitest";
import { chain, end, graph, when } from "../../support/graph.js";
import { outputOf } from "../../support/run-in-memory.js";

test("the output is $input unless one is written, even an empty one", async () => {
  expect(await outputOf(chain({}), "in")).toBe("in");
  for (const output of [null, 0, false, ""]) expect(await outputOf(chain({ end: end(output) }), "in")).toBe(output);
});

test("the run's output is that of the end that ran", async () => {
  const document = graph(
    { check: when("start"), other: end("no"), end: end("yes") },
    "start > check.true > end",
    "check.false > other",
  );
  expect([await outputOf(document, true), await outputOf(document, false)]).toEqual(["yes", "no"]);
});

test("several ends give an object keyed by their ids, and none gives null", async () => {
  expect(await outputOf(graph({ other: end(null), end: end(2) }, "start > end", "start > other"))).toEqual({
    other: null,
    end: 2,
  });
  expect(await outputOf(graph({ check: when(false), end: end(2) }, "start > check.true > end"))).toBeNull();
});
