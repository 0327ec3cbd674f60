import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { deflateSync } from "node:zlib";
import { strFromU8, strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import writeXlsxFile from "write-excel-file/node";
import { read, write } from "../../../src/adapters/formats/convert.js";
import { DEFAULT_LIMITS } from "../../../src/values/limits.js";

const never = new AbortController().signal;

/** The output, or the error's code and message. */
function parse(format, source, options = {}, limits = {}, signal = never) {
  return read({ format, source, options, limits: { ...DEFAULT_LIMITS, ...limits } }, signal).catch(
    (error) => `${error.code}: ${error.message}`,
  );
}

const format = (format, value, options = {}) => write({ format, value, options, limits: DEFAULT_LIMITS }, never);

/** A workbook of these rows, with a replacement made in the XML of every part. */
async function workbook(rows, from: string | RegExp = "", to = "") {
  const parts = Object.entries(unzipSync(await writeXlsxFile(rows).toBuffer()));
  return zipSync(Object.fromEntries(parts.map(([path, xml]) => [path, strToU8(strFromU8(xml).replace(from, to))])));
}

describe("text as people save it", () => {
  test.each([
    ["a space after each separator", 'id, name\n007, "Lee, Ann"\n'],
    ["such a space, but none before a quote", 'id, name\n007,"Lee, Ann"\n'],
    ["a Markdown fence", '```csv\nid,name\n007,"Lee, Ann"\n```\n'],
    ["bare carriage returns", "id;name\r007;Lee, Ann\r"],
  ])("CSV with %s gives the clean result", async (_, text) => {
    expect(await parse("csv", text)).toEqual({ rows: [{ id: "007", name: "Lee, Ann" }], columns: ["id", "name"] });
  });

  test("a space before only some values is theirs", async () => {
    expect((await parse("csv", "a,b\n1, x\n")).rows).toEqual([{ a: "1", b: " x" }]);
  });

  test("a separator without quotes is refused, since it shifts the values", async () => {
    expect(await parse("csv", "id,name\n1,Bo\n2,Al\n3,Lee, Ann\n")).toMatch(/^parse\.invalid: Row 4 has 3 cells/);
  });

  test("rows above ones that are too long are never dropped as titles", async () => {
    expect(await parse("csv", "name,city\nBo,Oslo\nLee, Ann,Rome\nKim, Al,4\n")).toMatch(/^parse\.ambiguous/);
  });

  test("windows-1252 has its euro sign", async () => {
    expect(await parse("text", Uint8Array.of(0x80), { encoding: "windows-1252" })).toEqual({ text: "€" });
  });

  test.each([
    ["number", "1,234.5", 1234.5],
    ["number", "1\u00a0234,5", 1234.5],
    ["number", "(3.25)", -3.25],
    ["number", "１２．５", 12.5],
    ["date", "31 Jan 2030", "2030-01-31"],
    ["date", "1/31/2030 1:05 PM", "2030-01-31T13:05:00"],
    ["boolean", "Yes", true],
  ])("a %s column reads %s", async (type, cell, value) => {
    expect((await parse("csv", `a;b\nx;${cell}`, { columns: [{ name: "b", type }] })).rows[0].b).toBe(value);
  });

  test.each([
    ["number", "1234567890123456789"],
    ["date", "30/02/2030"],
    ["date", "31/12/30"],
  ])("a %s column refuses %s", async (type, cell) => {
    expect(await parse("csv", `a;b\nx;${cell}`, { columns: [{ name: "b", type }] })).toMatch(/^parse\.invalid: Row 2/);
  });

  test("YAML merges, keeps 007 and __proto__, and refuses a repeated key", async () => {
    const { value } = await parse("yaml", "a: &a {id: 007, n: 1}\r__proto__: {<<: *a, n: 2}\r");
    expect(JSON.stringify(value)).toBe('{"a":{"id":"007","n":1},"__proto__":{"id":"007","n":2}}');
    expect(await parse("yaml", "a: 1\na: 2")).toMatch(/^parse\.invalid: Line 2.*twice/);
  });

  test("each row of an HTML table is a line", async () => {
    expect(await parse("html", "<table><tr><th>a<th>b<tr><td>1<td>2</table>")).toEqual({ text: "a\tb\n1\t2" });
  });
});

describe("workbooks", () => {
  test("times, durations and errors are the text that they show", async () => {
    const cells = [{ value: 0.395833333, format: "h:mm" }, { value: 1.5, format: "[h]:mm" }, 4242];
    const bytes = await workbook([["at", "took", "sum"], cells], /<c r="C2"[^>]*><v>4242/, '<c r="C2" t="e"><v>#N/A');
    expect((await parse("xlsx", bytes)).rows).toEqual([{ at: "09:30:00", took: "36:00:00", sum: "#N/A" }]);
  });

  test.each(["1", "true"])("dates count from 1904 where the flag is %s", async (flag) => {
    const rows = [["due"], [{ value: 1, format: "yyyy-mm-dd" }]];
    const bytes = await workbook(rows, /<workbookPr[^>]*>/, `<workbookPr date1904="${flag}"/>`);
    expect((await parse("xlsx", bytes)).rows).toEqual([{ due: "1904-01-02" }]);
  });

  test("a cover sheet is not taken for the table", async () => {
    const bytes = await writeXlsxFile([
      { sheet: "About", data: [["Exported on Monday"], ["Keep private"]] },
      { sheet: "Data", data: [["a"], [1]] },
    ]).toBuffer();
    expect(await parse("xlsx", bytes)).toMatch(/^parse\.ambiguous.*config\.sheet.*"Data"/);
    expect((await parse("xlsx", bytes, { sheet: "Data" })).rows).toEqual([{ a: 1 }]);
  });

  test("control characters, markup, look-alike escapes and dates read back as written", async () => {
    const rows = ["a\u0001\r\nb", "_x0041_", " <&> 😀 "].map((text) => ({ text, due: "2030-12-31T09:30:00" }));
    const columns = [{ name: "text" }, { name: "due", type: "date" }];
    expect((await parse("xlsx", await format("xlsx", rows, { columns }))).rows).toEqual(rows);
  });
});

describe("large and hostile files", () => {
  test.each(["csv", "xlsx"])("50,000 rows read back from %s", async (name) => {
    const rows = Array.from({ length: 50_000 }, (_, n) => ({ id: `0${n}`, name: `Customer, no. ${n}` }));
    const table = await parse(name, await format(name, rows));
    expect(JSON.stringify(table.rows) === JSON.stringify(rows)).toBe(true);
  });

  test("a sheet with a cell in its far corner is refused", async () => {
    const corner = '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>';
    expect(await parse("xlsx", await workbook([["a"]], "</sheetData>", corner))).toMatch(/^limit\.exceeded.*Ctrl\+End/);
  });

  test("a wide header above many short rows is refused", async () => {
    const header = Array.from({ length: 5000 }, (_, n) => `c${n}`).join(",");
    expect(await parse("csv", header + "\n1".repeat(5000), { separator: "," })).toMatch(/^limit\.exceeded/);
  });

  test("deep YAML and a DOCX that unpacks too far are refused", async () => {
    expect(await parse("yaml", "[".repeat(300) + "]".repeat(300))).toMatch(/^limit\.exceeded.*MAX_DEPTH/);
    const docx = zipSync({ "word/document.xml": new Uint8Array(500_000) });
    expect(await parse("docx", docx, {}, { maxValueBytes: 100_000 })).toMatch(/^limit\.exceeded/);
  });

  test("the signal ends a thread that is busy, and the next file is read", async () => {
    const stream = deflateSync("q Q ".repeat(4_000_000));
    const pdf = Buffer.concat([
      Buffer.from(
        "%PDF-1.4\n1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj\n2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj\n" +
          `3 0 obj <</Type /Page /Parent 2 0 R /Contents [${"4 0 R ".repeat(8)}]>> endobj\n` +
          `4 0 obj <</Length ${stream.length} /Filter /FlateDecode>> stream\n`,
      ),
      stream,
      Buffer.from("\nendstream endobj\ntrailer <</Root 1 0 R>>"),
    ]);
    expect(await parse("pdf", pdf, {}, {}, AbortSignal.timeout(500))).toMatch(/due to timeout/);
    expect(await parse("html", "<p>next")).toEqual({ text: "next" });
  });

  test("an idle thread is not among what keeps the process alive", async () => {
    const script = `
      import { read } from ${JSON.stringify(new URL("../../../dist/adapters/formats/convert.js", import.meta.url))};
      const job = { format: "html", source: "<p>done", options: {}, limits: ${JSON.stringify(DEFAULT_LIMITS)} };
      console.log((await read(job, new AbortController().signal)).text);
      setTimeout(() => console.log("still alive"), 5000).unref();`;
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script]);
    expect(stdout).toBe("done\n");
  });
});
