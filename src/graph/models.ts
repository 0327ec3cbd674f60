import type { Json, JsonObject } from "../values/json.js";
import type { FileReference } from "./files.js";
import type { ToolSpec } from "./tools.js";

// Messages are stored in journals and conversations, so they are plain JSON in no provider's format.

export type UserPart =
  { type: "text"; text: string } | { type: "image"; url: string } | { type: "file"; file: FileReference };

/** `arguments` is the model's text as it came: it may be no JSON at all. */
export type ToolCall = { id: string; name: string; arguments: string };

export type AssistantMessage = {
  role: "assistant";
  content: string;
  toolCalls?: ToolCall[];
  /** What its provider wants back with the results of the calls, such as signed reasoning. Others ignore it. */
  carried?: Json;
};

export type ToolMessage = { role: "tool"; toolCallId: string; name: string; content: string; isError?: boolean };

export type Message =
  { role: "system"; content: string } | { role: "user"; content: string | UserPart[] } | AssistantMessage | ToolMessage;

export type ModelName = {
  /** The tenant's default provider if undefined. */
  provider?: string;
  model: string;
};

export interface Sampling {
  temperature?: number;
  topP?: number;
  topK?: number;
  maxTokens?: number;
  presencePenalty?: number;
  frequencyPenalty?: number;
  stop?: string[];
  seed?: number;
}

export interface ChatRequest extends ModelName, Sampling {
  messages: Message[];
  tools?: ToolSpec[];
  /** For the provider to enforce, where it can. The caller asks for it in the messages too, and checks the answer. */
  schema?: JsonObject;
  /** Settings that only this provider knows, by the AI SDK's names. */
  options?: JsonObject;
}

/** A count that the provider doesn't report is 0. */
export type Usage = {
  /** The cached ones among them. */
  inputTokens: number;
  /** Those of reasoning among them. */
  outputTokens: number;
  totalTokens: number;
  cachedInputTokens: number;
  reasoningTokens: number;
  /** Null unless the model has a price. */
  cost: number | null;
};

export type ModelUsage = Usage & Required<ModelName>;

export interface ChatReply {
  message: AssistantMessage;
  /** Empty unless the model shows it. */
  reasoning: string;
  /** A stream that ends without a reason is a failure, and no reply. */
  finishReason: "stop" | "tool_calls" | "length" | "content_filter";
  usage: ModelUsage;
}

export interface EmbeddingRequest extends ModelName {
  /** Any number: they are sent in the provider's batches. */
  texts: string[];
  purpose: "query" | "document";
  dimensions?: number;
}

export interface EmbeddingReply {
  vectors: number[][];
  usage: ModelUsage;
}

/** The models of one tenant. A call is tried once, and fails with a `NodeError` or the signal's reason. */
export interface Models {
  /** `onText` gets the message's content piece by piece, and an empty piece for other signs of life, such as reasoning. */
  chat(request: ChatRequest, signal: AbortSignal, onText?: (text: string) => void): Promise<ChatReply>;
  embed(request: EmbeddingRequest, signal: AbortSignal): Promise<EmbeddingReply>;
}
