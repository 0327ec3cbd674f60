import { createReadStream } from "node:fs";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { Json } from "../values/json.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { parseJson } from "../values/parse-json.js";

const STANDARD_INPUT = "-";

const READ_FAULTS: Record<string, string> = {
  ENOENT: "There is no such file. Check its path.",
  ENOTDIR: "There is no such file. Check its path.",
  EISDIR: "This is a folder. Name a file in it.",
  EACCES: "This user may not read it. Check its permissions.",
};

export function unreadable(path: string, error: unknown): StepgraphError {
  const fault = READ_FAULTS[(error as NodeJS.ErrnoException).code ?? ""] ?? `It cannot be read (${messageOf(error)}).`;
  return new StepgraphError("BAD_USER_INPUT", `${path}: ${fault}`, { cause: error });
}

/** Undefined as soon as there are too many. */
export async function readBytes(path: string, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of path === STANDARD_INPUT ? process.stdin : createReadStream(path)) {
      size += chunk.length;
      if (size > maxBytes) return undefined;
      chunks.push(chunk);
    }
  } catch (error) {
    throw unreadable(path, error);
  }
  return Buffer.concat(chunks);
}

/** `source` names the text in a refusal: a file, or a flag. */
export async function readJsonText(text: string, source: string): Promise<Json> {
  try {
    return parseJson(text);
  } catch (error) {
    const { describeSyntaxError } = await import("./json-syntax.js");
    throw new StepgraphError("BAD_USER_INPUT", describeSyntaxError(text, source, error));
  }
}

/** The path `-` is standard input. */
export async function readJsonFile(path: string, limits: Limits): Promise<Json> {
  const bytes = await readBytes(path, limits.maxBodyBytes);
  if (bytes === undefined) {
    throw new StepgraphError("LIMIT_EXCEEDED", `${path}: It is larger than ${describeLimit(limits, "maxBodyBytes")}.`);
  }
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new StepgraphError("BAD_USER_INPUT", `${path}: Its encoding is not UTF-8. Save it again as UTF-8.`);
  }
  return readJsonText(text, path);
}
