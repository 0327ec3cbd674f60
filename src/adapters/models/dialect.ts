import type {
  EmbeddingModelV3,
  LanguageModelV3,
  SharedV3ProviderMetadata,
  SharedV3ProviderOptions,
} from "@ai-sdk/provider";
import type { ChatRequest, EmbeddingRequest } from "../../graph/models.js";
import type { JsonObject } from "../../values/json.js";
import type { Provider } from "./provider.js";
import type { ReplyBuilder } from "./reply.js";

type Fetch = typeof globalThis.fetch;

/** Reads the events of one stream ahead of the SDK, and gives what is left of each for it, if anything. */
export type Sieve = (event: JsonObject) => JsonObject | undefined;

export interface Embedder {
  model: EmbeddingModelV3;
  options: SharedV3ProviderOptions;
  maxTexts: number;
  maxBytes: number;
}

/** All in which the protocols differ, beyond what the AI SDK evens out. */
export interface Dialect {
  chatModel(provider: Provider, request: ChatRequest, fetch: Fetch): LanguageModelV3;
  chatOptions(provider: Provider, request: ChatRequest): SharedV3ProviderOptions;
  embedder(provider: Provider, request: EmbeddingRequest, fetch: Fetch): Embedder;
  /** Whether the provider can hold the answer to this schema. Otherwise only the prompt asks for it. */
  takesSchema(provider: Provider, request: ChatRequest, schema: JsonObject): boolean;
  takesCallId(id: string, model: string): boolean;
  /** Whether the vendor's own server fetches an image by its URL. */
  fetchesImages: boolean;
  /** Whether it takes system messages only ahead of the others, and never alone. */
  hasSystemApart: boolean;
  /** Where the SDK wants a tool call's metadata back under another key than it gave it. */
  callOptions?(metadata: SharedV3ProviderMetadata): SharedV3ProviderOptions;
  /** Whether the dialect writes the schemas of tools into the request itself, and the SDK gets none. */
  sendsToolSchemas?: boolean;
  /** The SDK passes each event through five web streams and a schema, which is most of what a token costs. */
  sieve?(reply: ReplyBuilder, request: ChatRequest): Sieve;
}
