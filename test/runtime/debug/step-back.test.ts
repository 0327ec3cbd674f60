import { expect, test } from "vitest";
import { atEveryStatement, FAULTS } from "../../support/faults.js";
import { ask, chain, end, fail, fan, looping, node, set } from "../../support/graph.js";
import { hang } from "../../support/mock-service.js";
import { describeEvent, eventually, skipTime, type TestRuntime, useRuntimes } from "../../support/runtime.js";
import { begin, origins, refusal, send, standing } from "./debugging.js";

const world = useRuntimes();

async function answer(runtime: TestRuntime, session: { tenant: string; id: string }, value: string) {
  const { execution } = await runtime.debugSessions.get(session);
  const [question] = await runtime.asked(execution);
  await runtime.questions.answer(execution, { interactionId: question.id, answer: { value }, waitMs: 20_000 });
}

test("the original keeps its events and is stopped, and the fork begins with the same", async () => {
  const runtime = await world.open();
  const first = await begin(runtime, await runtime.publish(chain({ a: set("x".repeat(5000)), b: set("{{ a }}") })));
  const { debugSessions: sessions } = runtime;
  await expect(sessions.stepBack(first)).rejects.toMatchObject(refusal("CONFLICT", "no step to undo"));
  for (let step = 0; step < 3; step++) await sessions.step(first);
  const back = await sessions.stepBack(first);

  expect(back.execution.basis).toEqual({ id: first.execution.id, kind: "STEP_BACK" });
  expect(await runtime.fates(await runtime.reaches(first.execution, "STOPPED"))).toMatchObject({ b: "SUCCEEDED" });
  expect(await runtime.fates(back.execution)).toEqual({ start: "SUCCEEDED", a: "SUCCEEDED" });
  const { execution } = await sessions.continue(back);
  expect(await runtime.history.output(execution)).toHaveLength(5000);
  const events = await runtime.events(execution);
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.slice(0, 7).map(describeEvent)).toEqual(
    (await runtime.events(first.execution)).slice(0, 7).map(describeEvent),
  );
});

test("a call is made again only if what it sends has changed, and the time is the one that was read", async () => {
  const runtime = await world.open();
  const nodes = {
    time: set("{{ [$now, $execution.id] }}"),
    call: send(world.mock.url("/call"), "{{ [time, $vars.n] }}"),
  };
  const session = await begin(runtime, await runtime.publish({ ...chain(nodes), variables: { n: 1, other: 1 } }));
  const { debugSessions: sessions } = runtime;
  await sessions.continue(session);
  for (const [name, calls] of [
    ["other", 1],
    ["other", 1],
    ["n", 2],
  ] as const) {
    await sessions.stepBack(session);
    await sessions.setVariable(session, name, 2);
    expect(await standing(runtime, await sessions.continue(session))).toBe("SUCCEEDED");
    expect(world.mock.calls("/call")).toHaveLength(calls);
  }
});

test("a failure can be undone, but a stop can't", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(chain({ a: set(1), oops: fail("no") })));
  const { debugSessions: sessions } = runtime;
  await sessions.step(session);
  const failed = await sessions.continue(session);
  await expect(sessions.stepBack(session, { atSeq: 1 })).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await standing(runtime, await sessions.stepBack(session))).toBe("PAUSED a");
  expect((await runtime.executions.get(failed.execution)).status).toBe("FAILED");
  await sessions.stop(session);
  await expect(sessions.stepBack(session)).rejects.toMatchObject(refusal("CONFLICT", "ended as STOPPED"));
});

test("a double click steps back once", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(chain({ a: set(1), b: set(2) })));
  await runtime.debugSessions.step(session);
  const { lastSeq: atSeq } = (await runtime.debugSessions.step(session)).execution;
  const clicks = await Promise.allSettled([1, 2].map(() => runtime.debugSessions.stepBack(session, { atSeq })));
  expect(clicks.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
  expect(await standing(runtime, await runtime.debugSessions.get(session))).toBe("PAUSED a");
});

test("a person is asked again, however far the session goes back", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(chain({ q: ask("?"), end: end("{{ q.value }}") })));
  const { debugSessions: sessions } = runtime;
  await sessions.step(session);
  await sessions.step(session);
  await answer(runtime, session, "first");
  await sessions.stepBack(session);
  await sessions.stepBack(session);
  expect(await standing(runtime, await sessions.continue(session))).toBe("WAITING");
  await answer(runtime, session, "second");
  expect(await runtime.outputOf((await sessions.get(session)).execution)).toBe("second");
});

