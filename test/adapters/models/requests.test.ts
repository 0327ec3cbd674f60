import { afterEach, describe, expect, test, vi } from "vitest";
import type { Message } from "../../../src/graph/models.js";
import { startMockService } from "../../support/mock-service.js";
import { block, delta, KEY, PROTOCOLS, parts, toolUse, useWire, WIRE } from "./wire.js";

const wire = useWire();
const { provider } = wire;
afterEach(() => vi.unstubAllEnvs());

const user = (content: string): Message => ({ role: "user", content });
const result = (toolCallId: string, content: string): Message => ({ role: "tool", toolCallId, name: "f", content });
const tools = [
  { name: "f", description: "Finds.", parameters: { type: "object", properties: { a: { type: "string" } } } },
];

test.for([
  ["OPENAI", "authorization", `Bearer ${KEY}`],
  ["ANTHROPIC", "x-api-key", KEY],
  ["GOOGLE", "x-goog-api-key", KEY],
] as const)("%s gets its own key and headers, and never the environment's", async ([protocol, name, value]) => {
  for (const vendor of ["OPENAI", "ANTHROPIC", "GOOGLE_GENERATIVE_AI"]) vi.stubEnv(`${vendor}_API_KEY`, "operator");
  const keyed = provider(protocol, {
    headers: [
      { name: "x-team", value: "a" },
      { name: "x-gate", secret: "GATE" },
    ],
  });
  await keyed.chat();
  expect(keyed.last().headers).toMatchObject({ [name]: value, "x-team": "a", "x-gate": "Bearer gate-key-42" });
  const keyless = provider(protocol, { apiKeySecret: undefined });
  await keyless.chat();
  expect(keyless.last().headers).not.toHaveProperty(name);
});

test("sampling settings go by the names that each server takes", async () => {
  const sampling = { maxTokens: 9, topK: 3, temperature: 0, stop: ["x"] };
  const [openai, anthropic, google] = PROTOCOLS.map((protocol) => provider(protocol));
  await openai.chat({ ...sampling, options: { reasoningEffort: "low", min_p: 0.1 } });
  expect(openai.sent()).toMatchObject({ max_tokens: 9, top_k: 3, temperature: 0, reasoning_effort: "low", min_p: 0.1 });
  await openai.chat({ ...sampling, model: "gpt-5-mini" });
  const { max_tokens, max_completion_tokens, top_k } = openai.sent();
  expect([max_tokens, max_completion_tokens, top_k]).toEqual([undefined, 9, undefined]);
  await anthropic.chat(sampling);
  expect(anthropic.sent()).toMatchObject({ max_tokens: 9, top_k: 3, stop_sequences: ["x"] });
  await google.chat(sampling);
  expect(google.sent().generationConfig).toEqual({ maxOutputTokens: 9, topK: 3, temperature: 0, stopSequences: ["x"] });

  const wrong = { code: "model.request", retryable: false, message: expect.stringContaining("thinking") };
  await expect(anthropic.chat({ options: { thinking: 1 } })).rejects.toMatchObject(wrong);
  await expect(google.chat({ model: "../files?x=" })).rejects.toMatchObject({ code: "model.request" });
});

describe("a field that a server of OpenAI's protocol doesn't support", () => {
  const refusal = (message: string, status = 400) => ({ status, json: { error: { message } } });

  test("is left out or renamed, and the rest is sent again", async () => {
    const p = provider("OPENAI");
    const detail = [{ type: "extra_forbidden", loc: ["body", "stream_options", "include_usage"] }];
    p.answer(
      refusal("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."),
      refusal("Unsupported value: 'temperature' does not support 0 with this model."),
      { status: 422, json: { object: "error", message: { detail } } },
    );
    expect((await p.chat({ maxTokens: 9, temperature: 0, topP: 0.5 })).message.content).toBe("ok");
    const { model, messages, ...rest } = p.sent();
    expect(rest).toEqual({ max_completion_tokens: 9, top_p: 0.5, stream: true });
  });

  test.for([
    refusal("Unsupported parameter: 'stop' is not supported with this model."),
    refusal("Invalid 'temperature': decimal above maximum value."),
    refusal("Unsupported parameter: 'seed'."),
    refusal("Unsupported parameter: 'temperature'.", 500),
  ])("is not what %j is about", async (answer) => {
    const p = provider("OPENAI");
    expect(await p.failure(answer, { stop: ["x"], temperature: 9 })).toMatchObject({ code: "model.status" });
    expect(p.paths).toHaveLength(1);
  });
});

