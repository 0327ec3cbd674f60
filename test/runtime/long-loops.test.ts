import { randomBytes } from "node:crypto";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { describe, expect, test, vi } from "vitest";
import { ExecutionState } from "../../src/engine/state.js";
import { restart } from "../support/faults.js";
import { ask, assign, chain, end, graph, inside, looping, node, post, set, wait, when } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { eventually, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const each = (config = {}) => node("for_each", { items: "{{ start }}", ...config });

test.each([
  ["text", randomBytes(2 ** 19).toString("hex")],
  ["list", upTo(2 ** 13).map(() => randomBytes(63).toString("hex"))],
])("a 1 MiB %s that every round reads is stored once", async (_, value) => {
  const runtime = await world.open();
  const body = { a: set({ index: "{{ $index }}", value: "{{ start }}" }), b: wait(0) };
  const execution = await runtime.run(looping(each({ items: upTo(300), output: "{{ b.value.length }}" }), body), value);
  expect(await runtime.outputOf(execution)).toMatchObject({ results: new Array(300).fill(value.length) });
  expect(runtime.tap.written).toBeLessThan(1.3 * 2 ** 20);
});

test("the node runs of a long loop are paged without reading it whole", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(looping(each({ output: null }), { a: set("{{ $item }}") }), upTo(30_000));
  runtime.tap.read = 0;
  const first = await runtime.history.nodeRuns(execution, { first: 10 });
  const second = await runtime.history.nodeRuns(execution, { first: 2, after: first.edges.at(-1)?.cursor });
  const last = await runtime.history.nodeRuns(execution, { nodeId: "end" });

  expect(first.edges[1].node).toMatchObject({ nodeId: "loop", status: "SUCCEEDED" });
  expect([...second.edges, ...last.edges].map(({ node }) => node.nodeId + node.iteration)).toEqual(["a8", "a9", "end"]);
  expect(runtime.tap.read).toBeLessThan(runtime.tap.written / 3);
});

test("after a crash in mid-loop only the calls in flight are made again, under the same keys", async () => {
  const first = await world.open();
  world.mock.on("/a", ({ count, url }) => (count > 20 && count <= 24 ? hang() : { json: url }));
  const body = { a: post(world.mock.url("/a?n={{ $item }}")) };
  const started = await first.start(
    await first.publish(looping(each({ concurrency: 4, output: "{{ a.body }}" }), body)),
    { input: upTo(50) },
  );
  await eventually(() => expect(world.mock.calls("/a")).toHaveLength(24));

  const runtime = await restart(world, first);
  expect(await runtime.outputOf(started)).toMatchObject({ results: upTo(50).map((n) => `/a?n=${n}`) });
  const keys = world.mock.calls("/a").map(({ headers }) => headers["idempotency-key"]);
  expect([keys.length, new Set(keys).size]).toEqual([54, 50]);
});

describe("a checkpoint", () => {
  const ROUNDS = 5000;
  const body = {
    count: assign({ name: "count", operation: "add", value: 1 }),
    check: when(`$index % ${ROUNDS / 2} === 7`),
    a: ask("{{ $item }}"),
  };
  const loop = each({ concurrency: 3, output: "{{ a.value ?? $item }}" });
  const nodes = { loop, ...inside("loop", body), end: end("{{ [$vars.count, loop.results] }}") };
  const document = { ...graph(nodes, "start > loop > end", "count > check.true > a"), variables: { count: 0 } };
  const checkpoints = () => world.query("select from stepgraph.checkpoints");

  /** Answers both questions, each in a new process. Gives the number of records that those folded or wrote. */
  async function finishAfterRestarts(meanwhile?: string): Promise<number> {
    let runtime = await world.open();
    const waiting = await runtime.run(document, upTo(ROUNDS));
    await runtime.close();
    expect(await checkpoints()).toHaveLength(1);
    if (meanwhile) await world.query(meanwhile);

    const applied = vi.spyOn(ExecutionState.prototype, "apply");
    for (const count of [2, 1]) {
      await runtime.close();
      runtime = await world.open();
      const [{ id, prompt }] = await runtime.asked(waiting, count);
      await runtime.questions.answer(waiting, { interactionId: id, answer: { value: `seen ${prompt}` } });
    }
    const results = upTo(ROUNDS).map((item) => (item % (ROUNDS / 2) === 7 ? `seen ${item}` : item));
    expect(await runtime.outputOf(waiting)).toEqual([ROUNDS, results]);
    return applied.mock.calls.length;
  }

  test("spares a new process the journal before it, and goes when the run ends", async () => {
    expect(await finishAfterRestarts()).toBeLessThan(20);
    await eventually(async () => expect(await checkpoints()).toHaveLength(0));
  });

  test("of another format is ignored, and replaced", async () => {
    const records = await finishAfterRestarts(
      "update stepgraph.checkpoints set format = 0, snapshot = '[\"unreadable\"]'",
    );
    expect(records).toBeGreaterThan(ROUNDS * 6);
    expect(records).toBeLessThan(ROUNDS * 7);
  });
});

test("executions that wait for a person, an event or a timer leave memory, but for a small cache", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const states: WeakRef<ExecutionState>[] = [];
  const { apply } = ExecutionState.prototype;
  // Not a spy, which would itself keep every state.
  ExecutionState.prototype.apply = function (record) {
    if (record.kind === "started") states.push(new WeakRef(this));
    apply.call(this, record);
  };
  try {
    const runtime = await world.open();
    for (const a of [ask("?"), node("wait_event", { key: "k" }), wait(3_600_000)]) {
      const workflow = await runtime.publish(chain({ a }));
      await Promise.all(upTo(400).map(() => runtime.start(workflow)));
    }
    await eventually(async () =>
      expect(await world.query("select from stepgraph.executions where owner is not null")).toHaveLength(0),
    );
    collectGarbage();
    expect(states).toHaveLength(1200);
    expect(states.filter((state) => state.deref()).length).toBeLessThan(300);
  } finally {
    ExecutionState.prototype.apply = apply;
  }
});
