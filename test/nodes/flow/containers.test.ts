import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../../src/graph/node-type.js";
import { assign, edge, end, fail, graph, inside, looping, node, set, wait, when } from "../../support/graph.js";
import { errorOf, outputOf, run } from "../../support/run-in-memory.js";

const HOUR = 3_600_000;
const each = (config = {}, options?: object) => node("for_each", { items: "{{ start }}", ...config }, options);
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

/** A node type with side effects that takes `ms`, gives its input, and notes what it was given. */
function probe() {
  const seen = { inputs: [] as unknown[], open: 0, mostOpen: 0 };
  const type = defineNode({
    name: "probe",
    description: "",
    config: z.strictObject({ ms: z.number().default(2) }),
    sideEffects: true,
    async run({ config, input }) {
      seen.inputs.push(input);
      seen.mostOpen = Math.max(seen.mostOpen, ++seen.open);
      await sleep(config.ms);
      seen.open--;
      return input;
    },
  });
  return { seen, options: { nodeTypes: [type] } };
}

describe("for_each", () => {
  test("gives its results in item order, whichever round ends first", async () => {
    const document = looping(each({ concurrency: 3, output: "{{ [$index, a] }}" }), { a: wait("{{ $item }}") });
    expect(await outputOf(document, [30, 1, 15])).toEqual({
      results: [
        [0, 30],
        [1, 1],
        [2, 15],
      ],
      errors: [],
    });
  });

  test("takes an empty list or an empty body as ordinary, and fails on what is no list", async () => {
    expect(await outputOf(looping(each(), { a: fail("never") }), [])).toEqual({ results: [], errors: [] });
    expect(await outputOf(looping(each({ output: "{{ $item + 1 }}" }), {}), [1, 2])).toMatchObject({ results: [2, 3] });
    expect(await errorOf(looping(each(), {}), { a: 1 })).toMatchObject({
      nodeId: "loop",
      message: expect.stringContaining("items"),
    });
  });

  test("keeps no values with an output of null", async () => {
    expect(await outputOf(looping(each({ output: null }), { a: set(1) }), [1, 2])).toEqual({ results: [], errors: [] });
  });

  test("deals its items out in batches, the last of them short", async () => {
    const output = await outputOf(looping(each({ batchSize: 2 }), { a: set("{{ $input }}") }), upTo(5));
    expect(output).toMatchObject({ results: [[0, 1], [2, 3], [4]] });
  });

  test("shows no round what an earlier one gave", async () => {
    const body = inside("loop", { check: when("$item"), yes: set("yes"), seen: set("{{ yes }}") });
    const document = graph(
      { loop: each(), ...body },
      "start > loop > end",
      "check.true > yes > seen",
      "check.false > seen",
    );
    expect(await outputOf(document, [true, false, true])).toMatchObject({ results: ["yes", null, "yes"] });
  });

  test.each([
    ["null", [2, null, 6]],
    ["drop", [2, 6]],
  ])("with onItemError %s lists a failed round and goes on", async (onItemError, results) => {
    const expected = { results, errors: [{ index: 1, code: "expression.undefined", message: expect.any(String) }] };
    const items = [{ n: 1 }, {}, { n: 3 }];
    expect(await outputOf(looping(each({ onItemError }), { a: set("{{ $item.n * 2 }}") }), items)).toEqual(expected);
    expect(await outputOf(looping(each({ onItemError, output: "{{ $item.n * 2 }}" }), {}), items)).toEqual(expected);
  });

  test("otherwise starts no new round, lets the open ones finish, and names the node and round", async () => {
    const { seen, options } = probe();
    const body = { a: node("probe", { ms: "{{ $item.ms }}" }), b: set("{{ $item.n + 1 }}"), c: node("probe") };
    const items = [{ ms: 60, n: 1 }, { ms: 0 }, { ms: 0, n: 3 }];
    const { error, fates } = await run(looping(each({ concurrency: 2 }), body), items, options);
    expect(error).toMatchObject({ code: "expression.undefined", nodeId: "b", iteration: [1] });
    expect([seen.inputs, fates.loop, fates.end]).toEqual([[items[0], items[1], 2], "FAILED", "UPSTREAM_FAILED"]);
  });

  test("follows its own onError", async () => {
    const loop = each({}, { onError: "continue", fallback: "{{ $error.message }}" });
    expect(await outputOf(looping(loop, { a: fail("Round {{ $index }}.") }), [1, 2])).toBe("Round 0.");
  });

  test("loses no append of rounds that run at once", async () => {
    const body = { a: wait("{{ $item % 3 }}"), b: assign({ name: "all", operation: "append", value: "{{ $item }}" }) };
    const nodes = { loop: each({ concurrency: 10 }), ...inside("loop", body), end: end("{{ $vars.all }}") };
    const all = (await outputOf(
      { ...graph(nodes, "start > loop > end", "a > b"), variables: { all: [] } },
      upTo(40),
    )) as number[];
    expect(all.toSorted((a, b) => a - b)).toEqual(upTo(40));
  });
});

describe("while_loop", () => {
  const counting = (config = {}) =>
    looping(node("while_loop", { state: 0, condition: "$state < start", ...config }), { a: set("{{ $input + 1 }}") });

  test("checks its condition before each round, the first among them", async () => {
    expect(await outputOf(counting(), 0)).toEqual({ state: 0, iterations: 0 });
    expect(await outputOf(counting({ next: "{{ a * 2 }}" }), 7)).toEqual({ state: 14, iterations: 3 });
  });

  test("may use all of its maxIterations, and fails with loop.limit only past them", async () => {
    expect(await outputOf(counting(), 1000)).toEqual({ state: 1000, iterations: 1000 });
    expect(await errorOf(counting(), 1001)).toMatchObject({ code: "loop.limit", nodeId: "loop" });
    expect(await errorOf(counting({ maxIterations: 0 }), 1)).toMatchObject({ code: "loop.limit" });
  });

  test("fails where its condition or its next state cannot be evaluated", async () => {
    for (const config of [{ condition: "$state.n < 1", state: {} }, { next: "{{ ({}).n }}" }]) {
      expect(await errorOf(counting(config), 5)).toMatchObject({ code: "expression.undefined", nodeId: "loop" });
    }
  });
});

