import { expect, test } from "vitest";
import { chain, end, fail, fan, graph, node, wait } from "../support/graph.js";
import { stepgraph } from "../support/server-process.js";
import { converse, lacksScript, onTerminal } from "./conversation.js";
import { project } from "./files.js";

const choose = (prompt: string, more = {}, options = {}) =>
  node("human_input", { prompt, choices: ["Approve", "Reject"], ...more }, options);
const form = (...fields: object[]) => node("human_input", { prompt: "Fill it in.", fields });
const eitherWay = (id: string) => [`${id}.Approve > end`, `${id}.Reject > end`];

const cwd = await project({
  "choice.json": graph({ ask: choose("Refund?\n\u001b[2JReally?") }, "start > ask", ...eitherWay("ask")),
  "rating.json": graph(
    { ask: node("human_input", { prompt: "Stars?", choices: ["5", "1"] }) },
    "start > ask.5 > end",
    "ask.1 > end",
  ),
  "form.json": chain({
    ask: form(
      { name: "amount", type: "number", required: true, label: "Amount" },
      { name: "urgent", type: "boolean" },
      { name: "note", type: "string", default: "none" },
      { name: "zip", type: "string" },
      { name: "extra" },
      { name: "proof", type: "file" },
    ),
    end: end("{{ { ...ask, proof: ask.proof.name } }}"),
  }),
  "rounds.json": graph(
    {
      each: node("for_each", { items: ["a", "b", "c"], concurrency: 3 }),
      ask: choose("Take {{ $item }}?", {}, { parentId: "each" }),
      end: end("{{ each.results.map(r => r.choice) }}"),
    },
    "start > each > end",
  ),
  "expiring.json": graph(
    { first: choose("Quick?", { expiresMs: 1500 }), second: choose("Slow?") },
    "start > first.timeout > second",
    ...eitherWay("second"),
  ),
  "doomed.json": graph(
    { ask: choose("Go?"), nap: wait(300), no: fail("No.") },
    "start > ask.Approve > end",
    "start > nap > no",
  ),
  "event.json": fan({ one: node("wait_event", { key: "paid" }), two: node("wait_event", { key: "paid" }) }),
  "parent.json": chain({ child: node("subworkflow", { workflowId: "choice.json" }) }),
  "riddle.json": chain({ riddle: node("riddle") }),
  "riddle.mjs": `
    import { defineNode, NodeError, z } from "stepgraph";
    export default defineNode({
      name: "riddle", description: "Wants an even number.", config: z.strictObject({}), sideEffects: true,
      run: ({ waitFor }) => waitFor({ kind: "question", prompt: "Even?", answerSchema: { type: "number" }, form: null }),
      resume(_, answer) {
        if (answer % 2) throw new NodeError("riddle.odd", "That is odd.");
        return { output: answer / 2 };
      },
    });`,
  "proof.txt": "paid",
});

async function answer(file: string, input: string, ...args: string[]) {
  const { code, stdout, stderr } = await stepgraph(["run", file, ...args], { cwd, input });
  return { code, output: stdout && JSON.parse(stdout), stderr };
}

test("a choice is given by its text in any case or by its number, and a wrong one is asked for again", async () => {
  const { output, stderr } = await answer("choice.json", "maybe\r\n3\r\n reject \r\n");
  expect(output).toEqual({ choice: "Reject" });
  expect(stderr).toContain(
    "? ask: Refund?\n  \\u001b[2JReally?\n  1) Approve\n  2) Reject\n> maybe\nThe answer must be",
  );
  expect(stderr.match(/must be one of/g)).toHaveLength(2);
  expect((await answer("choice.json", "1")).output).toEqual({ choice: "Approve" });
});

test("choices that are numbers are never taken for their places", async () => {
  expect((await answer("rating.json", "2\n1\n")).stderr).toContain('not "2"');
  expect((await answer("rating.json", "1\n")).output).toEqual({ choice: "1" });
});

