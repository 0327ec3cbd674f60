import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { z } from "zod";
import { type PoolOptions, SandboxPool } from "../../../src/adapters/sandbox/pool.js";
import { openThread } from "../../../src/adapters/sandbox/thread-channel.js";
import { defineNode } from "../../../src/graph/node-type.js";
import { chain, node } from "../../support/graph.js";
import { run } from "../../support/run-in-memory.js";

const { signal } = new AbortController();
const poolOf = (options: Partial<PoolOptions>) =>
  new SandboxPool({ open: openThread, size: 2, share: 1, isStateful: false, tenureMs: 0, idleMs: 1000, ...options });

test("an owner past its share waits while another is served, and an idle pool empties", async () => {
  const pool = poolOf({});
  const first = await pool.acquire("a", signal);
  const waiting = pool.acquire("a", signal);
  const other = await pool.acquire("b", signal);
  expect([await Promise.race([waiting, "waits"]), pool.size]).toEqual(["waits", 2]);
  pool.release(first);
  expect(await waiting).toBe(first);
  pool.release(first);
  pool.release(other);
  await expect.poll(() => pool.size, { timeout: 10_000 }).toBe(0);
  expect([first.isAlive, other.isAlive]).toEqual([false, false]);
});

test("owners take turns, and a call that was stopped leaves the queue", async () => {
  const pool = poolOf({ size: 1 });
  const held = await pool.acquire("a", signal);
  const stopped = new AbortController();
  const left = pool.acquire("c", stopped.signal);
  const served: string[] = [];
  const calls = ["a", "a", "a", "b"].map(async (owner) => {
    const sandbox = await pool.acquire(owner, signal);
    served.push(owner);
    pool.release(sandbox);
  });
  stopped.abort(new Error("Stopped"));
  await expect(left).rejects.toThrow("Stopped");
  pool.release(held);
  await Promise.all(calls);
  expect(served).toEqual(["a", "b", "a", "a"]);
});

test("a full pool of stateful sandboxes ends one rather than pass it on", async () => {
  const pool = poolOf({ size: 1, isStateful: true, tenureMs: 300, idleMs: 60_000 });
  const first = await pool.acquire("a", signal);
  pool.release(first);
  const second = await pool.acquire("b", signal);
  expect([first.isAlive, second.isAlive, pool.size]).toEqual([false, true, 1]);
  second.destroy();
  pool.release(second);
  expect(pool.size).toBe(0);
});

test("a node's timeout stands still during an untimed wait, and runs on after it", async () => {
  const patient = defineNode({
    name: "patient",
    description: "Waits off the clock, then perhaps for ever.",
    config: z.object({ hangs: z.boolean() }),
    async run(context) {
      await context.untimed(sleep(300));
      return context.config.hangs ? new Promise<never>(() => {}) : "done";
    },
  });
  const outcomeOf = (hangs: boolean) =>
    run(chain({ a: node("patient", { hangs }, { timeoutMs: 100 }) }), null, { nodeTypes: [patient] });
  expect((await outcomeOf(false)).output).toBe("done");
  expect((await outcomeOf(true)).error?.code).toBe("node.timeout");
});
