import type { ServerResponse } from "node:http";
import { afterEach, beforeEach } from "vitest";
import { createHttpClient } from "../../../src/adapters/http/guarded-client.js";
import { DEFAULT_BASE_URLS, type Protocol } from "../../../src/adapters/models/provider.js";
import type { ChatRequest, EmbeddingRequest } from "../../../src/graph/models.js";
import type { ProviderConfig } from "../../../src/runtime/models/provider-config.js";
import { Providers } from "../../../src/runtime/models/providers.js";
import { DEFAULT_LIMITS, type Limits } from "../../../src/values/limits.js";
import { type MockAnswer, type MockService, startMockService } from "../../support/mock-service.js";
import { newFiles } from "../../support/run-in-memory.js";

export const PROTOCOLS = ["OPENAI", "ANTHROPIC", "GOOGLE"] as const;
export const KEY = "sk-test-0123456789";
export const MODELS = { OPENAI: "llama", ANTHROPIC: "claude-sonnet-4-5", GOOGLE: "gemini-3-pro" };

/** An event to send, a pause, OpenAI's last line, or the end of the connection. */
export type Step = object | (() => Promise<unknown>) | "done" | "drop";

export const delta = (delta: object, finish_reason: string | null = null) => ({ choices: [{ delta, finish_reason }] });

export const block = (index: number, content_block: object, ...deltas: object[]) => [
  { type: "content_block_start", index, content_block },
  ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
  { type: "content_block_stop", index },
];

export const toolUse = (index: number, id: string, name: string, ...pieces: string[]) =>
  block(
    index,
    { type: "tool_use", id, name, input: {} },
    ...pieces.map((partial_json) => ({ type: "input_json_delta", partial_json })),
  );

export const parts = (...parts: object[]) => ({ candidates: [{ content: { role: "model", parts } }] });

/** Each protocol's events. Every reply counts 100 tokens in, 40 of them cached, and 20 out. */
export const WIRE = {
  OPENAI: {
    begin: [delta({ role: "assistant", content: "" })],
    text: (content: string) => delta({ content }),
    end: (reason = "stop") => [
      delta({}, reason),
      {
        choices: [],
        usage: { prompt_tokens: 100, completion_tokens: 20, prompt_tokens_details: { cached_tokens: 40 } },
      },
    ],
  },
  ANTHROPIC: {
    begin: [
      { type: "message_start", message: { id: "m", usage: { input_tokens: 60, cache_read_input_tokens: 40 } } },
      { type: "ping" },
      { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    ],
    text: (text: string) => ({ type: "content_block_delta", index: 0, delta: { type: "text_delta", text } }),
    end: (stop_reason = "end_turn") => [
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 20 } },
      { type: "message_stop" },
    ],
  },
  GOOGLE: {
    begin: [],
    text: (text: string) => parts({ text }),
    end: (finishReason = "STOP") => [
      {
        candidates: [{ finishReason }],
        usageMetadata: { promptTokenCount: 100, cachedContentTokenCount: 40, candidatesTokenCount: 20 },
      },
    ],
  },
};

export function saying(protocol: Protocol, text = "ok", reason?: string): Step[] {
  const wire = WIRE[protocol];
  return [...wire.begin, wire.text(text), ...wire.end(reason)];
}

async function play(steps: Step[], response: ServerResponse) {
  response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
  for (const step of steps) {
    if (step === "drop") return void response.write(":\n\n", () => response.destroy());
    if (typeof step === "function") await step();
    else if (step === "done") response.write("data: [DONE]\n\n");
    else response.write(`data: ${JSON.stringify(step)}\r\n\r\n`);
  }
  response.end();
}

interface Options extends Partial<ProviderConfig> {
  limits?: Partial<Limits>;
  /** Passes for the vendor's own server. Its requests go to the mock all the same. */
  isVendor?: boolean;
}

type Answer = Step[] | MockAnswer | ((body: ReturnType<typeof JSON.parse>) => MockAnswer);

/** Providers of any protocol on one mock, which is the only host that they may call. */
export function useWire() {
  const closers: (() => Promise<void>)[] = [];
  beforeEach(async () => {
    world.mock = await startMockService();
    closers.push(world.mock.close);
  });
  afterEach(async () => void (await Promise.all(closers.splice(0).map((close) => close()))));

  function provider(kind: Protocol, { limits: given, isVendor, ...changes }: Options = {}) {
    const { mock } = world;
    const limits = { ...DEFAULT_LIMITS, ...given };
    const guarded = createHttpClient({ allowHosts: [new URL(mock.url("/")).host], limits });
    closers.push(guarded.close);
    const mockUrl = mock.url(`/${kind}`);
    const baseUrl = isVendor ? DEFAULT_BASE_URLS[kind] : mockUrl;
    const answers: Answer[] = [];
    const paths: string[] = [];
    const fetch: typeof guarded.fetch = (given, init) => {
      const url = new URL(String(given).replace(baseUrl, mockUrl));
      paths.push(url.pathname);
      mock.on(url.pathname, async ({ body }, response) => {
        const answer = answers.shift() ?? saying(kind);
        if (Array.isArray(answer)) return void (await play(answer, response));
        return typeof answer === "function" ? answer(JSON.parse(body)) : answer;
      });
      return guarded.fetch(url, init);
    };
    const config = { name: "p", kind, baseUrl, apiKeySecret: "KEY", headers: [], prices: [], ...changes };
    const secrets = new Map(Object.entries({ KEY: `${KEY}\n`, GATE: "Bearer gate-key-42" }));
    const files = newFiles();
    const find = async () => ({ config, secrets });
    const models = new Providers({
      httpOf: () => ({ ...guarded, fetch }),
      limits,
      find,
      filesOf: () => files,
    }).modelsOf("t");
    const last = () => mock.calls(paths.at(-1) as string).at(-1) as ReturnType<MockService["calls"]>[number];
    const pieces: string[] = [];
    const chat = (request: Partial<ChatRequest> = {}, signal = new AbortController().signal) =>
      models.chat({ model: MODELS[kind], messages: [{ role: "user", content: "Hi" }], ...request }, signal, (text) =>
        pieces.push(text),
      );

    return {
      files,
      /** Of the requests so far. */
      paths,
      pieces,
      last,
      sent: () => JSON.parse(last().body),
      answer: (...next: Answer[]) => void answers.push(...next),
      chat,
      /** The error of a chat with that answer. */
      failure(answer: Answer, request?: Partial<ChatRequest>) {
        answers.push(answer);
        return chat(request).then(
          (reply) => Promise.reject(new Error(`It answered ${JSON.stringify(reply)}`)),
          (error) => error,
        );
      },
      embed: (texts: string[], request: Partial<EmbeddingRequest> = {}) =>
        models.embed({ model: "e", texts, purpose: "document", ...request }, new AbortController().signal),
    };
  }

  const world = { mock: undefined as unknown as MockService, provider };
  return world;
}
