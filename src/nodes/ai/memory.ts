import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { Message, UserPart } from "../../graph/models.js";
import type { NodeContext } from "../../graph/node-type.js";
import { describeIssue, type Issue, pathOf } from "../../graph/schema-problems.js";
import { getOwn, isObject, type Json, type JsonObject } from "../../values/json.js";
import { formatPath } from "../../values/path.js";
import { messageSchema, toMessages, userMessage, withoutTools } from "./messages.js";

const DEFAULT_NAME = "memory";

/** About what a model charges for an image, which has nothing to do with the length of its URL. */
const CHARACTERS_PER_IMAGE = 4000;

const settingsSchema = z.strictObject({
  name: z.string().min(1).max(200).default(DEFAULT_NAME).describe("The conversation variable that holds it."),
  turns: z.int().min(1).default(20).describe("The most turns."),
  maxCharacters: z.int().min(1).default(40_000).describe("The most characters. The latest turn is kept even so."),
  readOnly: z.boolean().default(false).describe("Adds nothing to it, and trims only what the model gets."),
  images: z.boolean().default(false).describe("Keeps images and files, and sends them again with every turn."),
});

export type Memory = z.output<typeof settingsSchema>;

export const memoryField = z
  .union([z.boolean(), settingsSchema], {
    error: "it must be true, or an object with any of name, turns, maxCharacters, readOnly and images",
  })
  .optional()
  .meta({
    template: "literal",
    description: "The conversation so far: `true`, or `{ name, turns, maxCharacters, readOnly, images }`.",
  });

export function memoryOf(config: { memory?: boolean | Memory }): Memory | undefined {
  return config.memory === true ? settingsSchema.parse({}) : config.memory || undefined;
}

/** For `NodeType.remembers`. */
export function remembers({ memory }: JsonObject): string[] {
  if (memory === true) return [DEFAULT_NAME];
  if (!isObject(memory)) return [];
  return [typeof memory.name === "string" ? memory.name : DEFAULT_NAME];
}

const listSchema = z.array(messageSchema);

function parse(name: string, stored: Json | undefined): Message[] {
  const refuse = (problem: string): NodeError =>
    new NodeError("memory.invalid", `The variable ${quote(name)} is a model's memory, a list of messages: ${problem}.`);
  const result = listSchema.safeParse(stored ?? []);
  if (!result.success) {
    const issue = result.error.issues[0] as Issue;
    throw refuse(`${formatPath([name, ...pathOf(issue)])} ${describeIssue(issue, stored ?? null)}`);
  }
  const messages = toMessages(result.data);
  const unpaired = findUnpaired(messages);
  if (unpaired !== undefined) throw refuse(`the tool call ${quote(unpaired)} and its result must stand together`);
  return messages;
}

function findUnpaired(messages: Message[]): string | undefined {
  let open: string[] = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (!open.includes(message.toolCallId)) return message.toolCallId;
      open.splice(open.indexOf(message.toolCallId), 1);
    } else if (open.length > 0) break;
    else if (message.role === "assistant") open = (message.toolCalls ?? []).map(({ id }) => id);
  }
  return open[0];
}

/** A turn begins where the user begins to speak. */
function splitTurns(messages: Message[]): Message[][] {
  const turns: Message[][] = [];
  for (const [index, message] of messages.entries()) {
    if (index === 0 || (message.role === "user" && messages[index - 1]?.role !== "user")) turns.push([]);
    turns.at(-1)?.push(message);
  }
  return turns;
}

function lengthOf(messages: Message[]): number {
  let length = 0;
  for (const message of messages) {
    if (typeof message.content === "string") length += message.content.length;
    else for (const part of message.content) length += part.type === "text" ? part.text.length : CHARACTERS_PER_IMAGE;
    if (message.role === "assistant") for (const call of message.toolCalls ?? []) length += call.arguments.length;
  }
  return length;
}

/** The latest turns that fit. They all lose their tool calls, oldest first, before any of them is dropped. */
function trim(messages: Message[], memory: Memory): Message[] {
  const turns = splitTurns(messages).slice(-memory.turns);
  let excess = lengthOf(turns.flat()) - memory.maxCharacters;
  const shortened = turns.map((turn) => {
    if (excess <= 0) return turn;
    const said = withoutTools(turn);
    excess -= lengthOf(turn) - lengthOf(said);
    return said;
  });
  let first = 0;
  while (excess > 0 && first < shortened.length - 1) excess -= lengthOf(shortened[first++] as Message[]);
  return shortened.slice(first).flat();
}

/** A link expires and a file may be deleted, and either would fail every later turn. */
function withoutImages(message: Message): Message[] {
  if (message.role !== "user" || typeof message.content === "string") return [message];
  const mention = (part: UserPart): UserPart =>
    part.type === "text" ? part : { type: "text", text: part.type === "file" ? `[${part.file.name}]` : "[image]" };
  return userMessage(message.content.map(mention));
}

/** What a provider wants back matters only within its turn. */
function withoutCarried(message: Message): Message {
  if (message.role !== "assistant") return message;
  const { carried: _, ...rest } = message;
  return rest;
}

/** Providers refuse tool messages in a request that declares no tools. */
export function recall(context: NodeContext<unknown>, memory: Memory | undefined, hasTools = false): Message[] {
  if (!memory) return [];
  const stored = parse(memory.name, getOwn(context.variables, memory.name));
  const messages = memory.images ? stored : stored.flatMap(withoutImages);
  return trim(hasTools ? messages : withoutTools(messages), memory);
}

export function memorize(context: NodeContext<unknown>, memory: Memory | undefined, turn: Message[]): void {
  if (!memory || memory.readOnly) return;
  const added = (memory.images ? turn : turn.flatMap(withoutImages)).map(withoutCarried);
  context.update(memory.name, (stored) => trim([...parse(memory.name, stored), ...added], memory));
}
