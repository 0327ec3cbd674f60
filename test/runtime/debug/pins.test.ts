import { expect, test } from "vitest";
import { chain, end, graph, looping, node, set, start, when } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";
import { begin, manual, origins, refusal, retry, send } from "./debugging.js";

const world = useRuntimes();

const branching = graph(
  { check: when("start"), yes: set("yes"), no: set("no") },
  "start > check.true > yes > end",
  "check.false > no > end",
);

test("a pin holds in manual runs and sessions, across versions, and never in production, its retry or a child", async () => {
  const runtime = await world.open();
  const document = chain({ call: send(world.mock.url("/call")), end: end("{{ call.body }}") });
  const workflow = await runtime.publish(document);
  await runtime.pins.pin(workflow, { nodeId: "call", output: { body: "pinned" } });
  await runtime.workflows.update(workflow, document);

  const pinned = await manual(runtime, workflow);
  const session = await runtime.debugSessions.continue(await begin(runtime, workflow));
  for (const execution of [pinned, session.execution]) {
    expect([await runtime.outputOf(execution), (await origins(runtime, execution)).call]).toEqual(["pinned", "PINNED"]);
  }
  expect(world.mock.calls("/call")).toEqual([]);

  const production = await runtime.finish(workflow);
  const parent = await manual(
    runtime,
    await runtime.publish(chain({ child: node("subworkflow", { workflowId: workflow.id }) })),
  );
  for (const execution of [production, await retry(runtime, production), parent]) {
    expect(await runtime.outputOf(execution)).toEqual({ ok: true });
  }

  await runtime.pins.unpin(workflow, "call");
  expect(await runtime.outputOf(await manual(runtime, workflow, { reuseExecutionId: pinned.id }))).toEqual({
    ok: true,
  });
});

test("a branching node's pin names its port", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(branching);
  await expect(runtime.pins.pin(workflow, { nodeId: "check" })).rejects.toMatchObject(
    refusal("BAD_USER_INPUT", '"true", "false"'),
  );
  await expect(runtime.pins.pin(workflow, { nodeId: "yes", port: "true" })).rejects.toMatchObject({
    code: "BAD_USER_INPUT",
  });
  await runtime.pins.pin(workflow, { nodeId: "check", port: "false" });
  expect(await runtime.outputOf(await manual(runtime, workflow, { input: true }))).toBe("no");

  await runtime.workflows.update(workflow, chain({ check: set(1) }));
  await expect(manual(runtime, workflow)).rejects.toMatchObject(refusal("CONFLICT", 'The pin of "check"'));
});

test("a pinned start needs no input, and a pinned loop is not entered", async () => {
  const runtime = await world.open();
  const document = looping(node("for_each", { items: [1] }), { a: set(1) });
  (document.nodes as object[])[0] = { id: "start", ...start({ name: "n", required: true }) };
  const workflow = await runtime.publish(document);
  await runtime.pins.pin(workflow, { nodeId: "start", output: { n: 1 } });
  await runtime.pins.pin(workflow, { nodeId: "loop", output: "done" });
  const execution = await manual(runtime, workflow);
  expect(await origins(runtime, execution)).toEqual({ start: "PINNED", loop: "PINNED", end: "EXECUTED" });
  await expect(runtime.finish(workflow)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});

test("a pin from an execution has its port, its round and its file", async () => {
  const runtime = await world.open();
  const branches = await runtime.publish(branching);
  await runtime.pins.pin(branches, { nodeId: "check", fromExecutionId: (await runtime.finish(branches, false)).id });
  expect(await runtime.pins.of(branches)).toMatchObject([{ nodeId: "check", output: false, ports: ["false"] }]);

  const body = {
    write: node("format", { value: "{{ $item }}", fileName: "item.json" }),
    read: node("parse", { file: "{{ write.file }}" }),
  };
  const workflow = await runtime.publish(looping(node("for_each", { items: "{{ start }}" }), body));
  const earlier = await runtime.finish(workflow, [1, 2]);
  await runtime.pins.pin(workflow, { nodeId: "write", fromExecutionId: earlier.id, iteration: [1] });
  const { results } = (await runtime.outputOf(earlier)) as { results: unknown[] };
  expect(await runtime.outputOf(await manual(runtime, workflow, { input: [7] }))).toMatchObject({
    results: [results[1]],
  });

  const absent = runtime.pins.pin(workflow, { nodeId: "write", fromExecutionId: earlier.id, iteration: [5] });
  await expect(absent).rejects.toMatchObject(refusal("BAD_USER_INPUT", "round [5]"));
  const foreign = runtime.pins.pin(branches, { nodeId: "start", fromExecutionId: earlier.id });
  await expect(foreign).rejects.toMatchObject(refusal("BAD_USER_INPUT", "another workflow"));
});

test("a bad pin is refused by name, and changes nothing", async () => {
  const runtime = await world.open({ limits: { maxPinBytes: 1000, maxValueBytes: 2000 } });
  const workflow = await runtime.publish(branching);
  const { pins } = runtime;
  await pins.pin(workflow, { nodeId: "yes", output: "y".repeat(900) });
  await pins.pin(workflow, { nodeId: "no", output: "\0".repeat(100) });
  const before = await pins.of(workflow);
  await expect(pins.pin(workflow, { nodeId: "nope" })).rejects.toMatchObject(refusal("BAD_USER_INPUT", '"nope"'));
  await expect(pins.unpin(workflow, "nope")).rejects.toMatchObject(refusal("BAD_USER_INPUT", '"nope"'));
  await expect(pins.pin(workflow, { nodeId: "yes", output: "x".repeat(1001) })).rejects.toMatchObject(
    refusal("LIMIT_EXCEEDED", "STEPGRAPH_MAX_PIN_BYTES"),
  );
  await expect(pins.pin(workflow, { nodeId: "end", output: "x".repeat(900) })).rejects.toMatchObject(
    refusal("LIMIT_EXCEEDED", "together"),
  );
  await expect(pins.pin({ ...workflow, tenant: "other" }, { nodeId: "yes" })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
  expect(await pins.of(workflow)).toEqual(before);
});
