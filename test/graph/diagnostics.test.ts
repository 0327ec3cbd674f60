import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { chain, diagnosticsOf, edge, end, fail, graph, node, post, set, start, when } from "../support/graph.js";

const URL = "https://example.com/";
const text = (template: string) => node("template", { text: template });
const direct = (options: object) => graph({}, edge("start", "end", options));

function expectOnly(document: unknown, code: string, place: object, message: RegExp) {
  expect(diagnosticsOf(document)).toMatchObject([
    { code, severity: "ERROR", ...place, message: expect.stringMatching(message) },
  ]);
}

describe("document.invalid", () => {
  const at = (field: string | null, nodeIds: string[] = []) => ({ field, nodeIds });

  test.each<[string, unknown, object, RegExp]>([
    ["a list", [], at(null), /must be an object, not a list/],
    ["no nodes", { name: "x" }, at("nodes"), /nodes is required/],
    ["no name", { ...chain({}), name: null }, at("name"), /name is required/],
    ["a NUL in the name", { ...chain({}), name: "a\0" }, at("name"), /NUL/],
    ["no slots", { ...chain({}), settings: { maxConcurrency: 0 } }, at("settings.maxConcurrency"), /at least 1/],
    ["a misspelt setting", { ...chain({}), settings: { timeout: 1 } }, at("settings"), /"timeout"/],
    ["a misspelt key", chain({ a: set(1, { onErorr: "port" }) }), at("onErorr", ["a"]), /mean "onError"/],
    ["another engine's key", chain({ a: set(1, { retries: 3 }) }), at("retries", ["a"]), /mean "retry"/],
    ["an unknown join", chain({ a: set(1, { join: "both" }) }), at("join", ["a"]), /"any", "all", not "both"/],
    ["an unknown edge type", direct({ edgeType: "x" }), { edgeId: "e0", field: "edgeType" }, /"execute_data"/],
    ["an unknown operator", direct({ condition: { operator: "is", value: 1 } }), { edgeId: "e0" }, /equals/],
    ["a comparison with nothing", direct({ condition: { operator: "equals" } }), { edgeId: "e0" }, /value/],
    ["one id on two edges", graph({}, edge("start", "end", { id: "e1" }), "start > end"), { edgeId: "e1" }, /Two/],
  ])("is reported for %s", (_, document, place, message) => {
    expectOnly(document, "document.invalid", place, message);
  });

  test("names a node without an id by its place in the list", () => {
    const document = chain({});
    (document.nodes as unknown[]).push({ type: "set" });
    expectOnly(document, "document.invalid", { field: "id" }, /nodes\[2\]: id is required/);
  });
});

describe("the graph's shape", () => {
  test("needs exactly one start", () => {
    expectOnly(chain({ start: set(1) }), "graph.start_count", { nodeIds: [] }, /has 0\. Add one/);
    const two = graph({ again: node("start") }, "start > end");
    expectOnly(two, "graph.start_count", { nodeIds: ["start", "again"] }, /Keep one/);
  });

  test("needs an end", () => {
    expectOnly(chain({ end: set(1) }), "graph.no_end", {}, /Add one/);
  });

  test("has each cycle named by its own nodes alone, with a pointer to the loop nodes", () => {
    const nodes = { a: set(1), b: set(1), between: set(1), c: set(1) };
    const found = diagnosticsOf(graph(nodes, "start > a > b > between > c > end", "b > a", "c > c"));
    expect(found).toMatchObject([
      { code: "graph.cycle", nodeIds: ["a", "b"], message: expect.stringMatching(/for_each or while_loop/) },
      { code: "graph.cycle", nodeIds: ["c"] },
    ]);
  });

  test("has a cycle where a data edge closes it", () => {
    const back = edge("b", "a", { edgeType: "data" });
    expectOnly(graph({ a: set(1), b: set(1) }, "start > a > b > end", back), "graph.cycle", {}, /"a", "b"/);
  });

  test("gets a warning for each node that no starting edge reaches", () => {
    const document = graph({ a: set(1), b: set(1) }, "start > end", edge("start", "a", { edgeType: "data" }), "a > b");
    expect(diagnosticsOf(document)).toMatchObject([
      { code: "node.unreachable", severity: "WARNING", nodeIds: ["a"], message: expect.stringMatching(/Connect it/) },
      { code: "node.unreachable", severity: "WARNING", nodeIds: ["b"] },
    ]);
  });
});