test.for([
  ["OPENAI", (sent) => sent.tools[0].function.parameters],
  ["ANTHROPIC", (sent) => sent.tools[0].input_schema],
  ["GOOGLE", (sent) => sent.tools[0].functionDeclarations[0].parametersJsonSchema],
] as const)(
  "%s gets a tool's whole schema, with items for lists and no choice at the top",
  async ([protocol, read]) => {
    const p = provider(protocol);
    const kept = { body: { type: "object" }, size: { enum: [1, "all"] } };
    const oneOf = [{ properties: { by: { const: "id" } } }, { properties: { by: { const: "name" } } }];
    const parameters = { type: "object", properties: { ...kept, tags: { type: "array" } }, oneOf };
    await p.chat({ tools: [{ name: "f", description: "", parameters }] });
    expect(read(p.sent())).toEqual({
      type: "object",
      properties: { ...kept, tags: { type: "array", items: {} }, by: { anyOf: [{ const: "id" }, { const: "name" }] } },
    });
    expect(parameters.properties.tags).toEqual({ type: "array" });
  },
);

describe("a history that another provider made", () => {
  const odd = "functions.f:0";
  const long = "x".repeat(70);
  const messages: Message[] = [
    user("Q"),
    { role: "assistant", content: "" },
    { role: "system", content: "Late." },
    {
      role: "assistant",
      content: "\n",
      toolCalls: [
        { id: odd, name: "f", arguments: "{oops" },
        { id: long, name: "f", arguments: "[1]" },
      ],
    },
    result(long, "second"),
    result(odd, "first"),
    { role: "assistant", content: "", toolCalls: [{ id: odd, name: "f", arguments: '{"a": "b"}' }] },
  ];
  const inputs = [{ invalid_arguments: "{oops" }, { invalid_arguments: "[1]" }, { a: "b" }];
  const outputs = ["first", "second", "This call gave no result."];

  function expectPairs(calls: { id: string; input: object }[], results: { id: string; text: string }[], form: RegExp) {
    expect(calls.map(({ input }) => input)).toEqual(inputs);
    expect(results).toEqual(calls.map(({ id }, index) => ({ id, text: outputs[index] })));
    expect(new Set(calls.map(({ id }) => id).filter((id) => form.test(id))).size).toBe(3);
  }

  test.for([
    ["llama", /^.{1,40}$/],
    ["mistral-large", /^[a-z\d]{9}$/i],
  ] as const)("suits %s", async ([model, form]) => {
    const p = provider("OPENAI");
    await p.chat({ model, messages, tools });
    const sent = p.sent().messages;
    expect(sent.map(({ role }) => role).join(" ")).toBe("user system assistant tool tool assistant tool");
    const calls = sent.flatMap(({ tool_calls = [] }) => tool_calls);
    expectPairs(
      calls.map((call) => ({ id: call.id, input: JSON.parse(call.function.arguments) })),
      sent.filter(({ role }) => role === "tool").map((each) => ({ id: each.tool_call_id, text: each.content })),
      form,
    );
  });

  test("suits Anthropic", async () => {
    const p = provider("ANTHROPIC");
    await p.chat({ messages, tools });
    const { system, messages: sent } = p.sent();
    expect(system).toEqual([{ type: "text", text: "Late." }]);
    const blocks = sent.flatMap(({ content }) => content);
    expect(blocks.map(({ type }) => type).join(" ")).toBe(
      "text tool_use tool_use tool_result tool_result tool_use tool_result",
    );
    expectPairs(
      blocks.filter(({ type }) => type === "tool_use"),
      blocks.filter(({ type }) => type === "tool_result").map((each) => ({ id: each.tool_use_id, text: each.content })),
      /^[\w-]{1,64}$/,
    );
  });

  test("suits Google", async () => {
    const p = provider("GOOGLE");
    await p.chat({ messages, tools });
    const { systemInstruction, contents } = p.sent();
    expect(systemInstruction).toEqual({ parts: [{ text: "Late." }] });
    expect(contents.map(({ role, parts }) => `${role} ${parts.length}`).join()).toBe(
      "user 1,model 2,user 2,model 1,user 1",
    );
    const all = contents.flatMap(({ parts }) => parts);
    expectPairs(
      all.flatMap(({ functionCall: call }) => (call ? [{ id: call.id, input: call.args }] : [])),
      all.flatMap(({ functionResponse: each }) => (each ? [{ id: each.id, text: each.response.content }] : [])),
      /./,
    );
  });

  test("a lone system message and a result without a call are sent as the user's words", async () => {
    const p = provider("GOOGLE");
    await p.chat({ messages: [{ role: "system", content: "Go." }] });
    expect(p.sent().contents).toEqual([{ role: "user", parts: [{ text: "Go." }] }]);
    await p.chat({ messages: [result("a", "42")] });
    expect(p.sent().contents).toEqual([{ role: "user", parts: [{ text: "The tool f gave: 42" }] }]);
  });
});

