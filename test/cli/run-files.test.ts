import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { safeName } from "../../src/cli/output-files.js";
import { chain, end, start } from "../support/graph.js";
import { stepgraph } from "../support/server-process.js";
import { expectRefusal, project } from "./files.js";

const BYTES = Uint8Array.from([0, 255, 13, 10, 128]);
const cwd = await project({
  "echo.json": chain({ start: start({ name: "sheet", type: "file", required: true }, { name: "note" }) }),
  "rename.json": chain({ end: end("{{ start.names.map(name => ({ ...start.sheet, name })) }}") }),
  "any.json": chain({}),
  "in/Zoë=1.csv": BYTES,
  "taken/a.csv": "mine",
});
const run = (...args: string[]) => stepgraph(["run", ...args], { cwd });
const SHEET = ["--file", "sheet=in/Zoë=1.csv"];

test("a file goes in by --file beside the other inputs, and comes out into the folder with its path", async () => {
  const { stdout, stderr } = await run("echo.json", ...SHEET, "--input", '{"note":1}');
  const path = join("output", "Zoë=1.csv");
  expect(JSON.parse(stdout)).toMatchObject({ sheet: { name: "Zoë=1.csv", type: "text/csv", size: 5, path }, note: 1 });
  expect(new Uint8Array(readFileSync(join(cwd, path)))).toEqual(BYTES);
  expect(stderr).toContain(`Wrote ${path}.`);
});

test("files stay in the folder, and replace neither a file nor what a link points to", async () => {
  symlinkSync(join(cwd, "outside.txt"), join(cwd, "taken/link.txt"));
  const input = JSON.stringify({ names: ["a.csv", "../a.csv", "a.csv", "link.txt"] });
  const { stdout, stderr } = await run("rename.json", ...SHEET, "--input", input, "--out", "taken");
  const paths = JSON.parse(stdout).map(({ path }) => path);
  expect(paths).toEqual(["a-2.csv", "a-3.csv", "a-2.csv", "link-2.txt"].map((name) => join("taken", name)));
  expect(readFileSync(join(cwd, "taken/a.csv"), "utf8")).toBe("mine");
  expect(["outside.txt", "a.csv"].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
  expect(stderr).toContain("since a.csv exists");
});

test.for([
  ["..\\..\\report.xlsx", "report.xlsx"],
  ["..", "file"],
  ["", "file"],
  [".profile", "profile"],
  ["--force.txt", "force.txt"],
  ["a\0\n\u202eb:c.txt.", "a___b_c.txt_"],
  ["NUL.txt", "_NUL.txt"],
  [`${"語".repeat(300)}.csv`, `${"語".repeat(66)}.csv`],
])("the name %j is made safe", ([given, safe]) => {
  const { stem, extension } = safeName(given);
  expect(stem + extension).toBe(safe);
});

test("a file that cannot be written fails the command, but the output is still printed", async () => {
  const file = { $file: "0".repeat(64), name: "gone.txt", type: "text/plain", size: 1 };
  const { code, stdout, stderr } = await run("any.json", "--input", JSON.stringify(file));
  expect([code, JSON.parse(stdout)]).toEqual([1, { ...file, path: null }]);
  expect(stderr).toContain('Cannot write the file "gone.txt"');
});

test.for<[string, string[], RegExp]>([
  ["no file", [], /Give a file with --file NAME=PATH/],
  ["a flag without a name", ["--file", "a.csv"], /sheet=orders\.xlsx/],
  ["a missing file", ["--file", "sheet=no.csv"], /no\.csv: There is no such file/],
  ["an unknown name", ["--file", "table=any.json"], /inputs are "sheet"/],
  ["a name given twice", [...SHEET, ...SHEET], /"sheet" is given twice/],
  ["an input that is no object", [...SHEET, "--input", "[]"], /must be an object/],
  ["an --out that is a file", [...SHEET, "--out", "any.json"], /--out must name a folder/],
])("%s is refused before anything runs", async ([, args, message]) => {
  const before = readdirSync(cwd);
  expectRefusal(await run("echo.json", ...args), 2, message);
  expect(readdirSync(cwd)).toEqual(before);
});
