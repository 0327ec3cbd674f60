import { describe, expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { edge, end, graph, node, when } from "../../support/graph.js";
import { errorOf, outputOf } from "../../support/run-in-memory.js";

describe("if", () => {
  const branching = (condition: Json) =>
    graph({ check: when(condition), no: end(["no", "{{ $input }}"]) }, "start > check.true > end", "check.false > no");

  test.each(["start > 1", "{{ start > 1 }}"])("passes $input on through the port that %s picks", async (condition) => {
    expect([await outputOf(branching(condition), 2), await outputOf(branching(condition), 1)]).toEqual([2, ["no", 1]]);
  });

  test("takes values as true or false as JavaScript does", async () => {
    for (const value of [0, "", null]) expect(await outputOf(branching("start"), value)).toEqual(["no", value]);
    for (const value of [[], "x"]) expect(await outputOf(branching("start"), value)).toEqual(value);
  });

  test("may test a missing key, but not order it", async () => {
    expect(await outputOf(branching("start.vip"), {})).toEqual(["no", {}]);
    expect(await errorOf(branching("start.totl > 1"), { total: 2 })).toMatchObject({ code: "expression.undefined" });
  });

  test("converts a wired condition, and never evaluates it", async () => {
    const document = graph(
      { check: node("if"), end: end("no") },
      edge("start", "check.condition"),
      "check.false > end",
    );
    expect(await outputOf(document, "false")).toBe("no");
    expect(await errorOf(document, "1 > 2")).toMatchObject({ code: "node.config" });
  });
});

describe("switch", () => {
  const cases = [
    { port: "none", condition: "start.n === undefined" },
    { port: "big", condition: "start.n > 100" },
    { port: "some", condition: "{{ start.n > 0 }}" },
    { port: "some", condition: "start.n > 1" },
  ];
  const routing = (all: boolean) =>
    graph(
      { route: node("switch", { cases, all }), none: end("none"), big: end("big"), some: end("some") },
      "start > route.default > end",
      ...["none", "big", "some"].map((port) => `route.${port} > ${port}`),
    );

  test("takes the first port that matches, and evaluates no later case", async () => {
    expect(await outputOf(routing(false), { n: 500 })).toBe("big");
    expect(await outputOf(routing(false), {})).toBe("none");
  });

  test("takes every port that matches under `all`", async () => {
    expect(await outputOf(routing(true), { n: 500 })).toEqual({ big: "big", some: "some" });
  });

  test("passes $input through `default` where nothing matches", async () => {
    for (const all of [false, true]) expect(await outputOf(routing(all), { n: 0 })).toEqual({ n: 0 });
  });
});
