import {
  InvalidResponseDataError,
  type LanguageModelV3FinishReason,
  type LanguageModelV3GenerateResult,
  type LanguageModelV3StreamPart,
  type LanguageModelV3ToolCall,
  type LanguageModelV3Usage,
  type SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import { NodeError } from "../../errors/node-error.js";
import type { AssistantMessage, ChatReply, ToolCall } from "../../graph/models.js";
import { describeLimit } from "../../values/limits.js";
import { CallIds } from "./call-ids.js";
import { packCarried } from "./carried.js";
import { describe, incompleteReply, invalidReply } from "./failures.js";
import type { Call } from "./provider.js";
import { countsOf, usageOf } from "./usage.js";

type FinishReason = ChatReply["finishReason"];

/** Only a model that is stuck in a loop makes more in one reply. */
const MAX_CALLS = 1000;

const FINISH_REASONS: Partial<Record<LanguageModelV3FinishReason["unified"], FinishReason>> = {
  stop: "stop",
  "tool-calls": "stop",
  length: "length",
  "content-filter": "content_filter",
};

/** Servers' own words that the SDK doesn't know. Any other, such as `error` or `abort`, leaves a reply incomplete. */
const OTHER_REASONS = new Map<string, FinishReason>([
  ["stop", "stop"],
  ["eos", "stop"],
  ["eos_token", "stop"],
  ["end_turn", "stop"],
  ["stop_sequence", "stop"],
  ["max_tokens", "length"],
  ["model_length", "length"],
]);

/** Puts one reply together from its pieces. */
export class ReplyBuilder {
  private content = "";
  private textMetadata: SharedV3ProviderMetadata | undefined;
  private readonly thoughts = new Map<string, { text: string; metadata?: SharedV3ProviderMetadata }>();
  private readonly calls: LanguageModelV3ToolCall[] = [];
  /** The calls of which some argument text was streamed. */
  private readonly begun = new Set<string>();
  private ending: { finishReason: LanguageModelV3FinishReason; usage: LanguageModelV3Usage } | undefined;
  private bytes = 0;

  constructor(
    private readonly call: Call,
    private readonly model: string,
    private readonly onText?: (text: string) => void,
  ) {}

  addText(text: string): void {
    if (text === "") return;
    // One read from the socket may hold many pieces.
    this.call.signal.throwIfAborted();
    this.count(text);
    this.content += text;
    this.onText?.(text);
  }

  /** Only reasoning with metadata is carried. */
  addReasoning(id: string, text: string, metadata?: SharedV3ProviderMetadata): void {
    this.count(text);
    this.onText?.("");
    const before = this.thoughts.get(id);
    this.thoughts.set(id, { text: (before?.text ?? "") + text, metadata: metadata ?? before?.metadata });
  }

  addPart(part: LanguageModelV3StreamPart): void {
    switch (part.type) {
      case "text-delta":
        this.textMetadata = part.providerMetadata ?? this.textMetadata;
        this.addText(part.delta);
        break;
      case "reasoning-start":
      case "reasoning-delta":
        this.addReasoning(part.id, "delta" in part ? part.delta : "", part.providerMetadata);
        break;
      case "tool-input-delta":
        this.count(part.delta);
        this.onText?.("");
        this.begun.add(part.id);
        break;
      case "tool-call":
        if (!part.providerExecuted) this.calls.push(part);
        if (this.calls.length > MAX_CALLS) throw invalidReply(this.call.provider, `sent over ${MAX_CALLS} tool calls.`);
        break;
      case "finish":
        this.ending = part;
        break;
      case "error":
        // This is how the SDK says that the stream had no finish reason, or began anew.
        throw InvalidResponseDataError.isInstance(part.error) ? incompleteReply(this.call.provider) : part.error;
    }
  }

  addWhole(result: LanguageModelV3GenerateResult): void {
    for (const [index, part] of result.content.entries()) {
      if (part.type === "text") this.addText(part.text);
      if (part.type === "reasoning") this.addReasoning(String(index), part.text, part.providerMetadata);
      if (part.type !== "tool-call") continue;
      this.count(part.input);
      this.addPart(part);
    }
    this.ending = result;
  }

  finish(): ChatReply {
    const { provider } = this.call;
    if (this.ending === undefined) throw incompleteReply(provider);
    const { unified, raw } = this.ending.finishReason;
    const reason = FINISH_REASONS[unified] ?? OTHER_REASONS.get(raw?.toLowerCase() ?? "");
    if (reason === undefined || raw === "pause_turn") throw incompleteReply(provider, raw);
    // A server that can't parse its model's call may announce it all the same.
    const isCallLost =
      (unified === "tool-calls" && this.calls.length === 0) || this.calls.some((call) => !call.toolName);
    if (isCallLost && reason === "stop") throw incompleteReply(provider, raw);

    return {
      message: this.message(reason === "stop"),
      reasoning: [...this.thoughts.values()].map(({ text }) => text).join(""),
      // Some servers say `stop` after calls.
      finishReason: reason === "stop" && this.calls.length > 0 ? "tool_calls" : reason,
      usage: usageOf(provider, this.model, countsOf(this.ending.usage)),
    };
  }

  private message(isWhole: boolean): AssistantMessage {
    const { content, calls } = this;
    if (calls.length === 0) return { role: "assistant", content };

    const ids = new CallIds((id) => id !== "");
    const toolCalls = calls.map(({ toolCallId, toolName, input }): ToolCall => {
      // No text means no arguments, unless the reply was cut off before them. The SDK may have filled in `{}`.
      const isEmpty = input === "" || (input === "{}" && !this.begun.has(toolCallId));
      const empty = isWhole ? "{}" : "";
      return { id: ids.take(toolCallId), name: toolName, arguments: isEmpty ? empty : input };
    });
    const carried = packCarried(this.call.provider, this.model, {
      reasoning: [...this.thoughts.values()].flatMap(({ text, metadata }) => (metadata ? [{ text, metadata }] : [])),
      text: this.textMetadata,
      calls: calls.map(({ providerMetadata }) => providerMetadata ?? null),
    });
    return { role: "assistant", content, toolCalls, ...(carried && { carried }) };
  }

  private count(text: string): void {
    const { provider, limits } = this.call;
    this.bytes += Buffer.byteLength(text);
    if (this.bytes <= limits.maxValueBytes) return;
    const limit = describeLimit(limits, "maxValueBytes");
    throw new NodeError("limit.exceeded", `${describe(provider)} sent a reply that is larger than ${limit}.`);
  }
}
