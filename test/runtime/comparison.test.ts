import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { Comparison } from "../../src/runtime/history/comparison.js";
import type { Execution } from "../../src/store/executions.js";
import type { Json } from "../../src/values/json.js";
import { chain, end, fail, looping, node, set } from "../support/graph.js";
import { type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const each = (items: unknown, config = {}) => node("for_each", { items, output: null, ...config });

/** One execution of each of two versions of a workflow. */
async function runBoth(runtime: TestRuntime, left: Json, right: Json, inputs: Json[] = []) {
  const workflow = await runtime.publish(left);
  const a = await runtime.finish(workflow, inputs[0]);
  await runtime.workflows.update(workflow, right, { publish: true });
  return [a, await runtime.finish(workflow, inputs[1])] as const;
}

async function differing(runtime: TestRuntime, [a, b]: readonly [Execution, Execution], first = 1000) {
  const comparison = new Comparison(runtime.history, a, b);
  const lines: string[] = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await comparison.nodeRuns({ first, after });
    for (const { nodeId, iteration, left, difference } of page.edges.map(({ node }) => node)) {
      const what = difference ? [difference.aspect, ...difference.path].join(".") : left ? "left" : "right";
      lines.push(`${nodeId}${iteration} ${what}`);
    }
    [after, more] = [page.edges.at(-1)?.cursor, page.hasNextPage];
  }
  return lines;
}

test("runs are matched by id across versions, and listed in order whatever the size of the page", async () => {
  const runtime = await world.open();
  const both = await runBoth(
    runtime,
    chain({ gone: set(0), same: set({ x: 1, y: 2 }), a: set({ list: [1, 2] }), no: fail("A") }),
    chain({ same: set({ y: 2, x: 1 }), added: set(0), a: set({ list: [1, 3] }), no: fail("B"), late: set(0) }),
  );
  const expected = ["gone left", "added right", "a INPUT.values.list.1", "no INPUT.message", "late right"];
  for (const first of [1, 2, 100]) expect(await differing(runtime, both, first)).toEqual(expected);
  expect(await new Comparison(runtime.history, ...both).differences()).toEqual([
    { aspect: "ERROR", path: ["message"], left: "A", right: "B" },
  ]);
  expect(await differing(runtime, [both[0], both[0]])).toEqual([]);
});

test("long loops are compared round by round, and an early difference is found early", async () => {
  const runtime = await world.open();
  // So long that the first page of each journal is under a fifth of it, even when a quick engine fills every chunk.
  const both = await runBoth(
    runtime,
    looping(each(upTo(18_000)), { a: set("{{ $item }}") }),
    looping(each(upTo(18_002), { concurrency: 32 }), { a: set("{{ [5, 9000].includes($item) ? 0 : $item }}") }),
  );
  runtime.tap.read = 0;
  const all = await differing(runtime, both, 2);
  expect(all.filter((line) => line.startsWith("a"))).toEqual([
    "a5 INPUT.values",
    "a9000 INPUT.values",
    "a18000 right",
    "a18001 right",
  ]);
  runtime.tap.read = 0;
  await new Comparison(runtime.history, ...both).nodeRuns({ first: 0 });
  expect(runtime.tap.read).toBeLessThan(runtime.tap.written / 5);
});

test("a large value that both have is never loaded, even beside a small one that differs", async () => {
  const writer = await world.open();
  const text = randomBytes(100_000).toString("hex");
  const document = chain({ a: set("{{ start.text }}"), end: end("{{ start }}") });
  const both = await runBoth(writer, document, document, [
    { text, n: 1 },
    { text, n: 2 },
  ]);
  const runtime = await world.open();
  expect((await differing(runtime, both)).map((line) => line.split(" ")[0])).toEqual(["start", "end"]);
  expect(await new Comparison(runtime.history, ...both).differences()).toEqual([
    { aspect: "INPUT", path: ["n"], left: 1, right: 2 },
    { aspect: "OUTPUT", path: ["n"], left: 1, right: 2 },
  ]);
  expect(runtime.tap.read).toBeLessThan(text.length / 10);
});

test("large values are compared by what they hold when their digests differ", async () => {
  const runtime = await world.open();
  const entries = upTo(1000).map((n) => [`key${n}`, n]);
  const [forwards, backwards] = [Object.fromEntries(entries), Object.fromEntries(entries.toReversed())];
  const document = chain({});
  expect(await differing(runtime, await runBoth(runtime, document, document, [forwards, backwards]))).toEqual([]);
  const changed = await runBoth(runtime, document, document, [forwards, { ...backwards, key7: null }]);
  expect((await differing(runtime, changed))[0]).toBe("start OUTPUT.key7");
});
