import { stat } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { NodeRegistry } from "../graph/node-registry.js";
import type { NodeType } from "../graph/node-type.js";
import type { HostTool } from "../nodes/ai/tool-definition.js";
import { registryWith } from "../nodes/custom.js";
import { unreadable } from "./read-json.js";

type Declaration = NodeType | HostTool;

function isTool(declared: Declaration): declared is HostTool {
  return "parameters" in Object(declared) && !("config" in declared);
}

function refuse(path: string, problem: string): StepgraphError {
  return new StepgraphError("BAD_USER_INPUT", `${path}: ${problem}`);
}

async function importDeclarations(path: string): Promise<Declaration[]> {
  const found = await stat(path).catch((error) => Promise.reject(unreadable(path, error)));
  if (found.isDirectory()) throw unreadable(path, { code: "EISDIR" });
  let exported: Declaration | Declaration[] | undefined;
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

/** The built-in node types, and the types and tools of the `--nodes` modules. */
export async function loadRegistry(paths: readonly string[]): Promise<NodeRegistry> {
  const declared = new Set<Declaration>();
  let registry = registryWith();
  for (const path of paths) {
    for (const each of await importDeclarations(path)) declared.add(each);
    const types = [...declared].filter((each): each is NodeType => !isTool(each));
    try {
      registry = registryWith(types, [...declared].filter(isTool));
    } catch (error) {
      throw refuse(path, messageOf(error));
    }
  }
  return registry;
}
