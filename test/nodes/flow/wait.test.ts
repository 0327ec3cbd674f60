import { expect, test } from "vitest";
import { chain, edge, fail, fan, graph, node, wait } from "../../support/graph.js";
import { errorOf, run } from "../../support/run-in-memory.js";

const until = chain({ a: node("wait", { until: "{{ start }}" }) });

test("it passes $input on no sooner than `ms` later", async () => {
  const { output, runs } = await run(chain({ a: wait(30) }), { n: 1 });
  expect(output).toEqual({ n: 1 });
  expect(runs.a.durationMs).toBeGreaterThanOrEqual(30);
});

test("it goes on no sooner than `until`", async () => {
  const time = Date.now() + 50;
  const { runs } = await run(until, new Date(time).toISOString());
  expect(runs.end.startedAt).toBeGreaterThanOrEqual(time);
});

test.each(["2001-01-01", "2001-01-01T09:00+02:00", "2001-01-01T09:00:00.123Z"])("%s is past", async (time) => {
  expect((await run(until, time)).status).toBe("SUCCEEDED");
});

test.each(["tomorrow", "2030-02-30", "2030-01-01T09:00:00", 5, null])("%j is no time to wait for", async (time) => {
  expect(await errorOf(until, time)).toMatchObject({ code: "node.config", message: expect.stringMatching(/until/) });
});

test("a negative wait is refused", async () => {
  expect((await errorOf(chain({ a: wait("{{ start }}") }), -1))?.message).toMatch(/config\.ms must be at least 0/);
});

test("it is STOPPED when another node fails", async () => {
  expect((await run(fan({ a: wait(60_000), b: fail("no") }))).fates).toMatchObject({ a: "STOPPED", b: "FAILED" });
});

test("a retry of it is a new attempt, not the old result once more", async () => {
  const a = wait(2, { retry: { attempts: 3, delayMs: 0, when: "true" } });
  const { runs } = await run(graph({ a }, "start > a", edge("a", "end", { condition: "$value.missing > 1" })), {});
  expect(runs.a).toMatchObject({ status: "FAILED", attempts: 3 });
});
