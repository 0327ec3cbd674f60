import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import type { Format, WritableFormat, WriteOptions } from "./formats.js";
import { type ReadJob, runRead, runWrite, type WriteJob } from "./jobs.js";

/**
 * Up to this length a format takes a few milliseconds whatever it holds, which is less than a thread takes to start.
 * JSON and text gain nothing from a thread, whose result comes back as JSON text.
 */
const INLINE_LENGTHS: Record<Format, number> = {
  json: Infinity,
  text: Infinity,
  csv: 32 * 1024,
  yaml: 4 * 1024,
  html: -1,
  xlsx: -1,
  pdf: -1,
  docx: -1,
};

/** Gives the output of a `parse` node. */
export async function read(job: ReadJob, signal: AbortSignal): Promise<Json> {
  // With aliases, a few lines of YAML can stand for megabytes.
  const hasAliases = job.format === "yaml" && Buffer.from(job.source).includes("*");
  if (job.source.length <= INLINE_LENGTHS[job.format] && !hasAliases) return runRead(job);
  const { runOnThread } = await import("./threads.js");
  return JSON.parse((await runOnThread(job, signal)) as string);
}

export interface Writing {
  format: WritableFormat;
  value: Json;
  options: WriteOptions & { indent?: number };
  limits: Limits;
}

/** Gives bytes for a workbook, and else text. */
export async function write(
  { format, value, options, limits }: Writing,
  signal: AbortSignal,
): Promise<Uint8Array | string> {
  if (format === "json") return JSON.stringify(value, null, options.indent);
  if (format === "csv") return (await import("./csv-write.js")).writeCsv(value, options, limits, signal);
  const job: WriteJob = { format, json: JSON.stringify(value), options, limits };
  if (job.json.length <= INLINE_LENGTHS[format]) return runWrite(job);
  return (await import("./threads.js")).runOnThread(job, signal);
}
