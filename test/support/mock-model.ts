import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { afterEach, beforeEach } from "vitest";
import { createHttpClient } from "../../src/adapters/http/guarded-client.js";
import type { Files } from "../../src/graph/files.js";
import type { Models } from "../../src/graph/models.js";
import { memoryFiles } from "../../src/runtime/local/memory-stores.js";
import { Providers } from "../../src/runtime/models/providers.js";
import { filesOf } from "../../src/runtime/services/files.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { type MockAnswer, type MockCall, startMockService } from "./mock-service.js";

export const MODEL_KEY = "sk-mock-0123456789abcdef";

/** Text to send, or a pause: the stream goes on once the promise, or what the function returns, has resolved. */
export type Piece = string | Promise<unknown> | (() => unknown);

export interface ChatScript {
  text?: string | Piece[];
  reasoning?: string;
  /** `arguments` is sent as it is if it is text, and else as JSON. Ids are `call_<request>_<index>` by default. */
  toolCalls?: { id?: string; name: string; arguments: string | object }[];
  /** By default `tool_calls` if there are any, and else `stop`. */
  finish?: string;
  /** 10 in and 5 out by default; null sends none. */
  usage?: { input: number; output: number; cached?: number; reasoning?: number } | null;
  /** Ends the stream after the text and the calls, with no finish reason: cleanly, or by dropping the connection. */
  cut?: "end" | "drop";
  /** Answers with this in place of a stream; see `failure`. */
  answer?: MockAnswer;
}

/** `json` is the request's body. `aborted` turns true when the client leaves before the answer is complete. */
export type ModelCall = MockCall & { json: ReturnType<typeof JSON.parse> };

/** Text stands for `{ text }`. */
export type ChatHandler = (call: ModelCall) => ChatScript | string | Promise<ChatScript | string>;
export type EmbeddingHandler = (
  texts: string[],
  call: ModelCall,
) => number[][] | { answer: MockAnswer } | Promise<number[][] | { answer: MockAnswer }>;

/** An HTTP error as OpenAI words it: `model.reply(failure(429, "Slow down.", { "retry-after": "2" }))`. */
export function failure(status: number, message = "The mock failed.", headers = {}): { answer: MockAnswer } {
  return { answer: { status, headers, json: { error: { message, type: "mock_error", param: null, code: null } } } };
}

/** Texts that share words get vectors that are close. */
export function wordVector(text: string, dimensions = 64): number[] {
  const vector = new Array(dimensions).fill(0.001);
  for (const word of text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []) {
    vector[createHash("md5").update(word).digest().readUInt32BE() % dimensions] += 1;
  }
  const length = Math.hypot(...vector);
  return vector.map((value) => value / length);
}

async function stream(script: ChatScript, { json, count }: ModelCall, response: ServerResponse) {
  const { text = [], reasoning, toolCalls = [], usage = { input: 10, output: 5 }, cut } = script;
  const head = { id: `chatcmpl-${count}`, object: "chat.completion.chunk", created: 1, model: json.model };
  const send = (chunk: object) => response.write(`data: ${JSON.stringify({ ...head, ...chunk })}\n\n`);
  const delta = (delta: object, finish_reason: string | null = null) =>
    send({ choices: [{ index: 0, delta, finish_reason }] });

  response.writeHead(200, { "content-type": "text/event-stream" });
  delta({ role: "assistant", content: "" });
  if (reasoning) delta({ reasoning_content: reasoning });
  for (const piece of typeof text === "string" ? [text] : text) {
    if (typeof piece === "string") delta({ content: piece });
    else await (typeof piece === "function" ? piece() : piece);
    if (response.destroyed) return;
  }
  toolCalls.forEach((call, index) => {
    const { id = `call_${count}_${index}`, name } = call;
    const whole = typeof call.arguments === "string" ? call.arguments : JSON.stringify(call.arguments);
    delta({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] });
    for (const part of [whole.slice(0, 3), whole.slice(3)]) {
      delta({ tool_calls: [{ index, function: { arguments: part } }] });
    }
  });
  if (cut === "drop") return void response.write(":\n\n", () => response.destroy());
  if (cut === "end") return void response.end();

  delta({}, script.finish ?? (toolCalls.length > 0 ? "tool_calls" : "stop"));
  if (usage && json.stream_options?.include_usage) {
    const counts = {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached ?? 0 },
      completion_tokens_details: { reasoning_tokens: usage.reasoning ?? 0 },
    };
    send({ choices: [], usage: counts });
  }
  response.end("data: [DONE]\n\n");
}

