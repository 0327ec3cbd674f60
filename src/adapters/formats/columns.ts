import { listNames, nearestName, quote } from "../../graph/diagnostic.js";
import { checkFields } from "../../graph/fields.js";
import { type Json, preview } from "../../values/json.js";
import { readDate } from "./dates.js";
import { ambiguous, unreadable } from "./faults.js";
import { type Column, DATE_ORDERS, DECIMAL_SIGNS, type ReadOptions } from "./formats.js";
import { isBlank, type Line, plainName } from "./header.js";
import { readNumber } from "./numbers.js";

/** Where each declared column stands among the names; -1 for an optional one that the table lacks. */
export function placeColumns(columns: Column[], names: string[]): number[] {
  const declared = new Set(columns.map(({ name }) => name));
  const others = names.filter((name) => !declared.has(name));
  return columns.map(({ name, required, default: fallback }) => {
    if (names.includes(name)) return names.indexOf(name);
    const alike = others.filter((other) => plainName(other) === plainName(name));
    if (alike.length > 1) throw ambiguous(`The column ${quote(name)} may be any of ${listNames(alike)}. Declare each.`);
    if (alike[0] !== undefined) return names.indexOf(others.splice(others.indexOf(alike[0]), 1)[0] as string);

    const near = nearestName(name, others);
    if (near !== undefined) {
      throw unreadable(`The table has no column ${quote(name)}. Did you mean ${quote(near)}? If not, declare both.`);
    }
    if (!required || fallback !== undefined) return -1;
    throw unreadable(`The table has no column ${quote(name)}. Its columns are ${listNames(names) || "none"}.`);
  });
}

/** Two ways to spell a type, of which a column uses one. */
interface Spellings<Way> {
  ways: readonly [Way, Way];
  option: "decimalSign" | "dateOrder";
  read(text: string, way: Way): Json | undefined;
}

const NUMBERS: Spellings<"." | ","> = { ways: DECIMAL_SIGNS, option: "decimalSign", read: readNumber };
const DATES: Spellings<"dmy" | "mdy"> = { ways: DATE_ORDERS, option: "dateOrder", read: readDate };

/** The way that the column's own values show, as 1,5 does for 1,234 and 25/12/2024 for 01/02/2024. */
function wayOf<Way extends string>(spellings: Spellings<Way>, lines: Line[], place: number, name: string): Way {
  const { ways, option, read } = spellings;
  let doubt: string | undefined;
  for (const { number, cells } of lines) {
    const cell = cells[place];
    if (typeof cell !== "string") continue;
    const [one, other] = ways.map((way) => read(cell.trim(), way));
    if (one === other) continue;
    if (one === undefined || other === undefined) return one === undefined ? ways[1] : ways[0];
    doubt ??= `Row ${number}: ${preview(cell)} in the column ${quote(name)} may be ${one} or ${other}.`;
  }
  if (doubt === undefined) return ways[0];
  throw ambiguous(`${doubt} Set config.${option} to ${ways.map(quote).join(" or ")}.`);
}

const TRUTHS = new Map([
  ...["true", "yes", "y", "1"].map((word) => [word, true] as const),
  ...["false", "no", "n", "0"].map((word) => [word, false] as const),
]);

interface Conversion {
  /** Undefined where the cell is not what is wanted. */
  convert(cell: Json): Json | undefined;
  wanted: string;
}

function conversionOf({ name, type }: Column, lines: Line[], place: number, options: ReadOptions): Conversion {
  if (type === "number") {
    const sign = options.decimalSign ?? wayOf(NUMBERS, lines, place, name);
    const convert = (cell: Json): Json | undefined =>
      typeof cell === "number" ? cell : readNumber(String(cell).trim(), sign);
    return {
      convert,
      wanted: `a number such as 1234${sign}5 (declare a long id or an amount with a unit as a string)`,
    };
  }
  if (type === "date") {
    const order = options.dateOrder ?? wayOf(DATES, lines, place, name);
    const wanted = `a date with a four-digit year, such as 2030-12-31 or ${order === "dmy" ? "31/12" : "12/31"}/2030`;
    return { convert: (cell) => readDate(String(cell).trim(), order), wanted };
  }
  if (type === "boolean") {
    return { convert: (cell) => TRUTHS.get(String(cell).trim().toLowerCase()), wanted: "true or false, or yes or no" };
  }
  if (type === "any" || type === "string") return { convert: type === "any" ? (cell) => cell : String, wanted: "text" };
  const fields = [{ name: "cell", type, required: false }];
  return {
    convert: (cell) => checkFields(fields, { cell }).values.cell ?? undefined,
    wanted: `JSON of the type ${type}`,
  };
}

/** Gives the function that takes a declared column's value from a line. A blank cell counts as an absent value. */
export function columnReader(column: Column, lines: Line[], place: number, options: ReadOptions): (line: Line) => Json {
  const { name, required, default: fallback = null } = column;
  const { convert, wanted } = conversionOf(column, lines, place, options);
  return ({ number, cells }) => {
    const cell = cells[place] ?? null;
    if (isBlank(cell)) {
      if (required && fallback === null) throw unreadable(`Row ${number}: ${quote(name)} is required, but is empty.`);
      return fallback;
    }
    const value = convert(cell);
    if (value === undefined) throw unreadable(`Row ${number}: ${quote(name)} must be ${wanted}, not ${preview(cell)}.`);
    return value;
  };
}
