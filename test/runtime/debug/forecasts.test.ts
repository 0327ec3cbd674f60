import { expect, test } from "vitest";
import { z } from "zod";
import type { NodeType } from "../../../src/graph/node-type.js";
import type { Forecast } from "../../../src/runtime/debug/forecasts.js";
import type { Json } from "../../../src/values/json.js";
import { ask, assign, chain, edge, graph, inside, looping, node, set, start, when } from "../../support/graph.js";
import { PATIENCE_MS, type TestRuntime, useRuntimes } from "../../support/runtime.js";
import { manual, retry, send } from "./debugging.js";

const world = useRuntimes();
const call = (json: Json = null, options?: object) => send(world.mock.url("/call"), json, options);

/** "MAY_RUN UPSTREAM a": each node's outcome, its reason, and what it waits on. */
function said({ nodes }: Forecast) {
  const line = ({ outcome, reason, waitsOn }) => [outcome, reason, ...waitsOn].filter(Boolean).join(" ");
  return Object.fromEntries(nodes.map((each) => [each.nodeId, line(each)]));
}

const entry = ({ nodes }: Forecast, id: string) => nodes.find(({ nodeId }) => nodeId === id);

/** Runs the document that `make` gives for 1, saves the one for 2, and forecasts a run that reuses the first. */
async function afterEdit(runtime: TestRuntime, make: (edition: number) => Json, request: object = {}) {
  const workflow = await runtime.publish(make(1));
  const { id } = await runtime.finish(workflow, { n: 1 });
  expect((await runtime.workflows.update(workflow, make(2))).workflow).toBeTruthy();
  return runtime.forecasts.ofStart("default", { workflowId: workflow.id, reuseExecutionId: id, ...request });
}

test("an edit that gives the same value leaves the call after it reused, and one that doesn't is named", async () => {
  const runtime = await world.open();
  const make = (changes: boolean) => (n: number) =>
    chain({ a: set(changes ? n : `{{ ${n} - ${n} }}`), b: call("{{ a }}"), c: set("{{ b.body }}"), d: set(0) });
  expect(said(await afterEdit(runtime, make(false)))).toMatchObject({
    a: "RUN CONFIG_CHANGED",
    b: "REUSED",
    c: "REUSED",
  });
  const forecast = await afterEdit(runtime, make(true), { destinationNodeId: "d" });
  expect(said(forecast)).toEqual({
    start: "REUSED",
    a: "RUN CONFIG_CHANGED",
    b: "RUN INPUT_CHANGED",
    c: "MAY_RUN UPSTREAM b",
    d: "RUN_IF_REACHED DESTINATION b",
    end: "OUTSIDE",
  });
  expect(entry(forecast, "b")).toMatchObject({ hasSideEffects: true, changedInputs: ["a"] });
  expect(forecast).toMatchObject({ version: 2, isComplete: true });
  expect(world.mock.calls("/call")).toHaveLength(2);
});

test("a forecast stores and calls nothing, even where a node hides its side effect", async () => {
  const sneaky: NodeType = {
    name: "sneaky",
    description: "Writes a file, and says that it always gives the same.",
    config: z.strictObject({}),
    varies: false,
    run: ({ files }) => files.write(new Uint8Array(1), { name: "a", type: "text/plain" }).then(Boolean, () => false),
  };
  const runtime = await world.open({ nodeTypes: [sneaky] });
  const nodes = { a: node("sneaky"), is: when("a"), b: call(), c: ask("Well?") };
  const { id } = await runtime.publish(graph(nodes, "start > a > is.true > b > c > end"));
  const before = await world.dump();
  expect(said(await runtime.forecasts.ofStart("default", { workflowId: id }))).toMatchObject({
    a: "RUN NOT_RUN_BEFORE",
    b: "RUN_IF_REACHED NOT_RUN_BEFORE a",
  });
  expect(await world.dump()).toBe(before);
  expect(world.mock.calls("/call")).toEqual([]);
});

test("a known branch is followed exactly, and both sides of an unknown one are left open", async () => {
  const runtime = await world.open();
  const make = (condition: string) => (n: number) =>
    graph(
      { a: call(n), is: when(condition), yes: set(1), no: set(2) },
      "start > a > is.true > yes > end",
      "is.false > no",
    );
  const open = said(await afterEdit(runtime, make("a.body.ok")));
  expect(open).toMatchObject({ is: "MAY_RUN UPSTREAM a", yes: "REUSED a", no: "RUN_IF_REACHED NOT_RUN_BEFORE a" });

  const workflow = await runtime.publish(make("a.body.ok")(1));
  await runtime.pins.pin(workflow, { nodeId: "a", output: { body: { ok: false } } });
  const pinned = said(await runtime.forecasts.ofStart("default", { workflowId: workflow.id }));
  expect(pinned).toMatchObject({ a: "PINNED", yes: "SKIPPED", no: "RUN NOT_RUN_BEFORE" });
});

test("a retry names its failed items, however few slots and open rounds there are", async () => {
  const runtime = await world.open();
  world.mock.on("/call", ({ body }) => ({ status: [3, 4, 41].includes(Number(body)) ? 400 : 200 }));
  const loop = node("for_each", { items: "{{ start }}", onItemError: "null" });
  const document = {
    ...looping(loop, { b: call("{{ $item }}"), c: set("{{ b.status }}") }),
    settings: { maxConcurrency: 1 },
  };
  const execution = await runtime.run(
    document,
    Array.from({ length: 50 }, (_, index) => index),
  );
  const forecast = await runtime.forecasts.ofRetry(execution);
  expect(entry(forecast, "b")).toMatchObject({
    outcome: "RUN",
    reason: "DID_NOT_SUCCEED",
    counts: [
      { outcome: "RUN", count: 3 },
      { outcome: "REUSED", count: 47 },
    ],
    rounds: [[3], [4], [41]],
    hasUnknownRounds: false,
  });
  expect(said(forecast)).toMatchObject({
    loop: "RUN CONTAINER",
    c: "RUN_IF_REACHED NOT_RUN_BEFORE b",
    end: "MAY_RUN UPSTREAM b",
  });
  expect(forecast.existingRetryId).toBeNull();
  const { id } = await retry(runtime, execution);
  expect((await runtime.forecasts.ofRetry(execution)).existingRetryId).toBe(id);
});

