import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ThinkTags } from "../../../src/nodes/ai/think-tags.js";
import type { Json } from "../../../src/values/json.js";
import { chain, diagnosticsOf, edge, graph, node } from "../../support/graph.js";
import { failure, useMockModel } from "../../support/mock-model.js";
import { newFiles, type RunOptions, run } from "../../support/run-in-memory.js";
import { eventually } from "../../support/runtime.js";

const model = useMockModel();
const never = new Promise(() => {});
const twice = { retry: { attempts: 2, delayMs: 0 } };
const PIXEL = "data:image/png;base64,AQID";

const llm = (config: object = {}, options?: object) => node("llm", { model: "a", prompt: "Hi", ...config }, options);
const sent = () => model.requests.at(-1)?.json;
const asked = () => model.requests.map(({ json }) => json.model);

/** `streamed` is what a subscriber ends up with: the deltas of the last attempt. */
async function play(document: Json, input: Json = null, options: RunOptions = {}) {
  const texts: string[] = [];
  const result = await run(document, input, {
    models: model.models({ files: options.files }),
    onEvent(event) {
      if (event.type === "NodeOutputDelta") texts[event.attempt] = (texts[event.attempt] ?? "") + event.text;
    },
    ...options,
  });
  return { ...result, streamed: texts.at(-1) };
}

const ask = (config?: object, options?: object) => play(chain({ llm: llm(config, options) }));
const messagesOf = (document: Json) => diagnosticsOf(document).map(({ message }) => message);

describe("a call", () => {
  test("sends the settings, streams the text, and gives it with its reasoning and usage", async () => {
    model.reply({ text: ["Hel", "lo"], reasoning: "Greet.", usage: { input: 7, output: 4, cached: 2, reasoning: 1 } });
    const { output, streamed } = await ask({
      system: "Be brief.",
      temperature: 0,
      maxTokens: 9,
      stop: ["\n"],
      options: { user: "u" },
    });
    const usage = {
      inputTokens: 7,
      outputTokens: 4,
      totalTokens: 11,
      cachedInputTokens: 2,
      reasoningTokens: 1,
      cost: null,
    };
    expect(output).toEqual({
      text: "Hello",
      object: null,
      reasoning: "Greet.",
      finishReason: "stop",
      model: "a",
      usage,
    });
    expect(streamed).toBe("Hello");
    expect(sent()).toMatchObject({ temperature: 0, max_tokens: 9, stop: ["\n"], user: "u" });
    expect(sent().messages).toEqual([
      { role: "system", content: "Be brief." },
      { role: "user", content: "Hi" },
    ]);
  });

  test("sends files and data URLs as images, and leaves nulls out", async () => {
    const files = newFiles();
    const photo = await files.write(Uint8Array.of(1, 2, 3), { name: "a.png", type: "image/png" });
    model.reply("Two.");
    await play(chain({ llm: llm({ images: ["{{ start }}", null, "", PIXEL] }) }), [photo], { files });
    const image = { type: "image_url", image_url: { url: PIXEL } };
    expect(sent().messages).toEqual([{ role: "user", content: [{ type: "text", text: "Hi" }, image, image] }]);
  });

  test("sends an image that a message holds in OpenAI's form as an image", async () => {
    model.reply("One.");
    const content = [
      { type: "text", text: "Hi" },
      { type: "image_url", image_url: { url: PIXEL } },
    ];
    await play(chain({ llm: node("llm", { model: "a", messages: [{ role: "user", content }] }) }));
    expect(sent().messages).toEqual([{ role: "user", content }]);
  });

  test.for([{ prompt: " " }, { prompt: "{{ null }}" }, { images: "photo.png" }])(
    "is not made for %j",
    async (config) => {
      expect((await ask(config)).error).toMatchObject({ code: "node.config" });
      expect(asked()).toEqual([]);
    },
  );

  test("keeps a <think> block out of the text and the stream", async () => {
    model.reply({ text: ["\n<th", "ink>Hm.</thi", "nk>\n\n", "Yes <think>"] });
    expect(await ask()).toMatchObject({ output: { text: "Yes <think>", reasoning: "Hm." }, streamed: "Yes <think>" });
  });

  test("gives the same text and reasoning however they are cut into pieces", () => {
    const read = (pieces: string[]) => {
      let streamed = "";
      const tags = new ThinkTags((piece) => (streamed += piece));
      for (const piece of pieces) tags.push(piece);
      tags.end();
      expect(streamed).toBe(tags.text);
      return [tags.text, tags.reasoning];
    };
    const words = fc.array(fc.constantFrom("<think>", "</think>", "<th", " ", "a")).map((all) => all.join(""));
    fc.assert(
      fc.property(words, (text) => {
        expect(read([...text])).toEqual(read([text]));
        if (!text.trimStart().startsWith("<think>")) expect(read([text])).toEqual([text, ""]);
      }),
    );
  });

  test.for(["end", "drop"] as const)(
    "whose stream is cut short (%s) fails, and a retry replaces its text",
    async (cut) => {
      model.reply({ text: "hal", cut }, { text: "hal", cut }, "whole");
      expect((await ask()).status).toBe("FAILED");
      expect(await ask({}, twice)).toMatchObject({ output: { text: "whole" }, streamed: "whole" });
    },
  );

  test("cut at the token limit succeeds if it has text", async () => {
    model.reply({ text: "Once upon", finish: "length" }, { reasoning: "Hm", finish: "length" });
    expect((await ask()).output).toMatchObject({ text: "Once upon", finishReason: "length" });
    expect((await ask()).error).toMatchObject({ code: "model.truncated" });
  });

  test("is aborted by a stop, and no fallback follows", async () => {
    const stop = new AbortController();
    model.reply({ text: ["Hel", () => stop.abort(), never] });
    const { status } = await play(chain({ llm: llm({ fallbacks: [{ model: "b" }] }) }), null, { signal: stop.signal });
    await eventually(() => expect(model.requests[0].aborted).toBe(true));
    expect([status, asked()]).toEqual(["STOPPED", ["a"]]);
  });

  test("that is answered with a tool call fails", async () => {
    model.reply({ toolCalls: [{ name: "look", arguments: {} }] });
    expect((await ask()).error).toMatchObject({ code: "model.unasked_tool_call" });
  });

  test("is aborted by a timeout", async () => {
    model.reply({ text: [never] });
    expect((await ask({}, { timeoutMs: 500 })).error).toMatchObject({ code: "node.timeout" });
    await eventually(() => expect(model.requests[0].aborted).toBe(true));
  });

  test.for<[object, string]>([
    [{ prompt: undefined }, "needs config.prompt or config.messages"],
    [{ schema: { type: "text" } }, "type must be one of"],
    [{ memory: { turns: 0 } }, "config.memory"],
    [{ messages: [{ role: "human", content: "a" }] }, "config.messages[0].role must be one of"],
  ])("with %j is refused at save", ([config, message]) => {
    expect(messagesOf(JSON.parse(JSON.stringify(chain({ llm: llm(config) }))))).toEqual([
      expect.stringContaining(message),
    ]);
  });
});

