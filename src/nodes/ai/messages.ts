import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { isFileReference } from "../../graph/files.js";
import type { Message, UserPart } from "../../graph/models.js";
import { jsonField } from "../../graph/node-type.js";
import { isObject, type Json, preview, toText } from "../../values/json.js";

/** A message as a user may write it. It takes every `Message` too. */
export const messageSchema = z.strictObject({
  role: z.enum(["system", "user", "assistant", "tool"]).describe("Who speaks."),
  content: jsonField().optional().describe("Text. A user's message may be a list of parts."),
  images: jsonField().optional().describe("For a user's message: as the node's `images`."),
  toolCalls: z
    .array(z.strictObject({ id: z.string(), name: z.string(), arguments: z.string() }))
    .optional()
    .describe("For an assistant's message: the tools that it called."),
  toolCallId: z.string().optional().describe("For a tool's message: the call that it answers."),
  name: z.string().optional().describe("For a tool's message: the tool."),
  isError: z.boolean().optional().describe("For a tool's message: whether the call failed."),
  carried: jsonField().optional().describe("For an assistant's message: what its provider wants back."),
});

export type WrittenMessage = z.output<typeof messageSchema>;

export const imagesField = jsonField()
  .optional()
  .describe("A file, a URL or a data URL, or a list of them. Nulls and empty texts are left out.");

const IMAGE_URL = /^(https?:\/\/|data:)/i;

export function imageParts(images: Json | undefined): UserPart[] {
  if (images === undefined || images === null) return [];
  if (Array.isArray(images)) return images.flatMap(imageParts);
  if (isFileReference(images)) return [{ type: "file", file: images }];
  const url = typeof images === "string" ? images.trim() : undefined;
  if (url === "") return [];
  if (url !== undefined && IMAGE_URL.test(url)) return [{ type: "image", url }];
  throw new NodeError("node.config", `An image must be a file, a URL or a data URL, not ${preview(images)}.`);
}

/** Takes OpenAI's form of an image too, in which histories often come. */
function toPart(given: Json): UserPart | undefined {
  if (!isObject(given)) return undefined;
  const { type, text, file, image_url: image } = given;
  if (type === "text") return typeof text === "string" ? { type, text } : undefined;
  if (type === "file") return isFileReference(file) ? { type, file } : undefined;
  const url = isObject(image) ? image.url : (image ?? given.url);
  return (type === "image" || type === "image_url") && typeof url === "string" ? { type: "image", url } : undefined;
}

/** Data that is no list of parts reads as it would in a template. */
export function partsOf(content: Json): UserPart[] {
  const parts = Array.isArray(content) ? content.map(toPart) : [];
  if (parts.length > 0 && parts.every((part) => part !== undefined)) return parts;
  return [{ type: "text", text: toText(content) }];
}

export function textOf(parts: UserPart[]): string {
  return parts.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n\n");
}

/** Nothing if it would be empty, since providers refuse an empty message. */
export function userMessage(given: UserPart[]): Message[] {
  const parts = given.filter((part) => part.type !== "text" || part.text.trim() !== "");
  if (parts.length === 0) return [];
  return [{ role: "user", content: parts.every(({ type }) => type === "text") ? textOf(parts) : parts }];
}

function toMessage({ role, content = null, images, ...more }: WrittenMessage): Message[] {
  if (role === "user") return userMessage([...partsOf(content), ...imageParts(images)]);
  if (imageParts(images).length > 0) throw new NodeError("node.config", "Only a user's message may have images.");
  const text = textOf(partsOf(content));
  const { toolCalls = [], carried, toolCallId = "", name = "", isError } = more;
  if (role === "tool") return [{ role, toolCallId, name, content: text, ...(isError && { isError }) }];
  if (role === "assistant" && toolCalls.length > 0) {
    return [{ role, content: text, toolCalls, ...(carried !== undefined && { carried }) }];
  }
  return text.trim() === "" ? [] : [{ role, content: text }];
}

/** Leaves the empty ones out. */
export function toMessages(written: WrittenMessage[]): Message[] {
  return written.flatMap(toMessage);
}

/** Adds images to the last message if that is the user's, and else as a message of their own. */
export function withImages(messages: Message[], images: Json | undefined): Message[] {
  const parts = imageParts(images);
  const last = messages.at(-1);
  if (parts.length === 0 || last?.role !== "user") return [...messages, ...userMessage(parts)];
  return [...messages.slice(0, -1), ...userMessage([...partsOf(last.content), ...parts])];
}

/** Several providers take system text only once, at the start, and some refuse two messages of the user in a row. */
export function arrange(messages: Message[]): Message[] {
  const system: string[] = [];
  const groups: Message[][] = [];
  for (const message of messages) {
    const group = groups.at(-1);
    if (message.role === "system") system.push(message.content);
    else if (message.role === "user" && group?.[0]?.role === "user") group.push(message);
    else groups.push([message]);
  }
  const content = system.filter((text) => text.trim() !== "").join("\n\n");
  const others = groups.flatMap((group) =>
    group.length === 1 ? group : userMessage(group.flatMap((message) => partsOf(message.content))),
  );
  return content === "" ? others : [{ role: "system", content }, ...others];
}

/** What was said, without the calls of tools and their results. */
export function withoutTools(messages: Message[]): Message[] {
  return messages.filter((message) => message.role !== "tool" && !(message.role === "assistant" && message.toolCalls));
}
