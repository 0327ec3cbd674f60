import { listNames, nearestName, quote } from "../../graph/diagnostic.js";
import { convert, KIND_NAMES } from "../../values/convert.js";
import { getOwn, isObject, type Json, type JsonObject, preview, toText } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { overLimit, unwritable } from "./faults.js";
import type { WriteOptions } from "./formats.js";

type Columns = NonNullable<WriteOptions["columns"]>;

/** A list of objects that is about to be written as rows and columns. */
export interface Grid {
  columns: Columns;
  rows: JsonObject[];
  header: string[];
  cellsOf(row: JsonObject, index: number): Json[];
}

const ISO_DATE = /^\d{4}-\d\d-\d\d(?:T\d\d:\d\d|$)/;

function rowsOf(value: Json): JsonObject[] {
  if (!Array.isArray(value)) throw unwritable(`A table is a list of objects, and config.value is ${preview(value)}.`);
  const index = value.findIndex((row) => !isObject(row));
  if (index === -1) return value as JsonObject[];
  throw unwritable(`A table is a list of objects, and its item ${index + 1} is ${preview(value[index] ?? null)}.`);
}

function keysOf(rows: JsonObject[]): string[] {
  const keys = new Set<string>();
  for (const row of rows) for (const key in row) keys.add(key);
  return [...keys];
}

function checkNames(columns: Columns, rows: JsonObject[]): void {
  const absent = columns.find(({ name }) => !rows.some((row) => Object.hasOwn(row, name)));
  if (absent === undefined || rows.length === 0) return;
  const keys = keysOf(rows);
  const near = nearestName(absent.name, keys);
  const advice = near === undefined ? `They have ${listNames(keys) || "none"}.` : `Did you mean ${quote(near)}?`;
  throw unwritable(`No row has the field ${quote(absent.name)}. ${advice}`);
}

function cellOf({ name, type }: Columns[number], row: JsonObject, index: number): Json {
  const value = getOwn(row, name) ?? null;
  if (value === null || value === "") return null;
  if (type === "string") return toText(value);
  if (type !== "number" && type !== "boolean" && type !== "date") {
    return typeof value === "object" ? toText(value) : value;
  }
  const isDate = typeof value === "string" && ISO_DATE.test(value) && !Number.isNaN(Date.parse(value));
  const converted = type === "date" ? (isDate ? value : undefined) : convert(value, type);
  if (converted !== undefined) return converted;
  const wanted = type === "date" ? "a date such as 2030-12-31" : KIND_NAMES[type];
  throw unwritable(`Item ${index + 1}: ${quote(name)} must be ${wanted}, not ${preview(value)}.`);
}

/** Without declared columns there is one for every key of any row. */
export function gridOf(value: Json, declared: Columns | undefined, limits: Limits): Grid {
  const rows = rowsOf(value);
  if (declared) checkNames(declared, rows);
  const columns: Columns = declared ?? keysOf(rows).map((name) => ({ name, type: "any" }));
  if (columns.length * rows.length > limits.maxValueBytes) throw overLimit("The table has more cells than", limits);
  return {
    columns,
    rows,
    header: columns.map(({ name, label }) => label ?? name),
    cellsOf: (row, index) => columns.map((column) => cellOf(column, row, index)),
  };
}
