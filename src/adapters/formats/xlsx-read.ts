import { readSheet, SheetNotFoundError } from "read-excel-file/node";
import { messageOf } from "../../errors/stepgraph-error.js";
import { listNames } from "../../graph/diagnostic.js";
import { type Json, preview } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { isLargeInteger } from "../../values/parse-json.js";
import { type Parts, repack, unpack } from "./archive.js";
import { ambiguous, overLimit, unreadable } from "./faults.js";
import type { ReadOptions } from "./formats.js";
import { isBlank, type Line } from "./header.js";
import { type Table, tableOf } from "./table.js";
import { areaOf, attributeOf, displaysOf, tagsOf, withDisplayedCells } from "./xlsx-cells.js";

const WORKBOOK = "xl/workbook.xml";

/** The least that a cell takes in a table's JSON, name and all. */
const LEAST_CELL_SIZE = 6;

function textOf(part: Uint8Array | undefined): string {
  return new TextDecoder().decode(part);
}

/** Excel counts with 15 digits, and stores 0.1 + 0.2 with the noise beyond them. */
function readStoredNumber(text: string): Json {
  const number = Number(text);
  if (isLargeInteger(text) || !Number.isFinite(number)) return text;
  if (!Number.isInteger(number)) return text.length > 15 ? Number(number.toPrecision(15)) : number;
  return Number.isSafeInteger(number) || Math.abs(number) >= 1e21 ? number : String(number);
}

/** A cell's date has no zone, and its day count is exact only to about a second. */
function toJson(cell: unknown): Json {
  if (!(cell instanceof Date)) return cell as Json;
  return new Date(Math.round(cell.getTime() / 1000) * 1000).toISOString().replace(/(?:T00:00:00)?\.000Z$/, "");
}

/** Takes out the sheets that are too large, so that only asking for one of them fails, and gives their paths. */
function prepareSheets(parts: Parts, limits: Limits): string[] {
  const displays = displaysOf(textOf(parts["xl/styles.xml"]));
  const oversized: string[] = [];
  for (const [path, part] of Object.entries(parts)) {
    const xml = textOf(part);
    if (!xml.includes("sheetData")) continue;
    if (areaOf(xml) * LEAST_CELL_SIZE > limits.maxValueBytes) {
      oversized.push(path);
      delete parts[path];
    } else {
      parts[path] = Buffer.from(withDisplayedCells(xml, displays));
    }
  }
  return oversized;
}

interface Sheet {
  name: string;
  isHidden: boolean;
}

/** Mends the workbook's own part, and gives the sheets that it lists. */
function prepareWorkbook(parts: Parts): Sheet[] {
  if (parts[WORKBOOK] === undefined) throw unreadable("The file is an archive, but no Excel workbook.");
  // The flag for dates from 1904 may be a word, and the library knows only the digit.
  const workbook = textOf(parts[WORKBOOK]).replace(/date1904=["']true["']/, 'date1904="1"');
  parts[WORKBOOK] = Buffer.from(workbook);
  return tagsOf(workbook, "sheet").map((tag) => ({
    name: attributeOf(tag, "name") ?? "",
    isHidden: /hidden/i.test(attributeOf(tag, "state") ?? ""),
  }));
}

function sheetReader(parts: Parts, limits: Limits): (sheet: string | number) => Promise<Line[]> {
  const oversized = prepareSheets(parts, limits);
  const workbook = repack(parts);
  return async (sheet) => {
    const rows = await readSheet(workbook, sheet, { trim: false, parseNumber: readStoredNumber }).catch((error) => {
      if (!oversized.some((path) => messageOf(error).includes(path))) throw error;
      throw overLimit("Up to its last filled row and column (Ctrl+End in Excel), the sheet is larger than", limits);
    });
    const lines: Line[] = [];
    for (const [index, row] of rows.entries()) {
      if (!row.every((cell) => isBlank(cell as Json))) lines.push({ number: index + 1, cells: row.map(toJson) });
    }
    return lines;
  };
}

/** A cover sheet has notes, one to a row, where a table has rows of several cells. */
function mayBeCover(lines: Line[]): boolean {
  return !lines.some(({ cells }) => cells.filter((cell) => !isBlank(cell)).length > 1);
}

export async function readXlsx(bytes: Uint8Array, options: ReadOptions, limits: Limits): Promise<Table> {
  const parts = unpack(bytes, "xlsx", limits);
  const sheets = prepareWorkbook(parts);
  const visible = sheets.filter(({ isHidden }) => !isHidden);
  const names = listNames(sheets.map(({ name }) => name));
  const sheet =
    options.sheet ??
    Math.max(
      sheets.findIndex(({ isHidden }) => !isHidden),
      0,
    ) + 1;
  const lines = await sheetReader(
    parts,
    limits,
  )(sheet).catch((error) => {
    if (!(error instanceof SheetNotFoundError)) throw error;
    throw unreadable(`The workbook has no sheet ${preview(sheet)}. Its sheets are ${names}.`);
  });
  if (options.sheet === undefined && visible.length > 1 && mayBeCover(lines)) {
    throw ambiguous(
      `The first sheet has at most one column, so it may be a cover. Set config.sheet to one of ${names}.`,
    );
  }
  return tableOf(lines, null, options, limits);
}

export type Workbook = { sheets: (Table & { name: string })[] };

/** Every sheet that is neither hidden nor empty. */
export async function readWorkbook(bytes: Uint8Array, options: ReadOptions, limits: Limits): Promise<Workbook> {
  const parts = unpack(bytes, "xlsx", limits);
  const listed = prepareWorkbook(parts);
  const readLines = sheetReader(parts, limits);
  const sheets: Workbook["sheets"] = [];
  for (const [index, { name, isHidden }] of listed.entries()) {
    const lines = isHidden ? [] : await readLines(index + 1);
    if (lines.length > 0) sheets.push({ name, ...tableOf(lines, null, options, limits) });
  }
  return { sheets };
}
