import { expect, test } from "vitest";
import { assign, chain, edge, end, graph, inside, looping, node, set, start, when } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";
import { begin, manual, origins, refusal, retry, send, standing } from "./debugging.js";

const world = useRuntimes();

const NOT_RUN = "UPSTREAM_NOT_RUN";

test("only the destination and its ancestors run, and the output is the destination's", async () => {
  const runtime = await world.open();
  const nodes = { a: set(1), b: set("{{ a + 1 }}"), aside: send(world.mock.url("/aside")), after: set(3) };
  const workflow = await runtime.publish(graph(nodes, "start > a > b > after > end", "start > aside > end"));
  const execution = await manual(runtime, workflow, { destinationNodeId: "b" });
  expect(await runtime.outputOf(execution)).toBe(2);
  expect(await origins(runtime, execution)).toMatchObject({
    b: "EXECUTED",
    aside: NOT_RUN,
    after: NOT_RUN,
    end: NOT_RUN,
  });
});

test("a partial run goes back no further than a pin, unless a node before that is named", async () => {
  const runtime = await world.open();
  const nodes = {
    start: start({ name: "n", required: true }),
    a: set(1),
    b: set(2),
    c: set("{{ b }}"),
    d: set("{{ [a, c] }}"),
  };
  const workflow = await runtime.publish(chain(nodes));
  await runtime.pins.pin(workflow, { nodeId: "b", output: 5 });
  const toC = await manual(runtime, workflow, { destinationNodeId: "c" });
  expect(await origins(runtime, toC)).toMatchObject({ start: NOT_RUN, a: NOT_RUN, b: "PINNED", c: "EXECUTED" });
  expect(await runtime.outputOf(await manual(runtime, workflow, { destinationNodeId: "d", input: { n: 1 } }))).toEqual([
    1, 5,
  ]);
});

test("a pin on a branch that is not taken stays out", async () => {
  const runtime = await world.open();
  const nodes = { check: when("start"), before: set(0), pinned: set(1), other: set(2) };
  const workflow = await runtime.publish(
    graph(nodes, "start > check.true > before > pinned > end", "check.false > other > end"),
  );
  await runtime.pins.pin(workflow, { nodeId: "pinned", output: "pin" });
  for (const [input, output] of [
    [true, "pin"],
    [false, 2],
  ]) {
    expect(await runtime.outputOf(await manual(runtime, workflow, { destinationNodeId: "end", input }))).toBe(output);
  }
});

test("a destination in a loop runs in every round, or in the first where later ones depend on the rest", async () => {
  const runtime = await world.open();
  const body = { a: set("{{ $index }}"), b: set({ next: 1 }) };
  const each = looping(node("for_each", { items: [7, 8, 9], concurrency: 3, output: "{{ b.next + 1 }}" }), body);
  const execution = await manual(runtime, await runtime.publish(each), { destinationNodeId: "a" });
  expect([await runtime.outputOf(execution), (await origins(runtime, execution))["b:2"]]).toEqual([2, NOT_RUN]);
  const repeating = looping(node("while_loop", { condition: true }), body);
  expect(
    await runtime.outputOf(await manual(runtime, await runtime.publish(repeating), { destinationNodeId: "a" })),
  ).toBe(0);
});

test("results outside the part that ran stay reusable, also after a restart", async () => {
  const first = await world.open();
  const nodes = { left: send(world.mock.url("/left")), right: send(world.mock.url("/right")) };
  const workflow = await first.publish(graph(nodes, "start > left > end", "start > right > end"));
  let earlier = await manual(first, workflow);
  for (let run = 0; run < 3; run++)
    earlier = await manual(first, workflow, { destinationNodeId: "left", reuseExecutionId: earlier.id });
  await first.close();

  const next = await world.open();
  const whole = await manual(next, workflow, { destinationNodeId: "end", reuseExecutionId: earlier.id });
  expect(await origins(next, whole)).toEqual({ start: "REUSED", left: "REUSED", right: "REUSED", end: "EXECUTED" });
  expect([world.mock.calls("/left").length, world.mock.calls("/right").length]).toEqual([4, 1]);
});

test("a bad destination, entry or earlier execution is refused by name, and starts nothing", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: set(1), off: set(1, { disabled: true }) }));
  const foreign = await runtime.run(chain({ a: set(1) }));
  const refusals = [
    [manual(runtime, workflow, { destinationNodeId: "nope" }), "BAD_USER_INPUT", '"nope"'],
    [begin(runtime, workflow, { entryNodeId: "nope" }), "BAD_USER_INPUT", '"nope"'],
    [begin(runtime, workflow, { entryNodeId: "off" }), "BAD_USER_INPUT", '"off" is disabled'],
    [manual(runtime, workflow, { reuseExecutionId: foreign.id }), "BAD_USER_INPUT", foreign.id],
    [begin(runtime, workflow, { replayExecutionId: foreign.id }), "BAD_USER_INPUT", "another workflow"],
    [manual(runtime, workflow, { reuseExecutionId: "nope" }), "NOT_FOUND", '"nope"'],
    [runtime.start(workflow, { destinationNodeId: "a" }), "BAD_USER_INPUT", "MANUAL"],
  ] as const;
  await Promise.all(refusals.map(([asked, code, text]) => expect(asked).rejects.toMatchObject(refusal(code, text))));
  expect(await runtime.executionsOf(workflow)).toEqual([]);
});

