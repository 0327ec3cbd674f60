// The life of one data folder, in order: each boot takes seconds, so the tests share them.

import { existsSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { chain, expectRefusal, post, project, SHOUT_MODULE, SHOUT_WORKFLOW } from "../cli/files.js";
import { serverUrl } from "../support/database.js";
import { hang, startMockService } from "../support/mock-service.js";
import { Command, newHome, PROJECT, SECRET_KEY, ServerProcess, stepgraph, until } from "../support/server-process.js";

const SECRET = "s3cret-of-the-test";
const PAGE = "https://app.example.com";
const WORKFLOWS = "{ workflows { nodes { id name published { number } } } }";

const mock = await startMockService();
afterAll(() => mock.close());

const cwd = await project({
  "shout.mjs": SHOUT_MODULE,
  "shout.json": { ...SHOUT_WORKFLOW, name: "Shout" },
  "secret.json": chain({
    id: "call",
    type: "http",
    config: { url: mock.url("/secret"), headers: { "x-token": "{{ $secrets.TOKEN }}" } },
  }),
});
const plain = await newHome();
// The pasted command must survive a path like this.
const home = { ...plain, data: `${plain.data} of O'Brien $HOME` };
if (existsSync(plain.data)) renameSync(plain.data, home.data);

const options = {
  home,
  cwd,
  args: ["--load", join(PROJECT, "examples"), "--load", "shout.json", "--nodes", "shout.mjs"],
  env: { STEPGRAPH_ADMIN_KEY: "", STEPGRAPH_SECRET_KEY: "", STEPGRAPH_CORS_ORIGINS: PAGE, STEPGRAPH_MAX_DEPTH: "20" },
};
const keyIn = (file: string) => readFileSync(join(home.data, file), "utf8").trim();
const runWithSecret = () =>
  stepgraph(["run", "secret.json", "--data", home.data], {
    cwd,
    env: { ...home.env, STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" },
  });

let server: ServerProcess;
let firstWorkflows: { id: string; name: string }[];
let unfinished: string;

const idOf = (name: string) => firstWorkflows.find((workflow) => workflow.name === name)?.id as string;

describe("a server that is given no keys", () => {
  beforeAll(async () => {
    server = await ServerProcess.start(options);
    server.key = keyIn("admin.key");
    firstWorkflows = (await server.ask(WORKFLOWS)).nodes;
    await server.ask('mutation($value: String!) { setSecret(name: "TOKEN", value: $value) }', { value: SECRET });
  });

  test("makes them for the owner alone, and prints where the key is but never a key", () => {
    expect(server.stdout).toContain(join(home.data, "admin.key"));
    for (const file of ["admin.key", "secret.key"]) {
      expect(statSync(join(home.data, file)).mode & 0o777).toBe(0o600);
      expect(server.stdout + server.stderr).not.toContain(keyIn(file));
    }
    expect(keyIn("admin.key")).not.toBe(keyIn("secret.key"));
  });

  test("prints a command that runs an example", async () => {
    const [command] = await server.prints(/curl .*\\\n.*\n/);
    const { stdout } = await new Command(["-c", command], {}, "sh").exited;
    expect(JSON.parse(stdout).data.startExecution).toMatchObject({
      status: "SUCCEEDED",
      output: { totalCents: 10_530 },
    });
  });

  test("logs JSON lines to standard error", () => {
    const lines = server.stderr.trim().split("\n");
    expect(lines.map((line) => JSON.parse(line))).toContainEqual(
      expect.objectContaining({ level: 30, msg: "Serving." }),
    );
  });

  test("runs a loaded file with a module's node type", async () => {
    expect((await server.ended(await server.launch(idOf("Shout"), "hi"))).output).toBe("HI");
  });

  test("applies the limits and origins of its environment", async () => {
    const deep = JSON.parse("[".repeat(21) + "]".repeat(21));
    await expect(server.launch(idOf("Shout"), deep)).rejects.toThrow(/20 \(STEPGRAPH_MAX_DEPTH\)/);
    const { headers } = await server.post("{ __typename }", {}, { origin: PAGE });
    expect(headers.get("access-control-allow-origin")).toBe(PAGE);
  });

  test.skipIf(serverUrl)("keeps its folder from a second server, and from a run that needs secrets", async () => {
    expectRefusal(await new ServerProcess(options).exited, 1, /The data folder .* is in use by another Stepgraph/);
    expectRefusal(await runWithSecret(), 1, /which a server is using\. Start the workflow through that server/);
    expect((await fetch(`${server.origin}/readyz`)).status).toBe(200);
  });
});

describe("once that server is killed in mid-call", () => {
  beforeAll(async () => {
    mock.on("/unfinished", ({ count }) => (count === 1 ? hang() : undefined));
    unfinished = await server.launch(await server.publish(chain(post("call", mock.url("/unfinished")))));
    await until(() => mock.calls("/unfinished").length);
    await server.kill();
  });

  test("`run` reads its secrets, shows none, and leaves its executions alone", async () => {
    mock.on("/secret", ({ headers }) => ({ json: headers["x-token"] }));
    const { code, stdout, stderr } = await runWithSecret();
    expect([code, JSON.parse(stdout).body]).toEqual([0, "***"]);
    expect(stderr).not.toContain(SECRET);
    expect(mock.calls("/secret").map(({ headers }) => headers["x-token"])).toEqual([SECRET]);
    expect(mock.calls("/unfinished")).toHaveLength(1);
  });

  test("a start with another secret key is refused before anything is recovered", async () => {
    const env = { ...options.env, STEPGRAPH_SECRET_KEY: SECRET_KEY };
    expectRefusal(await new ServerProcess({ ...options, env }).exited, 1, /encrypted under another key/);
    expect(mock.calls("/unfinished")).toHaveLength(1);
  });

  test("a start without the secret key is refused, and makes no new one", async () => {
    const file = join(home.data, "secret.key");
    renameSync(file, `${file}.away`);
    const exit = await new ServerProcess(options).exited;
    const wasMade = existsSync(file);
    renameSync(`${file}.away`, file);
    expectRefusal(exit, 2, /The key that opens the stored secrets is missing/);
    expect(wasMade).toBe(false);
  });

  test("a restart keeps the key and the workflows, and adds a version only for a changed file", async () => {
    const { key } = server;
    writeFileSync(
      join(cwd, "shout.json"),
      JSON.stringify({ ...SHOUT_WORKFLOW, name: "Shout", description: "Changed." }),
    );
    server = await server.restart();
    server.key = key;
    const loaded = (await server.ask(WORKFLOWS)).nodes.filter(({ name }) => name !== "Chain");
    expect(firstWorkflows).toHaveLength(8);
    expect(loaded).toEqual(
      firstWorkflows.map((each) => ({ ...each, published: { number: each.name === "Shout" ? 2 : 1 } })),
    );
    expect((await server.ended(unfinished)).status).toBe("SUCCEEDED");
  });
});
