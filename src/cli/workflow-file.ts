import { readdir, stat } from "node:fs/promises";
import { basename, join, resolve } from "node:path";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { type Compiled, checkDocumentLimits, compile } from "../graph/compile.js";
import type { Diagnostic } from "../graph/diagnostic.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { readJsonFile, unreadable } from "./read-json.js";

export interface WorkflowFile extends Compiled {
  path: string;
  document: Json;
}

/** Throws if the file can't be read as JSON within the limits. What else is wrong with it is in `diagnostics`. */
export async function readWorkflowFile(path: string, registry: NodeRegistry, limits: Limits): Promise<WorkflowFile> {
  const document = await readJsonFile(path, limits);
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

/** The path itself, or a folder's .json files. Hidden ones are left out: editors and macOS leave such copies. */
export async function expandFolder(path: string): Promise<string[]> {
  let names: string[];
  try {
    if (path === "-" || !(await stat(path)).isDirectory()) return [path];
    names = (await readdir(path)).filter((name) => /^[^.].*\.json$/i.test(name));
  } catch (error) {
    throw unreadable(path, error);
  }
  if (names.length === 0) throw new StepgraphError("BAD_USER_INPUT", `${path}: This folder has no .json file.`);
  return names.sort().map((name) => join(path, name));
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
