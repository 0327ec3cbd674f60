import { NodeError } from "../../errors/node-error.js";
import type { AssistantMessage, ChatReply, Message, Usage } from "../../graph/models.js";
import type { NodeContext, OutputField } from "../../graph/node-type.js";
import type { ToolSpec } from "../../graph/tools.js";
import type { Json } from "../../values/json.js";
import { askModels } from "./ask-models.js";
import type { ChatConfig } from "./chat-config.js";
import { cutShort, readJsonAnswer, refuseAnswer } from "./json-answer.js";
import { compileSchema } from "./json-schema.js";
import { memorize, memoryOf, recall } from "./memory.js";
import { partsOf, toMessages, userMessage, withImages } from "./messages.js";

/** What a node gives of its last turn. */
export const ANSWER_FIELDS: OutputField[] = [
  { name: "text", type: "string" },
  { name: "object", type: "any" },
  { name: "reasoning", type: "string" },
  { name: "finishReason", type: "string" },
  { name: "model", type: "string" },
  { name: "usage", type: "object" },
];

export type Turn = {
  text: string;
  /** Null without a schema, and while the model calls tools. */
  object: Json;
  reasoning: string;
  finishReason: ChatReply["finishReason"];
  usage: Usage;
  /** The one that answered. */
  model: string;
  message: AssistantMessage;
};

/**
 * Asks the model once. `steps` are the tool calls and results of this turn so far. A reply that calls tools is given
 * as it is; any other ends the turn, so it is checked against the schema and saved to memory with all that led to it.
 */
export async function takeTurn(
  context: NodeContext<unknown>,
  config: ChatConfig,
  agent?: { tools: ToolSpec[]; steps: Message[] },
): Promise<Turn> {
  const { tools = [], steps = [] } = agent ?? {};
  const check = config.schema && compileSchema(config.schema);
  const memory = memoryOf(config);
  const written = writtenMessages(config);
  const asked = written.findLastIndex(({ role }) => role === "user");
  // The conversation goes after examples, and before the question with whatever the user sends along with it.
  const opening = written.findLastIndex(({ role }, index) => index < asked && role !== "user") + 1;

  const { value, reply, usage } = await askModels(context, config, {
    messages: [
      { role: "system", content: config.system ?? "" },
      ...written.slice(0, opening),
      ...recall(context, memory, tools.length > 0),
      ...written.slice(opening),
      ...steps,
    ],
    schema: config.schema,
    tools: tools.length > 0 ? tools : undefined,
    streams: true,
    read(reply) {
      const isCut = reply.finishReason === "length";
      // With no text at all, reasoning has used the tokens up.
      if (isCut && (callsTools(reply) || reply.message.content.trim() === "")) throw cutShort(reply);
      if (callsTools(reply) && !agent) {
        throw refuseAnswer("model.unasked_tool_call", "The model called a tool, though it has none.", reply);
      }
      return check && !callsTools(reply) ? readJsonAnswer(reply, check) : null;
    },
  });

  const { message, reasoning, finishReason } = reply;
  if (!callsTools(reply)) {
    const answer = toMessages([{ role: "assistant", content: message.content }]);
    // Some providers refuse a user's message that directly follows a tool's result.
    const work = answer.length > 0 ? steps : [];
    memorize(context, memory, [...remembered(written[asked] as Message, config.rememberAs), ...work, ...answer]);
  }
  return { text: message.content, object: value, reasoning, finishReason, usage, model: reply.usage.model, message };
}

function callsTools({ message }: ChatReply): boolean {
  return (message.toolCalls?.length ?? 0) > 0;
}

function writtenMessages({ messages = [], prompt, images }: ChatConfig): Message[] {
  const written = withImages(toMessages([...messages, { role: "user", content: prompt }]), images);
  const hasQuestion =
    prompt === undefined ? written.some(({ role }) => role === "user") : written.at(-1)?.role === "user";
  if (!hasQuestion) throw new NodeError("node.config", "There is nothing to ask: the user's message is empty.");
  return written;
}

function remembered(question: Message, text: string | undefined): Message[] {
  if (!text?.trim()) return [question];
  return userMessage([{ type: "text", text }, ...partsOf(question.content).filter(({ type }) => type !== "text")]);
}
