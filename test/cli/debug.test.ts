import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { ask, chain, end, fail, fan, looping, node, post, set, start } from "../support/graph.js";
import { startMockService } from "../support/mock-service.js";
import { CLI, Command, PROJECT, stepgraph } from "../support/server-process.js";
import { expectRefusal, IMPORT_SPY, project } from "./files.js";

const mock = await startMockService();
afterAll(() => mock.close());
for (const path of ["/first", "/second"]) mock.on(path, ({ count }) => ({ json: { count } }));
mock.on("/flaky", ({ count }) => ({ status: count === 1 ? 400 : 200 }));

const ORDER = join(PROJECT, "examples/order.json");
const cwd = await project({
  ...IMPORT_SPY,
  "calls.json": chain({
    first: post(mock.url("/first")),
    second: post(mock.url("/second")),
    end: end("{{ [first.body.count, second.body.count] }}"),
  }),
  "priced.json": { ...chain({ pay: post(`${mock.url("/pay")}?n={{ $vars.n }}`) }), variables: { n: 1 } },
  "broken.json": chain({ paid: post(mock.url("/paid")), no: fail("No.") }),
  "child.json": chain({ paid: post(mock.url("/child")), flaky: post(mock.url("/flaky")) }),
  "parent.json": chain({ child: node("subworkflow", { workflowId: "child.json" }) }),
  "rounds.json": looping(node("for_each", { items: [5, 6, 7, 8, 9] }), { twice: set({ n: "{{ $item * 2 }}" }) }),
  "fan.json": fan({ a: set({ n: 1 }), b: set({ n: 2 }) }),
  "spaced.json": chain({ "my node": set({ n: 1 }) }),
  "ask.json": chain({ ask: ask("Name?"), end: end("{{ ask.value }}") }),
  "late.json": chain({
    start: start({ name: "id", required: true }),
    fetch: post(mock.url("/never")),
    end: end("{{ fetch.n + 1 }}"),
  }),
});

