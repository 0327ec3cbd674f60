import { quote } from "../../graph/diagnostic.js";
import type { Json } from "../../values/json.js";
import { ambiguous, unreadable } from "./faults.js";
import type { Column, ReadOptions } from "./formats.js";

/** A row that is not blank, under the number that a spreadsheet shows beside it. */
export interface Line {
  number: number;
  cells: Json[];
}

/** How many rows are looked at to tell a header from the titles above it. */
const SAMPLE_SIZE = 50;

export function isBlank(cell: Json | undefined): boolean {
  return cell === undefined || cell === null || (typeof cell === "string" && cell.trim() === "");
}

/** What stays of a name however it is capitalised or spaced. */
export function plainName(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[-_\s]/g, "");
}

/** A number, an amount or a date: what a header seldom holds. */
function isFigure(cell: Json | undefined): boolean {
  return (
    !isBlank(cell) && (typeof cell !== "string" || /^\P{L}*$/u.test(cell.slice(0, 100).replace(/T(?=\d)|Z$/g, "")))
  );
}

function findDeclared(sample: Line[], columns: Column[]): number {
  const counts = sample.map(({ cells }) => {
    const names = new Set(cells.map((cell) => plainName(String(cell ?? ""))));
    return columns.filter(({ name }) => names.has(plainName(name))).length;
  });
  const most = Math.max(...counts);
  return most === 0 ? -1 : counts.indexOf(most);
}

/** A title leaves the table's last column empty, and is short, holds a figure or stands apart. */
function mayBeTitle({ number, cells }: Line, next: Line | undefined, width: number): boolean {
  if (next === undefined || cells.slice(width - 1).some((cell) => !isBlank(cell))) return false;
  const filled = cells.filter((cell) => !isBlank(cell));
  return filled.length * 2 <= width || cells.length < width || filled.some(isFigure) || next.number > number + 1;
}

/** The width that most rows have, so that a stray note beside the table doesn't count. */
function usualWidth(sample: Line[]): number {
  const widths = sample.map(({ cells }) => cells.findLastIndex((cell) => !isBlank(cell)) + 1).sort((a, b) => b - a);
  return widths[Math.max(1, Math.floor(widths.length / 5))] ?? 0;
}

/** A title as wide as the table looks like a header. It shows in a second row of names above a column of figures. */
function refuseSecondHeader([first, second, ...rest]: Line[]): void {
  if (first === undefined || second === undefined || rest.length === 0) return;
  if (second.cells.some(isFigure) || second.cells.filter((cell) => !isBlank(cell)).length < 2) return;
  const isAboveFigures = (cell: Json, at: number): boolean =>
    !isBlank(cell) && rest.every(({ cells }) => isFigure(cells[at]));
  if (!second.cells.some(isAboveFigures)) return;
  throw ambiguous(
    `Row ${second.number} has text where the rows below have figures, so it may be the header, and row ` +
      `${first.number} a title. Set config.headerRow to ${second.number} or ${first.number}.`,
  );
}

function findBelowTitles(sample: Line[]): number {
  const width = usualWidth(sample);
  const index = sample.findIndex((line, at) => !mayBeTitle(line, sample[at + 1], width));
  const [first, above, candidate] = [sample[0], sample[index - 1], sample[index]];
  if (above === undefined) refuseSecondHeader(sample);
  if (first === undefined || above === undefined || candidate === undefined) return 0;

  const standsApart = candidate.number > above.number + 1;
  if (!candidate.cells.some(isFigure)) {
    const namesFigures = (cell: Json, at: number): boolean => isFigure(cell) && !isBlank(candidate.cells[at]);
    // Several rows of several cells may be the table itself, and are not dropped on a hint.
    const wideRows = sample.slice(0, index).filter(({ cells }) => cells.filter((cell) => !isBlank(cell)).length > 1);
    if (standsApart || (wideRows.length < 2 && sample[index + 1]?.cells.some(namesFigures))) return index;
  } else if (index === 1 && !standsApart && !first.cells.some(isFigure)) {
    // Names above figures: a header whose last names are missing.
    if (first.cells.some((cell, at) => !isBlank(cell) && isFigure(candidate.cells[at]))) return 0;
  }
  throw ambiguous(
    `Row ${first.number} (${quote(String(first.cells.find((cell) => !isBlank(cell))))}) is shorter than the rows ` +
      `below it, so it may be a title or the header. Set config.headerRow to ${candidate.number} or ${first.number}.`,
  );
}

/** The header's index among the lines; -1 where there is none. */
export function findHeader(lines: Line[], { headerRow, columns = [] }: ReadOptions): number {
  if (headerRow === 0 || lines.length === 0) return -1;
  if (headerRow !== undefined) {
    const index = lines.findIndex(({ number }) => number === headerRow);
    if (index === -1) throw unreadable(`config.headerRow is ${headerRow}, but that row is empty.`);
    return index;
  }
  const sample = lines.slice(0, SAMPLE_SIZE);
  const declared = findDeclared(sample, columns);
  return declared === -1 ? findBelowTitles(sample) : declared;
}

/** A name for every column. A blank one is called by its place, and a repeat gets a number that no other has. */
export function distinctNames(written: string[]): string[] {
  const taken = new Set(written);
  const repeats = new Map<string, number>();
  return written.map((name, index) => {
    if (name !== "" && !repeats.has(name)) {
      repeats.set(name, 1);
      return name;
    }
    const stem = name || `column_${index + 1}`;
    let count = repeats.get(stem) ?? 1;
    let free = stem;
    while (taken.has(free)) free = `${stem}_${++count}`;
    repeats.set(stem, count);
    taken.add(free);
    return free;
  });
}
