import { mkdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { junitReport } from "../../src/cli/junit.js";
import { newFolder } from "../support/database.js";
import { chain, end, node } from "../support/graph.js";
import { startMockService } from "../support/mock-service.js";
import { ADMIN_KEY, type Exit, ServerProcess, stepgraph } from "../support/server-process.js";

let url: string;
let recording: string;
let refusals: Exit[];

const billing = (total = "{{ start.n * 2 }}") => ({
  ...chain({ charge: node("http", { url, json: { total } }), end: end("{{ charge.body }}") }),
  name: "Billing <&>",
});

async function folderOf(files: Record<string, string | object>): Promise<string> {
  const folder = await newFolder();
  for (const [name, content] of Object.entries(files)) {
    await mkdir(dirname(join(folder, name)), { recursive: true });
    await writeFile(join(folder, name), typeof content === "string" ? content : JSON.stringify(content));
  }
  return folder;
}

// The server and the service are gone before any test runs.
beforeAll(async () => {
  const mock = await startMockService();
  url = mock.url("/charge");
  const cwd = await folderOf({ "billing.json": billing(), "old.recording.json": "{ damaged" });
  const server = await ServerProcess.start({ args: ["--load", cwd] });
  const { nodes } = await server.ask("{ workflows { nodes { id } } }");
  const { id } = await server.ended(await server.launch(nodes[0].id, { n: 21 }));
  const exported = (args: string[], key = ADMIN_KEY) =>
    stepgraph(["export", ...args, "--server", server.origin], { cwd, env: { STEPGRAPH_ADMIN_KEY: key } });
  const [printed, written, ...refused] = await Promise.all([
    exported([id]),
    exported([id, "--out", "tests/a.recording.json"]),
    exported(["none"]),
    exported([id], `${ADMIN_KEY}-wrong`),
  ]);
  await Promise.all([server.kill(), mock.close()]);
  expect(written).toEqual({ code: 0, stdout: "", stderr: "" });
  recording = await readFile(join(cwd, "tests/a.recording.json"), "utf8");
  expect(printed.stdout).toBe(recording);
  refusals = refused;
}, 120_000);

test("export says why the server refused", () => {
  expect(refusals).toMatchObject([
    { code: 1, stdout: "", stderr: expect.stringContaining("no execution") },
    { code: 1, stdout: "", stderr: expect.stringContaining("key") },
  ]);
});

test("recordings in a folder and below it find their workflow by key, or else by name", async () => {
  const cwd = await folderOf({
    "a/billing.json": { ...billing(), name: "Renamed" },
    "a/tests/one.recording.json": recording,
    "b/moved.json": billing(),
    "b/two.json": `\ufeff${recording.replaceAll("\n", "\r\n")}`,
  });
  const [tested, validated] = await Promise.all([
    stepgraph(["test", "."], { cwd }),
    stepgraph(["validate", "b"], { cwd }),
  ]);
  const stdout = "pass  a/tests/one.recording.json\npass  b/two.json\n2 passed, 0 failed\n";
  expect(tested).toEqual({ code: 0, stdout, stderr: "" });
  expect(validated).toMatchObject({ code: 0, stdout: "b/moved.json: valid\n" });
});

test("a difference is printed as text, goes into the JUnit report, and exits with 1", async () => {
  const cwd = await folderOf({ "a.recording.json": recording, "new/changed.json": billing("<\u009b{{ start.n }}") });
  const args = ["test", "a.recording.json", "--workflow", "new/changed.json", "--junit", "out/junit.xml"];
  const { code, stdout } = await stepgraph(args, { cwd });
  expect(code).toBe(1);
  expect(stdout.split("\n")).toEqual([
    "FAIL  a.recording.json",
    '      A request has changed: node "charge", at input.json.total',
    "        expected: 42",
    '        actual:   "<\\u009b21"',
    "0 passed, 1 failed",
    "",
  ]);
  const report = await readFile(join(cwd, "out/junit.xml"), "utf8");
  expect(report).toContain('tests="1" failures="1" errors="0"');
  expect(report).toContain('classname="Billing &#60;&#38;&#62;"');
});

test("what cannot run is named with its cause and exits with 2, and the rest still runs", async () => {
  const cwd = await folderOf({
    "good/billing.json": billing(),
    "good/a.recording.json": recording,
    "good/cut.recording.json": recording.slice(0, 300),
    "lone/in/a.recording.json": recording,
    "twins/a.recording.json": recording,
    "twins/x.json": billing(),
    "twins/y.json": billing(),
    "wrong/a.recording.json": recording,
    "wrong/billing.json": billing("{{ nobody }}"),
    "empty/billing.json": billing(),
  });
  const paths = ["good", "lone", "twins", "wrong", "empty", "absent", "good/billing.json"];
  const { code, stdout } = await stepgraph(["test", ...paths], { cwd });
  expect(code).toBe(2);
  const causes = [
    "cut.recording.json:",
    "No workflow in lone/in or lone",
    "Both twins/x.json and twins/y.json",
    "nobody",
  ];
  for (const cause of [...causes, "has no recording", "no such file", "not a recording"])
    expect(stdout).toContain(cause);
  expect(stdout).toContain("1 passed, 0 failed, 7 could not run");
});

test("a JUnit report holds only characters that XML allows, and no markup of the user's", () => {
  const text = ']]></failure>"&\0\u001b\ud800\uffff';
  const report = junitReport([{ name: text, workflow: text, seconds: 0, result: "failure", lines: [text, text] }]);
  expect(report).toMatch(/^[\n\u0020-\ud7ff\ue000-\ufffd]*$/);
  expect(report.match(/<\/failure>/g)).toHaveLength(1);
  expect(report).not.toMatch(/]]>|&(?!#\d+;)/);
});
