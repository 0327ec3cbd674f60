import fc from "fast-check";
import { expect, test } from "vitest";
import type { Message } from "../../../src/graph/models.js";
import { defineNode, type NodeContext } from "../../../src/graph/node-type.js";
import { chatConfig, remembers } from "../../../src/nodes/ai/chat-config.js";
import { recall } from "../../../src/nodes/ai/memory.js";
import { takeTurn } from "../../../src/nodes/ai/turn.js";
import type { Json, JsonObject } from "../../../src/values/json.js";
import { assign, chain, end, graph, node } from "../../support/graph.js";
import { failure, useMockModel } from "../../support/mock-model.js";
import { run } from "../../support/run-in-memory.js";
import { PATIENCE_MS, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
const model = useMockModel();

const user = (content: string): Message => ({ role: "user", content });
const assistant = (content: string): Message => ({ role: "assistant", content });
const lookUp = (id: string, result = "found"): Message[] => [
  { role: "assistant", content: "", toolCalls: [{ id, name: "look", arguments: "{}" }] },
  { role: "tool", toolCallId: id, name: "look", content: result },
];
const llm = (config: object = {}) => node("llm", { model: "a", prompt: "Now?", memory: true, ...config });
const heard = () => model.requests.at(-1)?.json.messages.map(({ content }: Message) => content);

/** One round of an agent that has made one call so far. */
const round = defineNode({
  name: "round",
  description: "",
  config: chatConfig,
  sideEffects: true,
  remembers,
  async run(context) {
    const [call, result] = lookUp("new");
    const steps = [{ ...call, carried: { signature: "s" } } as Message, result];
    return takeTurn(context, context.config, { tools: [{ name: "look", description: "", parameters: {} }], steps });
  },
});

/** Runs the nodes on a memory. The output is that memory afterwards. */
function after(memory: Json, nodes: Record<string, JsonObject>) {
  const document = chain({
    fill: assign({ name: "memory", value: "{{ start }}" }),
    ...nodes,
    end: end("{{ $vars.memory }}"),
  });
  return run(document, memory, { models: model.models(), nodeTypes: [round] });
}

test("memory lasts across the runs of one conversation, and a failed run leaves nothing in it", async () => {
  const workflow = await (await world.open()).publish(
    chain({ llm: llm({ system: "S", prompt: "{{ start }}", memory: { turns: 2 } }) }),
  );
  const runtime = await world.open({ defaultProvider: model.defaultProvider });
  model.onChat(({ json }) => {
    const { content } = json.messages.at(-1);
    return content === "fail" ? failure(400) : content.toUpperCase();
  });
  const say = async (input: string, conversationId?: string) => {
    await runtime.start(workflow, { input, conversationId, waitMs: PATIENCE_MS });
    return heard().join(" ");
  };
  expect(await say("a", "one")).toBe("S a");
  expect(await say("fail", "one")).toBe("S a A fail");
  expect(await say("b", "one")).toBe("S a A b");
  expect([await say("x", "other"), await say("y"), await say("z")]).toEqual(["S x", "S y", "S z"]);
  expect(await say("c", "one")).toBe("S a A b B c");
  expect(await say("d", "one")).toBe("S b B c C d");
});

test("memory is trimmed by whole turns, and never between a tool call and its result", () => {
  const text = fc.string({ unit: fc.constant("x"), minLength: 1, maxLength: 30 });
  const shapes = fc.array(fc.tuple(text, fc.array(text, { maxLength: 3 })), { minLength: 1 });
  fc.assert(
    fc.property(
      shapes,
      fc.integer({ min: 1, max: 6 }),
      fc.integer({ min: 1, max: 300 }),
      (all, turns, maxCharacters) => {
        const stored = all.map(([said, results], turn) => [
          user(`${turn}`),
          ...results.flatMap((result, call) => lookUp(`${turn}.${call}`, result)),
          assistant(said),
        ]);
        const context = { variables: { memory: stored.flat() } } as unknown as NodeContext<unknown>;
        const kept = recall(context, { name: "memory", turns, maxCharacters, readOnly: false, images: false }, true);

        const count = kept.filter(({ role }) => role === "user").length;
        const expected = stored.slice(-count).flatMap((turn) => {
          const hasCalls = kept.some((each) => each.role === "tool" && each.toolCallId === `${turn[0].content}.0`);
          return hasCalls ? turn : [turn[0], turn.at(-1)];
        });
        expect(kept).toEqual(expected);
        expect(count >= 1 && count <= turns).toBe(true);
        if (count > 1) expect(kept.map(({ content }) => content).join("").length).toBeLessThanOrEqual(maxCharacters);
        if (JSON.stringify(stored).length < maxCharacters) expect(kept).toEqual(stored.slice(-turns).flat());
      },
    ),
  );
});

test("a turn with tools is saved whole once it ends, without what its provider carried", async () => {
  const before = [user("0"), assistant("0"), user("1"), ...lookUp("old"), assistant("1")];
  const nodes = { agent: node("round", { model: "a", prompt: "2", memory: { turns: 2 } }) };
  const toolCalls = [{ name: "look", arguments: {} }];
  model.reply({ toolCalls }, { toolCalls, finish: "length" }, "2");
  expect((await after(before, nodes)).output).toEqual(before);
  expect((await after(before, nodes)).error).toMatchObject({ code: "model.truncated" });
  expect((await after(before, nodes)).output).toEqual([
    ...before.slice(2),
    user("2"),
    ...lookUp("new"),
    assistant("2"),
  ]);
  expect(heard().filter((content: string) => content === "found")).toHaveLength(2);
});

test("a node without tools reads what was said, and leaves an agent's calls in memory", async () => {
  const before = [user("Where?"), ...lookUp("1"), assistant("Here.")];
  model.reply("Yes.");
  expect((await after(before, { llm: llm() })).output).toEqual([...before, user("Now?"), assistant("Yes.")]);
  expect(heard()).toEqual(["Where?", "Here.", "Now?"]);
});

test("memory follows examples, and keeps neither them nor sources nor images", async () => {
  const examples = [{ user: "e", assistant: "E" }];
  const prompt = node("prompt", {
    system: "S",
    examples,
    passages: ["P"],
    prompt: "Q",
    images: "data:image/png;base64,AQID",
  });
  model.reply("A");
  const { output } = await after([user("m"), assistant("M")], {
    prompt,
    llm: llm({ prompt: "{{ null }}", messages: "{{ prompt.messages }}" }),
  });
  expect(heard()).toEqual(["S", "e", "E", "m", "M", expect.any(Array)]);
  expect(output).toEqual([user("m"), assistant("M"), user("Q\n\n[image]"), assistant("A")]);
});

test("memory keeps another text, and images, where it is told to", async () => {
  const url = "data:image/png;base64,AQID";
  model.reply("A");
  const { output } = await after(null, { llm: llm({ memory: { images: true }, rememberAs: "Short", images: url }) });
  expect(output).toEqual([
    {
      role: "user",
      content: [
        { type: "text", text: "Short" },
        { type: "image", url },
      ],
    },
    assistant("A"),
  ]);
});

test("a read-only node and `extract` read memory and leave it as it was", async () => {
  const before = [user("1"), assistant("one"), user("2"), assistant("two")];
  const extract = node("extract", { model: "a", text: "Now?", fields: [{ name: "n" }], memory: true });
  model.reply('{"n": 3}', "A");
  expect((await after(before, { extract, llm: llm({ memory: { readOnly: true, turns: 1 } }) })).output).toEqual(before);
  expect(model.requests[0].json.messages[1].content).toMatch(/user: 1\nassistant: one.*Now\?$/s);
  expect(heard()).toEqual(["2", "two", "Now?"]);
});

test("nodes that run side by side each add their turn", async () => {
  model.onChat(() => "A");
  const nodes = { a: llm({ prompt: "a" }), b: llm({ prompt: "b" }), end: end("{{ $vars.memory }}") };
  const { output } = await run(graph(nodes, "start > a > end", "start > b > end"), null, { models: model.models() });
  expect((output as Message[]).map(({ content }) => content).toSorted()).toEqual(["A", "A", "a", "b"]);
});

test.for<[Json, string]>([
  ["hello", 'memory must be a list, not "hello"'],
  [[{ role: "bot", content: "a" }], "memory[0].role must be one of"],
  [[user("a"), lookUp("1")[0], assistant("b")], 'tool call "1"'],
  [[lookUp("1")[1]], 'tool call "1"'],
])("a memory of %j is refused before any call", async ([memory, problem]) => {
  const { error } = await after(memory, { llm: llm() });
  expect([error, model.requests]).toMatchObject([
    { code: "memory.invalid", message: expect.stringContaining(problem) },
    [],
  ]);
});
