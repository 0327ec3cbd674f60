import Papa from "papaparse";
import { quote } from "../../graph/diagnostic.js";
import type { Limits } from "../../values/limits.js";
import { ambiguous, overLimit, unreadable } from "./faults.js";
import type { ReadOptions } from "./formats.js";
import { isBlank, type Line } from "./header.js";
import { type Table, tableOf } from "./table.js";

const SEPARATORS = [",", ";", "\t", "|"];
const SAMPLE_LENGTH = 256 * 1024;
const SAMPLE_ROWS = 200;

/** Excel's way to name the separator. It doesn't count as a row. */
const SEPARATOR_LINE = /^"?sep=(.)"?\n/i;

/** The least that a row takes as JSON. */
const LEAST_ROW_SIZE = 8;

/** The share of rows that this separator splits into one same number of cells. */
function fitOf(sample: string, delimiter: string): number {
  const { data, errors } = Papa.parse<string[]>(sample, { delimiter, newline: "\n", preview: SAMPLE_ROWS });
  const rows = data.filter((cells) => !cells.every(isBlank));
  const counts = new Map<number, number>();
  for (const { length } of rows) if (length > 1) counts.set(length, (counts.get(length) ?? 0) + 1);
  // A quote that is left open may only be where the sample ends.
  const misquoted = errors.filter(({ code }) => code === "InvalidQuotes").length;
  const fit = Math.max(0, ...counts.values()) / Math.max(rows.length, 1);
  // A single column may have a separator in a few of its values.
  const isSingleColumn = rows[0]?.length === 1 && rows.filter(({ length }) => length === 1).length > rows.length * 0.7;
  return isSingleColumn ? 0 : fit / (1 + misquoted);
}

/** Papa Parse guesses too, but prefers decimal commas to semicolons, and never says that it is unsure. */
function findSeparator(text: string): string {
  const sample = text.trimStart().slice(0, SAMPLE_LENGTH);
  const fits = SEPARATORS.map((separator) => fitOf(sample, separator));
  const best = Math.max(...fits);
  const fitting = SEPARATORS.filter((_, index) => fits[index] === best);
  if (best === 0 || fitting.length === 1) return fitting[0] as string;
  throw ambiguous(`The cells may be separated by ${fitting.map(quote).join(" or by ")}. Set config.separator.`);
}

/** In a typed file a space may follow every separator, and then belongs to it and not to the values. */
function withoutPadding(text: string, separator: string): string {
  const padded = `${separator} `;
  if (!text.startsWith(padded, text.indexOf(separator))) return text;
  // The parts at odd places stand inside quotes.
  const parts = text.split('"');
  const isPadded = (rest: string): boolean => /^(?:[ \n]|$)/.test(rest);
  if (!parts.every((part, at) => at % 2 === 1 || part.split(separator).slice(1).every(isPadded))) return text;
  return parts.map((part, at) => (at % 2 === 1 ? part : part.split(padded).join(separator))).join('"');
}

export function readCsv(given: string, options: ReadOptions, limits: Limits): Table {
  const whole = given.replace(/\r\n?/g, "\n");
  const [announcement = "", announced] = SEPARATOR_LINE.exec(whole) ?? [];
  const text = whole.slice(announcement.length);
  const lines: Line[] = [];
  let number = 0;
  const delimiter = options.separator ?? announced ?? findSeparator(text);
  Papa.parse<string[]>(withoutPadding(text, delimiter), {
    delimiter,
    newline: "\n",
    // The fast mode splits the whole text before the first step can refuse it.
    fastMode: false,
    step({ data: cells, errors }) {
      number++;
      if (errors.length > 0) {
        throw unreadable(
          `Row ${number} has a quote that is not closed where its cell ends. Double a quote in a value.`,
        );
      }
      if (cells.every(isBlank)) return;
      lines.push({ number, cells });
      if (lines.length * LEAST_ROW_SIZE > limits.maxValueBytes) throw overLimit("The table is larger than", limits);
    },
  });
  return tableOf(lines, "", options, limits);
}
