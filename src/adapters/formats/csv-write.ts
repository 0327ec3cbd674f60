import { setImmediate as yieldTurn } from "node:timers/promises";
import Papa from "papaparse";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { overLimit } from "./faults.js";
import type { WriteOptions } from "./formats.js";
import { gridOf } from "./grid.js";

/** What a spreadsheet would evaluate. A number with a sign is none, also where it is text. */
const FORMULA = /^(?![+-]\.?\d[\d.,]*(?:[eE][+-]?\d+)?$)(?:[\t\r]|\s*[=+\-@＝＋－＠])/;

/** A value with another separator in it is quoted too, so that no reader takes that for the file's own. */
const OTHER_SEPARATORS = /[;\t|]/;

const CELLS_PER_TURN = 20_000;

/** Writes a slice at a time, which keeps the server answering and costs less than copying the rows to a thread. */
export async function writeCsv(
  value: Json,
  options: WriteOptions,
  limits: Limits,
  signal: AbortSignal,
): Promise<string> {
  const { header, rows, cellsOf } = gridOf(value, options.columns, limits);
  if (header.length === 0) return "";
  const settings: Papa.UnparseConfig = {
    delimiter: options.separator ?? ",",
    escapeFormulae: FORMULA,
    quotes: (cell: unknown) => typeof cell === "string" && OTHER_SEPARATORS.test(cell),
  };
  const spell = (cell: Json): Json => (typeof cell === "number" ? String(cell).replace(".", ",") : cell);

  let text = `${options.byteOrderMark ? "\uFEFF" : ""}${Papa.unparse([header], settings)}\r\n`;
  const step = Math.ceil(CELLS_PER_TURN / header.length);
  for (let start = 0; start < rows.length; start += step) {
    if (start > 0) await yieldTurn(undefined, { signal });
    const slice = rows.slice(start, start + step).map((row, index) => cellsOf(row, start + index));
    text += `${Papa.unparse(options.decimalSign === "," ? slice.map((cells) => cells.map(spell)) : slice, settings)}\r\n`;
    if (text.length > limits.maxValueBytes) throw overLimit("The CSV is larger than", limits);
  }
  return text;
}
