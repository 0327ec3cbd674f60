import { expect, test } from "vitest";
import { ask, assign, chain, end, fan, graph, looping, node, set, wait } from "../../support/graph.js";
import { hang } from "../../support/mock-service.js";
import { eventually, skipTime, useRuntimes } from "../../support/runtime.js";
import { begin, refusal, send, standing } from "./debugging.js";

const world = useRuntimes();

const doubling = looping(node("for_each", { items: "{{ start }}" }), { twice: set("{{ $item * 2 }}") });

test("a step on a container enters its first round, and the container ends by itself after its last", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(doubling), { input: [1, 2] });
  const stands = [];
  for (let step = 0; step < 5; step++) stands.push(await standing(runtime, await runtime.debugSessions.step(session)));
  expect(stands).toEqual(["PAUSED loop", "PAUSED twice:0", "PAUSED twice:1", "PAUSED end", "SUCCEEDED"]);
});

test("a step may name the round of a node that is next in several", async () => {
  const runtime = await world.open();
  const document = looping(node("for_each", { items: [1, 2, 3], concurrency: 3 }), { a: set(1) });
  const session = await begin(runtime, await runtime.publish(document), { breakpoints: [{ nodeId: "a" }] });
  const { debugSessions: sessions } = runtime;
  expect(await standing(runtime, await sessions.continue(session))).toBe("PAUSED a:0 a:1 a:2");
  expect(await standing(runtime, await sessions.step(session, { nodeId: "a", iteration: [1] }))).toBe("PAUSED a:0 a:2");
  await expect(sessions.step(session, { nodeId: "a", iteration: [1] })).rejects.toMatchObject(
    refusal("CONFLICT", "round 1"),
  );
});

test("a breakpoint holds the nodes that became ready with its own", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(fan({ a: set(1), b: set(2), c: set(3) }));
  const session = await runtime.debugSessions.continue(
    await begin(runtime, workflow, { breakpoints: [{ nodeId: "b" }] }),
  );
  expect(await standing(runtime, session)).toBe("PAUSED a b c");
  expect(await runtime.history.pause(session.execution)).toMatchObject({ reason: "BREAKPOINT", at: { nodeId: "b" } });
  expect(await standing(runtime, await runtime.debugSessions.continue(session))).toBe("SUCCEEDED");
});

test("breakpoints can be changed while paused, and outlive a restart", async () => {
  const first = await world.open();
  const breakpoints = [{ nodeId: "twice", condition: "$index === 1" }];
  const session = await begin(first, await first.publish(doubling), { input: [5, 6, 7, 8], breakpoints });
  expect(await standing(first, await first.debugSessions.continue(session))).toBe("PAUSED twice:1");
  const changed = await first.debugSessions.setBreakpoints(session, [
    { nodeId: "twice", condition: "{{ $item > 7 }}" },
  ]);
  expect(changed.breakpoints).toEqual([{ nodeId: "twice", condition: "{{ $item > 7 }}" }]);
  await first.close();

  const next = await world.open();
  expect(await standing(next, await next.debugSessions.continue(session))).toBe("PAUSED twice:3");
});

test("a condition that fails pauses, and says why", async () => {
  const runtime = await world.open();
  const breakpoints = [{ nodeId: "twice", condition: "$item.nmae > 1" }];
  const session = await begin(runtime, await runtime.publish(doubling), { input: [{ name: 1 }], breakpoints });
  const { execution } = await runtime.debugSessions.continue(session);
  expect((await runtime.history.pause(execution))?.problem).toContain("nmae");
});

test("a bad breakpoint is refused by name, and changes nothing", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(doubling);
  await expect(begin(runtime, workflow, { breakpoints: [{ nodeId: "twise" }] })).rejects.toMatchObject(
    refusal("BAD_USER_INPUT", 'no node "twise" to break at. Did you mean "twice"?'),
  );
  expect(await runtime.executionsOf(workflow)).toEqual([]);

  const session = await begin(runtime, workflow, { breakpoints: [{ nodeId: "end" }] });
  for (const condition of ["$item >", "nope.x", "end", "$secrets.KEY"]) {
    const setting = runtime.debugSessions.setBreakpoints(session, [{ nodeId: "twice", condition }]);
    await expect(setting).rejects.toMatchObject(refusal("BAD_USER_INPUT", '"twice"'));
  }
  expect((await runtime.debugSessions.get(session)).breakpoints).toEqual([{ nodeId: "end", condition: null }]);
});

test("a session that runs on goes on after an answer and a restart, to a breakpoint set meanwhile", async () => {
  const first = await world.open();
  const session = await begin(first, await first.publish(chain({ q: ask("?"), a: set(1), b: set(2) })));
  const { execution } = await first.debugSessions.continue(session);
  expect(execution.status).toBe("WAITING");
  await first.debugSessions.setBreakpoints(session, [{ nodeId: "b" }]);
  await first.close();

  const next = await world.open();
  const [question] = await next.asked(execution);
  await next.questions.answer(execution, { interactionId: question.id, answer: { value: 1 }, waitMs: 20_000 });
  expect(await standing(next, await next.debugSessions.get(session))).toBe("PAUSED b");
});

test("a session that runs on can be paused", async () => {
  const runtime = await world.open();
  const endless = looping(node("while_loop", { condition: true, maxIterations: 1_000_000 }), { turn: set(1) });
  const session = await begin(runtime, await runtime.publish(endless));
  await runtime.debugSessions.continue(session, { waitMs: 20 });
  const paused = await runtime.debugSessions.pause(session);
  expect(await standing(runtime, paused)).toMatch(/^PAUSED turn:\d+$/);
  expect(await runtime.history.pause(paused.execution)).toMatchObject({ reason: "REQUESTED" });
});

