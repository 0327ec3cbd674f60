import { expect, test } from "vitest";
import { canWire, DATA_TYPES } from "../../src/graph/data-type.js";
import { chain, diagnosticsOf, edge, end, graph, node, set, wait, when } from "../support/graph.js";
import { errorOf, outputOf, run } from "../support/run-in-memory.js";

test("a wire joins equal types, any with all, and these others alone", () => {
  const typed = DATA_TYPES.filter((type) => type !== "any");
  const others = typed.flatMap((from) =>
    typed.filter((to) => to !== from && canWire(from, to)).map((to) => `${from}>${to}`),
  );
  expect(others.sort().join(" ")).toBe(
    "array>table boolean>string number>string string>array string>boolean string>number string>object table>array",
  );
  expect(DATA_TYPES.every((type) => canWire(type, type) && canWire(type, "any") && canWire("any", type))).toBe(true);
});

test("$input is null for no value, one value as it is, and several by source; $inputs is in edge order", async () => {
  const nodes = { a: set("A"), b: set("B"), end: end(["{{ $input }}", "{{ $inputs }}"]) };
  const both = (...edges: object[]) => outputOf(graph(nodes, "start > a > b", ...(edges as never[])));
  const execute = edge("b", "end", { edgeType: "execute" });
  expect(await both(execute)).toEqual([null, []]);
  expect(await both(execute, edge("a", "end", { edgeType: "data" }))).toEqual(["A", ["A"]]);
  expect(await both(edge("b", "end"), edge("a", "end"))).toEqual([{ a: "A", b: "B" }, ["B", "A"]]);
});

test("two fields of one node both arrive", async () => {
  const document = graph({ a: set({ x: 1, y: 2 }) }, "start > a.x > end", "a.y > end");
  expect(await outputOf(document)).toEqual({ "a.x": 1, "a.y": 2 });
});

test("a value that arrived by wire is never read as a template", async () => {
  const document = graph({ a: node("template") }, edge("start", "a.text"), "a.text > end");
  expect(await outputOf(document, "{{ 1 + 1 }}")).toBe("{{ 1 + 1 }}");
  expect(await outputOf(chain({ end: end("<{{ start }}>") }), "{{ 1 + 1 }}")).toBe("<{{ 1 + 1 }}>");
});

test("a wire overrides the written field, which stands where the wire is skipped", async () => {
  const nodes = { check: when("start"), a: set("wired"), end: end("written") };
  const document = graph(nodes, "start > check.true > a", "start > end", edge("a", "end.output"));
  expect([await outputOf(document, true), await outputOf(document, false)]).toEqual(["wired", "written"]);
});

test("a required field whose only wire is skipped fails by name", async () => {
  const nodes = { check: when(false), a: node("set") };
  const document = graph(nodes, "start > check", "start > a > end", edge("check.true", "a.values"));
  expect(await errorOf(document)).toEqual({
    code: "node.config",
    nodeId: "a",
    iteration: [],
    message: "config.values is required.",
  });
});

test("text becomes a number where one is declared, and what cannot fails with the field's name", async () => {
  const document = chain({ a: wait("{{ start }}") });
  expect(await outputOf(document, "1")).toBe("1");
  expect(await errorOf(document, "soon")).toMatchObject({ message: 'config.ms must be a number, not "soon".' });
});

test("a wire from a field that is missing fails, naming the keys that exist", async () => {
  expect(await errorOf(graph({}, "start.nmae > end"), { name: 1 })).toMatchObject({
    code: "expression.undefined",
    message: expect.stringMatching(/"nmae".*"name"/),
  });
});

test("declared outputs type the ports at save", () => {
  const a = set("{{ start }}", { outputs: [{ name: "flag", type: "boolean" }] });
  const document = graph({ a, b: node("wait") }, "start > a", edge("a.flag", "b.ms"), "a.other > end");
  expect(diagnosticsOf(document).map(({ code }) => code)).toEqual(["edge.type_mismatch", "edge.unknown_port"]);
});

test("declared outputs are converted and checked at run", async () => {
  const outputs = [
    { name: "n", type: "number", required: true },
    { name: "unit", default: "kg" },
  ];
  const document = chain({ a: set("{{ start }}", { outputs }) });
  expect(await outputOf(document, { n: "42", more: 1 })).toEqual({ n: 42, unit: "kg", more: 1 });
  expect(await errorOf(document, {})).toMatchObject({ code: "node.output", message: expect.stringMatching(/"n"/) });
});

test("a skipped node is null, and so is any field of it", async () => {
  const nodes = { check: when("start"), a: set({ x: "A" }), b: set({ x: "B" }), end: end("{{ a.x ?? b.x }}") };
  const { output, fates } = await run(graph(nodes, "start > check.true > a > end", "check.false > b > end"), false);
  expect([output, fates.a]).toEqual(["B", "BRANCH_NOT_TAKEN"]);
});

test("a misspelt key fails the node instead of becoming empty text", async () => {
  expect(await errorOf(chain({ end: end("Hello {{ start.nmae }}") }), { name: "Ada" })).toMatchObject({
    code: "expression.undefined",
    message: expect.stringMatching(/nmae.*name/s),
  });
});
