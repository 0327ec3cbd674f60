import { extname } from "node:path";
import type { DataType } from "../../graph/data-type.js";
import type { Field } from "../../graph/fields.js";

export const WRITABLE_FORMATS = ["json", "csv", "xlsx", "yaml"] as const;
export const FORMATS = [...WRITABLE_FORMATS, "pdf", "docx", "html", "text"] as const;
export const DATE_ORDERS = ["dmy", "mdy"] as const;
export const DECIMAL_SIGNS = [".", ","] as const;

export type Format = (typeof FORMATS)[number];
export type WritableFormat = (typeof WRITABLE_FORMATS)[number];
export type DateOrder = (typeof DATE_ORDERS)[number];
export type DecimalSign = (typeof DECIMAL_SIGNS)[number];

export type Column = Omit<Field, "type"> & { type: DataType | "date" };

export interface ReadOptions {
  encoding?: string;
  separator?: string;
  sheet?: string | number;
  /** Counts from 1; 0 is none. */
  headerRow?: number;
  columns?: Column[];
  dateOrder?: DateOrder;
  decimalSign?: DecimalSign;
  /** For a search index: headings are marked as in Markdown, and a workbook gives all its visible `sheets`. */
  forIndex?: boolean;
}

export interface WriteOptions {
  columns?: Pick<Column, "name" | "type" | "label">[];
  separator?: string;
  decimalSign?: DecimalSign;
  byteOrderMark?: boolean;
  sheet?: string;
}

export const MEDIA_TYPES: Record<Format, string> = {
  json: "application/json",
  csv: "text/csv",
  xlsx: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
  yaml: "application/yaml",
  pdf: "application/pdf",
  docx: "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
  html: "text/html",
  text: "text/plain",
};

const ENDINGS = new Map<string, Format>([
  ...FORMATS.map((format) => [`.${format}`, format] as const),
  [".tsv", "csv"],
  [".xlsm", "xlsx"],
  [".yml", "yaml"],
  [".htm", "html"],
  [".txt", "text"],
  [".md", "text"],
]);

const TYPES = new Map<string, Format>([
  ...FORMATS.map((format) => [MEDIA_TYPES[format], format] as const),
  ["text/tab-separated-values", "csv"],
  ["application/x-yaml", "yaml"],
  ["text/yaml", "yaml"],
  ["application/xhtml+xml", "html"],
  ["text/markdown", "text"],
]);

export function formatOfName(name: string): Format | undefined {
  return ENDINGS.get(extname(name).toLowerCase());
}

export function formatOfType(type: string): Format | undefined {
  const essence = type.split(";", 1)[0]?.trim().toLowerCase() ?? "";
  return essence.endsWith("+json") ? "json" : TYPES.get(essence);
}
