import { setTimeout as sleep } from "node:timers/promises";
import { afterEach, beforeEach, describe, expect, test } from "vitest";
import { nested } from "../support/any-json.js";
import { gate } from "../support/database-tap.js";
import { chain, edge, end, fail, fan, graph, node, numbered, post, set, wait } from "../support/graph.js";
import { hang, type MockService, startMockService } from "../support/mock-service.js";
import { errorOf, outputOf, run } from "../support/run-in-memory.js";
import { eventually } from "../support/runtime.js";

let mock: MockService;
beforeEach(async () => {
  mock = await startMockService();
});
afterEach(() => mock.close());

const calling = (options: object) => chain({ a: post(mock.url("/a"), options) });
const retry = { attempts: 3, delayMs: 1 };

describe("retry", () => {
  test("counts the first try, and sends every try under one idempotency key", async () => {
    mock.on("/a", () => ({ status: 503 }));
    expect(await run(calling({ retry }))).toMatchObject({
      error: { code: "http.status" },
      runs: { a: { attempts: 3 } },
    });
    const keys = mock.calls("/a").map(({ headers }) => headers["idempotency-key"]);
    expect(keys).toEqual([expect.any(String), keys[0], keys[0]]);
  });

  test("ends at the first success, which keeps no error", async () => {
    mock.on("/a", ({ count }) => ({ status: count < 2 ? 429 : 200 }));
    expect((await run(calling({ retry }))).runs.a).toMatchObject({ status: "SUCCEEDED", attempts: 2, error: null });
  });

  test("leaves out what would fail again, unless `when` says otherwise", async () => {
    mock.on("/a", () => ({ status: 404 }));
    const attempts = async (when?: string) => (await run(calling({ retry: { ...retry, when } }))).runs.a.attempts;
    expect(await attempts()).toBe(1);
    expect(await attempts("$error.details.status === 404")).toBe(3);
    expect((await run(chain({ a: set("{{ start.x }}", { retry }) }), {})).runs.a.attempts).toBe(1);
  });

  test("sends the same request each time, though the time and the variables move on", async () => {
    mock.on("/a", () => ({ status: 500 }));
    const a = node("http", { url: mock.url("/a"), json: ["{{ $now }}", "{{ $vars }}"] }, { retry: { delayMs: 10 } });
    const b = node("variable", { assign: [{ name: "n", value: 1 }] });
    await run(graph({ a, pause: wait(2), b }, "start > a > end", "start > pause > b > end"));
    const bodies = mock.calls("/a").map(({ body }) => body);
    expect(bodies).toEqual([bodies[0], bodies[0], bodies[0]]);
  });
});

describe("a timeout", () => {
  test("of a node bounds one attempt, and aborts its call", async () => {
    mock.on("/a", hang);
    const result = await run(calling({ timeoutMs: 50, retry: { attempts: 2, delayMs: 0 } }));
    expect(result).toMatchObject({ error: { code: "node.timeout" }, runs: { a: { attempts: 2 } } });
    await eventually(() => expect(mock.calls("/a").filter(({ aborted }) => !aborted)).toEqual([]));
  });

  test("of the workflow cuts off the call in flight", async () => {
    mock.on("/a", hang);
    expect(await run({ ...calling({}), settings: { timeoutMs: 300 } })).toMatchObject({
      status: "FAILED",
      error: { code: "execution.timeout" },
      fates: { a: "STOPPED", end: "EXECUTION_ENDED" },
    });
  });
});

