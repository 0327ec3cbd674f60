import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { now } from "../../src/runtime/clock.js";
import { memorySlots } from "../../src/runtime/local/memory-stores.js";
import { RateLimitStore } from "../../src/store/rate-limits.js";
import { chain, looping, node } from "../support/graph.js";
import { eventually, skipTime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const HOUR = 3_600_000;

/** Runtimes with a node type `call`, which notes when it ran and gives the number of its attempt. */
function probe() {
  const times: number[] = [];
  const type = defineNode({
    name: "call",
    description: "",
    config: z.strictObject({}),
    sideEffects: true,
    run({ attempt }) {
      times.push(now());
      return attempt;
    },
  });
  return { times, open: () => world.open({ nodeTypes: [type] }) };
}

const call = (rateLimit: object) => node("call", {}, { rateLimit });
const many = (count: number, rateLimit: object) =>
  looping(node("for_each", { items: new Array(count).fill(0), concurrency: count }), { a: call(rateLimit) });

/** The shortest time that holds one call more than `calls`. */
const tightest = (times: number[], calls: number) =>
  Math.min(...times.slice(calls).map((time, index) => time - times[index]));

test("no window holds more than its calls, though a slow statement makes the first ones late", async () => {
  const { times, open } = probe();
  const runtime = await open();
  const workflow = await runtime.publish(many(20, { calls: 5, periodMs: 200 }));
  // The first commit starts the calls, and the statement after it gets their first turn.
  runtime.tap.onCommit = (send) => (runtime.tap.commits === 2 ? sleep(150).then(send) : send());
  await runtime.outputOf(await runtime.start(workflow));
  expect(times).toHaveLength(20);
  expect(tightest(times, 5)).toBeGreaterThanOrEqual(200);
});

test("a name is shared by a tenant's workflows and processes, but not with other names, nodes or tenants", async () => {
  const { times, open } = probe();
  const [first, second] = [await open(), await open()];
  const limit = { calls: 3, periodMs: HOUR };
  const named = { ...limit, name: "crm" };
  const started = await Promise.all(
    [first, second].map(async (each) => each.start(await each.publish(many(4, named)))),
  );
  await Promise.all(
    started.map((each) => eventually(async () => expect((await first.executions.get(each)).status).toBe("WAITING"))),
  );
  expect(times).toHaveLength(3);

  await first.outputOf(await first.start(await first.publish(many(3, named), "other")));
  for (const apart of [{ ...limit, name: "mail" }, limit, limit]) await first.outputOf(await first.run(many(3, apart)));
  expect(times).toHaveLength(15);
});

test("a far turn waits on a stored timer, outlives a restart, and is no attempt", async () => {
  const { times, open } = probe();
  const first = await open();
  const workflow = await first.publish(chain({ a: call({ calls: 1, periodMs: HOUR }) }));
  await first.finish(workflow);
  const waiting = await first.reaches(await first.start(workflow), "WAITING");
  const [{ owner, due }] = await world.query(
    `select owner, (extract(epoch from wake_at) * 1000)::float8 as due from stepgraph.executions where id = '${waiting.id}'`,
  );
  expect([owner, (await first.fates(waiting)).a]).toEqual([null, "WAITING"]);

  await first.close(0);
  const runtime = await open();
  skipTime(Number(due) - Date.now() - 1000);
  await runtime.recover();
  expect(await runtime.outputOf(waiting)).toBe(1);
  expect(tightest(times, 1)).toBeGreaterThanOrEqual(HOUR);
  const { edges } = await runtime.history.nodeRuns(await runtime.executions.get(waiting), { nodeId: "a" });
  expect(edges[0].node.attempts).toBe(1);
});

test("a call whose turn was missed while no process ran does not crowd the others", async () => {
  const { times, open } = probe();
  const first = await open();
  const waiting = await first.reaches(
    await first.start(await first.publish(many(4, { calls: 1, periodMs: HOUR }))),
    "WAITING",
  );
  await first.close(0);
  skipTime(10 * HOUR);
  const runtime = await open();
  await runtime.recover();
  await eventually(() => expect(times).toHaveLength(2));
  await runtime.reaches(waiting, "WAITING");
  expect(times).toHaveLength(2);
});

test("a stop while a call waits for a near turn keeps it from being made", async () => {
  const { times, open } = probe();
  const runtime = await open();
  const started = await runtime.start(await runtime.publish(many(2, { calls: 1, periodMs: 900 })));
  await eventually(() => expect(times).toHaveLength(1));
  await runtime.executions.stop(started);
  await sleep(1000);
  expect(times).toHaveLength(1);
});

test.each([
  ["the database", () => new RateLimitStore(world.database)],
  ["memory", memorySlots],
])("turns that are set aside at once in %s fill each window and no more", async (_, make) => {
  const slots = make();
  const limit = { tenant: "default", name: "n", calls: 5, periodMs: 1000, now: 0 };
  const turns = await Promise.all([3, 5, 1, 4, 2, 5].map((count) => slots.reserve({ ...limit, count })));
  expect(turns.flat().sort((a, b) => a - b)).toEqual([0, 1000, 2000, 3000].flatMap((time) => new Array(5).fill(time)));
});

test("a call whose stored timer rings half a second late keeps its turn under a long period", async () => {
  const { times, open } = probe();
  const [first, runtime] = [await open(), await open()];
  const waiting = await first.reaches(
    await first.start(await first.publish(many(2, { calls: 1, periodMs: HOUR }))),
    "WAITING",
  );
  const [{ due }] = await world.query(
    "select (extract(epoch from wake_at) * 1000)::float8 as due from stepgraph.executions",
  );
  await first.close(0);
  // The clock stands still, so that how busy the machine is doesn't count.
  vi.useFakeTimers({ toFake: ["Date"], now: Number(due) + 500 });
  await runtime.recover();
  await sleep(300);
  skipTime(400);
  await runtime.outputOf(waiting);
  expect(times).toHaveLength(2);
});

test("a stopped run gives its turns back, but not the ones that it used", async () => {
  const { times, open } = probe();
  const runtime = await open();
  const rateLimit = { name: "api", calls: 2, periodMs: HOUR };
  const stopped = await runtime.start(await runtime.publish(many(21, rateLimit)));
  await runtime.executions.stop(await runtime.reaches(stopped, "WAITING"));

  const lastTurn = async () => Number((await world.query("select max(taken_at) from stepgraph.rate_slots"))[0].max);
  await eventually(async () => expect(Math.abs((await lastTurn()) - times[1])).toBeLessThan(10_000));
  await runtime.reaches(await runtime.start(await runtime.publish(many(1, rateLimit))), "WAITING");
  expect(times).toHaveLength(2);
  expect(((await lastTurn()) - times[0]) / HOUR).toBeCloseTo(1, 1);
});
