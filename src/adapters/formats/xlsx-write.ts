import writeXlsxFile, { type Cell } from "write-excel-file/node";
import { type Json, preview } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { unwritable } from "./faults.js";
import type { WriteOptions } from "./formats.js";
import { gridOf } from "./grid.js";
import { MAX_COLUMNS } from "./table.js";

// Excel's own limits.
const MAX_ROWS = 1_048_576;
const MAX_TEXT_LENGTH = 32_767;
const LONG_INTEGER = 1e15;
const FIRST_DATE = "1900-03-01";

/** What XML can't hold or the library would drop, and text that looks like the escape for it. */
const UNSAFE = /(?![\t\n])[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}\uFFFD]|_(?=x[\dA-Fa-f]{4}_)/gu;

function escaped(character: string): string {
  const units = character.split("").map((unit) => unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0"));
  return units.map((unit) => `_x${unit}_`).join("");
}

/** A cell of the type text is never evaluated, and the text format keeps it so when someone edits it. */
function textCell(text: string): Cell {
  if (text.length > MAX_TEXT_LENGTH) {
    throw unwritable(`A cell holds up to ${MAX_TEXT_LENGTH} characters, and ${preview(text)} has ${text.length}.`);
  }
  return { type: String, value: text.replace(UNSAFE, escaped), ...(/^[=+\-@\d]/.test(text) && { format: "@" }) };
}

/** A cell has no zone, so a time that has one is written in UTC. */
function dateCell(text: string): Cell {
  if (text < FIRST_DATE) return textCell(text);
  if (!text.includes("T")) return { type: Date, value: new Date(text), format: "yyyy-mm-dd" };
  const value = new Date(/(?:Z|[+-]\d\d:?\d\d)$/.test(text) ? text : `${text}Z`);
  return { type: Date, value, format: "yyyy-mm-dd hh:mm:ss" };
}

function cellOf(value: Json, isDate: boolean): Cell {
  if (typeof value === "string") return isDate ? dateCell(value) : textCell(value);
  if (Number.isSafeInteger(value) && Math.abs(value as number) >= LONG_INTEGER) return textCell(String(value));
  return value as number | boolean | null;
}

export function writeXlsx(value: Json, options: WriteOptions, limits: Limits): Promise<Uint8Array> {
  const { columns, header, rows, cellsOf } = gridOf(value, options.columns, limits);
  if (rows.length >= MAX_ROWS || columns.length > MAX_COLUMNS) {
    throw unwritable(`A sheet holds up to ${MAX_ROWS} rows and ${MAX_COLUMNS} columns. Write CSV instead.`);
  }
  const body = rows.map((row, index) =>
    cellsOf(row, index).map((cell, at) => cellOf(cell, columns[at]?.type === "date")),
  );
  // In a column that is too narrow, Excel shows a date as ####.
  const widths = columns.map(({ type }) => (type === "date" ? { width: 20 } : {}));
  return writeXlsxFile([header.map(textCell), ...body], { sheet: options.sheet, columns: widths }).toBuffer();
}