test("a variable can be set at rest only, and shows at once", async () => {
  const runtime = await world.open({ limits: { maxDepth: 10 } });
  world.mock.on("/slow", hang);
  const nodes = { add: assign({ name: "n", operation: "add", value: 1 }), end: end("{{ $vars }}") };
  const session = await begin(runtime, await runtime.publish({ ...chain(nodes), variables: { n: 1 } }));
  const { debugSessions: sessions } = runtime;
  const changed = await sessions.setVariable(session, "n", 10);
  expect([await standing(runtime, changed), await runtime.history.variables(changed.execution)]).toEqual([
    "PAUSED start",
    { n: 10 },
  ]);
  await sessions.setVariable(session, "__proto__", 1);
  const deep = JSON.parse(`${"[".repeat(11)}${"]".repeat(11)}`);
  await expect(sessions.setVariable(session, "n", deep)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  const { execution } = await sessions.continue(session);
  expect(JSON.stringify(await runtime.history.output(execution))).toBe('{"n":11,"__proto__":1}');
  await expect(sessions.setVariable(session, "n", 1)).rejects.toMatchObject(refusal("CONFLICT", "ended as SUCCEEDED"));

  const busy = await begin(runtime, await runtime.publish(chain({ call: send(world.mock.url("/slow")) })));
  await sessions.continue(busy, { waitMs: 0 });
  await expect(sessions.setVariable(busy, "n", 1)).rejects.toMatchObject(refusal("CONFLICT", "busy"));
});

test("a forgotten session expires, counted from its last command", async () => {
  const hour = 3_600_000;
  const first = await world.open({ limits: { maxDebugIdleMs: hour } });
  const workflow = await first.publish(graph({ q: ask("?") }, "start > q > end"));
  const [forgotten, waiting, tended] = [
    await begin(first, workflow),
    await begin(first, workflow),
    await begin(first, workflow),
  ];
  await first.debugSessions.continue(waiting);
  skipTime(hour * 0.75);
  await first.debugSessions.step(tended);
  await first.close();

  skipTime(hour * 0.5);
  const next = await world.open();
  await next.recover();
  for (const { execution } of [forgotten, waiting]) {
    expect(await next.history.error(await next.reaches(execution, "STOPPED"))).toMatchObject({ code: "debug.expired" });
  }
  await expect(next.debugSessions.step(forgotten)).rejects.toMatchObject(refusal("CONFLICT", "left alone"));
  expect((await next.questions.list("default", {})).edges).toEqual([]);
  expect(await standing(next, await next.debugSessions.get(tended))).toBe("PAUSED q");
});

test("a subscriber hears of each pause, of breakpoints and of a step back, until the session is stopped", async () => {
  const runtime = await world.open();
  const session = await begin(runtime, await runtime.publish(chain({ a: set(1) })));
  const { debugSessions: sessions } = runtime;
  const heard: string[] = [];
  const hearing = (async () => {
    for await (const each of await runtime.sessionChanges.follow(session)) {
      heard.push(`${await standing(runtime, each)} /${each.breakpoints?.length}`);
    }
  })();
  const moves: [() => unknown, string][] = [
    [() => {}, "PAUSED start /0"],
    [() => sessions.step(session), "PAUSED a /0"],
    [() => sessions.setBreakpoints(session, [{ nodeId: "start" }]), "PAUSED a /1"],
    [() => sessions.continue(session), "SUCCEEDED /1"],
    [() => sessions.stepBack(session), "PAUSED a /1"],
    [() => sessions.stepBack(session), "PAUSED start /1"],
    [() => sessions.stop(session), "STOPPED /1"],
  ];
  for (const [move, expected] of moves) {
    await move();
    await eventually(() => expect(heard.at(-1)).toBe(expected));
  }
  await hearing;
  expect(heard.filter((each) => !each.startsWith("RUNNING"))).toEqual(moves.map(([, expected]) => expected));
  await expect(runtime.sessionChanges.follow({ ...session, tenant: "other" })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
});

test("two processes may take turns at one session", async () => {
  const [one, other] = [await world.open(), await world.open()];
  const session = await begin(one, await one.publish(chain({ a: set(1), b: set(2), c: set(3) })));
  await other.debugSessions.step(session);
  // The first still remembers the session before `start`.
  expect(await standing(one, await one.debugSessions.step(session, { nodeId: "a" }))).toBe("PAUSED b");
  expect(await standing(other, await other.debugSessions.stepBack(session))).toBe("PAUSED a");
  expect(await standing(one, await one.debugSessions.step(session))).toBe("PAUSED b");
});

test("a pause answers once the calls in flight have ended, and sits out no timer", async () => {
  const runtime = await world.open();
  const { debugSessions: sessions } = runtime;
  let answer = () => {};
  world.mock.on(
    "/slow",
    () =>
      new Promise((resolve) => {
        answer = () => resolve(undefined);
      }),
  );
  const nodes = { nap: wait(3_600_000), call: send(world.mock.url("/slow")), after: set(1) };
  const session = await begin(
    runtime,
    await runtime.publish(graph(nodes, "start > nap > end", "start > call > after > end")),
  );
  await sessions.continue(session, { waitMs: 0 });
  await eventually(() => expect(world.mock.calls("/slow")).toHaveLength(1));
  await sessions.pause(session, { waitMs: 0 });
  const pausing = sessions.pause(session);
  answer();
  expect(await standing(runtime, await pausing)).toBe("WAITING after");
});
