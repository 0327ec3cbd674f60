import { describe, expect, test } from "vitest";
import type { Json, JsonObject } from "../../src/values/json.js";
import { ask, chain, diagnosticsOf, end, graph, inside, looping, node, numbered, set } from "../support/graph.js";

const each = (config = {}, options?: object) => node("for_each", { items: [], ...config }, options);
const repeat = (config = {}) => node("while_loop", { condition: false, ...config });

function expectError(document: Json, code: string, nodeId: string, message: RegExp) {
  const errors = diagnosticsOf(document).filter(({ severity }) => severity === "ERROR");
  expect(errors).toMatchObject([
    { code, nodeIds: expect.arrayContaining([nodeId]), message: expect.stringMatching(message) },
  ]);
}

describe("a parentId", () => {
  test.each<[string, Record<string, JsonObject>, RegExp]>([
    ["no node", { loop: each(), a: set(1, { parentId: "lopo" }) }, /Did you mean "loop"/],
    ["a node that is no container", { a: set(1, { parentId: "start" }) }, /Name a for_each/],
    ["its own node", { a: each({}, { parentId: "a" }) }, /inside itself/],
  ])("may not name %s", (_, nodes, message) => {
    expectError(graph(nodes, "start > end"), "node.config", "a", message);
  });

  test("may not close a ring of containers, or nest them without end", () => {
    const ring = graph(
      { a: each({}, { parentId: "b" }), b: each({}, { parentId: "a" }), c: set(1, { parentId: "a" }) },
      "start > end",
    );
    expect(diagnosticsOf(ring).filter(({ message }) => /inside itself/.test(message))).toHaveLength(2);
    const deep = numbered(34, (index) => each({}, index === 0 ? {} : { parentId: `n${index - 1}` }));
    expectError(graph(deep, "start > n0 > end"), "node.config", "n33", /more than 32 containers/);
  });

  test("is refused on an end, and needed on a break", () => {
    expectError(looping(each(), { a: end(1) }), "node.config", "a", /in a container/);
    expectError(chain({ a: node("break") }), "node.config", "a", /in no loop/);
    expectError(looping(node("parallel"), { a: node("break") }), "node.config", "a", /in no loop/);
  });
});

test.each(["start > a", "a > end", "loop > a", "a > loop", "a > b"])("the edge %s crosses a container", (route) => {
  const nodes = { loop: each(), other: each(), ...inside("loop", { a: set(1) }), ...inside("other", { b: set(1) }) };
  const found = diagnosticsOf(graph(nodes, "start > loop > other > end", route));
  expect(found).toMatchObject([{ code: "edge.crosses_container", edgeId: "e3" }]);
});

test.each([{ retry: { attempts: 2 } }, { timeoutMs: 10 }])("a container takes no %j", (options) => {
  expectError(looping(each({}, options), {}), "node.config", "loop", /Move it to a node inside/);
});

describe("a reference", () => {
  const nested = (values: Record<string, string>) => {
    const read = (id: string) => set(values[id] ? `{{ ${values[id]} }}` : 1);
    const nodes = {
      before: read("before"),
      beside: read("beside"),
      outer: each({ items: `{{ ${values.items ?? "[]"} }}`, output: `{{ ${values.output ?? 1} }}` }),
      ...inside("outer", {
        first: read("first"),
        inner: repeat({ condition: values.condition ?? false }),
        last: read("last"),
      }),
      ...inside("inner", { deep: read("deep") }),
      after: read("after"),
    };
    return graph(nodes, "start > before > outer > after > end", "start > beside > end", "first > inner > last");
  };

  test.each([
    ["deep", "[before, first, outer.item, inner.state, $item, $state, $index]"],
    ["last", "[inner.iterations, $item]"],
    ["output", "[before, first, last, outer.index, $item]"],
    ["condition", "$state && $index && $item && first"],
    ["after", "outer.results"],
  ])("in %s may read %s", (site, expression) => {
    expect(diagnosticsOf(nested({ [site]: expression }))).toEqual([]);
  });

  test.each([
    ["after", "last", "not_upstream"],
    ["last", "deep", "not_upstream"],
    ["output", "deep", "not_upstream"],
    ["condition", "deep", "not_upstream"],
    ["items", "first", "not_upstream"],
    ["items", "outer", "not_upstream"],
    ["deep", "last", "not_upstream"],
    ["deep", "beside", "not_upstream"],
    ["deep", "after", "not_upstream"],
    ["items", "$item", "unknown_reference"],
    ["after", "$index", "unknown_reference"],
    ["last", "$state", "unknown_reference"],
  ])("in %s may not read %s", (site, expression, code) => {
    expect(diagnosticsOf(nested({ [site]: expression }))).toMatchObject([{ code: `expression.${code}` }]);
  });

  test("to $index is refused in a parallel that is in no loop", () => {
    expectError(
      looping(node("parallel"), { a: set("{{ $index }}") }),
      "expression.unknown_reference",
      "a",
      /inside a loop/,
    );
  });

  test.each([
    ["a question", ask("{{ $secrets.KEY }}")],
    ["a child's input", node("subworkflow", { workflowId: "w", input: "{{ $secrets.KEY }}" })],
    ["an event's key", node("wait_event", { key: "{{ $secrets.KEY }}" })],
    ["a loop's items", each({ items: ["{{ $secrets.KEY }}"] })],
  ])("to a secret is refused in %s", (_, a) => {
    expectError(chain({ a }), "expression.unknown_reference", "a", /\$secrets/);
  });
});