test("a form is asked field by field, and only a wrong field is asked again", async () => {
  const lines = ["", "lots", "12.5", "y", "", "007", "{oops", '{"a":1}', "missing.txt", "proof.txt"];
  const { output, stderr } = await answer("form.json", lines.join("\n"));
  expect(output).toEqual({ amount: 12.5, urgent: true, note: "none", zip: "007", extra: { a: 1 }, proof: "proof.txt" });
  expect(stderr).toMatch(/is required.*must be a number.*default "none".*Not valid JSON.*no such file/s);
});

test("questions that are open together are asked one at a time, in order", async () => {
  const { output, stderr } = await answer("rounds.json", "2\n1\n2\n");
  expect(output).toEqual(["Reject", "Approve", "Reject"]);
  expect(stderr.match(/^[?>].*/gm)?.join()).toBe("? ask[0]: Take a?,> 2,? ask[1]: Take b?,> 1,? ask[2]: Take c?,> 2");
});

test("a sub-workflow's question is asked too", async () => {
  const { output, stderr } = await answer("parent.json", "1\n");
  expect(output).toEqual({ choice: "Approve" });
  expect(stderr).toContain("? choice.json/ask: Refund?");
});

test("a node of the user's own judges the answers to its question", async () => {
  const { output, stderr } = await answer("riddle.json", "3\n8\n", "--nodes", "riddle.mjs");
  expect(output).toBe(4);
  expect(stderr).toContain("That is odd.");
});

test("an event's payload is read once, as JSON, for all the nodes that wait for its key", async () => {
  const { output, stderr } = await answer("event.json", '{paid}\n{"id":9007199254740993}\n');
  expect(output).toEqual({ one: { id: "9007199254740993" }, two: { id: "9007199254740993" } });
  expect(stderr).toContain("Not valid JSON");
});

test.for([
  ["rounds.json", "1\n", [], "an answer to ask[1]"],
  ["parent.json", "", [], "an answer to choice.json/ask"],
  ["event.json", "", [], 'the event "paid"'],
  ["choice.json", "null", ["--input-file", "-"], "an answer to ask"],
] as const)("a closed standard input ends %s with one message", async ([file, input, args, wanted]) => {
  const { code, output, stderr } = await answer(file, input, ...args);
  expect([code, output]).toEqual([1, ""]);
  expect(stderr.match(/^(error|The run|No longer).*/gm)).toEqual([
    expect.stringContaining(`error: The run needs ${wanted}, but standard input is closed.`),
  ]);
});

test("a question that expires is withdrawn, and the next line answers the next one", async () => {
  const run = converse(["run", "expiring.json"], { cwd });
  await run.shows(/No longer waiting for an answer to first.*Slow\?/s);
  run.type("2\n");
  expect(await run.exited).toEqual({ code: 0, screen: expect.stringContaining('{"choice":"Reject"}') });
});

test("a failure elsewhere ends the run while a question is open", async () => {
  const { code, screen } = await converse(["run", "doomed.json"], { cwd }).exited;
  expect(code).toBe(1);
  expect(screen).toMatch(/The run failed at node "no".*\n$/);
});

test.skipIf(lacksScript)("on a terminal, what was typed for an expired question does not go to the next", async () => {
  const run = onTerminal(["run", "expiring.json"], { cwd });
  await run.shows(/Quick\?.*> /s);
  run.type("Appr");
  await run.shows(/Slow\?.*> /s);
  run.type("2\r");
  const { code, screen } = await run.exited;
  expect(code).toBe(0);
  expect(screen).toContain('"choice": "Reject"');
});

test.skipIf(lacksScript).for([
  ["Ctrl-C", "\u0003", "The run was stopped"],
  ["Ctrl-D", "\u0004", "standard input is closed"],
])("on a terminal, %s at a question stops the run", async ([, key, message]) => {
  const run = onTerminal(["run", "choice.json"], { cwd });
  await run.shows(/> /);
  run.type(key);
  expect(await run.exited).toEqual({ code: 1, screen: expect.stringContaining(message) });
});
