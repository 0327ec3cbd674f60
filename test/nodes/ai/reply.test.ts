import { describe, expect, test } from "vitest";
import type { ExecutionEvent } from "../../../src/runtime/history/events.js";
import type { Json } from "../../../src/values/json.js";
import { deltasOf, shownOf, textsOf } from "../../support/deltas.js";
import { diagnosticsOf, edge, fail, graph, inside, node, set, when } from "../../support/graph.js";
import { failure, useMockModel } from "../../support/mock-model.js";
import { type RunOptions, run } from "../../support/run-in-memory.js";
import { eventually } from "../../support/runtime.js";

const model = useMockModel();

const llm = (prompt = "?", options?: object, config?: object) =>
  node("llm", { model: "m", prompt, ...config }, options);
const reply = (text: string, options?: object) => node("reply", { text }, options);
const stream = (from: string, to: string, options?: object) => edge(from, to, { edgeType: "stream", ...options });
const chat = (text: string, source = llm()) =>
  graph({ llm: source, say: reply(text) }, "start > llm", stream("llm", "say"), "say > end");

function watch() {
  const events: ExecutionEvent[] = [];
  return {
    events,
    /** A pause for the model, which lasts until the node shows that text. */
    until: (nodeId: string, text: string) => () => eventually(() => expect(shownOf(events, nodeId)).toBe(text)),
    run: (document: Json, input: Json = null, options: RunOptions = {}) =>
      run(document, input, { models: model.models(), onEvent: (event) => events.push(event), ...options }),
  };
}

describe("a reply behind a stream edge", () => {
  test.each([
    ["{{ llm.text }}", "", ""],
    ["Hi {{ start.name }}: {{ llm.text }} ({{ llm.usage.totalTokens }})", "Hi Ada: ", " (15)"],
    ['> {{ $node["llm"]?.text ?? "nothing" }}!', "> ", "!"],
    ["> {{ $input.text }}", "> ", ""],
  ])("says the beginning of %s while the model talks, and the rest at the end", async (text, before, after) => {
    const { events, until, run } = watch();
    model.reply({ text: ["Hel", until("say", `${before}Hel`), "lo", until("say", `${before}Hello`)] });
    const { output } = await run(chat(text), { name: "Ada" });
    expect(output).toEqual({ text: `${before}Hello${after}` });
    expect([textsOf(events, "llm"), textsOf(events, "say")]).toEqual([{ 1: "Hello" }, { 1: `${before}Hello${after}` }]);
  });

  test("streams along a wire into its text", async () => {
    const { until, run } = watch();
    model.reply({ text: ["Hel", until("say", "Hel"), "lo"] });
    const nodes = { llm: llm(), say: node("reply") };
    const { output } = await run(graph(nodes, "start > llm", stream("llm.text", "say.text"), "say > end"));
    expect(output).toEqual({ text: "Hello" });
  });

  test.each([
    ["{{ llm.text.toUpperCase() }}", "HELLO"],
    ['{{ llm.text.includes("lo") ? "Withheld." : llm.text }}', "Withheld."],
    ["{{ llm.usage.totalTokens }}: {{ llm.text }}", "15: Hello"],
    ['{{ llm.text && "Noted." }}', "Noted."],
    ["{{ llm.finishReason ?? llm.text }}", "stop"],
    ["{{ $input.usage?.totalTokens || $input.text }}", "15"],
  ])("waits for the whole text where %s computes with it", async (text, whole) => {
    const { events, until, run } = watch();
    model.reply({ text: ["Hel", until("llm", "Hel"), "lo"] });
    await run(chat(text));
    expect(deltasOf(events, "say").map((delta) => delta.text)).toEqual([whole]);
  });

  test("keeps the order of two replies whose models talk at once, and catches up", async () => {
    const { events, until, run } = watch();
    model.onChat(({ body }) =>
      body.includes("first")
        ? { text: [until("b", "B1 "), "A1 ", until("one", "A1 "), "A2"] }
        : { text: ["B1 ", until("two", "B1 "), "B2"] },
    );
    const nodes = { a: llm("first"), b: llm("second"), one: reply("{{ a.text }}"), two: reply("{{ b.text }}") };
    await run(graph(nodes, "start > a", "start > b", stream("a", "one"), stream("b", "two"), "one > two > end"));
    const said = events.flatMap((event) =>
      event.type === "NodeOutputDelta" && event.nodeId.length > 1 ? [event.text] : [],
    );
    expect(said).toEqual(["A1 ", "A2", "B1 ", "B2"]);
  });

  test("follows whichever of two branches runs", async () => {
    const { until, run } = watch();
    model.reply({ text: ["No", until("say", "No"), "."] });
    const nodes = { pick: when(false), a: llm(), b: llm(), say: reply("{{ a.text ?? b.text }}") };
    const edges = [
      "start > pick",
      "pick.true > a",
      "pick.false > b",
      stream("a", "say"),
      stream("b", "say"),
      "say > end",
    ];
    expect((await run(graph(nodes, ...edges))).output).toEqual({ text: "No." });
  });

  test.each([
    ["a branch that the answer decides", when("llm.text === 'safe'"), ["llm > check", stream("llm", "say")]],
    ["a branch that was not taken", when(false), ["start > check", stream("llm", "say")]],
    ["a condition on the edge", when(true), ["start > check", stream("llm", "say", { condition: "false" })]],
  ])("says nothing behind %s", async (_, check, edges) => {
    const { events, until, run } = watch();
    model.reply({ text: ["un", until("llm", "un"), "safe"] });
    const nodes = { llm: llm(), check, say: reply("{{ llm.text }}", { join: "all" }) };
    const { fates } = await run(graph(nodes, "start > llm > end", ...edges, "check.true > say"));
    expect([fates.say, deltasOf(events, "say")]).toEqual(["BRANCH_NOT_TAKEN", []]);
  });

  test("replaces what it said when the model is tried again, or a fallback takes over", async () => {
    const { events, until, run } = watch();
    const cut = (text: string) => ({ text: [text, until("say", `> ${text}`)], cut: "drop" as const });
    model.reply(cut("One"), cut("Two"), "Three");
    const source = llm("?", { retry: { attempts: 2, delayMs: 1 } }, { fallbacks: [{ model: "other" }] });
    await run(chat("> {{ llm.text }}", source));
    expect(textsOf(events, "llm")).toEqual({ 1: "One", 2: "Two", 3: "Three" });
    expect(textsOf(events, "say")).toEqual({ 1: "> One", 2: "> Two", 3: "> Three" });
  });

  test("withdraws what it said if the model fails, and says the node's fallback if it has one", async () => {
    const { events, until, run } = watch();
    model.reply({ text: ["Half", until("say", "Half")], cut: "end" });
    expect((await run(chat("{{ llm.text }}"))).fates.say).toBe("UPSTREAM_FAILED");
    expect(textsOf(events, "say")).toEqual({ 1: "Half", 2: "" });

    const second = watch();
    model.reply({ text: ["Half", second.until("say", "Half")], cut: "end" });
    await second.run(chat("{{ llm.text }}", llm("?", { onError: "continue", fallback: { text: "Sorry." } })));
    expect(textsOf(second.events, "say")).toEqual({ 1: "Half", 2: "Sorry." });
  });

  test("falls silent once another node has failed the run", async () => {
    const { events, until, run } = watch();
    const hasFailed = () =>
      eventually(() => expect(events).toContainEqual(expect.objectContaining({ status: "FAILED" })));
    model.onChat(({ body }) =>
      body.includes("doomed") ? until("say", "One")().then(() => failure(400)) : { text: ["One", hasFailed, "Two"] },
    );
    const nodes = { llm: llm(), other: llm("doomed"), say: reply("{{ llm.text }}") };
    await run(graph(nodes, "start > llm", stream("llm", "say"), "say > end", "start > other > end"));
    expect([textsOf(events, "llm"), textsOf(events, "say")]).toEqual([{ 1: "OneTwo" }, { 1: "One", 2: "" }]);
  });

  test("keeps the rounds of a loop apart", async () => {
    const { events, run } = watch();
    model.onChat(({ json }) => ({ text: [...json.messages.at(-1).content] }));
    const body = inside("loop", { llm: llm("{{ $item }}"), say: reply("{{ $index }}: {{ llm.text }}") });
    const loop = node("for_each", { items: ["abc", "xyz"], concurrency: 2 });
    await run(graph({ loop, ...body }, "start > loop > end", stream("llm", "say")));
    const inRound = (index: number) => deltasOf(events, "say").filter(({ iteration }) => iteration[0] === index);
    expect([0, 1].map((index) => shownOf(inRound(index), "say"))).toEqual(["0: abc", "1: xyz"]);
  });
});

