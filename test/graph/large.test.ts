import { expect, test } from "vitest";
import { checkDocumentLimits } from "../../src/graph/compile.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { nested } from "../support/any-json.js";
import { chain, diagnosticsOf, fan, graph, node, numbered, set, when } from "../support/graph.js";
import { outputOf, run } from "../support/run-in-memory.js";

// With `start` and `end`, as many nodes as a document may have. Recursion would overflow the stack at this size.
const COUNT = DEFAULT_LIMITS.maxNodes - 2;
const ids = Object.keys(numbered(COUNT, () => ({})));

test("the longest chain runs", async () => {
  expect(await outputOf(chain(numbered(COUNT, () => set("{{ $input + 1 }}"))), 0)).toBe(COUNT);
});

test("the longest chain is skipped", async () => {
  const nodes = { ...numbered(COUNT, () => set(1)), n0: when(false) };
  const { status, fates } = await run(graph(nodes, ["start", "n0.true", ...ids.slice(1), "end"].join(" > ")));
  expect([status, fates.n1, fates.end]).toEqual(["SUCCEEDED", "BRANCH_NOT_TAKEN", "UPSTREAM_NOT_RUN"]);
});

test("the widest fan runs and joins", async () => {
  const document = fan({ ...numbered(COUNT, (index) => set(index)), end: node("end", { output: "{{ $inputs }}" }) });
  expect(await outputOf(document)).toEqual(ids.map((_, index) => index));
});

test("among far references from every node, the one that points downstream is found", () => {
  const read = (index: number) => (index === 0 ? "start" : index === 12_345 ? "n12346" : `n${index >> 1}`);
  expect(diagnosticsOf(chain(numbered(COUNT, (index) => set(`{{ ${read(index)} }}`))))).toMatchObject([
    { code: "expression.not_upstream", nodeIds: ["n12345"] },
  ]);
});

test("the longest cycle is named in a short message", () => {
  const [cycle, ...others] = diagnosticsOf(
    graph(
      numbered(COUNT, () => set(1)),
      ["start", ...ids, "n0", "end"].join(" > "),
    ),
  );
  expect([cycle.code, cycle.nodeIds, others]).toEqual(["graph.cycle", ids, []]);
  expect(cycle.message.length).toBeLessThan(500);
});

test("a document in which every node is wrong has each one reported", () => {
  expect(diagnosticsOf(chain(numbered(COUNT, (index) => set(`{{ missing${index} }}`))))).toHaveLength(COUNT);
});

test("a document past a limit is refused by that limit's name", () => {
  const check = (document: never) => () => checkDocumentLimits(document, DEFAULT_LIMITS);
  expect(check({ nodes: new Array(20_000).fill(0) } as never)).not.toThrow();
  expect(check({ nodes: new Array(20_001).fill(0) } as never)).toThrow(/20001 nodes.*STEPGRAPH_MAX_NODES/);
  expect(check(chain({ a: set(nested(100_000)) }) as never)).toThrow(/STEPGRAPH_MAX_DEPTH/);
});
