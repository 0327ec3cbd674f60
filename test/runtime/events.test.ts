import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { atEveryStatement, FAULTS, restart } from "../support/faults.js";
import { chain, graph, node, set } from "../support/graph.js";
import { eventually, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const awaiting = (config = {}) => chain({ a: node("wait_event", { key: "{{ start }}", ...config }) });
const atRest = () =>
  eventually(async () =>
    expect(await world.query("select from stepgraph.executions where owner is not null")).toEqual([]),
  );

test("an event goes to all who wait for its key, however long before or after it they came", async () => {
  const first = await world.open();
  const workflow = await first.publish(awaiting());
  const [a, b, other] = await Promise.all(["k", "k", "other"].map((input) => first.start(workflow, { input })));
  await first.reaches(other, "WAITING").then(atRest);

  const runtime = await restart(world, first);
  expect(await runtime.sendEvent("default", "k", { paid: "\0" })).toBe(true);
  expect(await runtime.sendEvent("default", "k", "a repeat")).toBe(false);
  const late = await runtime.start(workflow, { input: "k" });
  for (const each of [a, b, late]) expect(await runtime.outputOf(each)).toEqual({ paid: "\0" });
  expect((await runtime.executions.get(other)).status).toBe("WAITING");
});

test("an event that races with its wait is never missed, from whichever process it comes", async () => {
  const runtimes = [await world.open(), await world.open()];
  const workflow = await runtimes[0].publish(awaiting());
  const races = Array.from({ length: 40 }, async (_, index) => {
    await sleep(index * 3);
    const sending = sleep(index % 10).then(() => runtimes[index % 2].sendEvent("default", `k${index}`, index));
    const [started] = await Promise.all([runtimes[0].start(workflow, { input: `k${index}` }), sending]);
    expect(await runtimes[0].outputOf(started)).toBe(index);
  });
  await Promise.all(races);
});

test("an event that came early beats the expiry, however slow the database is", async () => {
  const runtime = await world.open();
  await runtime.sendEvent("default", "k", "early");
  runtime.tap.onRead = (send) => sleep(50).then(send);
  expect(await runtime.history.output(await runtime.run(awaiting({ expiresMs: 1 }), "k"))).toBe("early");
});

test("with no event in time it takes its timeout port, or fails where that is not wired", async () => {
  const runtime = await world.open();
  const nodes = { a: node("wait_event", { key: "k", expiresMs: 10 }), late: set("late") };
  expect(await runtime.outputOf(await runtime.run(graph(nodes, "start > a > end", "a.timeout > late > end")))).toBe(
    "late",
  );
  expect((await runtime.errorOf(await runtime.run(awaiting({ expiresMs: 10 }), "k")))?.code).toBe("node.timeout");
});

test.each(FAULTS)("an event that is stored is delivered, after $name at any statement", async (fault) => {
  let count = 0;
  const statements = await atEveryStatement(world, fault, async (first) => {
    const key = `k${count++}`;
    const waiting = await first.reaches(await first.start(await first.publish(awaiting()), { input: key }), "WAITING");
    await atRest();
    return {
      act: () => first.sendEvent("default", key, "paid"),
      async check(runtime) {
        const isStored = await runtime.findEvent("default", key);
        if (!isStored) await runtime.sendEvent("default", key, "paid");
        expect(await runtime.outputOf(waiting)).toBe("paid");
      },
    };
  });
  expect(statements).toBeGreaterThan(3);
});

test("an event whose sender was told of a fault, but which was stored, is delivered without a restart", async () => {
  const runtime = await world.open();
  const waiting = await runtime.reaches(
    await runtime.start(await runtime.publish(awaiting()), { input: "k" }),
    "WAITING",
  );
  await atRest();
  runtime.tap.breakStatement(1, { isApplied: true });
  await expect(runtime.sendEvent("default", "k", "paid")).rejects.toThrow();
  expect(await runtime.outputOf(waiting)).toBe("paid");
});

test("one that was not stored wakes nobody", async () => {
  const runtime = await world.open();
  const waiting = await runtime.reaches(
    await runtime.start(await runtime.publish(awaiting()), { input: "k" }),
    "WAITING",
  );
  await atRest();
  runtime.tap.breakStatement(1);
  await expect(runtime.sendEvent("default", "k", "lost")).rejects.toThrow();
  await sleep(100);
  await runtime.sendEvent("default", "k", "paid");
  expect(await runtime.outputOf(waiting)).toBe("paid");
});

test("another tenant's event of the same key is another event", async () => {
  const runtime = await world.open();
  await runtime.sendEvent("early", "k", "not ours");
  const waiting = await runtime.reaches(
    await runtime.start(await runtime.publish(awaiting()), { input: "k" }),
    "WAITING",
  );
  await runtime.sendEvent("late", "k", "not ours");
  expect(await runtime.sendEvent("default", "k", "ours")).toBe(true);
  expect(await runtime.outputOf(waiting)).toBe("ours");
});

test("a bad key or too large a payload is refused, and stores nothing", async () => {
  const runtime = await world.open({ limits: { maxValueBytes: 100 } });
  for (const key of ["", "k".repeat(1001)]) {
    await expect(runtime.sendEvent("default", key, 1)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  }
  await expect(runtime.sendEvent("default", "k", "x".repeat(200))).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  expect(await world.query("select from stepgraph.events")).toEqual([]);
});

test("a key with a null in it is refused, or unrelated runs would share its event", async () => {
  const runtime = await world.open();
  await runtime.sendEvent("default", "paid:", "another's");
  const run = await runtime.run(awaiting({ key: "paid:{{ start.order }}" }), { order: null });
  expect(await runtime.errorOf(run)).toMatchObject({ code: "expression.invalid" });
});