/** `replies` holds what was printed after each command, with no times and no padding. */
async function debug(args: string[], ...lines: string[]) {
  const input = lines.map((line) => `${line}\n`).join("");
  const exit = await stepgraph(["debug", ...args], { cwd, input, env: { STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" } });
  const plain = exit.stderr.replace(/ in [\d.]+ m?s|^\S+ +running\n/gm, "").replace(/(\S) {2,}/g, "$1 ");
  const [opening, ...replies] = plain.split(/^\(debug\) .*\n/m).map((reply) => reply.trimEnd());
  return { ...exit, opening, replies, output: exit.stdout && JSON.parse(exit.stdout) };
}

test("it steps to the end, an empty line repeating the step, and prints the output as run does", async () => {
  const { code, opening, replies, output } = await debug(["fan.json"], "s", "step b", "p b", "s", "", "s");
  expect(opening).toBe("Next: start");
  expect(replies).toEqual([
    "start succeeded\nNext: a, b",
    "b succeeded\nNext: a",
    expect.stringMatching(/^error: .*"b"/),
    "a succeeded\nNext: end",
    expect.stringMatching(/^end succeeded\nThe run succeeded.\noutput: /),
    "error: The session has ended as SUCCEEDED. Step back, or quit.",
  ]);
  expect([code, output]).toEqual([0, JSON.parse((await stepgraph(["run", "fan.json"], { cwd })).stdout)]);
});

test("back repeats no call, across several steps back and after the end", async () => {
  const { replies, output } = await debug(["calls.json"], "s", "s", "s", "u", "u", "u", "c", "back", "s", "s", "c");
  expect(replies[0]).toBe("start succeeded\nNext: first (live call)");
  expect(replies[4]).toBe("Stepped back.\nNext: first");
  expect(replies[6]).toContain("first succeeded (reused)\nsecond succeeded (reused)");
  expect(output).toEqual([1, 1]);
  expect([mock.calls("/first").length, mock.calls("/second").length]).toEqual([1, 1]);
});

test("a call is live again once a variable that it reads is set", async () => {
  const { replies } = await debug(["priced.json"], "s", "s", "u", "set n 2", "w", "c");
  expect(replies.slice(2, 5)).toEqual(["Stepped back.\nNext: pay", "$vars.n: 2", "Next: pay (live call)"]);
  expect(mock.calls("/pay").map(({ url }) => url)).toEqual(["/pay?n=1", "/pay?n=2"]);
});

test("after a failure it prints at the failed node, steps back without a call, and exits with 1", async () => {
  const { code, stdout, replies } = await debug(["broken.json"], "c", "p $input.status", "show no", "u", "c");
  expect(replies[0]).toMatch(/The run failed at node "no": .*No\.$/);
  expect(replies[1]).toBe("200");
  expect(replies[2]).toMatch(/^no failed.\ninput: .*\nerror: .*No\./);
  expect(replies[4]).toContain("paid succeeded (reused)");
  expect([code, stdout, mock.calls("/paid").length]).toEqual([1, "", 1]);
});

test("a sub-workflow that failed half-way repeats only the call that failed", async () => {
  const { code, replies } = await debug(["parent.json"], "c", "back", "c");
  expect(replies[2]).toContain("child.json/paid succeeded (reused)");
  expect([code, mock.calls("/child").length, mock.calls("/flaky").length]).toEqual([0, 1, 2]);
});

test("a conditional breakpoint pauses in its round, from where earlier rounds can be seen", async () => {
  const commands = ["c", "p {{ $item }}", "p@twice[0] $item", "show twice", "sh twice[0]", "b end", "d 1", "l", "c"];
  const { replies } = await debug(["rounds.json", "--break", "twice if $item > 6"], ...commands);
  expect(replies).toEqual([
    expect.stringMatching(/Paused at the breakpoint on twice\[2\].\nNext: twice\[2\]$/),
    "7",
    "5",
    expect.stringMatching(/^twice\[1\] succeeded.\n.*\noutput: {"n":12}$/),
    expect.stringContaining('output: {"n":10}'),
    "Breakpoint 2: end",
    "Deleted breakpoint 1: twice if $item > 6",
    "Breakpoint 2: end",
    expect.stringContaining("Paused at the breakpoint on end."),
  ]);
});

test("a step back inside a loop says only where it leads", async () => {
  const { replies } = await debug(["rounds.json", "--break", "twice if $item > 6"], "c", "s", "u", "q");
  expect(replies[2]).toBe("Stepped back.\nPaused at the breakpoint on twice[2].\nNext: twice[2]");
});

test("an id may hold a space", async () => {
  const commands = ["b my node if start == 3", "c", "s my node", 'p@"my node" $input + 1'];
  const { replies } = await debug(["spaced.json", "--input", "3"], ...commands);
  expect(replies.slice(1)).toEqual([
    expect.stringContaining("Paused at the breakpoint on my node."),
    "my node succeeded\nNext: end",
    "4\nThe run was stopped.",
  ]);
});

test("a condition that fails pauses, and says why", async () => {
  const { replies } = await debug(["rounds.json", "--break", "twice if $item.a.b"], "c");
  expect(replies[0]).toContain("Paused at the breakpoint on twice[0], whose condition failed: ");
});

test("answers and commands share standard input, and a person is asked again after back", async () => {
  const { output } = await debug(["ask.json"], "s", "s", "Ada", "back", "c", "Grace");
  expect(output).toBe("Grace");
  const cut = await debug(["ask.json"], "c");
  expect(cut.code).toBe(1);
  expect(cut.stderr).toMatch(/error: The run needs an answer to ask, but standard input is closed.*\n$/);
});

test("wrong commands get a message each and change nothing", async () => {
  const wrong = ["stpe", "s nope", "s end", "b nope", "b end if (", "b end when 1", "d 7", "u", "p", "p 1 +", "p@no 1"];
  wrong.push("p@start[1] 1", "set n", "set n {", "show end", "show nope", "c now", "s@start", "constructor");
  const { code, replies } = await debug([ORDER], ...wrong, "l", "p $vars", "w", "quit", "c");
  expect(replies).toEqual([
    ...wrong.map(() => expect.stringMatching(/^error: \S/)),
    "There are no breakpoints.",
    "{}",
    "Next: start",
    "The run was stopped.",
  ]);
  expect(replies[0]).toContain('Did you mean "step"?');
  expect(code).toBe(1);
});

test("large values are cut with a note, and control characters are shown as escapes", async () => {
  const input = JSON.stringify({ list: Array(5000).fill(1), text: "x".repeat(50_000), odd: "\u009b2J\u202e" });
  const { replies } = await debug(
    ["fan.json", "--input", input],
    "p $input.list",
    "p $input.text",
    "p $input.odd",
    "w",
  );
  expect(replies[0].split("\n")).toHaveLength(41);
  expect(replies[0]).toContain("… cut: the value has 10,001 characters");
  expect(replies[1].length).toBeLessThan(4200);
  expect(replies[2]).toBe('"\\u009b2J\\u202e"');
});

test("it begins at an entry, with pins for what lies before it", async () => {
  const { opening, output } = await debug(["late.json", "--entry", "end", "--pin", 'fetch={"n": 41}'], "c");
  expect(opening).toMatch(/Next: end$/);
  expect([output, mock.calls("/never")]).toEqual([42, []]);
});

test.for([
  [["late.json", "--entry", "end"], /"end" reads "fetch"/],
  [["late.json"], /The input is wrong/],
  [["fan.json", "--break", "nope"], /no node "nope" to break at/],
  [["fan.json", "--entry", "nope"], /no node "nope" to begin at/],
  [["fan.json", "--pin", "nope=1"], /no node "nope" to pin/],
  [["fan.json", "--pin", "a={"], /--pin a.*Not valid JSON/],
  [[ORDER, "--pin", "isLarge=1"], /"isLarge" names no port/],
  [[ORDER, "--pin", "isLarge.maybe=1"], /takes the port "maybe"/],
  [["fan.json", "--input-file", "-"], /Standard input holds the commands/],
] as const)("%j is refused before anything runs", async ([args, message]) => {
  expectRefusal(await debug([...args], "c"), 2, message);
});

test("it loads neither the database nor GraphQL", async () => {
  const { code } = await new Command(["--import", "./spy.mjs", CLI, "debug", ORDER], { cwd, input: "c\n" }).exited;
  const loaded = readFileSync(join(cwd, "loaded.txt"), "utf8");
  expect(code).toBe(0);
  expect(loaded).toContain("local-session.js");
  expect(loaded).not.toMatch(/node_modules\/(drizzle-orm|postgres|@electric-sql|graphql)/);
});
