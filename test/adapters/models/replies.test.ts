import { inspect } from "node:util";
import { describe, expect, test, vi } from "vitest";
import { hang } from "../../support/mock-service.js";
import { delta, KEY, MODELS, PROTOCOLS, parts, saying, toolUse, useWire, WIRE } from "./wire.js";

const { provider } = useWire();
const soon = (check: () => void) => vi.waitFor(check, { timeout: 20_000, interval: 2 });

describe.for(PROTOCOLS)("%s", (protocol) => {
  const { begin, text, end } = WIRE[protocol];

  test("text is passed on while the model is still talking, and its usage is priced", async () => {
    const model = MODELS[protocol];
    const p = provider(protocol, { prices: [{ model, input: 2, cachedInput: 0.5, output: 10 }] });
    p.answer([...begin, text("Hé"), () => soon(() => expect(p.pieces).toEqual(["Hé"])), text(KEY), ...end()]);
    expect(await p.chat()).toEqual({
      message: { role: "assistant", content: `Hé${KEY}` },
      reasoning: "",
      finishReason: "stop",
      usage: {
        provider: "p",
        model,
        inputTokens: 100,
        cachedInputTokens: 40,
        outputTokens: 20,
        reasoningTokens: 0,
        totalTokens: 120,
        cost: (60 * 2 + 40 * 0.5 + 20 * 10) / 1e6,
      },
    });
    expect((await p.chat({ model: "other" })).usage.cost).toBeNull();
  });

  test("a stream that ends early is a failure that may be retried", async () => {
    const p = provider(protocol);
    expect(await p.failure([...begin, text("hal")])).toMatchObject({ code: "model.incomplete", retryable: true });
    expect(await p.failure([])).toMatchObject({ code: "model.incomplete", retryable: true });
    expect(await p.failure([...begin, text("hal"), "drop"])).toMatchObject({ code: "model.network", retryable: true });
    expect(p.paths).toHaveLength(3);
  });

  test.for([
    ["while it streams", [...begin, text("a"), hang]],
    ["before any event", [hang]],
  ] as const)("an abort %s closes the request", async ([, steps]) => {
    const p = provider(protocol);
    const stop = new AbortController();
    p.answer([...steps]);
    const outcome = p.chat({}, stop.signal).catch((error) => error);
    await soon(() => expect([p.last().aborted, p.pieces.length]).toEqual([false, steps.length > 1 ? 1 : 0]));
    stop.abort("stopped");
    expect(await outcome).toBe("stopped");
    await soon(() => expect(p.last().aborted).toBe(true));
  });

  test("a reply that outgrows the limit is cut off", async () => {
    const p = provider(protocol, { limits: { maxValueBytes: 3000 } });
    const error = await p.failure([...begin, text("é".repeat(1000)), text("é".repeat(1000)), hang]);
    expect(error).toMatchObject({ code: "limit.exceeded", message: expect.stringContaining("3,000 bytes") });
    expect(p.pieces).toHaveLength(1);
    await soon(() => expect(p.last().aborted).toBe(true));
  });

  test("a web page, or JSON of another kind, is named as such", async () => {
    const p = provider(protocol);
    const page = await p.failure({ headers: { "content-type": "text/html" }, body: "<h1>Sign in</h1>" });
    expect(page).toMatchObject({ code: "model.invalid_reply", message: expect.stringMatching(/web page.*base URL/) });
    expect(await p.failure({ json: [1] })).toMatchObject({ code: "model.invalid_reply", retryable: false });
    expect(await p.failure([[1]])).toMatchObject({ code: "model.invalid_reply" });
  });

  test("an answer in one piece is read as a stream would be", async () => {
    const json = {
      OPENAI: { choices: [{ message: { content: "whole" }, finish_reason: "stop" }], usage: { completion_tokens: 2 } },
      ANTHROPIC: {
        type: "message",
        content: [{ type: "text", text: "whole" }],
        stop_reason: "end_turn",
        usage: { input_tokens: 1, output_tokens: 2 },
      },
      GOOGLE: {
        candidates: [{ content: { parts: [{ text: "whole" }] }, finishReason: "STOP" }],
        usageMetadata: { candidatesTokenCount: 2 },
      },
    }[protocol];
    const p = provider(protocol);
    p.answer({ json });
    expect(await p.chat()).toMatchObject({ message: { content: "whole" }, usage: { outputTokens: 2 } });
    expect([p.pieces, p.paths.length]).toEqual([["whole"], 1]);
  });

  test("no key shows in an error", async () => {
    const p = provider(protocol, { headers: [{ name: "x-gate", secret: "GATE" }] });
    const message = `Wrong: ${encodeURIComponent(KEY)} gate-key-42 ${"x".repeat(925)}${KEY}`;
    const error = await p.failure({ status: 401, json: { error: { message, code: KEY } } });
    expect(error.message).toContain('The provider "p" answered 401 Unauthorized: Wrong: *** ***');
    expect(inspect(error, { depth: null })).not.toMatch(/sk-|gate-key/);
  });
});