describe("what a provider wants back in a tool loop", () => {
  const call = { index: 0, id: "a", function: { name: "f", arguments: "{}" } };
  const thinking = [
    ...block(
      1,
      { type: "thinking", thinking: "" },
      { type: "thinking_delta", thinking: "Hm" },
      { type: "signature_delta", signature: "SIGNED" },
    ),
    ...block(2, { type: "redacted_thinking", data: "SIGNED too" }),
  ];

  test.for([
    ["OPENAI", [delta({ reasoning_content: "SIGNED" }), delta({ tool_calls: [call] })], '"reasoning_content":"SIGNED"'],
    [
      "OPENAI",
      [delta({ tool_calls: [{ ...call, extra_content: { google: { thought_signature: "SIGNED" } } }] })],
      '"extra_content":{"google":{"thought_signature":"SIGNED"}}',
    ],
    [
      "ANTHROPIC",
      [...thinking, ...toolUse(3, "a", "f")],
      '[{"type":"thinking","thinking":"Hm","signature":"SIGNED"},{"type":"redacted_thinking","data":"SIGNED too"},{"type":"tool_use"',
    ],
    [
      "GOOGLE",
      [parts({ functionCall: { id: "a", name: "f", args: {} }, thoughtSignature: "SIGNED" })],
      '"thoughtSignature":"SIGNED"',
    ],
  ] as const)("goes back to %s, and to nobody else", async ([protocol, events, expected]) => {
    const p = provider(protocol);
    p.answer([...WIRE[protocol].begin, ...events, ...WIRE[protocol].end()]);
    const { message } = await p.chat({ tools });
    const request = { tools, messages: [user("Q"), JSON.parse(JSON.stringify(message)), result("a", "R")] };
    await p.chat(request);
    expect(p.last().body).toContain(expected);

    await p.chat({ ...request, model: "another" });
    expect(p.last().body).not.toContain("SIGNED");
    for (const other of PROTOCOLS.map((kind) => provider(kind, { name: "other" }))) {
      await other.chat(request);
      expect(other.last().body).not.toContain("SIGNED");
    }
  });

  test("is not `reasoning`, which its servers refuse", async () => {
    const p = provider("OPENAI");
    p.answer([delta({ reasoning: "Hm" }), delta({ tool_calls: [call] }, "tool_calls")]);
    expect((await p.chat({ tools })).message).not.toHaveProperty("carried");
  });
});

describe("a schema", () => {
  const schema = { type: "object", properties: { a: { type: "string" } } };
  const closed = { ...schema, required: ["a"], additionalProperties: false };

  test.for([
    [schema, false],
    [closed, true],
    [{ ...closed, properties: { a: { type: "array", items: schema } } }, false],
    [{ ...closed, properties: { a: { type: "string", format: "uri" } } }, false],
  ] as const)("%j has OpenAI's strict mode %s", async ([given, strict]) => {
    const p = provider("OPENAI");
    await p.chat({ schema: structuredClone(given) as never });
    expect(p.sent().response_format).toEqual({
      type: "json_schema",
      json_schema: { name: "response", schema: given, strict },
    });
  });

  test("goes natively to Anthropic and Google, and beside tools where they can take both", async () => {
    const [openai, anthropic, google] = PROTOCOLS.map((protocol) => provider(protocol, { isVendor: true }));
    for (const each of [openai, anthropic, google]) await each.chat({ schema, tools });
    expect(openai.sent().response_format.type).toBe("json_schema");
    expect(anthropic.sent().output_config.format).toMatchObject({ type: "json_schema", schema });
    expect(google.sent().generationConfig).toEqual({ responseMimeType: "application/json", responseSchema: schema });
  });

  test("answered through Anthropic's JSON tool comes back as content", async () => {
    const p = provider("ANTHROPIC");
    const { begin, text, end } = WIRE.ANTHROPIC;
    p.answer([...begin, text("Sure!"), ...toolUse(1, "t", "json", '{"a":', '"b"}'), ...end("tool_use")]);
    const { message, finishReason } = await p.chat({ schema, model: "claude-3-haiku" });
    expect([message, finishReason]).toEqual([{ role: "assistant", content: '{"a":"b"}' }, "stop"]);
    expect(p.pieces.join("")).toBe('{"a":"b"}');
  });

  test.for([
    ["OPENAI", { schema, tools }],
    ["OPENAI", { schema: { type: "array" } }],
    ["ANTHROPIC", { schema: { type: "array" } }],
    ["GOOGLE", { schema, tools, model: "gemini-2.5-flash" }],
    ["GOOGLE", { schema: { type: "object", properties: { next: { $ref: "#" } } } }],
    ["GOOGLE", { schema: { type: "object", properties: { a: { type: "array", items: { type: "object" } } } } }],
    ["GOOGLE", { schema: { ...schema, additionalProperties: { type: "number" } } }],
    ["GOOGLE", { schema: { type: "object", properties: { a: { type: "string", nullable: true } } } }],
    ["GOOGLE", { schema: { type: "object", properties: { a: true } } }],
  ] as const)("that %s can't enforce is left to the prompt: %j", async ([protocol, request]) => {
    const p = provider(protocol);
    await p.chat(request as never);
    expect(p.last().body).not.toMatch(/response_format|output_config|responseMimeType|tool_choice/);
    expect(p.paths).toHaveLength(1);
  });

  test("that the server refuses is left to the prompt, once; any other refusal stands", async () => {
    const p = provider("OPENAI");
    const refusal = (message: string) => ({ status: 400, json: { error: { message } } });
    const messages: Message[] = [{ role: "system", content: `Fit ${JSON.stringify(schema)}` }, user("Q")];
    p.answer(refusal("This response_format type is unavailable now"));
    expect((await p.chat({ schema, messages })).message.content).toBe("ok");
    expect([p.sent().response_format, p.sent().messages]).toEqual([undefined, messages]);
    expect(await p.failure(refusal("Too long."), { schema })).toMatchObject({ code: "model.status" });
    expect(p.paths).toHaveLength(3);
  });
});

