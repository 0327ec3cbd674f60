import type {
  LanguageModelV3Message,
  LanguageModelV3Prompt,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from "@ai-sdk/provider";
import type { AssistantMessage, ChatRequest, Message, ToolMessage, UserPart } from "../../graph/models.js";
import { isObject, type JsonObject } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";
import { Attachments } from "./attachments.js";
import { CallIds } from "./call-ids.js";
import { unpackCarried } from "./carried.js";
import type { Dialect } from "./dialect.js";
import type { Call } from "./provider.js";

type AssistantParts = (LanguageModelV3Message & { role: "assistant" })["content"];

const NO_RESULT = { content: "This call gave no result.", isError: true };

/** Anthropic and Google refuse a blank text. */
function isBlank(text: string): boolean {
  return !/\S/.test(text);
}

/** All three refuse a history in which arguments are no object, so the model is shown its slip inside one. */
function inputOf(text: string): string | JsonObject {
  const parsed = tryParseJson(text);
  if (!isObject(parsed)) return { invalid_arguments: text };
  // As text it keeps long numbers exact for OpenAI, but the SDK's parser refuses these two keys.
  return /__proto__|prototype/.test(text) ? parsed : text;
}

/** Rewrites a history, whoever made it, as one provider takes it. */
class PromptWriter {
  private readonly prompt: LanguageModelV3Prompt = [];
  private readonly ids: CallIds;
  private readonly attachments: Attachments;
  /** The results that were put behind their calls. */
  private readonly placed = new Set<Message>();

  constructor(
    private readonly call: Call,
    private readonly dialect: Dialect,
    private readonly model: string,
  ) {
    this.ids = new CallIds((id) => dialect.takesCallId(id, model));
    this.attachments = new Attachments(call, dialect);
  }

  async write(messages: Message[]): Promise<LanguageModelV3Prompt> {
    for (const [index, message] of messages.entries()) {
      if (message.role === "user") await this.addUser(message.content);
      else if (message.role === "assistant") this.addAssistant(message, resultsFrom(messages, index + 1));
      else if (message.role === "system") this.addSystem(message.content);
      else if (!this.placed.has(message)) await this.addUser(`The tool ${message.name} gave: ${message.content}`);
    }
    return this.prompt;
  }

  private addSystem(content: string): void {
    if (!isBlank(content)) this.prompt.push({ role: "system", content });
  }

  private async addUser(given: string | UserPart[]): Promise<void> {
    const parts: UserPart[] = typeof given === "string" ? [{ type: "text", text: given }] : given;
    const filled = parts.filter((part) => part.type !== "text" || !isBlank(part.text));
    const content = await this.attachments.read(filled);
    if (content.length > 0) this.prompt.push({ role: "user", content });
  }

  /** Its calls are followed by one result each, in their order and in one message, as Google insists. */
  private addAssistant(message: AssistantMessage, results: Map<string, ToolMessage[]>): void {
    const carried = unpackCarried(this.call.provider, this.model, message.carried);
    const content: AssistantParts = [];
    for (const { text, metadata } of carried?.reasoning ?? []) {
      content.push({ type: "reasoning", text, providerOptions: metadata });
    }
    if (!isBlank(message.content))
      content.push({ type: "text", text: message.content, providerOptions: carried?.text });

    const answers = (message.toolCalls ?? []).map((call, index): LanguageModelV3ToolResultPart => {
      const names = { toolCallId: this.ids.take(call.id), toolName: call.name };
      const part: LanguageModelV3ToolCallPart = { type: "tool-call", ...names, input: inputOf(call.arguments) };
      const metadata = carried?.calls[index];
      if (metadata) part.providerOptions = this.dialect.callOptions?.(metadata) ?? metadata;
      content.push(part);

      const result = results.get(call.id)?.shift();
      if (result) this.placed.add(result);
      const { content: value, isError } = result ?? NO_RESULT;
      return { type: "tool-result", ...names, output: { type: isError ? "error-text" : "text", value } };
    });
    if (content.length > 0) this.prompt.push({ role: "assistant", content });
    if (answers.length > 0) this.prompt.push({ role: "tool", content: answers });
  }
}

/** The results up to the next assistant message, by the ids of their calls. */
function resultsFrom(messages: Message[], start: number): Map<string, ToolMessage[]> {
  const results = new Map<string, ToolMessage[]>();
  for (let index = start; index < messages.length && messages[index]?.role !== "assistant"; index++) {
    const message = messages[index];
    if (message?.role !== "tool") continue;
    results.set(message.toolCallId, [...(results.get(message.toolCallId) ?? []), message]);
  }
  return results;
}

export async function toPrompt(call: Call, dialect: Dialect, request: ChatRequest): Promise<LanguageModelV3Prompt> {
  const prompt = await new PromptWriter(call, dialect, request.model).write(request.messages);
  if (!dialect.hasSystemApart) return prompt;
  const system = prompt.filter((message) => message.role === "system");
  const others = prompt.filter((message) => message.role !== "system");
  if (others.length > 0) return [...system, ...others];
  return system.map(({ content }) => ({ role: "user", content: [{ type: "text", text: content }] }));
}
