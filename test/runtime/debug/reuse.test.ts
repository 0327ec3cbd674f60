import { expect, test } from "vitest";
import { assign, fan } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";
import { begin, send, standing } from "./debugging.js";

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
