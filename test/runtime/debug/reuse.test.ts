import { expect, test } from "vitest";
import { assign, chain, edge, end, fan, graph, looping, node, set } from "../../support/graph.js";
import { eventually, useRuntimes } from "../../support/runtime.js";
import { begin, manual, retry, send, standing } from "./debugging.js";

const world = useRuntimes();

test.each(["step", "continue"] as const)(
  "a %s in a replay holds back a call that was shown as recorded, and has changed since",
  async (move) => {
    const runtime = await world.open();
    const { debugSessions: sessions } = runtime;
    const document = (value: number) => ({
      ...fan({ change: assign({ name: "n", value }), call: send(world.mock.url("/call"), "{{ $vars.n }}") }),
      variables: { n: 1 },
    });
    const workflow = await runtime.publish(document(1));
    const earlier = await runtime.finish(workflow);
    await runtime.workflows.update(workflow, document(2));
    const before = await sessions.step(await begin(runtime, workflow, { replayExecutionId: earlier.id }));
    expect((await runtime.history.pause(before.execution))?.nextNodes.map(({ isLive }) => isLive)).toEqual([
      false,
      false,
    ]);

    const held = await sessions[move](before);
    expect([await standing(runtime, held), world.mock.calls("/call").length]).toEqual(["PAUSED call", 1]);
    expect(await runtime.history.pause(held.execution)).toMatchObject({
      reason: "UNRECORDED",
      nextNodes: [{ isLive: true }],
    });
    await runtime.close();
    await (await world.open()).debugSessions.continue(held);
    expect(world.mock.calls("/call").map(({ body }) => body)).toEqual(["1", "2"]);
  },
);

test("assignments that come by wire may read any variable, whatever is written in their place", async () => {
  const runtime = await world.open();
  const nodes = {
    steps: set([{ name: "n", operation: "add", value: 1 }]),
    count: assign({ name: "n", value: 0 }),
    end: end("{{ $vars.n }}"),
  };
  const document = graph(nodes, "start > steps", edge("steps", "count.assign"), "count > end");
  const workflow = await runtime.publish({ ...document, variables: { n: 1 } });
  const earlier = await manual(runtime, workflow);
  await runtime.workflows.update(workflow, { ...document, variables: { n: 10 } });
  expect(await runtime.outputOf(await manual(runtime, workflow, { reuseExecutionId: earlier.id }))).toBe(11);
});

test("a long list counts as changed by any one item, and as the same however it came about", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ call: send(world.mock.url("/call"), "{{ start }}") }));
  const list = Array.from({ length: 300 }, (_, index) => `item number ${index}`);
  const { id } = await manual(runtime, workflow, { input: list });
  const changed = [list.with(0, "x"), list.with(150, "x"), list.with(299, "x"), list.slice(0, 256), [...list, "x"]];
  for (const input of changed) {
    const calls = world.mock.calls("/call").length;
    await manual(runtime, workflow, { input, reuseExecutionId: id });
    await manual(runtime, workflow, { input: [...list], reuseExecutionId: id });
    expect(world.mock.calls("/call")).toHaveLength(calls + 1);
  }
});

test("a retry stores a list that grows in each round as compactly as the first run did", async () => {
  const runtime = await world.open();
  const items = Array.from({ length: 600 }, (_, id) => ({ id, name: "an item of the list" }));
  const body = { note: assign({ name: "seen", operation: "append", value: "{{ $item }}" }) };
  const first = await runtime.run(looping(node("for_each", { items, output: null }), body));
  const again = await retry(runtime, first);
  const storedBy = async ({ id }: { id: string }) => {
    const query = `select sum(length(value))::int as size from stepgraph.journal_values where execution_id = '${id}'`;
    return Number((await world.query(query))[0].size);
  };
  expect(await runtime.history.variables(again)).toEqual({ seen: items });
  expect(await storedBy(again)).toBeLessThan(2 * (await storedBy(first)));
});

test("a result stays reusable when a retry is stopped in the midst of reusing it", async () => {
  const runtime = await world.open();
  const paid = send(world.mock.url("/paid"));
  // It keeps the run busy, and a call's recorded end comes only when nothing else is left to do.
  const spin = node("while_loop", { condition: "true", maxIterations: 1_000_000 });
  const workflow = await runtime.publish(fan({ paid, spin }));
  const first = await runtime.start(workflow);
  await eventually(async () => expect((await runtime.fates(first)).paid).toBe("SUCCEEDED"));
  await runtime.executions.stop(first);
  const second = await runtime.executions.stop(await runtime.executions.retry(first));
  expect((await runtime.fates(second)).paid).toBe("STOPPED");

  await runtime.workflows.update(workflow, fan({ paid }));
  expect([(await retry(runtime, second, 2)).status, world.mock.calls("/paid").length]).toEqual(["SUCCEEDED", 1]);
});