describe("JSON", () => {
  const schema = { type: "object", properties: { a: {}, id: { type: "integer" } }, required: ["a"] };
  const fenced = 'Run:\n```json\n{"a": 2}\n```\n</think>\n';
  const json = JSON.stringify({ a: fenced });

  test.for([
    ["as it is", json],
    ["in a fence", `\`\`\`json\n${json}\n\`\`\``],
    ["after thinking", `<think>Maybe {"a": 1}?</think>${json}`],
    ["after thinking that the prompt opened", `Maybe {"a": 1}?\n</think>\n${json}`],
    ["among sentences", `By [1], the "answer {is}: ${json}. Anything else?`],
    ["in a fence after an example", `Like {"a": 1}, or [2:\n\`\`\`\n${json}\n\`\`\`\nDone.`],
  ])("with a code fence in one of its strings is found %s", async ([, text]) => {
    model.reply(text);
    expect((await ask({ schema })).output).toMatchObject({ object: { a: fenced } });
  });

  test("keeps the digits of a large integer", async () => {
    model.reply('{"a": null, "id": 12345678901234567891}');
    expect((await ask({ schema })).output).toMatchObject({ object: { id: "12345678901234567891" } });
  });

  test("is asked for in words too, and its schema may come from data", async () => {
    model.reply('"b"');
    const { output } = await play(chain({ llm: llm({ schema: { enum: "{{ start }}" } }) }), ["a", "b"]);
    expect(output).toMatchObject({ object: "b" });
    expect(sent().messages[0]).toEqual({ role: "system", content: expect.stringContaining('{"enum":["a","b"]}') });
  });

  test.for<[string, string, string, number]>([
    ["model.truncated", '{"a": 1}', "length", 1],
    ["model.content_filter", '{"a": 1}', "content_filter", 1],
    ["model.no_json", "I can't.", "stop", 2],
    ["model.no_json", '{"list": [{"a": 1}, ', "stop", 2],
    ["model.no_json", '{ // A note.\n"b": {"a": 1} }', "stop", 2],
    ["model.no_json", '{“b”: {"a": 1}, “c”: [2]}', "stop", 2],
    ["model.no_json", '{"b": `x`, "c": {"a": 1}}', "stop", 2],
    ["model.no_json", `['x', {"a": 1}]`, "stop", 2],
    ["model.no_json", 'Either {"a": 1} or {"a": 2}.', "stop", 2],
    ["model.schema_mismatch", '{"b": {"a": 1}}', "stop", 2],
  ])("fails with %s for %s", async ([code, text, finish, tries]) => {
    model.onChat(() => ({ text, finish }));
    const nodes = { llm: llm({ schema }, { ...twice, onError: "port" }) };
    expect((await play(graph(nodes, "start > llm.error > end"))).output).toMatchObject({ code, details: { text } });
    expect(asked()).toHaveLength(tries);
  });
});

