import { z } from "zod";
import { unreadable } from "../../adapters/formats/faults.js";
import {
  DATE_ORDERS,
  DECIMAL_SIGNS,
  FORMATS,
  type Format,
  formatOfName,
  formatOfType,
} from "../../adapters/formats/formats.js";
import { DATA_TYPES } from "../../graph/data-type.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import { fieldsSchema } from "../../graph/fields.js";
import { type FileReference, isFileReference } from "../../graph/files.js";
import { defineNode, jsonField, type OutputField } from "../../graph/node-type.js";
import type { Json } from "../../values/json.js";

export const separatorSchema = z.string().regex(/^[^"\r\n]$/, "it must be one character, such as a semicolon");

export const columnSchema = fieldsSchema.element.extend({
  type: z
    .enum([...DATA_TYPES, "date"])
    .default("any")
    .meta({ template: "literal", description: "What its cells are converted to." }),
});

const TABLE: OutputField[] = [
  { name: "rows", type: "table" },
  { name: "columns", type: "array" },
];
const VALUE: OutputField[] = [{ name: "value", type: "any" }];
const TEXT: OutputField[] = [{ name: "text", type: "string" }];

function fieldsOf(format: Json | undefined): OutputField[] {
  if (format === "csv" || format === "xlsx") return TABLE;
  if (format === "json" || format === "yaml") return VALUE;
  return FORMATS.includes(format as Format) ? TEXT : [...TABLE, ...VALUE, ...TEXT];
}

/** The name comes first: Windows sends a CSV under Excel's type, and many servers send anything as bytes. */
function formatOfFile({ name, type }: FileReference): Format {
  const format = formatOfName(name) ?? formatOfType(type);
  if (format !== undefined) return format;
  throw unreadable(
    `The format of ${quote(name)} (${quote(type)}) is not known. Save it as one of ${listNames(FORMATS)}, ` +
      "or set config.format if it is one.",
  );
}

export const parseNode = defineNode({
  name: "parse",
  description:
    "Reads a file or a text. Its output is `{ rows, columns }` for CSV and xlsx, `{ value }` for JSON and YAML, " +
    "and `{ text }` for PDF, DOCX, HTML and plain text.",
  config: z.strictObject({
    file: jsonField().refine(isFileReference, "it must be a file").optional().describe("The file to read."),
    text: z.string().optional().describe("The text to read, in place of a file."),
    format: z.enum(FORMATS).optional().describe("By default the one that the file's name or type shows."),
    encoding: z.string().optional().describe("That of a text file, such as `windows-1252`. By default UTF-8."),
    separator: separatorSchema.optional().describe("CSV: by default the comma, semicolon, tab or bar that fits."),
    sheet: z
      .union([z.string(), z.int().min(1)], { error: "it must be a sheet's name, or its place from 1" })
      .optional()
      .describe("xlsx: a name, or a place from 1. By default the first that is not hidden."),
    headerRow: z.int().min(0).optional().describe("The header's row, from 1; 0 for none. By default it is found."),
    columns: z
      .array(columnSchema)
      .refine(
        (columns) => new Set(columns.map(({ name }) => name)).size === columns.length,
        "two columns have one name",
      )
      .optional()
      .describe("Columns to convert or require, declared like the inputs of `start`. Others are kept as they are."),
    dateOrder: z.enum(DATE_ORDERS).optional().describe("How to read 01/02/2030 in a `date` column."),
    decimalSign: z.enum(DECIMAL_SIGNS).optional().describe("How to read 1,234 in a `number` column."),
  }),
  timeoutMs: 60_000,
  ports: ({ format }) => ({ type: "object", fields: fieldsOf(format) }),
  check(_config, isSet) {
    if (isSet("file") === isSet("text")) return ["give it either config.file or config.text."];
    return isSet("text") && !isSet("format") ? ["config.text needs config.format."] : [];
  },
  async run({ config, files, limits, signal }) {
    const { file, text, format: chosen, ...options } = config;
    const format = chosen ?? (isFileReference(file) ? formatOfFile(file) : undefined);
    const source = isFileReference(file) ? await files.read(file) : text;
    if (source === undefined) throw unreadable("There is nothing to read: config.text is null.");
    if (format === undefined) throw unreadable("config.text needs config.format.");
    const { read } = await import("../../adapters/formats/convert.js");
    return read({ format, source, options, limits }, signal);
  },
});