test("nested rounds see each loop around them, and parallel adds no index", async () => {
  const nodes = {
    outer: each({ output: "{{ inner.results }}" }),
    ...inside("outer", { inner: each({ items: "{{ $item }}", output: "{{ block.results }}" }) }),
    ...inside("inner", { block: node("parallel") }),
    ...inside("block", { a: set("{{ [outer.index, $index] }}"), b: set("{{ $input }}") }),
  };
  const { output, runs } = await run(graph(nodes, "start > outer > end"), [["x"], ["y", "z"]]);
  expect(output).toMatchObject({
    results: [
      [{ a: [0, 0], b: "x" }],
      [
        { a: [1, 0], b: "y" },
        { a: [1, 1], b: "z" },
      ],
    ],
  });
  expect(runs.a.iteration).toEqual([1, 1]);
});

test("break ends the innermost loop alone, after its round, also from inside a parallel", async () => {
  const nodes = {
    outer: each({ output: "{{ inner.results }}" }),
    ...inside("outer", { inner: each({ items: [0, 1, 2], output: "{{ later }}" }) }),
    ...inside("inner", { block: node("parallel"), later: set("{{ $item }}") }),
    ...inside("block", { check: when("$item === outer.item"), stop: node("break") }),
  };
  const document = graph(nodes, "start > outer > end", "block > later", edge("check.true", "stop"));
  expect(await outputOf(document, [1, 0, 9])).toMatchObject({ results: [[0, 1], [0], [0, 1, 2]] });
});

describe("a limit", () => {
  test("on rounds refuses too many items at once, and ends a loop whatever its maxIterations", async () => {
    const limits = { maxRounds: 5 };
    const message = expect.stringContaining("STEPGRAPH_MAX_ROUNDS");
    const { error, fates } = await run(looping(each(), { a: set(1) }), upTo(6), { limits });
    expect([error, fates.a]).toMatchObject([{ code: "limit.exceeded", message }, undefined]);
    const endless = looping(node("while_loop", { condition: true }), {});
    expect(await errorOf(endless, null, { limits })).toMatchObject({ code: "loop.limit", message });
  });

  test.each([
    ["results", set("{{ 'x'.repeat(1000) }}")],
    ["errors", fail("{{ 'x'.repeat(1000) }}")],
  ])("on size fails a loop at the round where its %s outgrow it, whatever its onItemError", async (_, a) => {
    const limits = { maxValueBytes: 9900 };
    const { error, runs } = await run(looping(each({ onItemError: "null" }), { a }), upTo(100), { limits });
    expect(error).toMatchObject({
      code: "limit.exceeded",
      nodeId: "loop",
      message: expect.stringContaining("round 9 "),
    });
    expect(runs.a.iteration).toEqual([9]);
  });

  test("on calls in flight holds across all bodies", async () => {
    const { seen, options } = probe();
    const loops = { x: each({ concurrency: 10 }), y: each({ concurrency: 10 }) };
    const nodes = { ...loops, ...inside("x", { a: node("probe") }), ...inside("y", { b: node("probe") }) };
    const document = { ...graph(nodes, "start > x > end", "start > y > end"), settings: { maxConcurrency: 3 } };
    await outputOf(document, upTo(12), options);
    expect([seen.inputs.length, seen.mostOpen]).toEqual([24, 3]);
  });
});

describe("a loop is STOPPED, and starts no more rounds,", () => {
  const body = { a: wait(HOUR), b: set(1) };
  const fates = { loop: "STOPPED", a: "STOPPED", b: "EXECUTION_ENDED" };

  test("by a stop", async () => {
    const outcome = await run(looping(each({ onItemError: "null" }), body), upTo(3), {
      signal: AbortSignal.timeout(200),
    });
    expect(outcome).toMatchObject({ status: "STOPPED", fates, runs: { a: { iteration: [0] } } });
  });

  test("by a failure outside it, which its own onError does not handle", async () => {
    const nodes = {
      loop: each({}, { onError: "continue" }),
      ...inside("loop", body),
      pause: wait(20),
      boom: fail("no"),
    };
    const outcome = await run(graph(nodes, "start > loop > end", "a > b", "start > pause > boom > end"), upTo(3));
    expect(outcome).toMatchObject({ error: { nodeId: "boom" }, fates, runs: { a: { iteration: [0] } } });
  });
});

test("a round that reaches only its break keeps the loop's state", async () => {
  const body = { done: when("$state >= 3"), stop: node("break"), more: set("{{ $state + 1 }}") };
  const nodes = { loop: node("while_loop", { state: 0, condition: "true" }), ...inside("loop", body) };
  const document = graph(nodes, "start > loop > end", "done.true > stop", "done.false > more");
  expect(await outputOf(document)).toEqual({ state: 3, iterations: 4 });
});

test("a body that ends in a test for its break carries its value on", async () => {
  const body = { more: set("{{ $state + 1 }}"), done: when("more >= 3"), stop: node("break") };
  const nodes = { loop: node("while_loop", { state: 0, condition: "true" }), ...inside("loop", body) };
  const document = graph(nodes, "start > loop > end", "more > done.true > stop");
  expect(await outputOf(document)).toEqual({ state: 3, iterations: 3 });
});