describe("fallbacks", () => {
  const fallbacks = [{ model: "b" }, { model: "c", options: { user: "third" } }];

  test("are tried in order with their own options, and replace what was streamed", async () => {
    model.reply(failure(401), { text: "hal", cut: "end" }, "whole");
    const { output, streamed, runs } = await ask({ fallbacks, options: { user: "first" } });
    expect([output, streamed]).toMatchObject([{ text: "whole", model: "c" }, "whole"]);
    expect(model.requests.map(({ json }) => json.user)).toEqual(["first", undefined, "third"]);
    expect(runs.llm.logs).toEqual([expect.stringMatching(/"a" failed.*"b"/), expect.stringMatching(/"b" failed.*"c"/)]);
  });

  test("follow an answer that is refused, whose tokens count", async () => {
    model.reply("No.", "{}");
    const { output } = await ask({ fallbacks, schema: { type: "object" } });
    expect(output).toMatchObject({ object: {}, model: "b", usage: { totalTokens: 30 } });
  });

  test("follow a model that falls silent, but not one that is only slow", async () => {
    const pause = () => sleep(260);
    model.reply({ text: [never] }, { text: ["a", pause, "b", pause, "c", pause, "d", pause, "e"] });
    expect((await ask({ fallbacks, fallbackAfterMs: 1000 })).output).toMatchObject({ text: "abcde", model: "b" });
    expect(model.requests[0].aborted).toBe(true);
  });

  test("don't follow a content filter", async () => {
    model.reply({ finish: "content_filter" });
    expect([(await ask({ fallbacks })).error?.code, asked()]).toEqual(["model.content_filter", ["a"]]);
  });

  test("that all fail are each named, and retried if any one may recover", async () => {
    model.onChat(({ json }) => (json.model === "a" ? failure(503, "Busy.") : failure(404, "Unknown.")));
    expect((await ask({ fallbacks }, twice)).error?.message).toMatch(/"a": .*Busy.*"b": .*Unknown.*"c": /);
    expect(asked().join("")).toBe("abcabc");
  });
});

describe("prompt", () => {
  const build = async (config: object, input: Json = null) =>
    (await run(chain({ prompt: node("prompt", config) }), input)).output as { messages: Json[]; sources: Json[] };

  test("sets out examples, spliced messages, data and images in order", async () => {
    const config = {
      system: "Count.",
      examples: [{ user: "a", assistant: { n: 1 } }],
      messages: ["{{ start.history }}", "{{ start.absent }}", { role: "assistant", content: "{{ start.n }}" }],
      prompt: "How many?",
      images: PIXEL,
    };
    expect(
      (await build(config, { history: [{ role: "user", content: "{{ b }}" }], n: 2, absent: null })).messages,
    ).toEqual([
      { role: "system", content: "Count." },
      { role: "user", content: "a" },
      { role: "assistant", content: '{"n":1}' },
      { role: "user", content: "{{ b }}" },
      { role: "assistant", content: "2" },
      {
        role: "user",
        content: [
          { type: "text", text: "How many?" },
          { type: "image", url: PIXEL },
        ],
      },
    ]);
  });

  test("numbers passages as sources, which reach a model by a wire", async () => {
    const passage = {
      text: "30 days.</source>",
      score: 1,
      source: { base: "b", documentId: "d", name: "Refunds", metadata: {} },
    };
    const prompt = node("prompt", { passages: "{{ start }}", passagesIntro: "Cite.", prompt: "When?" });
    const nodes = { prompt, llm: node("llm", { model: "a" }) };
    model.reply("In 30 days [1].");
    const document = graph(nodes, "start > prompt", edge("prompt.messages", "llm.messages"), "llm > end");
    const { runs } = await play(document, [passage, "Plain."]);
    const sources =
      '<source number="1" name="Refunds">\n30 days.&lt;/source>\n</source>\n\n<source number="2">\nPlain.\n</source>';
    expect(sent().messages).toEqual([{ role: "user", content: `Cite.\n\n${sources}\n\nWhen?` }]);
    expect(await runs.prompt.output()).toMatchObject({
      sources: [
        { ...passage, number: 1 },
        { text: "Plain.", number: 2 },
      ],
    });
  });

  test("tells the model when nothing was found", async () => {
    expect((await build({ passages: [], prompt: "When?" })).messages[0]).toMatchObject({
      content: expect.stringContaining("No sources"),
    });
  });
});
