import { createHttpClient } from "../../src/adapters/http/guarded-client.js";
import type { NodeType } from "../../src/graph/node-type.js";
import type { NodeRun } from "../../src/runtime/history/node-run.js";
import { runOnce } from "../../src/runtime/run-once.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { planOf } from "./graph.js";

export interface RunOptions {
  nodeTypes?: NodeType[];
  limits?: Partial<Limits>;
  secrets?: Record<string, string>;
  signal?: AbortSignal;
}

/** Runs a document to its end with no database. `fates` has each node's status, or the reason for its skip. */
export async function run(document: unknown, input: Json = null, options: RunOptions = {}) {
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const http = createHttpClient({ allowHosts: ["127.0.0.1"], limits });
  const runs: Record<string, NodeRun> = {};
  const fates: Record<string, string> = {};
  try {
    const { status, output, error } = await runOnce({
      plan: planOf(document, options.nodeTypes),
      input,
      limits,
      http,
      secrets: new Map(Object.entries(options.secrets ?? {})),
      signal: options.signal,
      onEvent(event) {
        if (event.type !== "NodeExecuteAfter") return;
        runs[event.nodeId] = event.nodeRun;
        fates[event.nodeId] = event.nodeRun.skipReason ?? event.status;
      },
    });
    return { status, output, error, runs, fates };
  } finally {
    await http.close();
  }
}

/** Throws unless the run succeeds. */
export async function outputOf(document: unknown, input: Json = null, options?: RunOptions): Promise<Json> {
  const { status, output, error } = await run(document, input, options);
  if (status !== "SUCCEEDED") throw new Error(`${status}: ${JSON.stringify(error)}`);
  return output;
}

export async function errorOf(document: unknown, input: Json = null, options?: RunOptions) {
  return (await run(document, input, options)).error;
}
