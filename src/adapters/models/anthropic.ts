import { createAnthropic } from "@ai-sdk/anthropic";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { ChatRequest } from "../../graph/models.js";
import { isObject } from "../../values/json.js";
import type { Dialect, Sieve } from "./dialect.js";
import type { Provider } from "./provider.js";
import type { ReplyBuilder } from "./reply.js";

/** Where a model or a schema doesn't suit structured output, the SDK has the answer given to a tool of this name. */
const JSON_TOOL = "json";

function embedder({ name }: Provider): never {
  const message = `The provider ${quote(name)} is Anthropic, which has no embedding models. Use an OpenAI-compatible or a Google provider.`;
  throw new NodeError("model.unsupported", message);
}

function sieve(reply: ReplyBuilder, { schema }: ChatRequest): Sieve {
  return (event) => {
    const { type, delta } = event;
    // Beside the JSON tool, only the SDK knows which text is the answer.
    if (schema || type !== "content_block_delta" || !isObject(delta)) return event;
    if (delta.type !== "text_delta" || typeof delta.text !== "string") return event;
    reply.addText(delta.text);
    return undefined;
  };
}

export const anthropic: Dialect = {
  // Given no key at all, the SDK would send the one in the server's environment.
  chatModel: ({ baseUrl, apiKey = "", headers }, { model }, fetch) =>
    createAnthropic({ baseURL: baseUrl, apiKey, headers, fetch }).languageModel(model),
  chatOptions: (_provider, { options = {} }) => ({ anthropic: options }),
  embedder,
  takesSchema: (_provider, { tools = [] }, schema) =>
    schema.type === "object" && tools.every(({ name }) => name !== JSON_TOOL),
  takesCallId: (id) => /^[\w-]{1,64}$/.test(id),
  fetchesImages: true,
  hasSystemApart: true,
  sieve,
};