describe("a node", () => {
  test("needs an id of its own", () => {
    expectOnly(
      graph({ a: set(1, { id: "end", type: "end", config: {} }) }, "start > end"),
      "node.duplicate_id",
      { nodeIds: ["end"] },
      /its own/,
    );
  });

  test("of an unknown type is one problem, whatever its config and ports", () => {
    const document = graph({ a: node("templte", { x: 1 }) }, edge("start", "a.text"), "a.text > end");
    expectOnly(document, "node.unknown_type", { nodeIds: ["a"], field: "type" }, /Did you mean "template"/);
  });

  test.each<[string, object, string, RegExp]>([
    ["a missing field", node("template"), "config.text", /required\. Write it, or wire/],
    ["a missing field of any JSON", node("set"), "config.values", /required/],
    ["a misspelt field", node("merge", { mdoe: "list" }), "config.mdoe", /Did you mean "mode"/],
    ["a mistyped field", node("wait", { ms: true }), "config.ms", /must be a number, not true/],
    ["an unknown choice", node("merge", { mode: "zip" }), "config.mode", /"first", "list"/],
    ["two fields that exclude each other", node("wait", { ms: 1, until: "2030-01-01" }), "config", /either/],
    ["a time without a zone", node("wait", { until: "2030-01-01T09:00:00" }), "config.until", /offset/],
    [
      "an assignment of nothing",
      node("variable", { assign: [{ name: "{{ start }}" }] }),
      "config.assign[0].value",
      /needs a value/,
    ],
    ["an unwired error port", fail("x", { onError: "port" }), "onError", /nothing is wired/],
    ["a fallback that is never used", set(1, { fallback: 0 }), "fallback", /"continue"/],
    ["a parent that is no container", set(1, { parentId: "start" }), "parentId", /not a container/],
  ])("with %s is a node.config error", (_, written, field, message) => {
    expectOnly(chain({ a: written as never }), "node.config", { nodeIds: ["a"], field }, message);
  });

  test("that branches cannot continue on an error", () => {
    const document = chain({ "a.true": when(true, { id: "a", onError: "continue" }) });
    expectOnly(document, "node.config", { nodeIds: ["a"], field: "onError" }, /"port" instead/);
  });

  test("may leave a required field to a wire, but not to one that carries nothing", () => {
    const wired = (edgeType: string) =>
      graph({ a: node("template") }, edge("start", "a.text", { edgeType }), "a > end");
    expect(diagnosticsOf(wired("execute_data"))).toEqual([]);
    expectOnly(wired("execute"), "node.config", { field: "config.text" }, /required/);
  });

  test("that is the start has its defaults and names checked", () => {
    const wrongDefault = start({ name: "n", type: "number", default: "many" });
    expectOnly(
      chain({ start: wrongDefault }),
      "node.config",
      { nodeIds: ["start"] },
      /default of "n" must be a number/,
    );
    const twice = start({ name: "n" }, { name: "n" });
    expectOnly(chain({ start: twice }), "node.config", { field: "config.inputs[1].name" }, /one name/);
  });

  test("that is the start has its names checked although a default is a template", () => {
    const twice = start({ name: "n", default: "{{ $now }}" }, { name: "n" });
    expectOnly(chain({ start: twice }), "node.config", { nodeIds: ["start"] }, /one name/);
  });
});

describe("node.ambiguous_join", () => {
  const refund = (written: object, ...edges: Parameters<typeof graph>[1][]) =>
    graph(
      { lookup: set(1), ok: when("start.ok"), note: set(1), refund: written as never },
      "start > lookup > ok.true > refund > end",
      "ok.true > note",
      ...edges,
    );

  test("is reported where an edge from before a branch could start its side effect", () => {
    const place = { nodeIds: ["refund"], field: "join" };
    expectOnly(refund(post(URL), "lookup > refund"), "node.ambiguous_join", place, /"ok".*"lookup".*"join": "all"/);
  });

  test("is reported where the other edge comes through the branch only sometimes", () => {
    expectOnly(refund(post(URL), "lookup > note > refund"), "node.ambiguous_join", {}, /"note"/);
  });

  test("is reported where only the last of several branches is bypassed", () => {
    const document = graph(
      { a: when("true"), b: when("true"), c: when("true"), refund: post(URL) },
      "start > a.true > b.true > refund > end",
      "start > c",
      edge("a.true", "refund", { edgeType: "data" }),
      edge("c.true", "refund", { edgeType: "data" }),
    );
    expectOnly(document, "node.ambiguous_join", {}, /"c"/);
  });

  test.each([
    ["the join is stated", refund(post(URL, { join: "any" }), "lookup > refund")],
    ["the node has no side effects", refund(set(1), "lookup > refund")],
    ["the other edge starts nothing", refund(post(URL), edge("lookup", "refund", { edgeType: "data" }))],
    ["the other edge comes through the branch", refund(post(URL), "note > refund")],
  ])("is not reported where %s", (_, document) => {
    expect(diagnosticsOf(document)).toEqual([]);
  });
});

