import { once } from "node:events";
import { buffer } from "node:stream/consumers";
import { MIMEType } from "node:util";
import { plainName, safeMediaType } from "../adapters/http/file-headers.js";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { Files } from "../graph/files.js";
import { type Json, type JsonObject, setOwn } from "../values/json.js";
import { parseJson } from "../values/parse-json.js";
import { HttpRefusal } from "./refusal.js";

type FileWriter = Pick<Files, "write">;

const BYTES = "application/octet-stream";
const JSON_SUBTYPE = /(^|\+)json$/;
const TEXT_SUBTYPE = /(^|\+|^x-)(xml|yaml|ndjson|jsonl|jwt|graphql|javascript)$/;

const MAX_FIELDS = 100_000;

/** Each file costs a write of its own. */
const MAX_FILES = 1000;

function malformed(problem: string): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", `The request ${problem}.`);
}

function tooMany(limit: number, things: string): HttpRefusal {
  return new HttpRefusal(413, "LIMIT_EXCEEDED", `The form has more than the limit of ${limit} ${things}.`);
}

function decoderOf(charset: string): (bytes: Uint8Array) => string {
  let decoder: InstanceType<typeof TextDecoder>;
  try {
    decoder = new TextDecoder(charset, { fatal: true });
  } catch {
    throw new HttpRefusal(415, "BAD_USER_INPUT", `The charset ${quote(charset)} is unknown. Send UTF-8.`);
  }
  return (bytes) => {
    try {
      return decoder.decode(bytes);
    } catch {
      throw malformed(`is not text in ${decoder.encoding}. Send UTF-8, or name the charset in Content-Type`);
    }
  };
}

/** A name that comes more than once gives a list. */
function toObject(fields: [name: string, value: Json][]): JsonObject {
  const groups = new Map<string, Json[]>();
  for (const [name, value] of fields) {
    const group = groups.get(name);
    if (group) group.push(value);
    else groups.set(name, [value]);
  }
  const object: JsonObject = {};
  for (const [name, values] of groups) setOwn(object, name, values.length === 1 ? (values[0] as Json) : values);
  return object;
}

/**
 * A query or a URL-encoded form, given as one character for each byte. `URLSearchParams` knows only UTF-8, and would
 * quietly garble any other charset.
 */
export function parseForm(form: string, charset = "utf-8"): JsonObject {
  if (form === "") return {};
  const decode = decoderOf(charset);
  const toByte = (_: string, digits: string): string => String.fromCharCode(Number.parseInt(digits, 16));
  const read = (part: string): string =>
    decode(Buffer.from(part.replaceAll("+", " ").replaceAll(/%([\da-f]{2})/gi, toByte), "latin1"));
  const pairs = form.split("&", MAX_FIELDS + 1);
  if (pairs.length > MAX_FIELDS) throw tooMany(MAX_FIELDS, "fields");
  return toObject(
    pairs.filter(Boolean).map((pair) => {
      const sign = pair.indexOf("=");
      return sign === -1 ? [read(pair), ""] : [read(pair.slice(0, sign)), read(pair.slice(sign + 1))];
    }),
  );
}

type Part = string | { name: string; type: string; bytes: Promise<Buffer> };

async function splitMultipart(bytes: Buffer, contentType: string): Promise<[string, Part][]> {
  const { Busboy } = await import("@fastify/busboy");
  const parts: [string, Part][] = [];
  try {
    const limits = { fieldSize: Infinity, fields: MAX_FIELDS, files: MAX_FILES };
    const parser = new Busboy({ headers: { "content-type": contentType }, limits });
    const fail = (error: unknown): boolean => parser.emit("error", error);
    // A broken body can raise several errors, and one that nobody hears would end the process.
    parser.on("error", () => {});
    parser.on("fieldsLimit", () => fail(tooMany(MAX_FIELDS, "fields")));
    parser.on("filesLimit", () => fail(tooMany(MAX_FILES, "files")));
    parser.on("field", (field, value) => parts.push([field ?? "", value]));
    parser.on("file", (field, stream, name, _, type) => {
      const content = buffer(stream);
      content.catch(fail);
      parts.push([field ?? "", { name, type, bytes: content }]);
    });
    await Promise.all([once(parser, "finish"), parser.end(bytes)]);
    return parts;
  } catch (error) {
    throw error instanceof HttpRefusal ? error : malformed(`is no whole multipart form: ${messageOf(error)}`);
  }
}

async function parseMultipart(body: Buffer, contentType: string, files: FileWriter): Promise<JsonObject> {
  const fields: [string, Json][] = [];
  for (const [field, part] of await splitMultipart(body, contentType)) {
    if (typeof part === "string") {
      fields.push([field, part]);
      continue;
    }
    const bytes = await part.bytes;
    // A browser sends a file field that was left empty as no bytes with no name.
    if (!part.name && bytes.length === 0) continue;
    fields.push([
      field,
      await files.write(bytes, { name: plainName(part.name ?? "") || "upload", type: safeMediaType(part.type) }),
    ]);
  }
  return toObject(fields);
}

function mediaTypeOf(contentType: string): MIMEType {
  try {
    return new MIMEType(contentType);
  } catch {
    throw malformed(`has the Content-Type ${quote(contentType)}, which is no media type`);
  }
}

/** What a body stands for, by its Content-Type: JSON, a form's fields, text, or else a file. */
export function parseBody(
  bytes: Buffer,
  headers: ReadonlyMap<string, string>,
  files: FileWriter,
): Json | Promise<Json> {
  if (bytes.length === 0) return null;
  if ((headers.get("content-encoding") || "identity") !== "identity") {
    throw new HttpRefusal(415, "BAD_USER_INPUT", "Send the body without a Content-Encoding.", {
      "accept-encoding": "identity",
    });
  }
  const contentType = headers.get("content-type") || BYTES;
  const { type, subtype, essence, params } = mediaTypeOf(contentType);
  const charset = params.get("charset") ?? "utf-8";
  if (essence === "application/x-www-form-urlencoded") return parseForm(bytes.toString("latin1"), charset);
  if (essence === "multipart/form-data") return parseMultipart(bytes, contentType, files);
  const isJson = JSON_SUBTYPE.test(subtype);
  const isText = isJson || type === "text" || (type === "application" && TEXT_SUBTYPE.test(subtype));
  if (!isText) return files.write(bytes, { name: "body", type: essence });
  const text = decoderOf(charset)(bytes);
  try {
    return isJson ? parseJson(text) : text;
  } catch (error) {
    throw malformed(`is not valid JSON: ${messageOf(error)}`);
  }
}
