import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import type { Ref } from "../../src/store/ids.js";
import type { Json, JsonObject } from "../../src/values/json.js";
import { gate } from "../support/database-tap.js";
import { atEveryStatement, FAULTS } from "../support/faults.js";
import { ask, assign, chain, end, post, set } from "../support/graph.js";
import { eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

/** Appends its input to `said`, which lasts, and to `scratch`, which doesn't. */
const chat = (nodes: Record<string, JsonObject> = {}) => ({
  ...chain({
    note: assign(...["said", "scratch"].map((name) => ({ name, operation: "append", value: "{{ start }}" }))),
    ...nodes,
    end: end("{{ $vars }}"),
  }),
  variables: { said: [], scratch: [] },
  conversationVariables: ["said"],
});

const say = (runtime: TestRuntime, workflow: Ref, input: Json, request = {}) =>
  runtime.start(workflow, { input, conversationId: "c", ...request });

const variablesOf = async (runtime: TestRuntime, { tenant, id: workflowId }: Ref) =>
  (await runtime.conversations.find({ tenant, workflowId, mode: "PRODUCTION", id: "c" }))?.variables;

test("turns go in order and never overlap, whichever of two processes takes them", async () => {
  const runtimes = [await world.open(), await world.open()];
  let [open, mostOpen] = [0, 0];
  world.mock.on("/a", async () => {
    mostOpen = Math.max(mostOpen, ++open);
    await sleep(15);
    open--;
    return undefined;
  });
  const workflow = await runtimes[0].publish(chat({ a: post(world.mock.url("/a")) }));
  const inputs = Array.from({ length: 20 }, (_, index) => index);
  const turns = [];
  for (const input of inputs) turns.push(await say(runtimes[input % 2], workflow, input));

  expect(await runtimes[0].outputOf(turns[19])).toEqual({ said: inputs, scratch: [19] });
  expect([mostOpen, world.mock.calls("/a").length]).toEqual([1, 20]);
});

test("first turns that come at once lose nothing", async () => {
  const runtimes = [await world.open(), await world.open()];
  const workflow = await runtimes[0].publish(chat({ a: post(world.mock.url("/a")) }));
  const inputs = [0, 1, 2, 3, 4, 5, 6, 7];
  const turns = await Promise.all(inputs.map((input) => say(runtimes[input % 2], workflow, input)));
  await Promise.all(turns.map(runtimes[0].outputOf));
  const { said } = (await variablesOf(runtimes[0], workflow)) as { said: number[] };
  expect(said.toSorted()).toEqual(inputs);
  expect(world.mock.calls("/a")).toHaveLength(8);
});

test("variables are kept only from runs that succeed, and can be read as soon as one has", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chat({ picky: set("{{ start.text }}") }));
  const statuses = [];
  for (const input of [{ text: "a" }, {}, { text: "b" }] as Json[]) {
    statuses.push((await say(runtime, workflow, input, { waitMs: PATIENCE_MS })).status);
  }
  expect(statuses).toEqual(["SUCCEEDED", "FAILED", "SUCCEEDED"]);
  expect(await variablesOf(runtime, workflow)).toEqual({ said: [{ text: "a" }, { text: "b" }] });
});

test("manual runs, other conversations and other tenants are apart", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chat());
  await runtime.outputOf(await say(runtime, workflow, "ours"));
  for (const request of [{ mode: "MANUAL" }, { conversationId: "d" }, { conversationId: undefined }]) {
    expect(await runtime.outputOf(await say(runtime, workflow, "apart", request))).toMatchObject({ said: ["apart"] });
  }
  expect(await variablesOf(runtime, workflow)).toEqual({ said: ["ours"] });
  expect(await variablesOf(runtime, { ...workflow, tenant: "other" })).toBeUndefined();
});

test("a turn that waits for a person holds the others up, and one that is stopped in the queue never runs", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chat({ a: ask("?") }));
  const [first, second, third] = [
    await say(runtime, workflow, 1),
    await say(runtime, workflow, 2),
    await say(runtime, workflow, 3),
  ];
  const [question] = await runtime.asked(first);
  expect((await runtime.executions.stop(second)).status).toBe("STOPPED");
  expect(new Set(Object.values(await runtime.fates(second)))).toEqual(new Set(["EXECUTION_ENDED"]));
  await sleep(50);
  expect((await runtime.executions.get(third)).status).toBe("QUEUED");

  await runtime.questions.answer(first, { interactionId: question.id, answer: {} });
  await runtime.questions.answer(third, { interactionId: (await runtime.asked(third))[0].id, answer: {} });
  expect(await runtime.outputOf(third)).toMatchObject({ said: [1, 3] });
});

test.each(["", "a\0b", "\ud800", "x".repeat(201)])("the id %j is refused", async (conversationId) => {
  const runtime = await world.open();
  const refusal = say(runtime, await runtime.publish(chat()), 1, { conversationId });
  await expect(refusal).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});

test.each(FAULTS)("the next turn comes, with the last one's variables, after $name at any statement", async (fault) => {
  const statements = await atEveryStatement(world, fault, async (first) => {
    const path = `/${crypto.randomUUID()}`;
    const answer = gate();
    world.mock.on(path, () => answer.opened.then(() => undefined));
    const workflow = await first.publish(chat({ a: post(world.mock.url(path)) }));
    await say(first, workflow, 1);
    const second = await say(first, workflow, 2);
    await eventually(async () => {
      expect(world.mock.calls(path)).toHaveLength(1);
      expect(await world.query("select from stepgraph.executions where wake_at is not null")).toHaveLength(0);
    });
    return {
      act: answer.open,
      check: async (runtime) => expect(await runtime.outputOf(second)).toEqual({ said: [1, 2], scratch: [2] }),
    };
  });
  expect(statements).toBeGreaterThan(8);
});