test("a question that was open before the undone step is open again, once", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(fan({ q: ask("?"), a: set(1) })));
  const { debugSessions: sessions } = runtime;
  await sessions.step(session);
  await sessions.step(session, { nodeId: "q" });
  await sessions.step(session, { nodeId: "a" });
  const back = await sessions.stepBack(session);
  expect(await standing(runtime, back)).toBe("WAITING a");
  const { edges } = await runtime.questions.list("default", {});
  expect(edges.map(({ node: question }) => question.executionId)).toEqual([back.execution.id]);
  await answer(runtime, session, "yes");
  expect(await runtime.outputOf((await sessions.continue(session)).execution)).toEqual({ q: { value: "yes" }, a: 1 });
});

test("in a long loop it goes back to the last pause, also after a restart", async () => {
  const first = await world.open();
  const items = Array.from({ length: 1500 }, (_, index) => index);
  const document = looping(node("for_each", { items }), { stamp: set("{{ $now }}") });
  const session = await begin(first, await first.publish(document), {
    breakpoints: [{ nodeId: "stamp", condition: "$index % 1000 === 200" }],
  });
  await first.debugSessions.continue(session);
  await first.debugSessions.continue(session);
  expect(await standing(first, await first.debugSessions.stepBack(session))).toBe("PAUSED stamp:200");
  await first.close();

  const next = await world.open();
  await next.debugSessions.continue(session);
  const { execution } = await next.debugSessions.continue(session);
  const originAt = async (index: number) =>
    (await next.history.nodeRuns(execution, { iteration: [index] })).edges.map(({ node: run }) => run.origin);
  expect(await Promise.all([199, 200, 1199, 1200].map(originAt))).toEqual([
    ["EXECUTED"],
    ["REUSED"],
    ["REUSED"],
    ["EXECUTED"],
  ]);
});

test.each(FAULTS)("$name during a step back loses neither the session nor its call", async (fault) => {
  let scene = 0;
  await atEveryStatement(world, fault, async (first) => {
    const path = `/call${scene++}`;
    const session = await begin(first, await first.publish(chain({ call: send(world.mock.url(path)) })));
    await first.debugSessions.step(session);
    await first.debugSessions.step(session);
    return {
      act: () => first.debugSessions.stepBack(session),
      async check(runtime) {
        const { debugSessions: sessions } = runtime;
        await eventually(async () => expect((await sessions.get(session)).execution.status).not.toBe("RUNNING"));
        if ((await standing(runtime, await sessions.get(session))) !== "PAUSED call") await sessions.stepBack(session);
        const { execution } = await sessions.continue(session);
        expect([(await origins(runtime, execution)).call, world.mock.calls(path).length]).toEqual(["REUSED", 1]);
      },
    };
  });
});

test("a call that was between two attempts keeps its idempotency key", async () => {
  const runtime = await world.open();
  const { debugSessions: sessions } = runtime;
  world.mock.on("/call", ({ count }) => ({ status: count === 1 ? 500 : 200 }));
  const call = send(world.mock.url("/call"), null, { retry: { attempts: 2, delayMs: 600_000 } });
  const session = await begin(runtime, await runtime.publish(fan({ call, a: set(1) })));
  await sessions.step(session);
  await runtime.reaches((await sessions.step(session, { nodeId: "call", waitMs: 0 })).execution, "WAITING");
  await sessions.step(session, { nodeId: "a", waitMs: 0 });
  await sessions.stepBack(session);
  skipTime(600_000);
  await sessions.continue(session);
  const keys = world.mock.calls("/call").map(({ headers }) => headers["idempotency-key"]);
  expect(keys).toEqual([keys[0], keys[0]]);
});

test("a child's call that a step back cut off is made again under its key", async () => {
  const runtime = await world.open();
  const { debugSessions: sessions } = runtime;
  world.mock.on("/call", ({ count }) => (count === 1 ? hang() : undefined));
  const child = await runtime.publish(chain({ call: send(world.mock.url("/call")) }));
  const session = await begin(
    runtime,
    await runtime.publish(chain({ child: node("subworkflow", { workflowId: child.id }) })),
  );
  await sessions.step(session);
  await runtime.reaches((await sessions.step(session, { waitMs: 0 })).execution, "WAITING");
  await eventually(() => expect(world.mock.calls("/call")).toHaveLength(1));
  await sessions.stepBack(session);
  expect(await standing(runtime, await sessions.continue(session))).toBe("SUCCEEDED");
  const keys = world.mock.calls("/call").map(({ headers }) => headers["idempotency-key"]);
  expect(keys).toEqual([keys[0], keys[0]]);
});