test.for([
  ["OPENAI", "length", "length"],
  ["OPENAI", "content_filter", "content_filter"],
  ["OPENAI", "eos", "stop"],
  ["ANTHROPIC", "max_tokens", "length"],
  ["ANTHROPIC", "refusal", "content_filter"],
  ["GOOGLE", "MAX_TOKENS", "length"],
  ["GOOGLE", "SAFETY", "content_filter"],
] as const)("%s's %s is %s", async ([protocol, reason, meant]) => {
  const p = provider(protocol);
  p.answer(saying(protocol, "a", reason));
  expect((await p.chat()).finishReason).toBe(meant);
});

test.for([
  ["OPENAI", "insufficient_system_resource"],
  ["ANTHROPIC", "pause_turn"],
  ["GOOGLE", "MALFORMED_FUNCTION_CALL"],
] as const)("%s's %s is no reply", async ([protocol, reason]) => {
  const error = await provider(protocol).failure(saying(protocol, "a", reason));
  expect(error).toMatchObject({ code: "model.incomplete", retryable: true, details: { reason } });
});

test("a refusal and a blocked prompt are filtered content", async () => {
  const [openai, google] = [provider("OPENAI"), provider("GOOGLE")];
  openai.answer([delta({ refusal: "I can't." }), ...WIRE.OPENAI.end()]);
  google.answer([{ promptFeedback: { blockReason: "PROHIBITED_CONTENT" } }]);
  expect(await openai.chat()).toMatchObject({ finishReason: "content_filter", message: { content: "I can't." } });
  expect(await google.chat()).toMatchObject({ finishReason: "content_filter", message: { content: "" } });
});

test("text keeps its order when some of it comes in another shape", async () => {
  const p = provider("OPENAI");
  const listed = delta({ content: [{ type: "text", text: "b" }] });
  p.answer([
    delta({ reasoning: "Hm" }),
    delta({ content: "a" }),
    listed,
    delta({ content: "c" }),
    delta({ content: "d" }, "stop"),
  ]);
  expect(await p.chat()).toMatchObject({ message: { content: "abcd" }, reasoning: "Hm" });
  // The empty piece shows that a model which reasons is alive.
  expect(p.pieces).toEqual(["", "a", "b", "c", "d"]);
});

test("usage that was not reported has no cost, and writing to the cache has its own price", async () => {
  const price = { input: 1, output: 0, cacheWrite: 2 };
  const openai = provider("OPENAI", { prices: [{ model: MODELS.OPENAI, ...price }] });
  openai.answer([delta({ content: "a" }, "stop")]);
  expect((await openai.chat()).usage).toMatchObject({ totalTokens: 0, cost: null });
  expect(openai.sent().stream_options).toEqual({ include_usage: true });

  const anthropic = provider("ANTHROPIC", { prices: [{ model: MODELS.ANTHROPIC, ...price }] });
  const usage = { input_tokens: 10, cache_creation_input_tokens: 100 };
  anthropic.answer([{ type: "message_start", message: { usage } }, ...WIRE.ANTHROPIC.end()]);
  expect((await anthropic.chat()).usage).toMatchObject({ inputTokens: 110, cost: 210 / 1e6 });
});

const retryInfo = [{ "@type": "type.googleapis.com/google.rpc.RetryInfo", retryDelay: "3.5s" }];
const spent = { error_code: "enforced_spend_limit_reached" };

