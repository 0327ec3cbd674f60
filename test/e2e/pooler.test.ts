import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { PREPARED_SETTINGS } from "../../src/store/drivers/statements.js";
import { sql } from "../../src/store/drizzle.js";
import { openDatabase } from "../../src/store/open-database.js";
import { newFolder, newServerLocation, serverUrl } from "../support/database.js";
import { freePort } from "../support/free-port.js";
import { chain, post, set, wait } from "../support/graph.js";
import { startMockService } from "../support/mock-service.js";
import { Command, ServerProcess } from "../support/server-process.js";

const program = [...(process.env.PATH ?? "").split(":"), "/usr/sbin"]
  .map((folder) => join(folder, "pgbouncer"))
  .find(existsSync);

/** With fewer connections than one instance has, so that its statements land on each other's. Gives its URL. */
async function startPooler(direct: string, ...more: string[]): Promise<string> {
  const url = new URL(direct);
  const [folder, port] = await Promise.all([newFolder(), freePort()]);
  writeFileSync(join(folder, "users"), `"${url.username}" "${decodeURIComponent(url.password)}"\n`);
  const settings = [
    "[databases]",
    `* = host=${url.hostname} port=${url.port || 5432}`,
    "[pgbouncer]",
    "listen_addr = 127.0.0.1",
    `listen_port = ${port}`,
    "unix_socket_dir =",
    `auth_type = ${url.password ? "scram-sha-256" : "trust"}`,
    `auth_file = ${join(folder, "users")}`,
    "pool_mode = transaction",
    "default_pool_size = 3",
    ...more,
  ];
  writeFileSync(join(folder, "pgbouncer.ini"), `${settings.join("\n")}\n`);
  // It refuses to run as root.
  const user = process.getuid?.() === 0 ? ["--user", "nobody"] : [];
  await new Command([...user, join(folder, "pgbouncer.ini")], {}, program).prints(/process up/);
  url.host = `127.0.0.1:${port}`;
  return url.href;
}

describe.skipIf(!serverUrl || !program)("behind PgBouncer in transaction mode", async () => {
  const mock = await startMockService();
  afterAll(() => mock.close());

  let direct: string;
  let home: { data: string; env: { DATABASE_URL: string } };
  beforeAll(async () => {
    direct = (await newServerLocation()).url;
    home = { data: await newFolder(), env: { DATABASE_URL: await startPooler(direct) } };
  });

  test("a server without a direct URL refuses to start, and names the variable", async () => {
    const { code, stderr } = await new ServerProcess({ home }).exited;
    expect([code, stderr]).toEqual([1, expect.stringContaining("Set STEPGRAPH_DIRECT_DATABASE_URL")]);
  });

  test("with one, an API instance and a worker carry runs without a fault", async () => {
    const env = { STEPGRAPH_DIRECT_DATABASE_URL: direct };
    const start = (role: string) => ServerProcess.start({ home, env, args: ["--role", role] });
    const [api, worker] = await Promise.all([start("api"), start("worker")]);
    const workflow = await api.publish(chain({ call: post(mock.url("/")), nap: wait(20), echo: set("{{ start }}") }));
    const numbers = Array.from({ length: 60 }, (_, index) => index);
    const ended = await Promise.all(numbers.map(async (n) => api.ended(await api.launch(workflow, n))));
    expect(ended.map(({ output }) => output)).toEqual(numbers);
    expect(mock.calls("/")).toHaveLength(numbers.length);
    expect(api.stderr + worker.stderr).not.toMatch(/"level":[45]0/);
  });

  test("statements also work where it is told to drop the session's settings without a word", async () => {
    const dropped = ["synchronous_commit", "idle_in_transaction_session_timeout", ...Object.keys(PREPARED_SETTINGS)];
    const database = await openDatabase({ url: await startPooler(direct, `ignore_startup_parameters = ${dropped}`) });
    const statement = database.prepare(sql`select current_setting('plan_cache_mode') from pg_sleep(0.002)`);
    const modes = await Promise.all(Array.from({ length: 100 }, () => statement({}))).finally(database.close);
    expect(new Set(modes.flat(2))).toEqual(new Set(["force_generic_plan"]));
  });
});
