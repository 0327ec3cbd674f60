import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { parseJson } from "../../values/parse-json.js";
import { unreadable } from "./faults.js";
import type { Format, ReadOptions, WriteOptions } from "./formats.js";

export interface ReadJob {
  format: Format;
  source: Uint8Array | string;
  options: ReadOptions;
  limits: Limits;
}

export interface WriteJob {
  format: "xlsx" | "yaml";
  /** The value as JSON text, which crosses to a thread faster than the value. */
  json: string;
  options: WriteOptions;
  limits: Limits;
}

function textOf({ source, options: { encoding = "utf-8" } }: ReadJob): string {
  if (typeof source === "string") return source.replace(/^\uFEFF/, "");
  try {
    // As a stream, because in one piece Node 20 reads windows-1252 as Latin-1, which has no euro sign.
    const decoder = new TextDecoder(encoding, { fatal: true });
    return decoder.decode(source, { stream: true }) + decoder.decode();
  } catch {
    throw unreadable(
      `The file is not text in the encoding ${quote(encoding)}. Set config.encoding to the one that it has, such as ` +
        '"windows-1252" or "utf-16le", or save it as UTF-8.',
    );
  }
}

/** Data that is copied from a chat or a page often comes inside a Markdown fence. */
function dataOf(job: ReadJob): string {
  const text = textOf(job);
  const opening = /^\s*```\w*\r?\n/.exec(text)?.[0];
  if (opening === undefined || !text.trimEnd().endsWith("\n```")) return text;
  // An empty line stands for the opening, so that messages count lines as the file does.
  return `\n${text.trimEnd().slice(opening.length, -3)}`;
}

function bytesOf({ source, format }: ReadJob): Uint8Array {
  if (source.length === 0) throw unreadable("The file is empty.");
  if (typeof source !== "string") return source;
  throw unreadable(`The format ${quote(format)} is read from config.file, not from config.text.`);
}

/** Each format's library loads when it is first needed. */
const READERS: Record<Format, (job: ReadJob) => Promise<Json>> = {
  json: async (job) => ({ value: parseJson(dataOf(job)) }),
  yaml: async (job) => ({ value: (await import("./yaml.js")).readYaml(dataOf(job), job.limits) }),
  csv: async (job) => (await import("./csv-read.js")).readCsv(dataOf(job), job.options, job.limits),
  xlsx: async (job) => {
    const { readWorkbook, readXlsx } = await import("./xlsx-read.js");
    return (job.options.forIndex ? readWorkbook : readXlsx)(bytesOf(job), job.options, job.limits);
  },
  pdf: async (job) => ({ text: await (await import("./documents.js")).readPdf(bytesOf(job)) }),
  docx: async (job) => ({
    text: await (await import("./documents.js")).readDocx(bytesOf(job), job.limits, job.options.forIndex),
  }),
  html: async (job) => ({
    text: await (await import("./documents.js")).readHtml(textOf(job), job.limits, job.options.forIndex),
  }),
  text: async (job) => ({ text: textOf(job) }),
};

/** Gives the output of a `parse` node, on whichever thread calls it. */
export async function runRead(job: ReadJob): Promise<Json> {
  const output = await READERS[job.format](job).catch((error: unknown) => {
    if (error instanceof NodeError) throw error;
    throw unreadable(`It cannot be read as ${job.format.toUpperCase()}: ${messageOf(error).replace(/\.$/, "")}.`);
  });
  const excess = exceededLimit(output, job.limits);
  if (excess !== undefined) throw new NodeError("limit.exceeded", `What was read ${excess}.`);
  return output;
}

export async function runWrite({ format, json, options, limits }: WriteJob): Promise<Uint8Array | string> {
  const value: Json = JSON.parse(json);
  if (format === "yaml") return (await import("./yaml.js")).writeYaml(value);
  return (await import("./xlsx-write.js")).writeXlsx(value, options, limits);
}
