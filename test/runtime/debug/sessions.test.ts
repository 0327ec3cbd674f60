import { expect, test } from "vitest";
import type { DebugSession } from "../../../src/runtime/debug/sessions.js";
import type { Json } from "../../../src/values/json.js";
import { chain, fail, fan, graph, post, set, wait, when } from "../../support/graph.js";
import { hang } from "../../support/mock-service.js";
import { eventually, type TestRuntime, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();

async function debugging(document: Json, input: Json = null) {
  const runtime = await world.open();
  const { workflow } = await runtime.workflows.create("default", document);
  const session = await runtime.debugSessions.start("default", { workflowId: workflow?.id as string, input });
  return { runtime, session, step: (request = {}) => runtime.debugSessions.step(session, request) };
}

/** "PAUSED a b": its status and next nodes, which must be the same in the answer and when read back. */
async function standing(runtime: TestRuntime, session: DebugSession) {
  const [answered, stored] = await Promise.all(
    [session, await runtime.debugSessions.find(session)].map(async (each) => {
      const { execution } = each as DebugSession;
      return [
        execution.status,
        ...((await runtime.history.pause(execution))?.nextNodes ?? []).map(({ nodeId }) => nodeId),
      ].join(" ");
    }),
  );
  expect(answered).toBe(stored);
  return stored;
}

test("each step runs the ready nodes, settles all skips, sits out a wait, and pauses", async () => {
  const nodes = { check: when("start"), a: post(world.mock.url("/a")), b: wait(10), no: set(1), more: set(2) };
  const document = graph(
    nodes,
    "start > check.true > a > end",
    "check.true > b > end",
    "check.false > no > more > end",
  );
  const { runtime, session, step } = await debugging(document, true);

  expect([await standing(runtime, session), await runtime.fates(session.execution)]).toEqual(["PAUSED start", {}]);
  expect(await standing(runtime, await step())).toBe("PAUSED check");
  expect(await standing(runtime, await step())).toBe("PAUSED a b");
  expect(await runtime.fates(session.execution)).toMatchObject({ no: "BRANCH_NOT_TAKEN", more: "UPSTREAM_NOT_RUN" });
  expect(world.mock.calls("/a")).toEqual([]);
  expect(await standing(runtime, await step())).toBe("PAUSED end");
  expect(await standing(runtime, await step())).toBe("SUCCEEDED");
  await expect(step()).rejects.toMatchObject({ code: "CONFLICT" });
});

test("a step may name one of the next nodes, and no other", async () => {
  const { runtime, step } = await debugging(fan({ a: set(1), b: set(2) }));
  await step();
  await expect(step({ nodeId: "end" })).rejects.toMatchObject({
    code: "CONFLICT",
    message: expect.stringContaining('"a", "b"'),
  });
  await expect(step({ nodeId: "nope" })).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  expect(await standing(runtime, await step({ nodeId: "b" }))).toBe("PAUSED a");
});

test("a double click with atSeq moves once", async () => {
  const { runtime, session, step } = await debugging(chain({ a: set(1) }));
  const clicks = await Promise.allSettled([1, 2].map(() => step({ atSeq: session.execution.lastSeq })));
  expect(clicks).toMatchObject([{ status: "fulfilled" }, { reason: { code: "CONFLICT" } }]);
  expect(await runtime.fates(session.execution)).toEqual({ start: "SUCCEEDED" });
});

test("a session holds no worker, and goes on in whichever runtime is asked", async () => {
  const { runtime, session, step } = await debugging(chain({ a: set(1), b: set(2) }));
  const other = await world.open();
  await step();
  await other.recover();
  expect(await standing(other, await other.debugSessions.step(session))).toBe("PAUSED b");
  expect(await standing(runtime, await step())).toBe("PAUSED end");
  expect(await world.query("select owner from stepgraph.executions")).toEqual([{ owner: null }]);
});

test("a failure ends the session, and what it had not yet run is skipped", async () => {
  const { runtime, session, step } = await debugging(fan({ a: fail("no"), b: set(1) }));
  await step();
  expect(await standing(runtime, await step({ nodeId: "a" }))).toBe("FAILED");
  expect(await runtime.fates(session.execution)).toMatchObject({ b: "EXECUTION_ENDED", end: "UPSTREAM_FAILED" });
});

test("during a step another is refused, and a stop answers both", async () => {
  world.mock.on("/a", hang);
  const { runtime, session, step } = await debugging(chain({ a: post(world.mock.url("/a")) }));
  await step();
  const stuck = step();
  await eventually(() => expect(world.mock.calls("/a")).toHaveLength(1));
  await expect(step()).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await standing(runtime, await runtime.debugSessions.stop(session))).toBe("STOPPED");
  expect((await stuck).execution.status).toBe("STOPPED");
});
