import { z } from "zod";
import { unwritable } from "../../adapters/formats/faults.js";
import {
  DECIMAL_SIGNS,
  formatOfName,
  MEDIA_TYPES,
  WRITABLE_FORMATS,
  type WritableFormat,
} from "../../adapters/formats/formats.js";
import { isTemplate } from "../../expression/template.js";
import { listNames } from "../../graph/diagnostic.js";
import { defineNode, jsonField, type OutputField } from "../../graph/node-type.js";
import type { JsonObject } from "../../values/json.js";
import { columnSchema, separatorSchema } from "./parse.js";

const NEEDS_FORMAT = `config.format is required, unless config.fileName ends in one of ${listNames(WRITABLE_FORMATS)}.`;
const NEEDS_NAME = "config.fileName is required, since a workbook is no text.";

const FILE: OutputField = { name: "file", type: "file" };
const TEXT: OutputField = { name: "text", type: "string" };

const writtenColumnSchema = z.union([z.string(), columnSchema.pick({ name: true, type: true, label: true })], {
  error: "it must be a field's name, or { name, type, label }",
});

function writableFormatOf(fileName = ""): WritableFormat | undefined {
  return WRITABLE_FORMATS.find((format) => format === formatOfName(fileName));
}

export const formatNode = defineNode({
  name: "format",
  description:
    "Writes a value as JSON or YAML, or a list of objects as CSV or xlsx. " +
    "Its output is `{ file }` if it has a `fileName`, and else `{ text }`.",
  config: z.strictObject({
    value: jsonField().describe("What to write."),
    format: z.enum(WRITABLE_FORMATS).optional().describe("By default the one that `fileName` shows."),
    fileName: z.string().min(1).optional().describe("Makes the output a file of this name."),
    columns: z
      .array(writtenColumnSchema)
      .optional()
      .describe("CSV and xlsx: the fields to write, as names or `{ name, type, label }`. By default all."),
    separator: separatorSchema.optional().describe("CSV: by default a comma, and a tab in a `.tsv` file."),
    decimalSign: z.enum(DECIMAL_SIGNS).optional().describe("CSV: by default a point."),
    byteOrderMark: z.boolean().default(false).describe("CSV: begins with the mark by which Excel knows UTF-8."),
    sheet: z
      .string()
      .regex(/^[^[\]/\\:*?]{1,31}$/, "a sheet's name has up to 31 characters, and none of [ ] / \\ : * ?")
      .optional()
      .describe("xlsx: the sheet's name."),
    indent: z.int().min(0).max(8).default(0).describe("JSON: the spaces for each level; 0 writes one line."),
  }),
  // A workbook holds the time at which it was written.
  varies: true,
  timeoutMs: 60_000,
  // A wire may bring the name, so a node that has none written may still give a file.
  ports: ({ fileName }) => ({ type: "object", fields: fileName === undefined ? [TEXT, FILE] : [FILE] }),
  check({ format, fileName }, isSet) {
    if (format === "xlsx" && !isSet("fileName")) return [NEEDS_NAME];
    const mayImplyFormat =
      typeof fileName === "string" ? isTemplate(fileName) || writableFormatOf(fileName) : isSet("fileName");
    return isSet("format") || mayImplyFormat ? [] : [NEEDS_FORMAT];
  },
  async run({ config, files, limits, signal }): Promise<JsonObject> {
    const { value, fileName, format = writableFormatOf(fileName), ...settings } = config;
    if (format === undefined) throw unwritable(NEEDS_FORMAT);
    if (format === "xlsx" && fileName === undefined) throw unwritable(NEEDS_NAME);
    const separator = settings.separator ?? (/\.tsv$/i.test(fileName ?? "") ? "\t" : ",");
    const columns = settings.columns?.map((name) => (typeof name === "string" ? { name, type: "any" as const } : name));

    const { write } = await import("../../adapters/formats/convert.js");
    const written = await write({ format, value, options: { ...settings, separator, columns }, limits }, signal);
    if (fileName === undefined) return { text: written as string };
    const bytes = typeof written === "string" ? Buffer.from(written) : written;
    return { file: await files.write(bytes, { name: fileName, type: MEDIA_TYPES[format] }) };
  },
});
