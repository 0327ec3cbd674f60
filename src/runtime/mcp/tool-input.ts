import { z } from "zod";
import { plainName, safeMediaType } from "../../adapters/http/file-headers.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { withoutTemplate } from "../../graph/check-input.js";
import { quote } from "../../graph/diagnostic.js";
import { type Field, jsonSchemaOf } from "../../graph/fields.js";
import { type FileReference, type Files, isFileReference } from "../../graph/files.js";
import { getOwn, type Json, type JsonObject, setOwn } from "../../values/json.js";

/** MCP has no files among a tool's arguments, so their content comes inline. */
const inlineFile = z.strictObject({
  name: z.string().describe("The file's name, with its extension."),
  type: z.string().optional().describe("Its media type; by default that of the extension."),
  text: z.string().optional().describe("Its content, if that is text."),
  base64: z.string().optional().describe("Its content in base64, in place of text."),
});

const { $schema: _, ...FILE_SCHEMA } = z.toJSONSchema(inlineFile) as JsonObject;

/** The JSON Schema of a call's arguments. A `start` without inputs takes any object. */
export function inputSchemaOf(inputs: readonly Field[]): JsonObject {
  if (inputs.length === 0) return { type: "object", properties: {}, additionalProperties: true };
  const schema = jsonSchemaOf(inputs.map(withoutTemplate));
  for (const { name, type } of inputs) {
    const property = getOwn(schema.properties as JsonObject, name) as JsonObject;
    // Some model providers refuse a list without `items`.
    if (type === "array") property.items = {};
    if (type !== "file") continue;
    delete property.format;
    Object.assign(property, FILE_SCHEMA);
  }
  return schema;
}

/** The arguments as a run's input, with inline files stored. A reference to a stored file passes as it is. */
export async function toInput(inputs: readonly Field[], args: JsonObject, files: Files): Promise<JsonObject> {
  const input = { ...args };
  for (const { name, type } of inputs) {
    const given = getOwn(args, name) ?? null;
    if (type !== "file" || given === null || isFileReference(given)) continue;
    setOwn(input, name, await storeInline(name, given, files));
  }
  return input;
}

async function storeInline(field: string, given: Json, files: Files): Promise<FileReference> {
  const file = inlineFile.safeParse(given).data;
  const bytes = file && bytesOf(file);
  if (file === undefined || bytes === undefined) {
    const forms = "{ name, text } or { name, base64 }";
    throw new StepgraphError("BAD_USER_INPUT", `The input is wrong: ${quote(field)} must be a file, as ${forms}.`);
  }
  const name = plainName(file.name) || field;
  const guessed = (await import("mime")).default.getType(name) ?? (file.text === undefined ? null : "text/plain");
  return files.write(bytes, { name, type: safeMediaType(file.type ?? guessed) });
}

function bytesOf({ text, base64 }: z.output<typeof inlineFile>): Buffer | undefined {
  if (base64 === undefined) return text === undefined ? undefined : Buffer.from(text);
  // Buffer would pass over whatever is not base64, and store the rest.
  return text !== undefined || /[^\w+/=\s-]/.test(base64) ? undefined : Buffer.from(base64, "base64");
}