test.each([
  ["as it is", "tok_1/2+secret"],
  ["percent-encoded", "tok_1%2f2%2Bsecret"],
])("a secret that a model spells out letter by letter, %s, is in no delta", async (_, spelt) => {
  const { events, until, run } = watch();
  const pause = () => new Promise((resolve) => setTimeout(resolve, 1));
  model.reply({
    text: ["It is ", until("say", "It is "), ...[...spelt].flatMap((letter) => [letter, pause]), " and tok"],
  });
  await run(chat("{{ llm.text }}", llm("Say {{ $secrets.KEY }}")), null, { secrets: { KEY: "tok_1/2+secret" } });
  expect([textsOf(events, "llm"), textsOf(events, "say")]).toEqual(Array(2).fill({ 1: "It is *** and tok" }));
});

test("a reply without a stream edge says its whole text between its two events", async () => {
  const { events, run } = watch();
  await run(
    graph(
      { a: set(1), say: reply("Got {{ a }}."), no: fail("!"), never: reply("No.") },
      "start > a > say > no > never > end",
    ),
  );
  const own = events.filter((event) => "nodeId" in event && event.nodeId === "say").map(({ type }) => type);
  expect(own).toEqual(["NodeExecuteBefore", "NodeOutputDelta", "NodeExecuteAfter"]);
  expect([textsOf(events, "say"), textsOf(events, "never")]).toEqual([{ 1: "Got 1." }, {}]);
});

test("a save warns of a reply that speaks whichever branch is taken, and of a stream that has to wait", () => {
  const nodes = { llm: llm(), check: when(true), say: reply("{{ llm.text }}") };
  const edges = ["start > llm", "start > check", "check.true > say > end", stream("llm", "say", { condition: "true" })];
  expect(diagnosticsOf(graph(nodes, ...edges)).map(({ severity, code, field }) => [severity, code, field])).toEqual([
    ["WARNING", "node.config", "condition"],
    ["WARNING", "node.ambiguous_join", "join"],
  ]);
});
