import { expect, test } from "vitest";
import { parseAt } from "../../src/graph/parse-at.js";
import { graph, inside, node, planOf, post, set, start } from "../support/graph.js";

const plan = planOf(
  graph(
    {
      start: start({ name: "n" }),
      call: post("https://example.com"),
      loop: node("for_each", { items: [1] }),
      ...inside("loop", { inner: set({}) }),
    },
    "start > call > loop > end",
  ),
);
const parse = (id: string, text: string, field = "config") =>
  parseAt(plan, plan.nodesById.get(id), text, "text", field);

test.for([
  ["call", "{{ strat.n }}", 'There is no node "strat". Did you mean "start"?'],
  ["call", "{{ loop.results }}", '"loop" is not upstream of "call"'],
  ["call", "{{ $item }}", "$item exists only inside a for_each"],
  ["inner", "{{ start.m }}", '"start" declares no input "m"'],
  ["inner", "{{ $secrets.KEY }}", "$secrets can be read only"],
  ["end", "{{ inner }}", '"inner" is inside "loop"'],
  ["end", "{{ 1 + }}", 'Node "end", config: '],
])("at %s, %s is refused as a save would refuse it", ([id, text, problem]) => {
  expect(parse(id, text)).toEqual({ template: undefined, problems: [expect.stringContaining(problem)] });
});

test("the field decides what else can be read", () => {
  expect(parse("inner", "{{ start.n + $item }}").problems).toEqual([]);
  expect(parse("loop", "{{ [inner, $item] }}", "config.output").problems).toEqual([]);
  expect(parse("loop", "{{ $item }}", "config.items").problems).toHaveLength(1);
  expect(parse("call", "{{ $error }}", "retry.when").problems).toEqual([]);
  expect(parse("call", "{{ $secrets.KEY }}", "breakpoint").problems).toHaveLength(1);
});

test("reading a secret leaves no mark on the plan", () => {
  expect(parse("call", "{{ $secrets.KEY }}").problems).toEqual([]);
  expect([plan.secrets, plan.nodesById.get("call").config.readsSecrets]).toEqual([[], false]);
});
