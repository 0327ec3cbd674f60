// What read-excel-file would lose or overspend on is dealt with here, before it reads a sheet's XML.

/** Shows a stored number as the text that its cell's format makes of it. */
type Display = (value: number) => string | undefined;

const CELL_START = /<(?:\w+:)?c\s[^<>]*(?<!\/)>(?!<\/)/g;
const STYLED_NUMBER =
  /<((?:\w+:)?c)\s([^<>]*)>(\s*(?:<(?:\w+:)?f\b[^<>]*>(?:[^<]*<\/(?:\w+:)?f>)?\s*)?<(?:\w+:)?v>)([^<]+)/g;

/** The ids of the built-in formats for a time of day or a duration (ECMA-376, 18.8.30). */
const CLOCK_FORMATS = new Set(["18", "19", "20", "21", "45", "46", "47"]);

export function attributeOf(tag: string, name: string): string | undefined {
  return new RegExp(`(?:^|\\s)${name}=(["'])(.*?)\\1`).exec(tag)?.[2];
}

export function tagsOf(xml: string, name: string): string[] {
  return xml.match(new RegExp(`<(?:\\w+:)?${name}\\s[^<>]*>|<(?:\\w+:)?${name}/?>`, "g")) ?? [];
}

function asClock(days: number): string {
  const seconds = Math.round(Math.abs(days) * 86_400);
  const parts = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return (days < 0 ? "-" : "") + parts.map((part) => String(part).padStart(2, "0")).join(":");
}

function displayOf(id: string, code = ""): Display | undefined {
  if (/^00+$/.test(code)) {
    return (value) =>
      Number.isSafeInteger(value) && value >= 0 ? String(value).padStart(code.length, "0") : undefined;
  }
  const symbols = code.replace(/&quot;.*?&quot;|\\.|\[(?![hms]+\])[^\]]*\]/gi, "");
  const isClock = code === "" ? CLOCK_FORMATS.has(id) : /[hms]\]?:[ms]/i.test(symbols) && !/[dy]/i.test(symbols);
  return isClock ? asClock : undefined;
}

/** By the index of a cell's style: 7 under the format `000` is "007", and a time is not a day of 1899. */
export function displaysOf(styles: string): (Display | undefined)[] {
  const codes = new Map(
    tagsOf(styles, "numFmt").map((tag) => [attributeOf(tag, "numFmtId"), attributeOf(tag, "formatCode")]),
  );
  const [, cellStyles = ""] = styles.split(/<\/?(?:\w+:)?cellXfs\b/);
  return tagsOf(cellStyles, "xf").map((tag) => {
    const id = attributeOf(tag, "numFmtId") ?? "0";
    return displayOf(id, codes.get(id));
  });
}

/** Turns into text the cells whose display is their meaning, and errors such as #N/A, which would read as empty. */
export function withDisplayedCells(sheet: string, displays: (Display | undefined)[]): string {
  const kept = sheet.replace(/(<(?:\w+:)?c\s[^<>]*\bt=["'])e(?=["'])/g, "$1str");
  if (!displays.some(Boolean)) return kept;
  return kept.replace(STYLED_NUMBER, (cell, tag: string, attributes: string, opening: string, value: string) => {
    const display = displays[Number(/\bs=["'](\d+)/.exec(attributes)?.[1] ?? 0)];
    const text = display && !/\bt=["'][^n]/.test(attributes) ? display(Number(value)) : undefined;
    if (text === undefined) return cell;
    return `<${tag} ${attributes.replace(/\bt=["']n["']/, "")} t="str">${opening}${text}`;
  });
}

/** The number of cells from A1 to the last row and the last filled column, all of which the library makes. */
export function areaOf(sheet: string): number {
  let [rows, columns, lastRow] = [0, 0, 0];
  for (const [tag] of sheet.matchAll(CELL_START)) {
    const [, letters = "", digits = 0] = /\br=["']([A-Z]+)(\d+)/.exec(tag) ?? [];
    let column = 0;
    for (const letter of letters) column = column * 26 + letter.charCodeAt(0) - 64;
    rows = Math.max(rows, Number(digits));
    columns = Math.max(columns, column);
  }
  for (const [, digits] of sheet.matchAll(/<(?:\w+:)?row\s[^<>]*?\br=["'](\d+)/g))
    lastRow = Math.max(lastRow, Number(digits));
  return Math.max(rows * columns, lastRow);
}
