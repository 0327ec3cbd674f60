import { NodeError } from "../../errors/node-error.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import type { FileReference } from "../../graph/files.js";
import { toText } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { unreadable } from "../formats/faults.js";
import { FORMATS, type Format, formatOfName, formatOfType, type ReadOptions } from "../formats/formats.js";
import type { Table } from "../formats/table.js";
import type { Workbook } from "../formats/xlsx-read.js";
import { pacer } from "./pace.js";
import { cleanText } from "./split.js";

export type FileReading = Pick<ReadOptions, "encoding" | "separator" | "headerRow"> & { format: Format };

export function knownFormatOf({ name, type }: Pick<FileReference, "name" | "type">): Format | undefined {
  return formatOfName(name) ?? (/\.(?:markdown|mdx|rst)$/i.test(name) ? "text" : formatOfType(type));
}

export function describeUnknownFormat({ name }: Pick<FileReference, "name">): string {
  return `The format of ${quote(name)} is not known. Save it as one of ${listNames(FORMATS)}, or Markdown.`;
}

/** A paragraph for each row, with the columns' names, so that a row is understood without its header. */
async function textOfTable({ rows, columns }: Table): Promise<string> {
  const pace = pacer();
  const paragraphs: string[] = [];
  for (const row of rows) {
    const filled = columns.filter((column) => (row[column] ?? "") !== "");
    paragraphs.push(filled.map((column) => `${column}: ${toText(row[column] ?? "")}`).join("\n"));
    await pace();
  }
  return rows.length > 0 ? paragraphs.join("\n\n") : columns.join("\n");
}

/** A file as clean text, with its headings marked as in Markdown. Fails with a `NodeError`. */
export async function textOfFile(
  source: Uint8Array,
  { format: given, ...options }: FileReading,
  limits: Limits,
  signal: AbortSignal,
): Promise<string> {
  const { read } = await import("../formats/convert.js");
  const format = given === "json" || given === "yaml" ? "text" : given;
  const job = { format, source, options: { ...options, forIndex: true }, limits };
  const output = await read(job, signal).catch((error: unknown) => {
    // The readers' advice names the fields of a `parse` node.
    throw error instanceof NodeError
      ? new NodeError(error.code, error.message.replaceAll("config.", "reading."))
      : error;
  });
  if (format === "csv") return cleanText(await textOfTable(output as Table));
  if (format === "xlsx") {
    const sections: string[] = [];
    for (const sheet of (output as Workbook).sheets) sections.push(`# ${sheet.name}\n\n${await textOfTable(sheet)}`);
    return cleanText(sections.join("\n\n"));
  }
  const { text } = output as { text: string };
  // UTF-16 without its mark passes for UTF-8, with a NUL after each letter.
  if (format === "text" && /(?:[^\0]\0){4}/.test(text.slice(0, 100))) {
    throw unreadable('The file is not UTF-8 text. Save it as that, or set reading.encoding, such as "utf-16le".');
  }
  return cleanText(text);
}
