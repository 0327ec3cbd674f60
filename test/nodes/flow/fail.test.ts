import { expect, test } from "vitest";
import { chain, fail, node } from "../../support/graph.js";
import { errorOf, run } from "../../support/run-in-memory.js";

test("it fails the run with its message, and is not tried again", async () => {
  const result = await run(chain({ a: fail("Order {{ start }} is void", { retry: { delayMs: 0 } }) }), 7);
  expect(result).toMatchObject({
    status: "FAILED",
    output: null,
    error: { code: "node.failed", message: "Order 7 is void", nodeId: "a" },
    runs: { a: { attempts: 1 } },
    fates: { end: "UPSTREAM_FAILED" },
  });
});

test("it needs no message, and takes an object for one as JSON", async () => {
  expect((await errorOf(chain({ a: node("fail") })))?.message).toMatch(/fail node/);
  expect((await errorOf(chain({ a: fail("{{ start }}") }), { a: 1 }))?.message).toBe('{"a":1}');
});
