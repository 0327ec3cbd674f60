import { NodeError } from "../../errors/node-error.js";
import { type ReadJob, runRead, runWrite, type WriteJob } from "./jobs.js";

/** An error loses its class and code between threads, so a refusal travels as a value. */
export type Reply = { result: Uint8Array | string } | { code: string; message: string };

/** A read's result is JSON text. */
export default async function work(job: ReadJob | WriteJob): Promise<Reply> {
  try {
    return { result: "source" in job ? JSON.stringify(await runRead(job)) : await runWrite(job) };
  } catch (error) {
    if (error instanceof NodeError) return { code: error.code, message: error.message };
    throw error;
  }
}
