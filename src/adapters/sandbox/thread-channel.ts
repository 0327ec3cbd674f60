import { Worker } from "node:worker_threads";
import { MEMORY_MIB } from "./protocol.js";
import type { Channel, ChannelListener } from "./sandbox.js";

// By way of dist/, because a thread needs JavaScript even when this file runs as TypeScript.
const THREAD_FILE = new URL("../../../dist/adapters/sandbox/thread.js", import.meta.url);

/** A thread that runs JavaScript and renders Jinja. */
export function openThread({ onReport, onEnd }: ChannelListener): Channel {
  const worker = new Worker(THREAD_FILE, {
    // The host's flags, such as --input-type or a TypeScript loader, are not meant for this thread.
    execArgv: [],
    env: {},
    // QuickJS's check on recursion sees only part of a WebAssembly stack, so the whole must be much larger.
    resourceLimits: { stackSizeMb: 32, maxOldGenerationSizeMb: 2 * MEMORY_MIB.jinja },
  });
  worker.on("message", onReport);
  worker.on("error", (error: NodeJS.ErrnoException) =>
    onEnd({ kind: error.code === "ERR_WORKER_OUT_OF_MEMORY" ? "memory" : "crashed", message: error.message }),
  );
  worker.on("exit", () => onEnd({ kind: "crashed" }));
  worker.unref();
  return { send: (job) => worker.postMessage(job), kill: () => void worker.terminate() };
}
