import { unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import writeXlsxFile from "write-excel-file/node";
import type { Json } from "../../../src/values/json.js";
import { docxOf, pdfOf } from "../../support/documents.js";
import { chain, end, node } from "../../support/graph.js";
import { newFiles, run } from "../../support/run-in-memory.js";

/** The node's output, or its error's code and message. */
async function parse(name: string, content: string | Uint8Array, config = {}, limits = {}) {
  const files = newFiles();
  const file = await files.write(Buffer.from(content), { name, type: "application/octet-stream" });
  const { output, error } = await run(chain({ a: node("parse", { file: "{{ start }}", ...config }) }), file, {
    files,
    limits,
  });
  return error ? `${error.code}: ${error.message}` : output;
}

async function format(fileName: string, value: Json, config = {}) {
  const files = newFiles();
  const document = chain({
    a: node("format", { value: "{{ start }}", fileName, ...config }),
    end: end("{{ a.file }}"),
  });
  return Buffer.from(await files.read((await run(document, value, { files })).output));
}

const CLEAN = {
  columns: ["id", "name", "amount"],
  rows: [
    { id: "007", name: "Zoë", amount: "1" },
    { id: "1234567890123456789", name: "Bo", amount: "2" },
  ],
};
const CSV = "id,name,amount\n007,Zoë,1\n1234567890123456789,Bo,2\n";

describe("reading CSV", () => {
  test.each([
    ["nothing odd", CSV],
    ["a byte-order mark", `\ufeff${CSV}`],
    ["semicolons", CSV.replaceAll(",", ";")],
    ["tabs and CRLF", CSV.replaceAll(",", "\t").replaceAll("\n", "\r\n")],
    ["Excel's separator line", `sep=|\n${CSV.replaceAll(",", "|")}`],
    ["empty rows", `\n${CSV.replace("\n007", "\n,,\n\n007")}\n,,\n`],
    ["a title", `Customers\n${CSV}`],
    ["a padded title and a gap", `Customers,,\nMarch 2030,,\n,,\n${CSV}`],
  ])("a file with %s gives the clean result", async (_, text) => {
    expect(await parse("a.csv", text)).toEqual(CLEAN);
  });

  test.each([
    ["Report, March\nid,n\n1,2\n", {}, /^parse\.ambiguous.*headerRow to 2 or 1/],
    ["Exported by;Ada;\nid;n;x\n1;2;3\n", {}, /^parse\.ambiguous.*headerRow to 2 or 1/],
    ["id,due\na,01/02/2030\n", { columns: [{ name: "due", type: "date" }] }, /^parse\.ambiguous.*dateOrder/],
    ["id;n\na;1.234\n", { columns: [{ name: "n", type: "number" }] }, /^parse\.ambiguous.*decimalSign/],
    ["id,n\na,1\nb,many\n", { columns: [{ name: "n", type: "number" }] }, /^parse\.invalid: Row 3.*"many"/],
    ['id,n\na,"1\n', {}, /^parse\.invalid: Row 2.*quote/],
    [CSV, { columns: [{ name: "email", required: true }] }, /^parse\.invalid.*no column "email"/],
  ])("%j is refused with its cause", async (text, config, message) => {
    expect(await parse("a.csv", text, config)).toMatch(message);
  });

  test("declared columns are found in any letter case, and read as their own values spell them", async () => {
    const columns = [
      { name: "amount", type: "number" },
      { name: "due", type: "date" },
    ];
    expect(await parse("a.csv", "AMOUNT;Due\n1.234;01.02.2030\n2,5;31.12.2030\n", { columns })).toMatchObject({
      rows: [
        { amount: 1234, due: "2030-02-01" },
        { amount: 2.5, due: "2030-12-31" },
      ],
    });
  });

  test("empty, repeated and odd headers lose nothing", async () => {
    const { rows } = await parse("a.csv", "a,,a,__proto__\n1,2,3,4\n");
    expect(JSON.stringify(rows)).toBe('[{"a":"1","column_2":"2","a_2":"3","__proto__":"4"}]');
  });

  test("another encoding is refused until it is named", async () => {
    const bytes = Buffer.from(CSV, "latin1");
    expect(await parse("a.csv", bytes)).toMatch(/^parse\.invalid.*encoding/);
    expect(await parse("a.csv", bytes, { encoding: "windows-1252" })).toEqual(CLEAN);
  });
});

describe("reading xlsx", () => {
  const workbook = () =>
    writeXlsxFile(
      [
        ["Customers"],
        [],
        ["id", "long", "due"],
        [{ value: 7, format: "000" }, "1234567890123456789", { value: new Date("2030-12-31"), format: "dd/mm/yyyy" }],
      ],
      { sheet: "March" },
    ).toBuffer();

  test("dates are no day counts, ids keep their digits, and a title is passed over", async () => {
    expect(await parse("a.xlsx", await workbook())).toMatchObject({
      rows: [{ id: "007", long: "1234567890123456789", due: "2030-12-31" }],
    });
  });

  test("a wrong sheet, a file that is no workbook and one that unpacks too far are refused", async () => {
    expect(await parse("a.xlsx", await workbook(), { sheet: "April" })).toMatch(/^parse\.invalid.*sheets are "March"/);
    expect(await parse("a.xlsx", CSV)).toMatch(/^parse\.invalid/);
    const padded = zipSync({ "xl/workbook.xml": new Uint8Array(5_000_000) });
    expect(await parse("a.xlsx", padded, {}, { maxValueBytes: 1_000_000 })).toMatch(/^limit\.exceeded/);
  });
});

describe("reading other formats", () => {
  test("JSON and YAML keep long integers, and YAML's aliases can't grow without bound", async () => {
    expect(await parse("a.json", '\ufeff{"id":1234567890123456789}')).toEqual({ value: { id: "1234567890123456789" } });
    expect(await parse("a.yml", "id: 1234567890123456789\nok: true")).toEqual({
      value: { id: "1234567890123456789", ok: true },
    });
    const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);
    expect(await parse("a.yaml", ["a0: &a0 [x]", ...levels].join("\n"))).toMatch(/^(parse\.invalid|limit\.exceeded)/);
  });

  test("HTML gives its visible text", async () => {
    const html =
      "<title>T</title><script>1</script><h1>Prices</h1><table><tr><td>a &amp; b</td><td>2</td></tr></table>";
    expect(await parse("a.html", html)).toEqual({ text: "Prices\n\na & b\t2" });
  });

  test("DOCX gives its paragraphs", async () => {
    const docx = docxOf([
      ["Normal", "Één"],
      ["Normal", "Two"],
    ]);
    expect(await parse("a.docx", docx)).toEqual({ text: "Één\n\nTwo" });
  });

  test("PDF gives its text, and a page without any is refused", async () => {
    expect(await parse("a.pdf", pdfOf("BT /F 12 Tf 10 100 Td (Invoice 42) Tj ET"))).toEqual({ text: "Invoice 42" });
    expect(await parse("a.pdf", pdfOf("BT ET"))).toMatch(/^parse\.invalid.*no text/);
  });
});

