import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { plainName, safeMediaType } from "../../adapters/http/file-headers.js";
import { NodeError } from "../../errors/node-error.js";
import { quote } from "../../graph/diagnostic.js";
import type { FileReference, Files } from "../../graph/files.js";
import type { Json, JsonObject } from "../../values/json.js";
import { shorten } from "../../values/shorten.js";

const MAX_MESSAGE_LENGTH = 2000;

export type ToolOutput = { text: string; object: Json; content: JsonObject[]; files: FileReference[] };

/** One block of a result: as it is kept, and as a model reads it. */
interface Part {
  block: JsonObject;
  text: string;
  file?: FileReference;
}

/** The failure of a tool that ran, or could have. Another try would most likely end the same. */
export function toolFailed(name: string, text: string, details?: Json): NodeError {
  const reason = shorten(text, MAX_MESSAGE_LENGTH);
  return new NodeError("tool.failed", `The tool ${quote(name)} failed${reason ? `: ${reason}` : "."}`, { details });
}

/** The output for what a host's tool returned. */
export function outputOfValue(value: Json): ToolOutput {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return { text, object: typeof value === "string" ? null : value, content: [{ type: "text", text }], files: [] };
}

/** The output for a server's result, with its binary blocks stored. Throws for one that is flagged as an error. */
export async function outputOfResult(name: string, result: CallToolResult, store: Files): Promise<ToolOutput> {
  const parts: Part[] = [];
  for (const block of result.content ?? []) parts.push(await readBlock(block, store));
  const object = (result.structuredContent ?? null) as Json;
  const content = parts.map(({ block }) => block);
  const lines = parts.map(({ text }) => text).filter((text) => text !== "");
  const hasText = parts.some(({ block, text }) => block.type === "text" && text !== "");
  if (object !== null && !hasText) lines.unshift(JSON.stringify(object));

  const text = lines.join("\n");
  const output = { text, object, content, files: parts.flatMap(({ file }) => file ?? []) };
  if (result.isError) throw toolFailed(name, text, output);
  return output;
}

async function readBlock(block: ContentBlock, store: Files): Promise<Part> {
  if (block.type === "text") return { block: block as JsonObject, text: block.text };
  if (block.type === "resource_link") {
    const note = block.description ? `: ${block.description}` : "";
    return { block: block as JsonObject, text: `[link to ${block.name} at ${block.uri}${note}]` };
  }
  if (block.type !== "resource") {
    const { data, ...rest } = block;
    const file = await storeBase64(store, data, "", block.type, block.mimeType);
    return { block: { ...(rest as JsonObject), file }, text: describeFile(file), file };
  }
  if ("text" in block.resource) return { block: block as JsonObject, text: block.resource.text };
  const { blob, ...rest } = block.resource;
  const file = await storeBase64(store, blob, plainName(rest.uri.replace(/[?#].*/s, "")), "resource", rest.mimeType);
  return { block: { ...block, resource: { ...rest, file } } as JsonObject, text: describeFile(file), file };
}

async function storeBase64(
  store: Files,
  base64: string,
  name: string,
  kind: string,
  mimeType: string | undefined,
): Promise<FileReference> {
  const type = safeMediaType(mimeType);
  const extension = (await import("mime")).default.getExtension(type) ?? "bin";
  return store.write(Buffer.from(base64, "base64"), { name: name || `${kind}.${extension}`, type });
}

function describeFile({ name, type, size }: FileReference): string {
  return `[file ${name}: ${type}, ${size} bytes]`;
}
