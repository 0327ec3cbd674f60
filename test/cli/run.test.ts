import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { hang, startMockService } from "../support/mock-service.js";
import { CLI, Command, PROJECT, stepgraph, until } from "../support/server-process.js";
import { chain, expectRefusal, IMPORT_SPY, post, project, SHOUT_MODULE, SHOUT_WORKFLOW } from "./files.js";

const mock = await startMockService();
afterAll(() => mock.close());

const GREET = join(PROJECT, "examples/greet.json");
const HOSTILE = "a\u001b[2J\u009b31m\r\u0007\u007f\u202e\nb";
const RAW_CONTROL = /[^\P{Cc}\n]|\u202e/u;
const env = { STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" };

const cwd = await project({
  ...IMPORT_SPY,
  "echo.json": chain(),
  "fail.json": chain({ id: HOSTILE, type: "fail", config: { message: "{{ start }}" } }),
  "broken.json": chain({ id: "text", type: "template", config: { txet: "" } }),
  "call.json": chain(post("call", mock.url("/call"))),
  "hang.json": chain(post("hang", mock.url("/hang")), post("later", mock.url("/later"))),
  "wait.json": chain({ id: "nap", type: "wait", config: { ms: 30_000 } }),
  "secret.json": chain(post("call", `${mock.url("/secret")}?key={{ $secrets.KEY }}`)),
  "shout.json": SHOUT_WORKFLOW,
  "shout.mjs": SHOUT_MODULE,
  "input.json": '\uFEFF{\r\n  "name": "Zoë"\r\n}\r\n',
  "large.json": Array.from({ length: 300_000 }, (_, index) => `row ${index}`),
});
const run = (...args: string[]) => stepgraph(["run", ...args], { cwd, env });

test("the output goes to standard output, and a line for each node to standard error", async () => {
  const { code, stdout, stderr } = await run(GREET, "--input", '{"name":"Ada"}');
  expect([code, stdout]).toEqual([0, '{"greeting":"Hello Ada"}\n']);
  expect(stderr).toMatch(/^start +succeeded .*\nhello +succeeded .*\nend +succeeded .*\nThe run succeeded .*\n$/);
});

test("the input may come from a file as Windows saves it, or from standard input", async () => {
  expect((await run(GREET, "--input-file", "input.json")).stdout).toBe('{"greeting":"Hello Zoë"}\n');
  const piped = await stepgraph(["run", GREET, "--input-file", "-"], { input: '{"name":"Bo"}' });
  expect(piped.stdout).toBe('{"greeting":"Hello Bo"}\n');
});

test("a long integer in the input keeps its digits", async () => {
  expect((await run("echo.json", "--input", "[9007199254740993]")).stdout).toBe('["9007199254740993"]\n');
});

test("a large output reaches a slow reader whole", async () => {
  const command = new Command([CLI, "run", "echo.json", "--input-file", "large.json"], { cwd });
  command.child.stdout.pause();
  await command.prints(/The run succeeded/);
  await sleep(100);
  command.child.stdout.resume();
  const { code, stdout } = await command.exited;
  expect(code).toBe(0);
  expect(stdout === `${readFileSync(join(cwd, "large.json"), "utf8")}\n`).toBe(true);
});

test("a reader that leaves early causes no error", async () => {
  const command = new Command([CLI, "run", "echo.json", "--input-file", "large.json"], { cwd });
  command.child.stdout.destroy();
  const { code, stderr } = await command.exited;
  expect(code).toBe(0);
  expect(stderr).toMatch(/The run succeeded after .*\n$/);
});

test("a failed run exits with 1, prints no output, and names the node and the error", async () => {
  const { code, stdout, stderr } = await run("fail.json", "--input", '"Out of stock."');
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(
    /^end +skipped \(UPSTREAM_FAILED\)\nThe run failed at node "a.*node\.failed: Out of stock\.$/m,
  );
});

test("control characters in ids, messages and output never reach the terminal", async () => {
  const failed = await run("fail.json", "--input", JSON.stringify(HOSTILE));
  expect(failed.stderr).not.toMatch(RAW_CONTROL);
  expect(failed.stderr.trimEnd().split("\n")).toHaveLength(4);
  const echoed = await run("echo.json", "--input", JSON.stringify(HOSTILE));
  expect(echoed.stdout).not.toMatch(RAW_CONTROL);
  expect(JSON.parse(echoed.stdout)).toBe(HOSTILE);
  expect((await run("echo.json", `--${HOSTILE}`)).stderr).not.toMatch(RAW_CONTROL);
});

test("Ctrl-C aborts the call in flight and starts nothing more", async () => {
  mock.on("/hang", hang);
  const command = new Command([CLI, "run", "hang.json"], { cwd, env });
  await command.prints(/hang +running/);
  await until(() => mock.calls("/hang").length);
  const { code, stdout, stderr } = await command.kill("SIGINT");
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/hang +stopped .*\nlater +skipped \(EXECUTION_ENDED\)\n.*\nThe run was stopped/);
  await until(() => mock.calls("/hang")[0]?.aborted);
  expect(mock.calls("/later")).toEqual([]);
});