test("an entry takes what it reads from pins, and names what is missing", async () => {
  const runtime = await world.open();
  const nodes = {
    a: set(1),
    unread: send(world.mock.url("/unread")),
    b: set(2),
    c: set("{{ b }}"),
    end: end("{{ [start, a, c] }}"),
  };
  const workflow = await runtime.publish(chain(nodes));
  await expect(begin(runtime, workflow, { entryNodeId: "c" })).rejects.toMatchObject(
    refusal("BAD_USER_INPUT", '"c" reads "b", "end" reads "start", "end" reads "a"'),
  );
  await runtime.pins.pin(workflow, { nodeId: "a", output: 10 });
  await runtime.pins.pin(workflow, { nodeId: "b", output: 20 });
  const session = await begin(runtime, workflow, { entryNodeId: "c", input: "in" });
  expect(await standing(runtime, session)).toBe("PAUSED c");
  const { execution } = await runtime.debugSessions.continue(session);
  expect([await runtime.outputOf(execution), (await origins(runtime, execution)).unread]).toEqual([
    ["in", 10, 20],
    NOT_RUN,
  ]);
});

test("an entry takes values and variables from the replayed execution, even of nodes that have changed", async () => {
  const runtime = await world.open();
  const document = (salt: number) => {
    const nodes = {
      count: assign({ name: "n", operation: "add", value: 1 }),
      check: when("start"),
      yes: set(salt),
      no: set("no"),
      aside: set("aside"),
      here: set("{{ [yes ?? no, $vars.n] }}"),
      later: assign({ name: "n", value: 99 }),
      end: end("{{ [here, aside] }}", { join: "all" }),
    };
    return graph(
      nodes,
      "start > count > check.true > yes > here > later > end",
      "check.false > no > here",
      "start > aside > end",
    );
  };
  const workflow = await runtime.publish(document(1));
  const earlier = await runtime.finish(workflow, true);
  await runtime.workflows.update(workflow, document(2));
  const session = await begin(runtime, workflow, { entryNodeId: "here", replayExecutionId: earlier.id });
  expect(await standing(runtime, session)).toBe("PAUSED here");
  expect(await runtime.outputOf((await runtime.debugSessions.continue(session)).execution)).toEqual([[1, 1], "aside"]);
});

test("an entry on a branch that the given values don't take runs all the same", async () => {
  const runtime = await world.open();
  const nodes = { check: when("start.ok"), yes: set("yes"), no: set("{{ $input }}") };
  const workflow = await runtime.publish(
    graph(nodes, "start > check.true > yes > end", edge("check.false", "no"), "no > end"),
  );
  await runtime.pins.pin(workflow, { nodeId: "check", output: "given", port: "true" });
  const { execution } = await runtime.debugSessions.continue(await begin(runtime, workflow, { entryNodeId: "no" }));
  expect(await runtime.outputOf(execution)).toBe("given");
});

test("an entry in a loop is in its first round, and the later rounds are whole", async () => {
  const runtime = await world.open();
  const body = inside("loop", { a: set("{{ $item * rate }}"), b: set("{{ a + 1 }}") });
  const nodes = { rate: set(10), loop: node("for_each", { items: "{{ start }}" }), ...body };
  const workflow = await runtime.publish(graph(nodes, "start > rate > loop > end", "a > b"));
  const earlier = await runtime.finish(workflow, [1, 2]);
  const session = await begin(runtime, workflow, { entryNodeId: "b", replayExecutionId: earlier.id });
  expect(await standing(runtime, session)).toBe("PAUSED b:0");
  expect(await standing(runtime, await runtime.debugSessions.step(session))).toBe("PAUSED a:1");
  expect(await runtime.outputOf((await runtime.debugSessions.continue(session)).execution)).toMatchObject({
    results: [11, 21],
  });
});

test("a value that was given before the entry is not taken for a result of the node as it is now", async () => {
  const runtime = await world.open();
  const document = (value: string) => chain({ a: set(value), b: set("{{ a }}") });
  const workflow = await runtime.publish(document("old"));
  const earlier = await runtime.finish(workflow);
  await runtime.workflows.update(workflow, document("new"));
  const session = await begin(runtime, workflow, { replayExecutionId: earlier.id, entryNodeId: "b" });
  const { execution } = await runtime.debugSessions.continue(session);
  expect(await runtime.outputOf(execution)).toBe("old");
  expect(await runtime.outputOf(await retry(runtime, execution))).toBe("old");
  expect(await runtime.outputOf(await manual(runtime, workflow, { reuseExecutionId: execution.id }))).toBe("new");
});

test("a pin that was given before the entry is gone with the pin", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ a: set("real"), b: set("{{ a }}") }));
  await runtime.pins.pin(workflow, { nodeId: "a", output: "pinned" });
  const earlier = await manual(runtime, workflow);
  await runtime.pins.unpin(workflow, "a");
  const session = await begin(runtime, workflow, { replayExecutionId: earlier.id, entryNodeId: "b" });
  const { execution } = await runtime.debugSessions.continue(session);
  expect(await runtime.outputOf(await manual(runtime, workflow, { reuseExecutionId: execution.id }))).toBe("real");
});

test("a session that began after a branch can be retried, and the branch that was not taken stays null", async () => {
  const runtime = await world.open();
  const nodes = { check: when("{{ start }}"), yes: set("yes"), no: set("no"), end: end("{{ [yes, no] }}") };
  const workflow = await runtime.publish(graph(nodes, "start > check.true > yes > end", "check.false > no > end"));
  const other = await manual(runtime, workflow, { input: false });
  for (const reuseExecutionId of [undefined, other.id]) {
    const earlier = await manual(runtime, workflow, { input: true, reuseExecutionId });
    const session = await begin(runtime, workflow, { replayExecutionId: earlier.id, entryNodeId: "end" });
    const { execution } = await runtime.debugSessions.continue(session);
    expect(await runtime.outputOf(execution)).toEqual(["yes", null]);
    expect(await runtime.outputOf(await retry(runtime, execution))).toEqual(["yes", null]);
  }
});