test.for([
  ["OPENAI", 400, {}, { code: "context_length_exceeded" }, false, undefined],
  ["OPENAI", 408, {}, {}, true, undefined],
  ["OPENAI", 409, {}, {}, true, undefined],
  ["OPENAI", 429, { "retry-after-ms": "1500", "retry-after": "2" }, { code: "rate_limit_exceeded" }, true, 1500],
  ["OPENAI", 429, {}, { code: "insufficient_quota" }, false, undefined],
  ["OPENAI", 503, { "x-should-retry": "false" }, {}, false, undefined],
  ["ANTHROPIC", 429, { "retry-after": "7" }, { type: "rate_limit_error" }, true, 7000],
  ["ANTHROPIC", 429, {}, { type: "rate_limit_error", details: spent }, false, undefined],
  ["ANTHROPIC", 529, {}, { type: "overloaded_error" }, true, undefined],
  ["GOOGLE", 403, {}, { code: 403, status: "PERMISSION_DENIED" }, false, undefined],
  ["GOOGLE", 429, {}, { code: 429, status: "RESOURCE_EXHAUSTED", details: retryInfo }, true, 3500],
] as const)("%s's %i with %j and %j: retryable is %s", async ([protocol, status, headers, fault, retryable, delay]) => {
  const p = provider(protocol);
  const error = await p.failure({ status, headers, json: { error: { message: "Its own words.", ...fault } } });
  expect(error).toMatchObject({ code: "model.status", retryable, retryAfterMs: delay, details: { status } });
  expect([error.message.endsWith(": Its own words."), p.paths.length]).toEqual([true, 1]);
});

test.for([
  [{ status: 400, json: { error: "No model." } }, "400 Bad Request: No model."],
  [{ status: 400, json: { object: "error", message: "No model." } }, "400 Bad Request: No model."],
  [{ status: 400, json: [{ error: { message: "No model." } }] }, "400 Bad Request: No model."],
  [{ status: 404, body: "404 page not found" }, /page not found \(Is http.* the right base URL\?\)$/],
  [{ status: 502, headers: { "content-type": "text/html" }, body: "<html>" }, /502 Bad Gateway\.$/],
  [{ json: { error: { message: "No model.", code: 502 } } }, "reported an error: No model."],
] as const)("the error %j is worded plainly", async ([answer, words]) => {
  expect((await provider("OPENAI").failure(answer)).message).toMatch(words);
});

test.for([
  ["OPENAI", { error: { message: "Oops.", type: "server_error" } }, true],
  ["OPENAI", { error: { message: "Oops.", code: 400 }, choices: [{ delta: {}, finish_reason: "stop" }] }, false],
  ["ANTHROPIC", { type: "error", error: { message: "Oops.", type: "overloaded_error" } }, true],
  ["ANTHROPIC", { type: "error", error: { message: "Oops.", type: "invalid_request_error" } }, false],
  ["GOOGLE", { error: { message: "Oops.", code: 503, status: "UNAVAILABLE" } }, true],
] as const)("%s's %j inside a stream fails the call and closes it", async ([protocol, event, retryable]) => {
  const p = provider(protocol);
  const error = await p.failure([...WIRE[protocol].begin, WIRE[protocol].text("a"), event, hang]);
  expect(error).toMatchObject({ code: "model.status", retryable, message: expect.stringContaining("Oops.") });
  await soon(() => expect(p.last().aborted).toBe(true));
});

