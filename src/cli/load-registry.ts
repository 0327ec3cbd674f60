import { stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { NodeType } from "../graph/node-type.js";
import { registryWith } from "../nodes/custom.js";
import { unreadable } from "./read-json.js";

function refuse(path: string, problem: string): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", `${path}: ${problem}`);
}

async function importTypes(path: string): Promise<NodeType[]> {
  const found = await stat(path).catch((error) => Promise.reject(unreadable(path, error)));
  if (found.isDirectory()) throw unreadable(path, { code: "EISDIR" });
  let exported: NodeType | NodeType[] | undefined;
  try {
    exported = (await import(pathToFileURL(path).href)).default;
  } catch (error) {
    // Node tells an importer nothing of where a syntax error lies.
    const [reason = ""] = messageOf(error).split("\n");
    throw refuse(path, `It failed to load: ${reason.replace(/\.$/, "")}. To see where, run: node ${path}`);
  }
  if (exported !== undefined) return [exported].flat();
  throw refuse(path, "It has no default export. Write `export default defineNode({ … })`, or export a list of those.");
}

/** The built-in node types, and those of the `--nodes` modules. */
export async function loadRegistry(paths: readonly string[]): Promise<NodeRegistry> {
  const types = new Set<NodeType>();
  let registry = registryWith();
  for (const path of paths) {
    for (const type of await importTypes(path)) types.add(type);
    try {
      registry = registryWith([...types]);
    } catch (error) {
      throw refuse(path, messageOf(error));
    }
  }
  return registry;
}
