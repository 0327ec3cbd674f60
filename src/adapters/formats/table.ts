import { type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { columnReader, placeColumns } from "./columns.js";
import { overLimit, unreadable } from "./faults.js";
import type { ReadOptions } from "./formats.js";
import { distinctNames, findHeader, isBlank, type Line } from "./header.js";

export type Table = { rows: JsonObject[]; columns: string[] };

/** As many as a spreadsheet has. */
export const MAX_COLUMNS = 16_384;

/** In CSV, surplus cells come of a separator without quotes, which has shifted the values after it. */
function refuseSurplus(header: Line, body: Line[]): void {
  const width = header.cells.length;
  const long = body.find(({ cells }) => cells.length > width && !cells.slice(width).every(isBlank));
  if (long === undefined) return;
  throw unreadable(
    `Row ${long.number} has ${long.cells.length} cells, but the header in row ${header.number} has ${width}. ` +
      "Put quotes around a value that holds the separator, or set config.separator or config.headerRow.",
  );
}

/** Makes objects of a sheet's lines. `blank` stands for an empty cell of an undeclared column. */
export function tableOf(lines: Line[], blank: "" | null, options: ReadOptions, limits: Limits): Table {
  const { columns: declared = [], headerRow } = options;
  const headerIndex = findHeader(lines, options);
  const header = lines[headerIndex];
  const body = lines.slice(headerIndex + 1);
  if (header) refuseSurplus(header, body);

  const width = lines.reduce((most, { cells }) => Math.max(most, cells.length), 0);
  if (width > MAX_COLUMNS) throw unreadable(`A row has ${width} cells, and a table may have ${MAX_COLUMNS} columns.`);
  const isUsed = new Array<boolean>(width).fill(false);
  for (const { cells } of lines.slice(Math.max(headerIndex, 0))) {
    for (let place = 0; place < cells.length; place++) isUsed[place] ||= !isBlank(cells[place]);
  }
  const written = isUsed.map((_, place) =>
    headerRow === 0 ? (declared[place]?.name ?? "") : String(header?.cells[place] ?? "").trim(),
  );
  const names = distinctNames(written);
  const places = placeColumns(declared, names);

  const readers = new Map<number, { name: string; read: (line: Line) => Json }>();
  for (const [place, name] of names.entries()) {
    if (isUsed[place] || written[place]) readers.set(place, { name, read: ({ cells }) => cells[place] ?? blank });
  }
  for (const [index, column] of declared.entries()) {
    const place = places[index] === -1 ? width + index : (places[index] as number);
    readers.set(place, { name: column.name, read: columnReader(column, body, place, options) });
  }
  const columns = [...readers.values()];

  // Every row repeats every name, so a small file can make a huge table.
  const leastRowSize = columns.reduce((size, { name }) => size + name.length + 5, 0);
  if (leastRowSize * body.length > limits.maxValueBytes) throw overLimit("The table is larger than", limits);
  const rows = body.map((line) => {
    const row: JsonObject = {};
    for (const { name, read } of columns) setOwn(row, name, read(line));
    return row;
  });
  return { rows, columns: columns.map(({ name }) => name) };
}
