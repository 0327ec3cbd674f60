import { z } from "zod";
import { jsonField } from "../../graph/node-type.js";
import type { JsonObject } from "../../values/json.js";
import { checkWrittenSchema } from "./json-schema.js";
import { memoryField } from "./memory.js";
import { imagesField, messageSchema } from "./messages.js";

export { remembers } from "./memory.js";

/** For `NodeType.timeoutMs`. A reasoning model may think for minutes. */
export const MODEL_TIMEOUT_MS = 600_000;

export function objectField(description: string): z.ZodOptional<z.ZodType<JsonObject>> {
  return z.record(z.string(), jsonField()).optional().describe(description);
}

const fallbackSchema = z.strictObject({
  provider: z.string().min(1).optional().describe("By default the node's."),
  model: z.string().min(1).describe("The model, as its provider names it."),
  options: objectField("In place of the node's `options`, which are for its own model."),
});

/** Which model a node asks. */
export const modelFields = {
  provider: z.string().min(1).optional().describe("By default the tenant's default provider."),
  model: z.string().min(1).describe("The model, as its provider names it."),
};

/** How it asks. */
export const callFields = {
  fallbacks: z.array(fallbackSchema).max(10).optional().describe("Tried in order, within one attempt."),
  fallbackAfterMs: z
    .int()
    .min(1)
    .max(86_400_000)
    .default(120_000)
    .describe("How long a model may be silent before the next fallback is tried. The last model has no such limit."),
  temperature: z.number().min(0).optional().describe("Higher is more random."),
  topP: z.number().min(0).max(1).optional().describe("Samples from the likeliest tokens, up to this probability."),
  topK: z.int().min(0).optional().describe("Samples from this many of the likeliest tokens."),
  maxTokens: z.int().min(1).optional().describe("The most tokens of the answer."),
  presencePenalty: z.number().optional().describe("Discourages tokens that have appeared."),
  frequencyPenalty: z.number().optional().describe("Discourages tokens by how often they have appeared."),
  stop: z.array(z.string().min(1)).optional().describe("Texts that end the answer."),
  seed: z.int().optional().describe("Makes sampling repeatable, where the provider can."),
  options: objectField("Settings that only this provider knows, by the AI SDK's names."),
};

export type ModelConfig = z.output<z.ZodObject<typeof modelFields & typeof callFields>>;

export const chatConfig = z.strictObject({
  ...modelFields,
  system: z.string().optional().describe("Instructions for the model."),
  prompt: z.string().optional().describe("The user's message. It follows `messages`, if there are both."),
  messages: z.array(messageSchema).optional().describe("Written out, or from a `prompt` node."),
  images: imagesField,
  schema: objectField("A JSON Schema. The answer must fit it, and is given as `object`."),
  memory: memoryField,
  rememberAs: z.string().optional().describe("What memory keeps in place of the text of the user's message."),
  ...callFields,
});

export type ChatConfig = z.output<typeof chatConfig>;

/** For `NodeType.check`. */
export function checkChat(config: JsonObject, isSet: (field: string) => boolean): string[] {
  const asks = ["prompt", "messages", "images"].some(isSet);
  return [...(asks ? [] : ["it needs config.prompt or config.messages."]), ...checkWrittenSchema(config.schema)];
}
