import type { Interaction } from "../../../store/interaction.js";
import { isObject, type Json, type JsonObject, setOwn, toText } from "../../../values/json.js";

// What goes to a chat and comes from it. Nothing is sent with a `parse_mode`, so users' text stays text.

const MAX_MESSAGE_LENGTH = 4096;

/** A chat, or one topic of a forum. */
export interface Chat {
  chatId: number;
  topicId: number | undefined;
}

export function chatOf({ chat, is_topic_message: isTopic, message_thread_id: thread }: JsonObject): Chat | undefined {
  if (!isObject(chat) || typeof chat.id !== "number") return undefined;
  return { chatId: chat.id, topicId: isTopic === true && typeof thread === "number" ? thread : undefined };
}

const PREFIX = "telegram:";

export function conversationIdOf({ chatId, topicId }: Chat): string {
  return PREFIX + (topicId === undefined ? chatId : `${chatId}:${topicId}`);
}

export function isChatConversation(conversationId: string | null): boolean {
  return conversationId?.startsWith(PREFIX) ?? false;
}

/** Cuts at the last line break or space where there is a late one, and never inside a character. */
function split(text: string): string[] {
  const pieces: string[] = [];
  for (let rest = text; rest !== ""; ) {
    let piece = rest.slice(0, MAX_MESSAGE_LENGTH);
    if (piece.length < rest.length) {
      const gap = ["\n", " "].map((sign) => piece.lastIndexOf(sign)).find((index) => index > MAX_MESSAGE_LENGTH / 2);
      piece = gap === undefined ? piece.replace(/[\ud800-\udbff]$/, "") : piece.slice(0, gap + 1);
    }
    // Telegram refuses a message of white space alone.
    if (piece.trim() !== "") pieces.push(piece.toWellFormed());
    rest = rest.slice(piece.length);
  }
  return pieces;
}

/** The parameters of the `sendMessage` calls that say a text. The keyboard goes with the last. */
export function messagesTo({ chatId, topicId }: Chat, text: string, choices: string[] = []): JsonObject[] {
  const keyboard = {
    keyboard: choices.map((choice) => [{ text: choice }]),
    one_time_keyboard: true,
    resize_keyboard: true,
  };
  return split(text).map((piece, index, { length }) => ({
    chat_id: chatId,
    ...(topicId !== undefined && { message_thread_id: topicId }),
    text: piece,
    ...(choices.length > 0 && index === length - 1 && { reply_markup: keyboard }),
  }));
}

/** A text as it is, an object's `text` or `answer`, nothing for null, and anything else as JSON. */
export function replyOf(output: Json): string {
  const named = isObject(output) ? [output.text, output.answer].find((value) => typeof value === "string") : undefined;
  return named ?? toText(output);
}

export function choicesOf({ answerSchema }: Interaction): string[] {
  const choices = isObject(answerSchema) ? answerSchema.enum : undefined;
  return Array.isArray(choices) ? choices.map(toText) : [];
}

function fieldsOf({ answerSchema }: Interaction): string[] {
  return isObject(answerSchema) && isObject(answerSchema.properties) ? Object.keys(answerSchema.properties) : [];
}

export function promptOf(question: Interaction): string {
  const fields = fieldsOf(question);
  const prompt = question.prompt.trim() === "" ? "?" : question.prompt;
  return fields.length < 2 ? prompt : `${prompt}\n\n${fields.map((name) => `${name}: …`).join("\n")}`;
}

function findLoosely(names: string[], typed: string): string | undefined {
  const plain = typed.trim().toLowerCase();
  return names.find((name) => name === typed) ?? names.find((name) => name.toLowerCase() === plain);
}

/** A choice in any letter case, a form's only field, or a form's fields as lines of `name: value`. */
export function answerOf(question: Interaction, text: string): Json {
  const choices = choicesOf(question);
  if (choices.length > 0) return findLoosely(choices, text) ?? text;

  const fields = fieldsOf(question);
  const answer: Record<string, string> = {};
  let field = fields.length === 1 ? fields[0] : undefined;
  for (const line of text.split("\n")) {
    const colon = line.indexOf(":");
    const named = fields.length > 1 && colon > 0 ? findLoosely(fields, line.slice(0, colon)) : undefined;
    field = named ?? field;
    // Not a form at all: the node refuses it, and the chat is told.
    if (field === undefined) return fields.length === 0 ? answer : text;
    const isContinued = named === undefined && Object.hasOwn(answer, field);
    setOwn(answer, field, isContinued ? `${answer[field]}\n${line}` : line.slice(named ? colon + 1 : 0).trim());
  }
  return answer;
}
