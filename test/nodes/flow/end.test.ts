import { expect, test } from "vitest";
import { chain, diagnosticsOf, end, graph, node, when } from "../../support/graph.js";
import { errorOf, outputOf } from "../../support/run-in-memory.js";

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

const report = { $file: "a".repeat(64), name: "Bericht über März.csv", type: "text/csv", size: 3 };
const returning = (files: unknown) => chain({ end: node("end", { output: 7, files }) });

test("files are returned by name beside the output", async () => {
  const document = returning({ report: "{{ start }}", all: ["{{ start }}"], none: null });
  expect(await outputOf(document, report)).toEqual({ output: 7, files: { report, all: [report], none: null } });
});

test("what is not a file is refused, at save if it is written and else at run", async () => {
  const message = expect.stringContaining("config.files.report is wrong: it must be a file");
  expect(diagnosticsOf(returning({ report: "report.csv" }))).toMatchObject([{ code: "node.config", message }]);
  const error = await errorOf(returning({ report: "{{ start }}" }), { file: report });
  expect(error).toMatchObject({ code: "node.config", message });
});