/** An OpenAI-compatible server on a free port of 127.0.0.1. A chat request that nothing was scripted for gets a 400. */
export async function startMockModel() {
  const service = await startMockService();
  const defaultProvider = { baseUrl: service.url("/v1"), apiKey: MODEL_KEY };
  const queued: (ChatScript | string | ChatHandler)[] = [];
  const requests: ModelCall[] = [];
  const embeddingRequests: ModelCall[] = [];
  const opened: { close(): Promise<void> }[] = [];
  let onChat: ChatHandler = () => failure(400, "The mock has no reply scripted for this request.");
  let onEmbed: EmbeddingHandler = (texts, { json }) => texts.map((text) => wordVector(text, json.dimensions));

  const record = (calls: ModelCall[], call: MockCall) => {
    calls.push(Object.assign(call, { json: JSON.parse(call.body) }));
    return call as ModelCall;
  };
  service.on("/v1/chat/completions", async (raw, response) => {
    const call = record(requests, raw);
    const next = queued.shift() ?? onChat;
    const given = typeof next === "function" ? await next(call) : next;
    const script = typeof given === "string" ? { text: given } : given;
    if (script.answer) return script.answer;
    await stream(script, call, response);
  });
  service.on("/v1/embeddings", async (raw) => {
    const call = record(embeddingRequests, raw);
    const vectors = await onEmbed(call.json.input, call);
    if ("answer" in vectors) return vectors.answer;
    const data = vectors.map((embedding, index) => ({ object: "embedding", index, embedding }));
    // One token for each text.
    return { json: { object: "list", data, usage: { prompt_tokens: data.length, total_tokens: data.length } } };
  });

  return {
    /** For `open({ defaultProvider })` and `serve({ defaultProvider })`. */
    defaultProvider,
    /** For a child process. */
    env: { OPENAI_BASE_URL: defaultProvider.baseUrl, OPENAI_API_KEY: MODEL_KEY },
    /** The chat requests so far. */
    requests,
    embeddingRequests,
    /** Scripts the next chat requests, one each. */
    reply: (...scripts: (ChatScript | string | ChatHandler)[]) => void queued.push(...scripts),
    /** Answers the chat requests for which `reply` has nothing left. */
    onChat(handler: ChatHandler) {
      onChat = handler;
    },
    /** In place of `wordVector`. */
    onEmbed(handler: EmbeddingHandler) {
      onEmbed = handler;
    },
    /** For `run(document, input, { models })`. A run that sends files must be given the same `files`. */
    models(options: { files?: Files; limits?: Partial<Limits> } = {}): Models {
      const limits = { ...DEFAULT_LIMITS, ...options.limits };
      const http = createHttpClient({ allowHosts: ["127.0.0.1"], limits });
      const files = options.files ?? filesOf(memoryFiles(), "", limits);
      const providers = new Providers({
        httpOf: () => http,
        limits,
        defaultProvider,
        filesOf: () => files,
        find: async () => undefined,
      });
      opened.push(http, providers);
      return providers.modelsOf("default");
    },
    close: async () => void (await Promise.all([service, ...opened].map((each) => each.close()))),
  };
}

export type MockModel = Awaited<ReturnType<typeof startMockModel>>;

/** A fresh mock for each test of a file: `const model = useMockModel()`. */
export function useMockModel(): MockModel {
  const current = {} as MockModel;
  beforeEach(async () => void Object.assign(current, await startMockModel()));
  afterEach(() => current.close());
  return current;
}