describe("tool calls", () => {
  const call = (index: number, text: string) =>
    delta({ tool_calls: [{ index, id: "same", function: { name: "f", arguments: text } }] });

  test.for([
    ["OPENAI", [call(0, '{"a": oops'), call(1, "")], "stop", '{"a": oops'],
    ["ANTHROPIC", [...toolUse(1, "same", "f", '{"a":', " oops"), ...toolUse(2, "same", "f")], "tool_use", '{"a": oops'],
    [
      "GOOGLE",
      [parts({ functionCall: { id: "same", name: "f", args: { a: 1 } } }, { functionCall: { id: "same", name: "f" } })],
      "STOP",
      '{"a":1}',
    ],
  ] as const)("%s's keep their text, and get ids of their own", async ([protocol, events, reason, first]) => {
    const p = provider(protocol);
    p.answer([...WIRE[protocol].begin, ...events, ...WIRE[protocol].end(reason)]);
    const { message, finishReason } = await p.chat();
    expect(finishReason).toBe("tool_calls");
    expect(message.toolCalls).toEqual([
      { id: "same", name: "f", arguments: first },
      { id: expect.not.stringMatching(/^(same)?$/), name: "f", arguments: "{}" },
    ]);
  });

  test.for([
    ["OPENAI", [call(0, "")], "length"],
    ["ANTHROPIC", toolUse(1, "a", "f"), "max_tokens"],
  ] as const)(
    "%s's get no arguments made up when the reply was cut off before them",
    async ([protocol, events, reason]) => {
      const p = provider(protocol);
      p.answer([...WIRE[protocol].begin, ...events, ...WIRE[protocol].end(reason)]);
      expect(await p.chat()).toMatchObject({ finishReason: "length", message: { toolCalls: [{ arguments: "" }] } });
    },
  );

  const piece = (index: number | undefined, id: string | undefined, name: string | undefined, text?: string) =>
    delta({ tool_calls: [{ index, id, function: { name, arguments: text } }] });
  const _ = undefined;
  const [one, two] = ['{"a":1}', '{"a":2}'];

  test.for([
    ["interleaved", [piece(0, "x", "f"), piece(1, "y", "f"), piece(1, _, _, two), piece(0, _, _, one)]],
    ["under one index", [piece(0, "x", "f", ""), piece(0, _, _, one), piece(0, "y", "f", ""), piece(0, _, _, two)]],
    ["without an index", [piece(_, "x", "f", ""), piece(_, _, _, one), piece(_, "y", "f", ""), piece(_, _, _, two)]],
    ["by id alone", [piece(_, "x", "f"), piece(_, "y", "f"), piece(_, "x", _, one), piece(_, "y", _, two)]],
    ["whole, under one index and no id", [piece(0, "", "f", one), piece(0, "", "f", two)]],
    ["before their names", [piece(0, "x", "", '{"a"'), piece(0, _, "f", ":1}"), piece(1, "y", "f", two)]],
    ["with the name repeated", [piece(0, "x", "f", '{"a"'), piece(0, "x", "f", ":1}"), piece(1, "y", "f", two)]],
    ["with an id for each piece", [piece(0, "x", "f", '{"a"'), piece(0, "z", "f", ":1}"), piece(1, "y", "f", two)]],
    ["as objects", [piece(0, "x", "f", { a: 1 } as never), piece(1, "y", "f", { a: 2 } as never)]],
    [
      "after a bare id",
      [delta({ tool_calls: [{ index: 0, id: "x" }] }), piece(0, _, "f", one), piece(1, "y", "f", two)],
    ],
  ] as const)("that come %s are neither cut nor merged", async ([, events]) => {
    const p = provider("OPENAI");
    p.answer([...events, ...WIRE.OPENAI.end("tool_calls")]);
    expect((await p.chat()).message.toolCalls).toMatchObject([
      { name: "f", arguments: one },
      { name: "f", arguments: two },
    ]);
  });

  test.for([
    ["without a name", [piece(0, "x", "f", one), piece(1, "y", "", two)]],
    ["announced and never sent", [delta({ content: "Let me look." })]],
  ] as const)("%s leave the reply incomplete", async ([, events]) => {
    const error = await provider("OPENAI").failure([...events, ...WIRE.OPENAI.end("tool_calls")]);
    expect(error).toMatchObject({ code: "model.incomplete", retryable: true });
  });
});

test("a stream that has said it is done is not waited for, and is closed", async () => {
  const p = provider("OPENAI");
  p.answer([...saying("OPENAI"), "done", hang]);
  expect((await p.chat()).usage.totalTokens).toBe(120);
  await soon(() => expect(p.last().aborted).toBe(true));
});

test("reasoning that a server counts only in its total is output, and is paid for", async () => {
  const p = provider("OPENAI", { prices: [{ model: MODELS.OPENAI, input: 0, output: 1 }] });
  const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 115 };
  p.answer([delta({ content: "a" }, "stop"), { choices: [], usage }]);
  expect((await p.chat()).usage).toMatchObject({ outputTokens: 105, totalTokens: 115, cost: 105 / 1e6 });
});
