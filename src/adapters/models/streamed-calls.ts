import type { LanguageModelV3ToolCall } from "@ai-sdk/provider";
import { isObject, type Json, toText } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";
import { valueAt } from "../../values/path.js";
import type { ReplyBuilder } from "./reply.js";

/** Empty where the server left a text out. */
interface Piece {
  index: Json;
  id: string;
  name: string;
  text: string;
}

interface Begun {
  index: Json;
  call: LanguageModelV3ToolCall;
}

function isWhole(text: string): boolean {
  return text.trimEnd().endsWith("}") && tryParseJson(text) !== undefined;
}

/** Some servers repeat the name in every piece, and some give every piece an id of its own. */
function beginsAnother({ id, name, text }: Piece, { toolCallId, toolName, input }: LanguageModelV3ToolCall): boolean {
  if (name === "" || toolName === "") return false;
  if (id !== "" && id !== toolCallId) return name !== toolName || input === "" || isWhole(input);
  return name === toolName ? text.trimStart().startsWith("{") && isWhole(input) : input !== "";
}

/**
 * Puts together the tool calls of a stream in OpenAI's protocol. Many servers give several calls one index, or none,
 * and the SDK then merges their arguments or drops them.
 */
export class StreamedCalls {
  private readonly begun: Begun[] = [];

  constructor(private readonly reply: ReplyBuilder) {}

  add(given: Json): void {
    if (!isObject(given)) return;
    const textAt = (...path: string[]): string => toText(valueAt(given, path) ?? null);
    const [id, name, text] = [textAt("id"), textAt("function", "name"), textAt("function", "arguments")];
    if (id === "" && name === "" && text === "") return;

    const piece = { index: given.index ?? null, id, name, text };
    const call = this.continued(piece) ?? this.begin(piece);
    if (name !== call.toolName) call.toolName += name;
    call.input += text;
    const thoughtSignature = textAt("extra_content", "google", "thought_signature");
    if (thoughtSignature !== "") call.providerMetadata = { openai: { thoughtSignature } };
    this.reply.addPart({ type: "tool-input-delta", id: call.toolCallId, delta: text });
  }

  private continued(piece: Piece): LanguageModelV3ToolCall | undefined {
    const { index, id, name } = piece;
    const fitting = index === null ? this.begun : this.begun.filter((each) => each.index === index);
    const hasId = ({ call }: Begun): boolean => id !== "" && call.toolCallId === id;
    const found = fitting.findLast(hasId) ?? fitting.at(-1) ?? (name === "" ? this.begun.findLast(hasId) : undefined);
    return found && !beginsAnother(piece, found.call) ? found.call : undefined;
  }

  /** The reply holds the call from now on, and reads it only once the stream is over. */
  private begin({ index, id }: Piece): LanguageModelV3ToolCall {
    const call: LanguageModelV3ToolCall = { type: "tool-call", toolCallId: id, toolName: "", input: "" };
    this.begun.push({ index, call });
    this.reply.addPart(call);
    return call;
  }
}
