import { setTimeout as sleep } from "node:timers/promises";
import { MIGRATION_ADVISORY_LOCK_KEY } from "bullmq";
import { describe, expect, test } from "vitest";
import { redisUrl, serverUrl } from "../support/database.js";
import { complaints, endings, type Fleet, newFleet, readiness, statusOf, times } from "../support/fleet.js";
import { freePort } from "../support/free-port.js";
import { chain } from "../support/graph.js";
import { REDIS_PASSWORD, startRedis } from "../support/redis-process.js";
import type { ServerProcess } from "../support/server-process.js";

const TWO_PLACES = { STEPGRAPH_MAX_EXECUTIONS: "2", STEPGRAPH_TAKEOVER_MS: "3000", STEPGRAPH_GRACE_MS: "200" };

/** Fills the instances with runs that are in a call, and queues two more. */
async function fill(fleet: Fleet, servers: ServerProcess[]) {
  const release = fleet.hold("/held");
  const workflowId = await servers[0].publish(chain({ held: fleet.call("/held"), after: fleet.call("/after") }));
  const ids = await times(servers.length * 2 + 2, () => servers[0].launch(workflowId));
  await fleet.called("/held", servers.length * 2);
  return { workflowId, ids, release };
}

async function expectOutage(server: ServerProcess, workflowId: string) {
  await readiness(server, 503);
  expect(await statusOf(server, "/healthz")).toBe(200);
  await expect(server.launch(workflowId)).rejects.toMatchObject({ code: "UNAVAILABLE" });
}

async function expectRecovery(fleet: Fleet, servers: ServerProcess[], ids: string[]) {
  await Promise.all(servers.map((server) => readiness(server, 200)));
  expect(await endings(servers[0], ids)).toEqual(ids.map(() => "SUCCEEDED"));
  expect([fleet.keys("/held").length, fleet.keys("/after").length]).toEqual([ids.length, ids.length]);
  for (const server of servers) {
    expect(complaints(server).length).toBeLessThan(12);
    expect(server.stderr).not.toMatch(/stopped answering/);
  }
}

describe.runIf(serverUrl).concurrent("an outage", () => {
  test.for(["refuse", "swallow"] as const)(
    "of PostgreSQL (%s) is reported, and no instance loses a run or repeats a call",
    async (outage, context) => {
      const fleet = await newFleet(context, TWO_PLACES);
      const relay = await fleet.relay();
      const servers = await times(2, () => fleet.serve("all", { env: { DATABASE_URL: relay.url } }));
      const { ids, release } = await fill(fleet, servers);
      // A start that is answered UNAVAILABLE may still happen, so this one calls nothing.
      const idle = await servers[0].publish(chain({}));
      await Promise.all(servers.map((server) => server.launch(idle)));

      relay.fail(outage);
      release();
      const early = expect(servers[0].launch(idle)).rejects.toMatchObject({ code: "UNAVAILABLE" });
      // For longer than a takeover takes.
      await Promise.all([early, sleep(3500), ...servers.map((server) => expectOutage(server, idle))]);
      if (outage === "refuse") await times(30, () => expect(servers[0].execution(ids[0])).rejects.toThrow());
      relay.mend();
      await expectRecovery(fleet, servers, ids);
    },
  );

  test("at the queue's first use only delays it", async (context) => {
    const fleet = await newFleet(context, TWO_PLACES);
    const relay = await fleet.relay();
    const server = await fleet.serve("all", { env: { STEPGRAPH_DIRECT_DATABASE_URL: relay.url, REDIS_URL: "" } });
    // The connection is lost in the middle of BullMQ's migration, which waits for this lock.
    const lock = `${MIGRATION_ADVISORY_LOCK_KEY}, hashtext('stepgraph_queue')`;
    await fleet.sql.unsafe(`select pg_advisory_lock(${lock})`);
    const { ids, release } = await fill(fleet, [server]);
    const waiters = () =>
      fleet.sql`select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
    await expect.poll(waiters, { timeout: 30_000 }).toHaveLength(1);
    relay.fail("refuse");
    await server.prints(/could not be handed out/);
    relay.mend();
    await fleet.sql.unsafe(`select pg_advisory_unlock(${lock})`);
    release();
    await expectRecovery(fleet, [server], ids);
  });

  test("does not keep an instance from exiting", async (context) => {
    const fleet = await newFleet(context, TWO_PLACES);
    const [database, redis] = [await fleet.relay(), redisUrl ? await fleet.relay(redisUrl) : undefined];
    const server = await fleet.serve("all", { env: { DATABASE_URL: database.url, REDIS_URL: redis?.url } });
    const { release } = await fill(fleet, [server]);
    for (const relay of [database, redis]) relay?.fail("refuse");
    release();
    expect((await server.kill("SIGTERM")).code).toBe(0);
  });
});

describe.runIf(serverUrl && redisUrl).concurrent("Redis", () => {
  test("is killed and comes back empty, and the queued runs go on", async (context) => {
    const redis = await startRedis();
    const fleet = await newFleet(context, { ...TWO_PLACES, REDIS_URL: redis.url });
    const servers = await times(2, () => fleet.serve());
    const { workflowId, ids, release } = await fill(fleet, servers);

    await redis.command.kill();
    await Promise.all(servers.map((server) => expectOutage(server, workflowId)));
    release();
    await fleet.called("/after", 4);
    await startRedis(redis.port);
    await expectRecovery(fleet, servers, ids);
  });

  test("is frozen at the queue's first use, and the queued runs go on when it wakes", async (context) => {
    const redis = await startRedis();
    const fleet = await newFleet(context, { ...TWO_PLACES, REDIS_URL: redis.url });
    const server = await fleet.serve();
    redis.command.child.kill("SIGSTOP");
    const { workflowId, ids, release } = await fill(fleet, [server]);
    await expectOutage(server, workflowId);
    release();
    redis.command.child.kill("SIGCONT");
    await expectRecovery(fleet, [server], ids);
  });

  test("a wrong URL is refused at the start, without its password", async (context) => {
    const [fleet, redis] = await Promise.all([newFleet(context), startRedis()]);
    const cases = [
      [redis.url.replace(REDIS_PASSWORD, "hunter2-wrong"), /WRONGPASS/],
      [`redis://:${REDIS_PASSWORD}@127.0.0.1:${await freePort()}`, /ECONNREFUSED/],
      [`${redis.url}/99`, /DB index/],
    ] as const;
    for (const [url, cause] of cases) {
      const printed = await fleet.serve("worker", { env: { REDIS_URL: url } }).then(() => "It started.", String);
      expect(printed).toMatch(/Cannot use Redis at 127.0.0.1.*Check REDIS_URL/);
      expect(printed).toMatch(cause);
      expect(printed).not.toMatch(/hunter2/);
    }
  });
});
