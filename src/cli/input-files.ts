import { basename } from "node:path";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { listNames, quote } from "../graph/diagnostic.js";
import type { FileReference, Files } from "../graph/files.js";
import type { Plan } from "../graph/plan.js";
import { isObject, type Json, setOwn } from "../values/json.js";
import { describeLimit, type Limits } from "../values/limits.js";
import { readBytes } from "./read-json.js";

/** A `--file NAME=PATH`. */
export interface FileFlag {
  name: string;
  path: string;
}

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

/** Its media type is that of its extension. */
export async function storeFile(path: string, files: Files, limits: Limits): Promise<FileReference> {
  const bytes = await readBytes(path, limits.maxValueBytes);
  if (bytes === undefined) {
    throw new StepgraphError("LIMIT_EXCEEDED", `${path}: It is larger than ${describeLimit(limits, "maxValueBytes")}.`);
  }
  const { default: mime } = await import("mime");
  return files.write(bytes, { name: basename(path), type: mime.getType(path) ?? "application/octet-stream" });
}

/** The input with a field for each flag. */
export async function withFiles(
  input: Json,
  flags: FileFlag[],
  { plan, files, limits }: { plan: Plan; files: Files; limits: Limits },
): Promise<Json> {
  if (flags.length === 0) return input;
  const fields = input ?? {};
  if (!isObject(fields)) refuse("--file adds a field to the input, so the input must be an object.");
  const declared = plan.inputs.map(({ name }) => name);
  for (const { name, path } of flags) {
    if (Object.hasOwn(fields, name)) refuse(`The input ${quote(name)} is given twice.`);
    if (declared.length > 0 && !declared.includes(name)) {
      refuse(`--file names ${quote(name)}, but the workflow's inputs are ${listNames(declared)}.`);
    }
    setOwn(fields, name, await storeFile(path, files, limits));
  }
  return fields;
}