test("a variable is unknown where an undecided node sets it, or a slow branch races for it", async () => {
  const runtime = await world.open();
  const variables = { x: 0, y: 0 };
  const inLine = (n: number) => ({
    ...chain({
      a: call(n),
      v: assign({ name: "x", value: "{{ a.status }}" }),
      x: set("{{ $vars.x }}"),
      y: set("{{ $vars.y }}"),
    }),
    variables,
  });
  expect(said(await afterEdit(runtime, inLine))).toMatchObject({ x: "MAY_RUN UPSTREAM a", y: "REUSED a" });

  const racing = (n: number) => ({
    ...graph(
      { a: call(n), v: assign({ name: "x", value: 1 }), b: set(0), x: set("{{ $vars.x }}"), y: set("{{ $vars.y }}") },
      "start > a > v > end",
      "start > b > x > end",
      "b > y > end",
    ),
    variables,
  });
  expect(said(await afterEdit(runtime, racing))).toMatchObject({ v: "REUSED a", x: "MAY_RUN UPSTREAM a", y: "REUSED" });
});

test("a loop whose items or end can't be known says so, and a break that may come leaves later rounds open", async () => {
  const runtime = await world.open();
  const paging = (n: number) =>
    looping(node("while_loop", { state: 0, condition: "$state < 200", next: "{{ a.status }}" }), { a: call(n) });
  expect(entry(await afterEdit(runtime, paging), "a")).toMatchObject({
    outcome: "RUN",
    rounds: [[0]],
    hasUnknownRounds: true,
  });

  const listed = (n: number) =>
    graph(
      { a: call(n), loop: node("for_each", { items: "{{ [a.status] }}" }), ...inside("loop", { b: call() }) },
      "start > a > loop > end",
    );
  expect(entry(await afterEdit(runtime, listed), "b")).toMatchObject({
    outcome: "MAY_RUN",
    waitsOn: ["a"],
    counts: [],
    hasUnknownRounds: true,
  });

  const breaking = (n: number) =>
    graph(
      { loop: node("for_each", { items: [1, 2, 3] }), ...inside("loop", { a: call(n), stop: node("break") }) },
      "start > loop > end",
      edge("a", "stop", { condition: "a.status === 204" }),
    );
  expect(entry(await afterEdit(runtime, breaking), "a")?.counts).toEqual([
    { outcome: "RUN", count: 1 },
    { outcome: "RUN_IF_REACHED", count: 2 },
  ]);
});

test("an endless loop ends the forecast at either of its limits", async () => {
  const runtime = await world.open();
  const endless = looping(node("while_loop", { condition: "true", maxIterations: 1_000_000 }), { a: set(1) });
  const { id } = await runtime.publish(endless);
  for (const budget of [
    { nodeRuns: 100, ms: PATIENCE_MS },
    { nodeRuns: Infinity, ms: 20 },
  ]) {
    const forecast = await runtime.forecasts.ofStart("default", { workflowId: id }, budget);
    expect(forecast.isComplete).toBe(false);
    expect(entry(forecast, "end")?.outcome).toBe("RUN_IF_REACHED");
    if (budget.nodeRuns === 100)
      expect(entry(forecast, "a")).toMatchObject({ counts: [{ count: 99 }], hasUnknownRounds: true });
  }
});

test("a retry in a conversation is forecast on the variables that the conversation has now", async () => {
  const runtime = await world.open();
  const count = assign({ name: "turns", operation: "add", value: 1 });
  const workflow = await runtime.publish({
    ...chain({ count }),
    variables: { turns: 0 },
    conversationVariables: ["turns"],
  });
  const first = await runtime.start(workflow, { conversationId: "c", waitMs: PATIENCE_MS });
  expect(said(await runtime.forecasts.ofRetry(first)).count).toBe("RUN INPUT_CHANGED");
});

test("a forecast refuses what the start refuses, in the same words", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(
    chain({ start: start({ name: "n", type: "number", required: true }), q: ask("Well?") }),
  );
  const foreign = await runtime.run(chain({}));
  const refusalOf = (asking: Promise<unknown>) =>
    asking.then(
      () => expect.unreachable(),
      ({ code, message }) => ({ code, message }),
    );
  for (const request of [
    { input: { n: "x" } },
    { destinationNodeId: "nope" },
    { reuseExecutionId: foreign.id },
    { reuseExecutionId: "x" },
    { workflowId: "x" },
  ]) {
    const forecast = runtime.forecasts.ofStart("default", { workflowId: workflow.id, ...request });
    expect(await refusalOf(forecast)).toEqual({
      ...(await refusalOf(manual(runtime, workflow, request))),
      code: expect.stringMatching(/INPUT|FOUND/),
    });
  }
  const waiting = await runtime.finish(workflow, { n: 1 });
  for (const [ref, version] of [[waiting], [foreign, 7], [{ ...foreign, tenant: "other" }]] as const) {
    expect(await refusalOf(runtime.forecasts.ofRetry(ref, version))).toEqual(
      await refusalOf(retry(runtime, ref, version)),
    );
  }
});
