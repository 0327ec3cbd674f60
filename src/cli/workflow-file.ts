import { createReadStream } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { type Compiled, checkDocumentLimits, compile } from "../graph/compile.js";
import type { Diagnostic } from "../graph/diagnostic.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import { FORMAT_NAME } from "../runtime/recorded/format.js";
import { isObject, type Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { readJsonFile, unreadable } from "./read-json.js";

export interface WorkflowFile extends Compiled {
  path: string;
  document: Json;
}

/** Throws if the file can't be read as JSON within the limits. What else is wrong with it is in `diagnostics`. */
export async function readWorkflowFile(path: string, registry: NodeRegistry, limits: Limits): Promise<WorkflowFile> {
  const document = await readJsonFile(path, limits);
  if (isObject(document) && typeof document.format === "string" && document.format.startsWith(`${FORMAT_NAME}/`)) {
    throw new StepgraphError("BAD_USER_INPUT", `${path}: This is a recording, not a workflow. Use \`stepgraph test\`.`);
  }
  try {
    checkDocumentLimits(document, limits);
  } catch (error) {
    if (!(error instanceof StepgraphError)) throw error;
    throw new StepgraphError(error.code, `${path}: ${error.message}`);
  }
  return { path, document, ...compile(document, registry) };
}

/** "node total, config.values.sum", or nothing for a problem of the whole document. */
function placeOf({ nodeIds, edgeId, field }: Diagnostic): string {
  const nodes = nodeIds.length === 1 ? `node ${nodeIds[0]}` : "";
  return [edgeId === null ? nodes : `edge ${edgeId}`, field].filter(Boolean).join(", ");
}

/** A line for each problem. */
export function describeProblems({ path, diagnostics }: WorkflowFile): string[] {
  return diagnostics.map((diagnostic) => {
    const { severity, code, message } = diagnostic;
    return [path, placeOf(diagnostic), `${severity.toLowerCase()} ${code}`, message].filter(Boolean).join(": ");
  });
}

/** Hidden files are left out: editors and macOS leave such copies. */
export const JSON_FILE = /^[^.].*\.json$/i;

const RECORDING_HEAD = new RegExp(`^\\s*\\{\\s*"format"\\s*:\\s*"${FORMAT_NAME}/`);

/** By its name, so that a damaged one is still known, or else by how it begins. */
export async function isRecordingFile(path: string): Promise<boolean> {
  if (/\.recording\.json$/i.test(path)) return true;
  // Whoever reads it as a workflow says why it can't be read.
  const head = await createReadStream(path, { end: 200, encoding: "utf8" })
    .toArray()
    .catch(() => []);
  return RECORDING_HEAD.test(head.join(""));
}

/** A folder's .json files, less the recorded tests among them. */
export async function workflowsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((error) => Promise.reject(unreadable(folder, error)));
  const paths: string[] = [];
  for (const name of names.filter((each) => JSON_FILE.test(each)).sort()) {
    if (!(await isRecordingFile(join(folder, name)))) paths.push(join(folder, name));
  }
  return paths;
}

/** The path itself, or a folder's workflow files. */
export async function expandFolder(path: string): Promise<string[]> {
  if (path === "-") return [path];
  const found = await stat(path).catch((error) => Promise.reject(unreadable(path, error)));
  const paths = found.isDirectory() ? await workflowsIn(path) : [path];
  if (paths.length > 0) return paths;
  throw new StepgraphError("BAD_USER_INPUT", `${path}: This folder has no .json file that is a workflow.`);
}

/** The files of `--load`, by the name under which each is kept. */
export async function filesToLoad(paths: readonly string[]): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const given of paths) {
    for (const path of await expandFolder(given)) {
      const other = files.get(basename(path)) ?? path;
      if (resolve(other) !== resolve(path)) {
        const message = `${other} and ${path} would replace each other, since a loaded file is known by its name.`;
        throw new StepgraphError("BAD_USER_INPUT", `${message} Rename one.`);
      }
      files.set(basename(path), path);
    }
  }
  return files;
}
