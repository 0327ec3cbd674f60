import { EventEmitter } from "node:events";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../../errors/stepgraph-error.js";
import type { WorkerReply, WorkerRequest } from "./worker.js";

// By way of dist/, because a thread needs JavaScript even when this file runs as TypeScript.
const WORKER_FILE = new URL("../../../../dist/store/drivers/embedded/worker.js", import.meta.url);

/** A PGlite thread in the shape of a connection to PostgreSQL. It lives exactly as long as the connection. */
export class WorkerSocket extends EventEmitter {
  /** Rejects if the database could not start. */
  readonly ready: Promise<void>;
  /** Resolves once the thread has let go of its files: with the fault, if one stopped it. */
  readonly stopped: Promise<Error | undefined>;
  readonly #worker: Worker;
  #fault: string | undefined;

  constructor(directory: string) {
    super();
    this.#worker = new Worker(WORKER_FILE, {
      workerData: directory,
      // The host's flags, such as --input-type or a TypeScript loader, are not meant for this thread.
      execArgv: [],
      // PostgreSQL's check on recursion sees only part of a WebAssembly stack, so the whole must be much larger.
      resourceLimits: { stackSizeMb: 32 },
    });
    this.#worker.on("error", (error) => {
      this.#fault ??= messageOf(error);
    });
    this.stopped = new Promise((resolve) => {
      this.#worker.on("exit", () => {
        this.emit("close");
        resolve(this.#fault === undefined ? undefined : stoppedError(this.#fault));
      });
    });
    this.ready = new Promise((resolve, reject) => {
      this.#worker.on("message", (reply: WorkerReply) => {
        if (Array.isArray(reply)) this.emit("data", Buffer.concat(reply));
        else if (reply === "ready") resolve();
        else this.#fault = reply.fault;
      });
      this.stopped.then((fault) => reject(fault ?? stoppedError("it was closed")));
    });
  }

  write(data: Uint8Array): boolean {
    // A view would be posted with the whole buffer behind it.
    const copy = new Uint8Array(data);
    this.#worker.postMessage(copy satisfies WorkerRequest, [copy.buffer]);
    return true;
  }

  end(): void {
    this.#worker.postMessage("close" satisfies WorkerRequest);
  }

  destroy(): void {
    void this.#worker.terminate();
  }

  // The client pauses only for COPY, whose reply comes whole: the move keeps each one small.
  pause(): void {}
  resume(): void {}
}

function stoppedError(reason: string): Error {
  return Object.assign(new Error(`The embedded database stopped: ${reason}`), { code: "EMBEDDED_STOPPED" });
}