test("under npm, a signal that ends only the shell stops the command too", async () => {
  const script = '"$0" "$1" run wait.json; exit';
  const shell = new Command(["-c", script, process.execPath, CLI], { cwd, env: { npm_lifecycle_event: "npx" } }, "sh");
  await shell.prints(/nap +running/);
  expect((await shell.kill("SIGTERM")).stderr).toMatch(/The run was stopped/);
});

test("a private address is called only where STEPGRAPH_ALLOW_HOSTS names it", async () => {
  expect((await stepgraph(["run", "call.json"], { cwd })).stderr).toContain("http.blocked");
  expect(mock.calls("/call")).toEqual([]);
  expect(JSON.parse((await run("call.json")).stdout)).toMatchObject({ status: 200, body: { ok: true } });
});

test("a module's node runs, prints only to standard error, and can't keep the process alive", async () => {
  const { code, stdout, stderr } = await run("shout.json", "--nodes", "shout.mjs", "--input", '"hi"');
  expect([code, stdout]).toEqual([0, '"HI"\n']);
  expect(stderr).toContain("printed by the node");
  expect(stderr).toMatch(/loud +log: logged by the node/);
});

test("a run loads neither GraphQL nor a database, even with a module's nodes, and leaves no files", async () => {
  const args = ["--import", "./spy.mjs", CLI, "run", "shout.json", "--nodes", "shout.mjs", "--input", '"hi"'];
  expect((await new Command(args, { cwd }).exited).code).toBe(0);
  const loaded = readFileSync(join(cwd, "loaded.txt"), "utf8");
  expect(loaded).toContain("dist/index.js");
  expect(loaded).not.toMatch(/graphql|pothos|drizzle|postgres|pglite|pino|undici|dist\/server/);
  expect(existsSync(join(cwd, ".stepgraph"))).toBe(false);
});

test.for<[string, string[], RegExp]>([
  ["a missing input", [GREET], /"name" is required\. Give it with --input/],
  ["a misspelt input", [GREET, "--input", '{"nmae":"Ada"}'], /did you mean "name"/],
  ["an input that is not JSON", [GREET, "--input", "{name: 1}"], /--input:1:2: Not valid JSON/],
  ["two inputs", [GREET, "--input", "{}", "--input-file", "input.json"], /cannot be used with/],
  ["a missing input file", [GREET, "--input-file", "nowhere.json"], /nowhere\.json: There is no such file/],
  ["a missing workflow file", ["nowhere.json"], /nowhere\.json: There is no such file/],
  ["a folder", ["node_modules"], /node_modules: This is a folder/],
  [
    "a workflow whose node type is not loaded",
    ["shout.json"],
    /shout\.json: node loud, type: error node\.unknown_type/,
  ],
  ["no file at all", [], /missing required argument/],
  ["a workflow with secrets and no database", ["secret.json"], /reads \$secrets \("KEY"\), but .* holds no database/],
])("%s is refused with one message", async ([, args, message]) => {
  const before = readdirSync(cwd);
  expectRefusal(await run(...args), 2, message);
  expect(readdirSync(cwd)).toEqual(before);
});

test("an invalid workflow gets all its problems, and does not run", async () => {
  const { code, stdout, stderr } = await run("broken.json");
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^broken\.json: node text, config\.txet: .*\nbroken\.json: node text, config\.text: .*\n$/);
});
