import { createOpenAICompatible, type OpenAICompatibleProvider } from "@ai-sdk/openai-compatible";
import type { SharedV3ProviderOptions } from "@ai-sdk/provider";
import type { ChatRequest } from "../../graph/models.js";
import { isObject, type Json } from "../../values/json.js";
import type { Dialect, Sieve } from "./dialect.js";
import { isVendor, type Provider } from "./provider.js";
import { withoutRefusedFields } from "./refused-fields.js";
import type { ReplyBuilder } from "./reply.js";
import { StreamedCalls } from "./streamed-calls.js";

/** These refuse `max_tokens`, wherever they are served. */
const REASONING_MODELS = /^(o\d|gpt-[5-9])/;
const MISTRAL_MODELS = /stral|mixtral/i;
const MAX_CALL_ID_LENGTH = 40;

/** OpenAI takes 2,048, but so many long vectors would outgrow the limit on a reply. */
const EMBEDDING_BATCH_TEXTS = 256;
/** OpenAI takes 300,000 tokens in a request, and a token is at least a byte. */
const EMBEDDING_BATCH_BYTES = 300_000;

const STRICT_KEYWORDS = new Set(
  "type title description enum items properties required additionalProperties".split(" "),
);
/** With these, a schema stays within strict mode's limits on properties, values and nesting. */
const MAX_STRICT_LENGTH = 4000;
const MAX_STRICT_DEPTH = 5;

/** The id under which the SDK gives all reasoning. */
const REASONING_ID = "reasoning-0";

function connect({ baseUrl, apiKey, headers }: Provider, fetch: Provider["fetch"]): OpenAICompatibleProvider {
  const abilities = { includeUsage: true, supportsStructuredOutputs: true };
  return createOpenAICompatible({ name: "openai", baseURL: baseUrl, apiKey, headers, fetch, ...abilities });
}

/** Strict mode guarantees the shape, but refuses an optional property, an open object and most keywords. */
function suitsStrictMode(schema: Json | undefined, depth: number): boolean {
  if (!isObject(schema) || depth > MAX_STRICT_DEPTH || schema.type === undefined) return false;
  if (!Object.keys(schema).every((keyword) => STRICT_KEYWORDS.has(keyword))) return false;
  const { type, items, properties, required, additionalProperties } = schema;
  const types = [type].flat();
  if (types.includes("array") && !suitsStrictMode(items, depth + 1)) return false;
  if (!types.includes("object")) return true;
  if (additionalProperties !== false || !isObject(properties) || !Array.isArray(required)) return false;
  const entries = Object.entries(properties);
  return (
    entries.length === required.length &&
    entries.every(([name, property]) => required.includes(name) && suitsStrictMode(property, depth + 1))
  );
}

function chatOptions(provider: Provider, request: ChatRequest): SharedV3ProviderOptions {
  const { model, schema, maxTokens, topK, options } = request;
  const isOwnModel = isVendor(provider) || REASONING_MODELS.test(model);
  const strictJsonSchema = !!schema && JSON.stringify(schema).length <= MAX_STRICT_LENGTH && suitsStrictMode(schema, 1);
  // What the SDK doesn't know goes into the request's body, over its own fields.
  const fields = isOwnModel ? { max_tokens: undefined, max_completion_tokens: maxTokens } : { top_k: topK };
  return { openai: { strictJsonSchema, ...fields, ...options } };
}

/** Takes the tool calls, and the events of plain text. */
function sieve(reply: ReplyBuilder): Sieve {
  const calls = new StreamedCalls(reply);
  // Text that the SDK has to read comes out later, so from then on all text takes that way.
  let isOpen = true;
  return (event) => {
    const [choice] = Array.isArray(event.choices) ? event.choices : [];
    if (!isObject(choice) || !isObject(choice.delta)) return event;
    const { content, reasoning_content: thought, reasoning, refusal, tool_calls: pieces } = choice.delta;
    // Servers that say `reasoning_content` want it back in a tool loop. Those that say `reasoning` refuse it.
    if (thought) reply.addReasoning(REASONING_ID, "", { openai: {} });
    if (Array.isArray(pieces)) for (const piece of pieces) calls.add(piece);

    const text = content ?? "";
    const musing = thought ?? reasoning ?? "";
    const hasMore = event.usage || refusal || choice.finish_reason;
    if (isOpen && !hasMore && typeof text === "string" && typeof musing === "string") {
      if (musing !== "") reply.addReasoning(REASONING_ID, musing);
      reply.addText(text);
      return undefined;
    }
    if (text || musing || refusal) isOpen = false;
    return pieces ? { ...event, choices: [{ ...choice, delta: { ...choice.delta, tool_calls: null } }] } : event;
  };
}

export const openai: Dialect = {
  chatModel: (provider, { model }, fetch) => connect(provider, withoutRefusedFields(fetch)).chatModel(model),
  chatOptions,
  embedder: (provider, { model, dimensions }, fetch) => ({
    model: connect(provider, fetch).embeddingModel(model),
    options: { openai: { dimensions } },
    maxTexts: EMBEDDING_BATCH_TEXTS,
    maxBytes: EMBEDDING_BATCH_BYTES,
  }),
  // Other servers hold every token to the schema, which leaves the model no way to call a tool.
  takesSchema: (provider, { tools }, schema) => schema.type === "object" && (!tools?.length || isVendor(provider)),
  takesCallId: (id, model) =>
    MISTRAL_MODELS.test(model) ? /^[a-zA-Z\d]{9}$/.test(id) : id !== "" && id.length <= MAX_CALL_ID_LENGTH,
  fetchesImages: true,
  hasSystemApart: false,
  // Gemini's signatures, where Gemini is called in this protocol.
  callOptions: ({ openai: google }) => (google ? { google } : ({} as SharedV3ProviderOptions)),
  sieve,
};
