import { expect, test } from "vitest";
import { assign, edge, end, fan, graph, set } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";
import { begin, manual, send, standing } from "./debugging.js";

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