describe("images and files", () => {
  const showing = (url: string) => ({ messages: [{ role: "user", content: [{ type: "image", url }] }] as Message[] });

  test.for([
    ["OPENAI", '"url":"data:image/png;base64,AQID"'],
    ["ANTHROPIC", '"media_type":"image/png","data":"AQID"'],
    ["GOOGLE", '"mimeType":"image/png","data":"AQID"'],
  ] as const)("reach %s as bytes, from a URL, a data URL or a file", async ([protocol, expected]) => {
    const p = provider(protocol);
    const bytes = Uint8Array.of(1, 2, 3);
    wire.mock.on("/a.png", () => ({ headers: { "content-type": "binary/octet-stream" }, body: bytes }));
    const content = [
      { type: "image", url: wire.mock.url("/a.png") },
      { type: "image", url: "data:image/png;base64,AQID" },
      { type: "file", file: await p.files.write(bytes, { name: "a", type: "image/png" }) },
      { type: "file", file: await p.files.write(Buffer.from("x,é"), { name: "a.csv", type: "text/csv" }) },
    ];
    await p.chat({ messages: [{ role: "user", content }] as Message[] });
    expect(p.last().body.split(expected)).toHaveLength(4);
    expect(p.last().body).toContain('"text":"a.csv:\\nx,é"');
    expect(JSON.stringify(wire.mock.calls("/a.png"))).not.toContain(KEY);
  });

  test.for(["OPENAI", "ANTHROPIC"] as const)("are left for %s's own server to fetch", async (protocol) => {
    const p = provider(protocol, { isVendor: true });
    const url = wire.mock.url("/a.png").replace("http:", "https:");
    await p.chat(showing(url));
    expect(p.last().body).toContain(`"url":"${url}"`);
  });

  test("are read only up to the limit, however many are named", async () => {
    const p = provider("OPENAI", { limits: { maxValueBytes: 3000 } });
    wire.mock.on("/a.png", () => ({ headers: { "content-type": "image/png" }, body: new Uint8Array(2000) }));
    const content = new Array(500).fill({ type: "image", url: wire.mock.url("/a.png") });
    await expect(p.chat({ messages: [{ role: "user", content }] })).rejects.toMatchObject({ code: "limit.exceeded" });
    expect(wire.mock.calls("/a.png").length).toBeLessThanOrEqual(4);
  });

  test("that can't be read or sent fail before the model is called", async () => {
    const p = provider("OPENAI");
    const unlisted = await startMockService();
    const blocked = await p.chat(showing(unlisted.url("/a.png"))).catch((error) => error);
    await unlisted.close();
    expect([blocked.code, unlisted.calls("/a.png")]).toEqual(["http.blocked", []]);

    wire.mock.on("/gone", () => ({ status: 404 }));
    for (const url of [wire.mock.url("/gone"), wire.mock.url("/json"), "photo.png"]) {
      await expect(p.chat(showing(url))).rejects.toMatchObject({ code: "model.image", retryable: false });
    }
    const file = await p.files.write(Uint8Array.of(1), { name: "a.zip", type: "application/zip" });
    const messages: Message[] = [{ role: "user", content: [{ type: "file", file }] }];
    await expect(p.chat({ messages })).rejects.toMatchObject({ code: "model.unsupported" });
    expect(p.paths).toEqual([]);
  });
});
