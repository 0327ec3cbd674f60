import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import postgres from "postgres";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Database } from "../../../src/store/database.js";
import { isTransient } from "../../../src/store/drivers/errors.js";
import { sql } from "../../../src/store/drizzle.js";
import { openDatabase } from "../../../src/store/open-database.js";
import { newServerLocation, serverUrl } from "../../support/database.js";

async function open(url: string) {
  const database = await openDatabase({ url });
  onTestFinished(() => database.close());
  return database;
}

async function refusal(url: string): Promise<string> {
  const error = await open(url).catch((thrown) => thrown);
  expect(error.name).toBe("StepgraphError");
  return error.message;
}

async function administer(url: string, statement: string) {
  const client = postgres(url, { onnotice: false });
  await client.unsafe(statement).finally(() => client.end());
}

const changed = (url: string, parts: Partial<URL>) => Object.assign(new URL(url), parts).href;

/** A server of our own on a loopback port, which can go down with all its connections and come up again. */
async function listen(onSocket: (socket: Socket) => void) {
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}));
    onSocket(socket);
  });
  const up = (port: number) => once(server.listen(port, "127.0.0.1"), "listening");
  const down = () => {
    server.close();
    for (const socket of sockets) socket.resetAndDestroy();
    sockets.clear();
  };
  await up(0);
  onTestFinished(down);
  const { port } = server.address() as AddressInfo;
  return { host: `127.0.0.1:${port}`, down, up: () => up(port) };
}

/** Stands in front of the test server. `intercept` sees what the client sends, and may answer in the server's place. */
async function proxyTo(url: string, intercept: (data: Buffer) => Buffer | undefined = () => undefined) {
  const { hostname, port } = new URL(url);
  const proxy = await listen((socket) => {
    const upstream = connect({ host: hostname, port: Number(port || 5432) }).on("error", () => socket.destroy());
    upstream.pipe(socket).on("close", () => upstream.destroy());
    socket.on("data", (data) => {
      const answer = intercept(data);
      if (answer) socket.end(answer);
      else upstream.write(data);
    });
  });
  return { ...proxy, url: changed(url, { host: proxy.host }) };
}

/** What PgBouncer answers to a startup message with a setting that it does not track. */
function refuseSettings(data: Buffer) {
  if (data[0] !== 0 || !/synchronous_commit|plan_cache_mode/.test(data.toString())) return undefined;
  const message = Buffer.from("E....SFATAL\0C08P01\0Munsupported startup parameter: synchronous_commit\0\0");
  message.writeInt32BE(message.length - 1, 1);
  return message;
}

/** The value of an expression by each way of asking, or the error. */
function askBothWays({ orm, prepare }: Database, expression: string) {
  const statement = sql.raw(`select (${expression})::text as value`);
  const answers = [
    orm.execute(statement).then((rows) => (rows as { value: string }[])[0]?.value),
    prepare(statement)({}).then((rows) => rows[0]?.[0]),
  ];
  return Promise.all(answers.map((answer) => answer.catch((error) => error)));
}

