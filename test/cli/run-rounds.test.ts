import { expect, test } from "vitest";
import { chain, end, fail, graph, node, set, when } from "../support/graph.js";
import { stepgraph } from "../support/server-process.js";
import { project } from "./files.js";

const inside = { parentId: "each" };
const items = "{{ Array.from({ length: start }, (_, n) => n) }}";
const cwd = await project({
  "rounds.json": graph(
    {
      each: node("for_each", { items, onItemError: "drop" }),
      odd: when("$item % 100 === 99", inside),
      no: fail("Row {{ $item }}.", inside),
      end: end("{{ each.errors.length }}"),
    },
    "start > each > end",
    "odd.true > no",
  ),
  "flows/many.json": graph(
    { each: node("for_each", { items }), child: node("subworkflow", { workflowId: "double.json" }, inside) },
    "start > each > end",
  ),
  "flows/call.json": chain({ child: node("subworkflow", { workflowId: "{{ start }}" }) }),
  "flows/double.json": chain({ twice: set("{{ start * 2 }}") }),
  "flows/broken.json": chain({ what: node("sett") }),
});
const run = (file: string, input: unknown) => stepgraph(["run", file, "--input", JSON.stringify(input)], { cwd });

test("a long loop shows its first rounds, its first failures and its totals", async () => {
  const { stdout, stderr } = await run("rounds.json", 5000);
  expect(stdout).toBe("50\n");
  expect(stderr).toMatch(/^odd\[2\] +succeeded/m);
  expect(stderr.match(/^no\[\d+\] +failed.*Row/gm)).toHaveLength(10);
  expect(stderr).toMatch(/^no +5,000 runs in all: 4,950 skipped, 50 failed$/m);
  expect(stderr.split("\n").length).toBeLessThan(50);
});

test("a sub-workflow is the file beside the workflow, and its runs are counted like rounds", async () => {
  const { stdout, stderr } = await run("flows/many.json", 200);
  expect(JSON.parse(stdout).results).toEqual(Array.from({ length: 200 }, (_, n) => n * 2));
  expect(stderr).toMatch(/^double\.json\/twice +200 runs in all: 200 succeeded$/m);
  expect(stderr.split("\n").length).toBeLessThan(50);
});

test.for([
  ["nowhere.json", /subworkflow\.start.*nowhere\.json: There is no such file/],
  ["../rounds.json", /subworkflow\.start.*without a folder/],
  ["broken.json", /subworkflow\.start.*broken\.json: node what.*unknown type/],
  ["call.json", /STEPGRAPH_MAX_CHILD_DEPTH/],
] as const)("the sub-workflow %s fails its node with the reason", async ([name, message]) => {
  const { code, stderr } = await run("flows/call.json", name);
  expect(code).toBe(1);
  expect(stderr.trimEnd().split("\n").at(-1)).toMatch(message);
});
