import { randomBytes } from "node:crypto";
import postgres from "postgres";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { connect } from "../../src/runtime/cluster/cluster.js";
import { routesOf } from "../../src/store/drivers/routes.js";
import { openDatabase } from "../../src/store/open-database.js";
import { newServerLocation, serverUrl } from "../support/database.js";
import { freePort } from "../support/free-port.js";
import { startTlsRelay } from "../support/relay.js";

async function expectQueueToWork(url: string) {
  await (await openDatabase({ url })).close();
  const { line, queue } = await connect({ directUrl: url, takeoverMs: 6000 });
  try {
    for (const tenant of ["a:b", "7", "a:b"]) await queue.offer(tenant);
    expect([await queue.take(), await queue.take()]).toEqual(["a:b", "7"]);
    await queue.offer("7");
    expect(await queue.take()).toBe("7");
  } finally {
    await Promise.all([queue.close(), line.close()]);
  }
}

test.for([
  ["disable", false],
  ["require", { rejectUnauthorized: false }],
  ["prefer", { rejectUnauthorized: false }],
  ["verify-full", { rejectUnauthorized: true }],
] as const)("the queue takes sslmode=%s as the database does", ([mode, ssl]) => {
  expect(routesOf(`postgres://me@db/app?sslmode=${mode}`)).toMatchObject([
    { config: { ssl }, isTlsOptional: mode === "prefer" },
  ]);
});

describe.runIf(serverUrl)("the queue on PostgreSQL", () => {
  test("works with every URL that the database works with", async () => {
    const { url } = await newServerLocation();
    const { host, pathname } = new URL(url);
    for (const variant of [
      `${url}?sslmode=prefer`,
      `${url}?options=-c%20search_path%3Dpublic&default_transaction_isolation=repeatable%20read`,
      `${url}?query_timeout=1&max=3&connect_timeout=2`,
      `${url.replace(pathname, "/")}?dbname=${pathname.slice(1)}`,
      `${url.replace(host, `127.0.0.1:${await freePort()},${host}`)}?target_session_attrs=read-write`,
    ]) {
      await expectQueueToWork(variant);
    }
  });

  test("works over TLS, and closes there without an error", async () => {
    const relay = await startTlsRelay((await newServerLocation()).url);
    onTestFinished(relay.close);
    await expectQueueToWork(`${relay.url}?ssl=require&channel_binding=disable`);
    await expectQueueToWork(
      `${relay.url}?sslmode=verify-full&sslrootcert=${relay.certificate}&channel_binding=disable`,
    );
  });

  test("needs no right to create schemas if its own is made for it, and else says so at the start", async () => {
    const url = new URL((await newServerLocation()).url);
    const sql = postgres(url.href, { max: 1, onnotice: false });
    const role = `${inject("databasePrefix")}user`;
    const password = randomBytes(8).toString("hex");
    await sql.unsafe(`create role ${role} login password '${password}'; create schema stepgraph authorization ${role}`);
    onTestFinished(() => sql.unsafe(`drop owned by ${role}; drop role ${role}`).then(() => sql.end()));
    Object.assign(url, { username: role, password });

    await expect(expectQueueToWork(url.href)).rejects.toThrow(/Cannot make the queue's schema stepgraph_queue/);
    await sql.unsafe(`create schema stepgraph_queue authorization ${role}`);
    await expectQueueToWork(url.href);
  });
});
