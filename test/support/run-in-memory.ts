import { createHttpClient } from "../../src/adapters/http/guarded-client.js";
import type { Files } from "../../src/graph/files.js";
import type { Models } from "../../src/graph/models.js";
import type { NodeType } from "../../src/graph/node-type.js";
import type { ExecutionEvent } from "../../src/runtime/history/events.js";
import type { NodeRun } from "../../src/runtime/history/node-run.js";
import { LocalRuns } from "../../src/runtime/local/local-runs.js";
import { memoryFiles } from "../../src/runtime/local/memory-stores.js";
import { sharedThingsClosed } from "../../src/runtime/run/shared.js";
import { filesOf } from "../../src/runtime/services/files.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { planOf } from "./graph.js";

export interface RunOptions {
  nodeTypes?: NodeType[];
  limits?: Partial<Limits>;
  secrets?: Record<string, string>;
  signal?: AbortSignal;
  /** Where the run's files are; `newFiles()` by default. */
  files?: Files;
  models?: Models;
  onEvent?: (event: ExecutionEvent) => void;
}

export const newFiles = (limits = DEFAULT_LIMITS) => filesOf(memoryFiles(), "", limits);

const unavailable = () => Promise.reject(new Error("This needs a runtime with a database."));

/** Runs a document to its end with no database. `fates` has each node's status, or the reason for its skip. */
export async function run(document: unknown, input: Json = null, options: RunOptions = {}) {
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const http = createHttpClient({ allowHosts: ["127.0.0.1"], limits });
  const runs: Record<string, NodeRun> = {};
  const fates: Record<string, string> = {};
  try {
    const local = new LocalRuns({
      limits,
      http,
      files: options.files ?? newFiles(limits),
      models: options.models ?? { chat: unavailable, embed: unavailable },
      knowledge: { search: unavailable },
      findWorkflow: unavailable,
      obtain: unavailable,
      onEvent(event) {
        options.onEvent?.(event);
        if (event.type !== "NodeExecuteAfter") return;
        runs[event.nodeId] = event.nodeRun;
        fates[event.nodeId] = event.nodeRun.skipReason ?? event.status;
      },
    });
    const secrets = new Map(Object.entries(options.secrets ?? {}));
    const { status, output, error } = await local.run({ plan: planOf(document, options.nodeTypes), secrets }, input, {
      signal: options.signal,
    });
    return { status, output, error, runs, fates };
  } finally {
    await sharedThingsClosed();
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