describe("writing", () => {
  const ROWS = [
    { text: "=1+1", n: -5 },
    { text: "@a", n: 0.5 },
    { text: "+49 30 1", n: 1 },
    { text: 'a,"b"\nc', n: 2 },
    { text: "007", n: 3 },
  ];

  test("text in CSV never becomes a formula, and a negative number stays one", async () => {
    const lines = ["text,n", `"'=1+1",-5`, `"'@a",0.5`, `"'+49 30 1",1`, '"a,""b""\nc",2', "007,3", ""];
    expect(String(await format("a.csv", ROWS))).toBe(lines.join("\r\n"));
  });

  test("text in xlsx never becomes a formula, and reads back exactly", async () => {
    const bytes = await format("a.xlsx", ROWS);
    expect(Buffer.from(unzipSync(bytes)["xl/worksheets/sheet1.xml"]).toString()).not.toMatch(/<f[ >]/);
    expect(await parse("a.xlsx", bytes)).toEqual({ rows: ROWS, columns: ["text", "n"] });
  });

  test("columns pick, order and label, and by default no row's field is lost", async () => {
    const rows = [{ a: 1 }, { a: 2, b: [3] }];
    expect(String(await format("a.csv", rows))).toBe("a,b\r\n1,\r\n2,[3]\r\n");
    expect(String(await format("a.tsv", rows, { columns: [{ name: "b", label: "B" }, "a"] }))).toBe(
      "B\ta\r\n\t1\r\n[3]\t2\r\n",
    );
  });

  test.each(["a.json", "a.yaml"])("%s reads back as it was", async (name) => {
    const value = { no: "no", id: "007", list: [null, 1.5, { deep: "a: b\n" }] };
    expect(await parse(name, await format(name, value))).toEqual({ value });
  });
});
