import { describeRequest } from "../../adapters/http/failures.js";
import { nameOfReply, safeMediaType } from "../../adapters/http/file-headers.js";
import { NodeError } from "../../errors/node-error.js";
import type { FileReference, Files } from "../../graph/files.js";
import type { HttpReply, HttpRequest } from "../../graph/http-client.js";
import type { Json } from "../../values/json.js";
import { parseJson } from "../../values/parse-json.js";
import type { HttpConfig } from "./http-config.js";

const JSON_TYPE = /^[^;/]+\/(?:[^;]*\+)?json\s*(?:;|$)/i;
const TEXT_TYPE = /^text\//i;
/** A file of such a type may happen to be valid text, and must not change its kind by that. */
const BINARY_TYPE =
  /^(?:(?:image|audio|video|font)\/|(?:application|binary)\/(?:octet-stream|pdf|rtf|g?zip|msword|vnd\.ms-excel|vnd\.openxml|vnd\.oasis))/i;
const ATTACHMENT = /^\s*attachment\s*(?:;|$)/i;
const CHARSET = /;\s*charset\s*=\s*["']?([^\s;,"']+)/i;

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/**
 * A reply's body as a value: parsed JSON, text, or null when there is none. Undefined where it is a file.
 * Outside 2xx the status is the news, so a body that can't be read gives way to its text, or to null.
 */
export function readBody(request: HttpRequest, reply: HttpReply, readAs: HttpConfig["readAs"]): Json | undefined {
  const type = headerOf(reply, "content-type") ?? "";
  const mayBeFile = readAs !== "value" && hasContent(request, reply);
  if (mayBeFile && (readAs === "file" || isDeclaredFile(reply, type))) return undefined;
  if (reply.body.length === 0) return null;
  const charset = CHARSET.exec(type)?.[1];
  const isJson = JSON_TYPE.test(type);

  const text = decode(reply.body, charset);
  // Some binary formats happen to be valid UTF-8, and their NULs give them away.
  if (text === undefined || (!isJson && !TEXT_TYPE.test(type) && text.includes("\0"))) {
    if (mayBeFile && !isJson && !TEXT_TYPE.test(type)) return undefined;
    const found = `${reply.body.length.toLocaleString("en-US")} bytes of ${type || "no stated type"}`;
    const advice = 'Set "readAs" to "file" to keep its bytes';
    return unreadable(request, reply, null, `${found}, which can't be read as ${charset ?? "UTF-8"} text. ${advice}`);
  }
  if (!isJson) return text;

  try {
    return parseJson(text);
  } catch {
    // The parser's own message quotes a piece of the body, which could be a piece of a secret.
    const found = "a body that claims to be JSON and is not, or holds a number beyond 1e308";
    return text.trim() === "" ? null : unreadable(request, reply, text, found);
  }
}

export function storeBody(files: Files, request: HttpRequest, reply: HttpReply): Promise<FileReference> {
  const name = nameOfReply(headerOf(reply, "content-disposition"), request.url);
  return files.write(reply.body, { name, type: safeMediaType(headerOf(reply, "content-type")) });
}

function headerOf({ headers }: HttpReply, name: string): string | undefined {
  const header = headers[name];
  return Array.isArray(header) ? header.at(-1) : header;
}

/** Whether the body is the thing that was asked for, even if that is empty. */
function hasContent({ method }: HttpRequest, { status }: HttpReply): boolean {
  return status < 300 && status !== 204 && status !== 205 && method !== "HEAD";
}

function isDeclaredFile(reply: HttpReply, type: string): boolean {
  const disposition = headerOf(reply, "content-disposition");
  return (
    (disposition !== undefined && ATTACHMENT.test(disposition)) || (reply.body.length > 0 && BINARY_TYPE.test(type))
  );
}

/** Gives nothing for an unknown charset, or for bytes that are not text in it. */
function decode(bytes: Uint8Array, charset: string | undefined): string | undefined {
  try {
    const decoder = charset === undefined || charset === "utf-8" ? UTF8 : new TextDecoder(charset, { fatal: true });
    // Unless it streams, Node 20 reads windows-1252 as Latin-1 and so loses € and curly quotes.
    return decoder.decode(bytes, { stream: decoder.encoding === "windows-1252" });
  } catch {
    return undefined;
  }
}

function unreadable(request: HttpRequest, { status, headers }: HttpReply, body: string | null, found: string): Json {
  if (status >= 300) return body;
  throw new NodeError("http.reply", `${describeRequest(request)} answered ${status} with ${found}.`, {
    details: { status, headers, body },
  });
}
