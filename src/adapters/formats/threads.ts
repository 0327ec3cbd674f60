import { Piscina } from "piscina";
import { NodeError } from "../../errors/node-error.js";
import type { Limits } from "../../values/limits.js";
import { overLimit } from "./faults.js";
import type { ReadJob, WriteJob } from "./jobs.js";
import type { Reply } from "./worker.js";

// By way of dist/, because a thread needs JavaScript even when this file runs as TypeScript.
const WORKER_FILE = new URL("../../../dist/adapters/formats/worker.js", import.meta.url);

const MIB = 1024 * 1024;
const THREADS = 2;
const IDLE_MS = 10_000;
const WATCH_MS = 50;

/** A thread's memory, as a multiple of the largest value. */
const MEMORY_FACTOR = 32;
const LEAST_MEMORY = 512 * MIB;

/** One for each allowance of memory, which is one in all unless instances with different limits share a process. */
const pools = new Map<number, Piscina<ReadJob | WriteJob, Reply>>();

/** An idle thread doesn't keep the process alive, and ends after a while. */
function poolOf(memory: number): Piscina<ReadJob | WriteJob, Reply> {
  const pool =
    pools.get(memory) ??
    new Piscina({
      filename: WORKER_FILE.href,
      minThreads: 0,
      maxThreads: THREADS,
      idleTimeout: IDLE_MS,
      atomics: "disabled",
      // The host's flags, such as --input-type or a TypeScript loader, are not meant for this thread.
      execArgv: [],
      resourceLimits: { maxOldGenerationSizeMb: Math.ceil(memory / MIB) },
      // A thread that fails between jobs is replaced, and is no reason to end the process.
    }).on("error", () => {});
  pools.set(memory, pool);
  return pool;
}

function outOfMemory(limits: Limits): NodeError {
  return overLimit("The file needs more memory than is allowed under", limits);
}

/** Runs a job on another thread, which the signal ends wherever it is. */
export async function runOnThread(job: ReadJob | WriteJob, signal: AbortSignal): Promise<Uint8Array | string> {
  const memory = Math.max(LEAST_MEMORY, MEMORY_FACTOR * job.limits.maxValueBytes);
  const stop = new AbortController();
  const passOn = (): void => stop.abort(signal.reason);
  signal.throwIfAborted();
  signal.addEventListener("abort", passOn);

  // PDF.js unpacks streams into buffers, which a thread's heap limit doesn't count.
  const ceiling = process.memoryUsage.rss() + memory;
  const check = (): unknown => process.memoryUsage.rss() > ceiling && stop.abort(outOfMemory(job.limits));
  const watch = job.format === "pdf" ? setInterval(check, WATCH_MS) : undefined;
  try {
    const reply = await poolOf(memory).run(job, { signal: stop.signal });
    if ("code" in reply) throw new NodeError(reply.code, reply.message);
    return reply.result;
  } catch (error) {
    stop.signal.throwIfAborted();
    throw (error as NodeJS.ErrnoException).code === "ERR_WORKER_OUT_OF_MEMORY" ? outOfMemory(job.limits) : error;
  } finally {
    clearInterval(watch);
    signal.removeEventListener("abort", passOn);
  }
}