describe("opening says how to mend, and never shows the password of,", () => {
  test.each([
    "",
    "user:hunter2@127.0.0.1/db",
    "mysql://user:hunter2@127.0.0.1/db",
    "host=127.0.0.1 password=hunter2",
    "postgres://user:hunter2/db",
    "postgres://user:1/hunter2@127.0.0.1/db",
    "postgres://user:1?hunter2@127.0.0.1/db",
    "postgres://user:hunter2@127.0.0.1:port/db",
  ])("the malformed URL %j", async (url) => {
    const message = await refusal(url);
    expect(message).toMatch(/malformed\. Write it as postgres:\/\//);
    expect(message).not.toContain("hunter2");
  });

  test("a URL with a wrong parameter", async () => {
    const { host } = await listen(() => {});
    const message = await refusal(`postgres://user:hunter2@${host}/db?channel_binding=maybe`);
    expect(message).toBe("Mend the database URL's parameters: channel_binding maybe is not supported.");
  });

  test("a server that is not running", async () => {
    const { host, down } = await listen(() => {});
    down();
    expect(await refusal(` postgresql://user:hunter2@${host}/db\n`)).toBe(
      `Cannot use the database "db" at ${host}: it is unreachable (ECONNREFUSED). ` +
        "Check that PostgreSQL is running, and the host and port in the database URL.",
    );
  });

  test.each([
    ["never answers", () => {}],
    ["hangs up", (socket: Socket) => socket.resume().end()],
    ["speaks HTTP", (socket: Socket) => socket.resume().end("HTTP/1.1 400 Bad Request\r\n\r\n")],
  ])("a server that %s", async (_, onSocket) => {
    const { host } = await listen(onSocket);
    const message = await refusal(`postgres://user:hunter2@${host}/db?connect_timeout=0.3`);
    expect(message).toMatch(new RegExp(`at ${host}: .*Check .*the database URL`));
    expect(message).not.toContain("hunter2");
  });

  test.runIf(serverUrl && new URL(serverUrl).password)("a wrong password", async () => {
    const message = await refusal(changed(serverUrl ?? "", { password: "hunter2" }));
    expect(message).toMatch(/the password of the user ".*" was refused/);
    expect(message).not.toContain("hunter2");
  });
});

describe.runIf(serverUrl)("on PostgreSQL", () => {
  test("a missing database is refused with the statement that makes it", async () => {
    expect(await refusal(changed(serverUrl ?? "", { pathname: "not_made" }))).toContain('CREATE DATABASE "not_made"');
  });

  test("a database that is not in UTF8 is refused", async () => {
    const { url } = await newServerLocation("encoding 'LATIN1' locale 'C' template template0");
    expect(await refusal(url)).toMatch(/its encoding is LATIN1.*ENCODING 'UTF8'/);
  });

  test("a read-only database is refused", async () => {
    const { url } = await newServerLocation();
    expect(await refusal(changed(url, { search: "default_transaction_read_only=on" }))).toContain("it is read-only");
  });

  test("a user needs no right beyond owning our schema, and is told so", async () => {
    const { url } = await newServerLocation();
    const username = `stepgraph_test_${randomBytes(6).toString("hex")}`;
    await administer(url, `create role ${username} login password 'a/b?c@d#e'`);
    onTestFinished(() => administer(url, `drop owned by ${username} cascade; drop role ${username}`));
    const limited = changed(url, { username, password: "a/b?c@d#e" });
    expect(await refusal(limited)).toMatch(/permission denied.*owner of a schema named "stepgraph"/);
    await administer(url, `create schema stepgraph authorization ${username}`);
    expect(await askBothWays(await open(limited), "current_user")).toEqual([username, username]);
  });

  test("commits wait for the disk and dates are ISO, whatever the server's defaults", async () => {
    const { url } = await newServerLocation();
    const alter = `alter database ${new URL(url).pathname.slice(1)} set`;
    await administer(
      url,
      `${alter} synchronous_commit = off; ${alter} datestyle = German; ${alter} timezone = 'Japan'`,
    );
    const database = await open(url);
    expect(await askBothWays(database, "current_setting('synchronous_commit')")).toEqual(["on", "on"]);
    expect(await askBothWays(database, "to_timestamp(0)")).toEqual(Array(2).fill("1970-01-01 00:00:00+00"));
  });

  test("a pooler that refuses our settings is used as long as commits wait for the disk", async () => {
    const { url } = await newServerLocation();
    const pooler = await proxyTo(url, refuseSettings);
    const modes = await askBothWays(await open(pooler.url), "current_setting('plan_cache_mode')");
    expect(modes).toEqual(["auto", "force_generic_plan"]);
    await administer(url, `alter database ${new URL(url).pathname.slice(1)} set synchronous_commit = off`);
    expect(await refusal(pooler.url)).toContain("SET synchronous_commit = on");
  });

  test("each call of a prepared statement is one round trip, and only the first carries its text", async () => {
    let sent: string[] = [];
    const proxy = await proxyTo((await newServerLocation()).url, (data) => void sent.push(data.toString()));
    const statement = (await open(proxy.url)).prepare(sql`select upper(${sql.placeholder("word")}::text)`);
    await statement({ word: "first" });
    sent = [];
    for (let call = 0; call < 300; call++) expect(await statement({ word: "a" })).toEqual([["A"]]);
    expect(sent).toHaveLength(300);
    expect(sent.join()).not.toContain("upper");
  });

  test("statements fail as transient while the server is down, and work again once it is back", async () => {
    const proxy = await proxyTo((await newServerLocation()).url);
    const database = await open(proxy.url);
    expect(await askBothWays(database, "1")).toEqual(["1", "1"]);
    const inFlight = askBothWays(database, "pg_sleep(30)");
    const cut = await database.orm
      .transaction(async (transaction) => {
        proxy.down();
        await transaction.execute(sql`select 1`);
      })
      .catch((error) => error);
    const errors = [cut, ...(await inFlight)];
    for (let attempt = 0; attempt < 4; attempt++) errors.push(...(await askBothWays(database, "1")));
    expect(errors.filter((error) => !isTransient(error))).toEqual([]);
    await proxy.up();
    await expect.poll(() => askBothWays(database, "2"), { timeout: 10_000 }).toEqual(["2", "2"]);
  });

  test("a session that the server ends fails as transient, and is replaced", async () => {
    const database = await open((await newServerLocation()).url);
    const errors = await askBothWays(database, "pg_terminate_backend(pg_backend_pid())");
    expect(errors.map(isTransient)).toEqual([true, true]);
    expect(await askBothWays(database, "1")).toEqual(["1", "1"]);
  });

  test("a statement that gets no answer in time fails as transient", async () => {
    const database = await open(changed((await newServerLocation()).url, { search: "query_timeout=0.2" }));
    expect((await askBothWays(database, "pg_sleep(30)")).map(isTransient)).toEqual([true, true]);
  });
});
