import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { chain, expectRefusal, project } from "../cli/files.js";
import { CLI, Command, stepgraph, until } from "../support/server-process.js";

/** Holds a port, and says nothing to those who connect. */
const sockets: Socket[] = [];
const silent = createServer((socket) => sockets.push(socket.on("error", () => {})));
await once(silent.listen(0, "127.0.0.1"), "listening");
const takenPort = String((silent.address() as AddressInfo).port);
afterAll(() => {
  for (const socket of sockets) socket.destroy();
  silent.close();
});

const cwd = await project({
  "good.json": chain(),
  "more/good.json": chain(),
  "invalid.json": chain({ id: "odd", type: "sett" }),
  "cut.json": '{\n  "name": "Cut"',
  "empty.mjs": "",
  "short/admin.key": "short\n",
});
const files = readdirSync(cwd, { recursive: false });

type Case = [what: string, args: string[], env: Record<string, string>, exitCode: number, message: RegExp];

test.for<Case>([
  ["an unknown flag", ["--verbose"], {}, 2, /unknown option '--verbose'/],
  ["a stray argument", ["good.json"], {}, 2, /too many arguments/],
  ["a port that is no number", ["--port", "80a"], {}, 2, /--port .* whole number up to 65535/],
  ["an empty host", ["--host", ""], {}, 2, /--host .* must be an address/],
  ["an empty data folder", ["--data", ""], {}, 2, /--data must name a folder/],
  ["a short key", [], { STEPGRAPH_SECRET_KEY: "short" }, 2, /STEPGRAPH_SECRET_KEY must have at least 32/],
  ["a short key in the data folder", ["--data", "short"], {}, 2, /The key in .*admin\.key must have at least 16/],
  ["a wrong allowed host", [], { STEPGRAPH_ALLOW_HOSTS: "*" }, 2, /STEPGRAPH_ALLOW_HOSTS has the entry "\*"/],
  ["a wrong log level", [], { STEPGRAPH_LOG_LEVEL: "loud" }, 2, /STEPGRAPH_LOG_LEVEL must be one of/],
  ["a malformed database URL", [], { DATABASE_URL: "mysql://me@db/app" }, 2, /database URL is malformed/],
  ["a module without nodes", ["--nodes", "empty.mjs"], {}, 2, /empty\.mjs: It has no default export/],
  ["a missing file", ["--load", "nowhere"], {}, 2, /nowhere: There is no such file/],
  ["a file that is not JSON", ["--load", "cut.json"], {}, 2, /cut\.json:2:16: Not valid JSON/],
  [
    "an invalid file after a valid one",
    ["--load", "good.json", "--load", "invalid.json"],
    {},
    2,
    /^invalid\.json: node odd/,
  ],
  ["two files of one name", ["--load", "good.json", "--load", "more"], {}, 2, /would replace each other/],
  ["a file in place of the data folder", ["--data", "good.json"], {}, 1, /Cannot read .* Choose a data folder/],
  ["a taken port", ["--port", takenPort], {}, 2, new RegExp(`Port ${takenPort} on 127.0.0.1 is taken`)],
])("%s gets one message, and nothing is stored", async ([, args, env, exitCode, message]) => {
  expectRefusal(await stepgraph(["serve", "--port", "0", ...args], { cwd, env }), exitCode, message);
  expect(readdirSync(cwd)).toEqual(files);
  expect(readdirSync(join(cwd, "short"))).toEqual(["admin.key"]);
});

test("with a database that does not answer, the server is alive but not ready, and then gives one message", async () => {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");

  const env = { DATABASE_URL: `postgres://me:hunter2@127.0.0.1:${takenPort}/app?connect_timeout=2` };
  const command = new Command([CLI, "serve", "--port", String(port)], { cwd, env });
  await until(() => sockets.length);
  const replies = await Promise.all(["healthz", "readyz"].map((path) => fetch(`http://127.0.0.1:${port}/${path}`)));
  expect(replies.map(({ status }) => status)).toEqual([200, 503]);

  const exit = await command.exited;
  expectRefusal(exit, 1, /Cannot use the database "app" at 127\.0\.0\.1:\d+: it is unreachable/);
  expect(exit.stderr).not.toContain("hunter2");
  expect(existsSync(join(cwd, ".stepgraph"))).toBe(false);
});