describe("onError", () => {
  test("port takes the error port alone, and the error is the node's value", async () => {
    mock.on("/a", () => ({ status: 402, json: { why: "funds" } }));
    const nodes = {
      a: post(mock.url("/a"), { onError: "port" }),
      paid: set(1),
      end: end(["{{ $input }}", "{{ a.code }}"]),
    };
    expect(await run(graph(nodes, "start > a > paid", "a.error > end"))).toMatchObject({
      status: "SUCCEEDED",
      output: [{ code: "http.status", details: { status: 402, body: { why: "funds" } } }, "http.status"],
      fates: { a: "FAILED", paid: "UPSTREAM_FAILED" },
    });
  });

  test("continue takes the output with the fallback, which is null by default", async () => {
    expect(await outputOf(chain({ a: fail("no", { onError: "continue" }) }), 1)).toBeNull();
    expect(await outputOf(chain({ a: fail("no", { onError: "continue", fallback: "{{ $error.message }}!" }) }))).toBe(
      "no!",
    );
  });

  test("fails the run where the handling itself fails, and tells of both", async () => {
    const result = await run(chain({ a: fail("first", { onError: "continue", fallback: "{{ $error.nope }}" }) }));
    expect(result).toMatchObject({ status: "FAILED", error: { message: expect.stringMatching(/nope.*first/s) } });
  });

  test("fail lets the call in flight finish, and starts nothing new", async () => {
    mock.on("/slow", () => sleep(20, undefined));
    const nodes = { slow: post(mock.url("/slow")), queued: post(mock.url("/queued")), next: set(1), bad: fail("no") };
    const document = graph(nodes, "start > slow > next", "start > queued", "start > bad > end");
    expect((await run({ ...document, settings: { maxConcurrency: 1 } })).fates).toEqual({
      start: "SUCCEEDED",
      slow: "SUCCEEDED",
      bad: "FAILED",
      queued: "EXECUTION_ENDED",
      next: "EXECUTION_ENDED",
      end: "UPSTREAM_FAILED",
    });
    expect(mock.calls("/queued")).toEqual([]);
  });

  test("handles a failure in the condition of the node's edge", async () => {
    const nodes = { a: set({}, { onError: "port" }), b: set(1), end: end("{{ a.code }}") };
    const document = graph(nodes, "start > a.error > end", edge("a", "b", { condition: "$value.x > 1" }));
    expect(await outputOf(document)).toBe("expression.undefined");
  });
});

test("calls run in parallel up to maxConcurrency, and no further", async () => {
  const full = gate();
  let [inFlight, most] = [0, 0];
  mock.on("/a", async () => {
    most = Math.max(most, ++inFlight);
    if (inFlight === 3) setTimeout(full.open, 20);
    await full.opened;
    inFlight--;
  });
  await outputOf({ ...fan(numbered(10, () => post(mock.url("/a")))), settings: { maxConcurrency: 3 } });
  expect([most, new Set(mock.calls("/a").map(({ headers }) => headers["idempotency-key"])).size]).toEqual([3, 10]);
});

test("a run whose signal has already aborted calls nothing", async () => {
  expect((await run(calling({}), null, { signal: AbortSignal.abort() })).status).toBe("STOPPED");
  expect(mock.calls("/a")).toEqual([]);
});

describe("a limit", () => {
  const limits = { maxValueBytes: 10_000, maxDepth: 10 };
  const failure = (variable: string) => ({
    code: "limit.exceeded",
    iteration: [],
    nodeId: "a",
    message: expect.stringContaining(variable),
  });

  test("refuses an input before anything runs", async () => {
    await expect(run(chain({}), "x".repeat(10_000), { limits })).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
    await expect(run(chain({}), nested(11), { limits })).rejects.toThrow(/STEPGRAPH_MAX_DEPTH/);
  });

  test("fails a node whose output passes it", async () => {
    const doubled = chain({ a: set(["{{ start }}", "{{ start }}"]) });
    expect(await errorOf(doubled, "x".repeat(5000), { limits })).toEqual(failure("STEPGRAPH_MAX_VALUE_BYTES"));
    expect(await errorOf(doubled, nested(10), { limits })).toEqual(failure("STEPGRAPH_MAX_DEPTH"));
  });

  test.each([["x".repeat(9998)], [nested(10)]])("lets a value just within it be passed on (%#)", async (value) => {
    expect(
      await outputOf(chain({ a: set("{{ start }}"), b: wait(1), end: end("{{ b }}") }), value, { limits }),
    ).toEqual(value);
  });
});
