// The thread that runs PGlite. It is one PostgreSQL session: it takes wire-protocol bytes and answers with them.

import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { PGlite } from "@electric-sql/pglite";
import { vector } from "@electric-sql/pglite-pgvector";
import { messageOf } from "../../../errors/stepgraph-error.js";
import { DurableFs } from "./durable-fs.js";

export type WorkerRequest = Uint8Array | "close";
export type WorkerReply = Uint8Array[] | "ready" | { fault: string };

const SETTINGS = {
  // The default, fdatasync, is a function that does nothing here.
  wal_sync_method: "fsync",
  // The operating system caches the files too, and each megabyte here is cleared at every start.
  shared_buffers: "32MB",
  // Here this starts no checkpoint: it only caps how much spent log a checkpoint keeps for reuse.
  max_wal_size: "128MB",
  // ANALYZE holds up every other statement, so it samples 6,000 rows rather than 30,000.
  default_statistics_target: "20",
  log_min_messages: "fatal",
};

const INITDB_ARGUMENTS = ["--no-sync", "--wal-segsize=4", "--set", "shared_buffers=4MB"];

/** The exit status by which PGlite unwinds after an ordinary SQL error. */
const SQL_ERROR_STATUS = 100;

const parent = parentPort as MessagePort;
let lastComplaint: string | undefined;

function stop(error: unknown): never {
  parent.postMessage({ fault: lastComplaint ?? messageOf(error) } satisfies WorkerReply);
  process.exit(1);
}

function start(directory: string): Promise<PGlite> {
  return PGlite.create({
    fs: new DurableFs(directory),
    startParams: [
      // -F turns fsync off.
      ...PGlite.defaultStartParams.filter((parameter) => parameter !== "-F"),
      ...Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]),
    ],
    extensions: { vector },
    initDbStartParams: INITDB_ARGUMENTS,
    onStderr(line) {
      lastComplaint = /(?:FATAL|PANIC): +(.*)/.exec(line)?.[1] ?? lastComplaint;
      return false;
    },
  });
}

/**
 * PGlite swallows whatever its main loop throws and carries on, even after a failed write to the log, and may then
 * report a half-done statement as committed. Stopping the thread instead leads to ordinary crash recovery.
 */
function stopOnCrash({ Module: module }: PGlite): void {
  const runMessage = module._PostgresMainLoopOnce;
  module._PostgresMainLoopOnce = () => {
    try {
      runMessage();
    } catch (error) {
      if ((error as { status?: number }).status !== SQL_ERROR_STATUS) stop(error);
      throw error;
    }
  };
}

async function answer(pglite: PGlite, request: WorkerRequest): Promise<void> {
  if (request === "close") {
    await pglite.close();
    process.exit(0);
  }
  const chunks: Uint8Array[] = [];
  // This runs the whole request before it returns its promise, so requests cannot interleave.
  await pglite.execProtocolRawStream(request, { syncToFs: false, onRawData: (bytes) => chunks.push(bytes.slice()) });
  const buffers = chunks.map((chunk) => chunk.buffer as ArrayBuffer);
  if (chunks.length > 0) parent.postMessage(chunks satisfies WorkerReply, buffers);
}

const pglite = await start(workerData as string).catch(stop);
stopOnCrash(pglite);
parent.on("message", (request: WorkerRequest) => answer(pglite, request).catch(stop));
parent.postMessage("ready" satisfies WorkerReply);
