import { availableParallelism } from "node:os";
import { NodeError } from "../../errors/node-error.js";
import type { NodeContext } from "../../graph/node-type.js";
import type { Json, JsonObject } from "../../values/json.js";
import { errorOf } from "./failures.js";
import { BootError, SandboxPool } from "./pool.js";
import type { Language } from "./protocol.js";
import { openPython } from "./python/channel.js";
import { openThread } from "./thread-channel.js";

export type Caller = Pick<NodeContext<unknown>, "tenant" | "workflowId" | "limits" | "signal" | "untimed" | "log">;

/** Enough for one workflow to use every core, up to a bound, while as many are left for the others. */
function sizes(maxShare: number): { share: number; size: number } {
  const share = Math.min(Math.max(availableParallelism(), 2), maxShare);
  return { share, size: share * 2 };
}

const threads = new SandboxPool({ open: openThread, ...sizes(8), isStateful: false, tenureMs: 0, idleMs: 60_000 });
const pythons = new SandboxPool({ open: openPython, ...sizes(4), isStateful: true, tenureMs: 3000, idleMs: 300_000 });

/** Gives what `main` returns, or the rendered text. The wait for a sandbox is outside the caller's timeout. */
export async function runSandboxed(
  caller: Caller,
  language: Language,
  source: string,
  inputs: JsonObject,
): Promise<Json> {
  const { tenant, workflowId, limits, signal } = caller;
  const pool = language === "python" ? pythons : threads;
  const sandbox = await caller
    .untimed(pool.acquire(JSON.stringify([tenant, workflowId]), signal))
    .catch((error: unknown) => {
      if (!(error instanceof BootError)) throw error;
      if (error.cause instanceof NodeError) throw error.cause;
      throw new NodeError("code.unavailable", `The sandbox could not start: ${error.message}`, { retryable: true });
    });

  const stop = (): void => sandbox.destroy();
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    const { maxDepth, maxValueBytes: maxBytes } = limits;
    const job = { language, source, inputs: JSON.stringify(inputs), maxDepth, maxBytes };
    const outcome = await sandbox.run(job, (text) => caller.log(text));
    signal.throwIfAborted();
    if ("failure" in outcome) throw errorOf(outcome.failure, job, limits);
    return JSON.parse(outcome.output) as Json;
  } finally {
    signal.removeEventListener("abort", stop);
    pool.release(sandbox);
  }
}