describe("an edge", () => {
  test("needs a node at each end", () => {
    const place = { edgeId: "e1", field: "target" };
    expectOnly(graph({}, "start > end", "start > edn"), "edge.unknown_node", place, /Did you mean "end"/);
  });

  test.each<[string, unknown, string, RegExp]>([
    ["a branching node's output", chain({ a: when(true) }), "sourceHandle", /"true", "false"/],
    ["an error port that is off", graph({ a: set(1) }, "start > a.error > end"), "sourceHandle", /"onError": "port"/],
    ["an unknown field", graph({ a: text("") }, "start > a.txt > end"), "sourceHandle", /Did you mean "text"/],
    ["an unknown config field", graph({ a: set(1) }, "start > a", edge("a", "end.outpt")), "targetHandle", /"output"/],
  ])("cannot use %s", (_, document, field, message) => {
    expectOnly(document, "edge.unknown_port", { edgeId: "e1", nodeIds: ["a", "end"], field }, message);
  });

  test("must join types that fit", () => {
    const document = graph({ a: set({ n: true }), b: node("wait") }, "start > a", edge("a.n", "b.ms"), "b > end");
    expectOnly(document, "edge.type_mismatch", { edgeId: "e1" }, /boolean from a\.n into b\.ms, which takes number/);
  });
});

describe("an expression", () => {
  const place = { nodeIds: ["a"], field: "config.text" };

  test.each<[string, string, RegExp]>([
    ["{{ 1 + }}", "expression.syntax", /Node "a", config\.text/],
    ["{{ strat.x }}", "expression.unknown_reference", /Did you mean "start"/],
    ["{{ start.nmae }}", "expression.unknown_reference", /no input "nmae"\. Did you mean "name"/],
    ["{{ $item }}", "expression.unknown_reference", /inside a for_each/],
    ["{{ $value }}", "expression.unknown_reference", /edge's condition/],
    ["{{ $secrets.KEY }}", "expression.unknown_reference", /calls out/],
    ["{{ end.x }} {{ end.y }}", "expression.not_upstream", /"end" is not upstream of "a"/],
    ["{{ a.text }}", "expression.not_upstream", /its own output/],
  ])("%s is an %s error", (template, code, message) => {
    expectOnly(chain({ start: start({ name: "name" }), a: text(template) }), code, place, message);
  });

  test("may read a node that only a data edge puts upstream, but not a sibling", () => {
    const siblings = (...more: object[]) =>
      graph({ a: text("{{ b }}"), b: set(1) }, "start > a > end", "start > b", ...(more as never[]));
    expectOnly(siblings(), "expression.not_upstream", place, /Add an edge/);
    expect(diagnosticsOf(siblings(edge("b", "a", { edgeType: "data" })))).toEqual([]);
  });

  test("is placed deep in a config, in a fallback, in retry.when and in an edge's condition", () => {
    const a = set({ rows: [{ x: "{{ ) }}" }] }, { onError: "continue", fallback: "{{ zz }}", retry: { when: "+" } });
    expect(diagnosticsOf(graph({ a }, "start > a", edge("a", "end", { condition: "end.x" })))).toMatchObject([
      { code: "expression.syntax", field: "config.values.rows[0].x" },
      { code: "expression.unknown_reference", field: "fallback" },
      { code: "expression.syntax", field: "retry.when" },
      { code: "expression.not_upstream", field: "condition", edgeId: "e1" },
    ]);
  });

  test("may insert a secret whole, and not compute with it", () => {
    expect(diagnosticsOf(chain({ a: post(`${URL}?key={{ $secrets.KEY }}`) }))).toEqual([]);
    expectOnly(chain({ a: post(`${URL}{{ $secrets.KEY.slice(1) }}`) }), "expression.syntax", {}, /secret/i);
  });
});

test("every problem of a document is reported at once", () => {
  const nodes = { a: node("nope"), b: text("{{ 1 + }}"), c: node("wait", {}, { join: 1 }), end: end("{{ zz }}") };
  const document = { ...graph(nodes, "start > a > b > c > end", "c > b", "c > ghost"), name: 5 };
  expect(
    diagnosticsOf(document)
      .map(({ code }) => code)
      .sort(),
  ).toEqual([
    "document.invalid",
    "document.invalid",
    "edge.unknown_node",
    "expression.syntax",
    "expression.unknown_reference",
    "graph.cycle",
    "node.config",
    "node.unknown_type",
  ]);
});

test("a rule over a list that holds a template is left to the run, but a neighbour's template excuses nothing", () => {
  const pair = z.array(z.string()).refine((items) => items.every((item) => item.length === 2), "it takes pairs");
  const type = defineNode({ name: "own", description: "", config: z.object({ a: pair, ab: pair }), run: () => null });
  const document = chain({ n: node("own", { a: ["wrong"], ab: ["{{ start }}"] }) });
  expect(diagnosticsOf(document, [type])).toMatchObject([{ field: "config.a" }]);
});
