import { expect, test } from "vitest";
import type { Json } from "../../../src/values/json.js";
import { ask, assign, chain, edge, end, fail, fan, graph, looping, node, set, wait } from "../../support/graph.js";
import { hang } from "../../support/mock-service.js";
import { eventually, PATIENCE_MS, useRuntimes } from "../../support/runtime.js";
import { begin, manual, origins, refusal, retry, send, standing } from "./debugging.js";

const world = useRuntimes();

const bodies = (path: string) => world.mock.calls(path).map(({ body }) => JSON.parse(body));
const keys = (path: string) => world.mock.calls(path).map(({ headers }) => headers["idempotency-key"]);
const failing = (path: string, times = 1) => {
  world.mock.on(path, ({ count }) => ({ status: count <= times ? 500 : 200 }));
  return world.mock.url(path);
};

test("a failed call is repeated as the same request under the same key, also in a retry of the retry", async () => {
  const runtime = await world.open();
  const nodes = {
    paid: send(world.mock.url("/paid")),
    flaky: send(failing("/flaky", 2), "{{ [$now, $execution.id] }}"),
  };
  const failed = await runtime.run(chain(nodes));
  const again = await retry(runtime, failed);
  const last = await retry(runtime, again);

  expect([again.status, last.status, last.mode]).toEqual(["FAILED", "SUCCEEDED", "PRODUCTION"]);
  expect(await origins(runtime, last)).toEqual({ start: "REUSED", paid: "REUSED", flaky: "EXECUTED", end: "EXECUTED" });
  expect([keys("/paid").length, keys("/flaky").length, new Set(keys("/flaky")).size]).toEqual([1, 3, 1]);
  expect(new Set(bodies("/flaky").map(String)).size).toBe(1);
});

test("asking again answers with the first retry, but another version gets its own, and a changed call a new key", async () => {
  const runtime = await world.open();
  const url = failing("/call", 2);
  const workflow = await runtime.publish(chain({ call: send(url, 1) }));
  const failed = await runtime.finish(workflow);
  const [one, other] = await Promise.all([retry(runtime, failed), retry(runtime, failed, 1)]);
  expect(other.id).toBe(one.id);

  await expect(retry(runtime, failed, 2)).rejects.toMatchObject(refusal("NOT_FOUND", "no version 2"));
  await runtime.workflows.update(workflow, chain({ call: send(url, 2) }));
  expect(await retry(runtime, failed, 2)).toMatchObject({
    version: 2,
    status: "SUCCEEDED",
    basis: { id: failed.id, kind: "RETRY" },
  });
  expect([bodies("/call"), new Set(keys("/call")).size]).toEqual([[1, 1, 2], 2]);
});

test("only an execution that has ended can be retried, and a call that was cut off keeps its key", async () => {
  const runtime = await world.open();
  world.mock.on("/slow", ({ count }) => (count === 1 ? hang() : undefined));
  const running = await runtime.start(await runtime.publish(chain({ slow: send(world.mock.url("/slow")) })));
  await eventually(() => expect(keys("/slow")).toHaveLength(1));
  await expect(retry(runtime, running)).rejects.toMatchObject(refusal("CONFLICT", "still RUNNING"));
  await runtime.executions.stop(running);
  expect([(await retry(runtime, running)).status, new Set(keys("/slow")).size]).toEqual(["SUCCEEDED", 1]);
});

test("a handled failure is kept, and a loop's failed items run again", async () => {
  const runtime = await world.open();
  world.mock.on("/item", ({ body, count }) => ({ status: body === "1" && count <= 3 ? 500 : 200 }));
  const body = {
    optional: send(failing("/optional", 99), null, { onError: "continue" }),
    item: send(world.mock.url("/item"), "{{ $item }}"),
  };
  const first = await runtime.run(
    looping(node("for_each", { items: [0, 1, 2], onItemError: "drop", output: "{{ $item }}" }), body),
  );
  expect(await runtime.outputOf(await retry(runtime, first))).toEqual({ results: [0, 1, 2], errors: [] });
  expect([bodies("/item"), keys("/optional").length]).toEqual([[0, 1, 2, 1], 3]);
});

test("a crash in a retry repeats nothing that was recorded", async () => {
  const first = await world.open();
  world.mock.on("/flaky", ({ count }) => (count === 1 ? { status: 500 } : count === 2 ? hang() : undefined));
  const nodes = { flaky: send(world.mock.url("/flaky")), nap: wait(20), paid: send(world.mock.url("/paid")) };
  const failed = await first.run(fan(nodes));
  const retried = await first.executions.retry(failed);
  await eventually(() => expect(keys("/flaky")).toHaveLength(2));
  await first.close(0);

  const next = await world.open();
  await next.recover();
  await next.reaches(retried, "SUCCEEDED");
  expect([keys("/paid").length, keys("/flaky").length, new Set(keys("/flaky")).size]).toEqual([1, 3, 1]);
});

test("a failed child is retried, not started afresh, also on its mended version", async () => {
  const runtime = await world.open();
  const childOf = (last: object) => chain({ paid: send(world.mock.url("/paid")), last: last as never });
  const child = await runtime.publish(childOf(fail("no")));
  const failed = await runtime.run(chain({ child: node("subworkflow", { workflowId: child.id }) }));
  await runtime.workflows.update(child, childOf(set("mended")), { publish: true });
  const retried = await retry(runtime, failed);
  expect([await runtime.outputOf(retried), keys("/paid").length]).toEqual(["mended", 1]);

  const parent = { tenant: "default", id: failed.workflowId };
  const reused = await manual(runtime, parent, { reuseExecutionId: retried.id });
  expect((await origins(runtime, reused)).child).toBe("REUSED");
  await runtime.workflows.update(child, childOf(set("changed")), { publish: true });
  expect(await runtime.outputOf(await manual(runtime, parent, { reuseExecutionId: reused.id }))).toBe("changed");
  expect(keys("/paid")).toHaveLength(1);
});

test("a retry is a turn of the same conversation, and a replay sees the variables of then but writes none", async () => {
  const runtime = await world.open();
  const nodes = {
    count: assign({ name: "n", operation: "add", value: 1 }),
    call: send(world.mock.url("/call")),
    end: end("{{ $vars.n }}"),
  };
  world.mock.on("/call", ({ count }) => ({ status: count === 2 ? 500 : 200 }));
  const workflow = await runtime.publish({ ...chain(nodes), variables: { n: 0 }, conversationVariables: ["n"] });
  const turn = () => runtime.start(workflow, { conversationId: "ada", waitMs: PATIENCE_MS });
  await turn();
  const retried = await retry(runtime, await turn());
  expect([await runtime.outputOf(retried), await runtime.outputOf(await turn())]).toEqual([2, 3]);
  const replayed = await runtime.debugSessions.continue(
    await begin(runtime, workflow, { replayExecutionId: retried.id }),
  );
  expect([await runtime.outputOf(replayed.execution), await runtime.outputOf(await turn())]).toEqual([2, 4]);
});

test("a replay takes answers, waits, code and the time from the recording, and runs the rest", async () => {
  const runtime = await world.open();
  const nodes = {
    q: ask("?"),
    nap: wait(30),
    dice: node("code", { source: "function main() { return Math.random(); }" }),
    time: set("{{ $now }}"),
    loop: node("for_each", { items: ["{{ $now }}"], output: "{{ [$item, $now, $execution.id] }}" }),
    end: end("{{ [q, dice, time, loop] }}"),
  };
  const workflow = await runtime.publish(chain(nodes));
  const earlier = await runtime.finish(workflow);
  const [question] = await runtime.asked(earlier);
  await runtime.questions.answer(earlier, { interactionId: question.id, answer: { value: 1 } });
  const output = await runtime.outputOf(earlier);

  let replayed = earlier;
  for (let generation = 0; generation < 2; generation++) {
    replayed = (
      await runtime.debugSessions.continue(await begin(runtime, workflow, { replayExecutionId: replayed.id }))
    ).execution;
    expect(await runtime.outputOf(replayed)).toEqual(output);
  }
  const reused = Object.entries(await origins(runtime, replayed)).filter(([, origin]) => origin === "REUSED");
  expect(reused.map(([id]) => id)).toEqual(["q", "nap", "dice", "time"]);
});

test("a replay ends concurrent calls in their recorded order, so a race comes out as it did", async () => {
  const runtime = await world.open();
  world.mock.on("/slow", ({ body }) => new Promise((resolve) => setTimeout(() => resolve(undefined), Number(body))));
  const body = {
    call: send(world.mock.url("/slow"), "{{ $item }}"),
    note: assign({ name: "seen", operation: "append", value: "{{ $item }}" }),
  };
  const workflow = await runtime.publish(looping(node("for_each", { items: [120, 0, 60], concurrency: 3 }), body));
  const earlier = await runtime.finish(workflow);
  const { execution } = await runtime.debugSessions.continue(
    await begin(runtime, workflow, { replayExecutionId: earlier.id }),
  );
  expect(await runtime.outputOf(execution)).toEqual(await runtime.outputOf(earlier));
  expect(keys("/slow")).toHaveLength(3);
});

test("a replay pauses before a call whose variable another node changes at the last moment", async () => {
  const runtime = await world.open();
  const document = (value: number) => ({
    ...fan({ change: assign({ name: "n", value }), call: send(world.mock.url("/call"), "{{ $vars.n }}") }),
    variables: { n: 1 },
  });
  const workflow = await runtime.publish(document(1));
  const earlier = await runtime.finish(workflow);
  await runtime.workflows.update(workflow, document(2));
  const session = await runtime.debugSessions.continue(
    await begin(runtime, workflow, { replayExecutionId: earlier.id }),
  );
  expect([await standing(runtime, session), bodies("/call")]).toEqual(["PAUSED call", [1]]);
  expect(await runtime.history.pause(session.execution)).toMatchObject({
    reason: "UNRECORDED",
    nextNodes: [{ isLive: true }],
  });
});

test("a result is reused whatever else changes: labels, retries, unread fields and wires, secrets, edges", async () => {
  const runtime = await world.open();
  await runtime.secrets.set("default", "TOKEN", "first-token");
  const call = (options: object) =>
    node(
      "http",
      {
        url: world.mock.url("/call"),
        method: "POST",
        headers: { token: "{{ $secrets.TOKEN }}" },
        json: "{{ a.read }}",
      },
      options,
    );
  const workflow = await runtime.publish(chain({ a: set({ read: 1, unread: 1 }), call: call({}) }));
  const earlier = await manual(runtime, workflow);
  await runtime.secrets.set("default", "TOKEN", "second-token");
  const nodes = {
    first: set(0),
    a: set({ unread: 2, read: 1 }),
    call: call({ label: "Call", retry: { attempts: 2 } }),
  };
  await runtime.workflows.update(
    workflow,
    graph(nodes, "start > first > a > call", edge("call", "end", { condition: "$value.status > 200" })),
  );
  const execution = await manual(runtime, workflow, { reuseExecutionId: earlier.id });
  expect(await origins(runtime, execution)).toMatchObject({ call: "REUSED", end: "BRANCH_NOT_TAKEN" });
});

test.each<[string, Json, Json]>([
  ["the order of keys", { a: 1, b: 2 }, { b: 2, a: 1 }],
  ["a number for its text", 1, "1"],
  ["null for nothing", { a: null }, { b: null }],
  ["the end of a large text", `${"x".repeat(9000)}a`, `${"x".repeat(9000)}b`],
  ["one item among large ones", ["x".repeat(9000), 1], ["x".repeat(9000), 2]],
])("a change in %s is a change", async (_, first, second) => {
  const runtime = await world.open();
  const workflow = await runtime.publish(graph({ a: set(null) }, edge("start", "a.values"), "a > end"));
  const { id } = await manual(runtime, workflow, { input: first });
  const originWith = async (input: Json) =>
    (await origins(runtime, await manual(runtime, workflow, { input, reuseExecutionId: id }))).a;
  expect([await originWith(structuredClone(first)), await originWith(second)]).toEqual(["REUSED", "EXECUTED"]);
});

test("results too large to keep at hand are read again", async () => {
  const runtime = await world.open();
  const body = { large: set("{{ [$item, start] }}"), last: set("{{ large[1].length + large[0] }}") };
  const items = Array.from({ length: 40 }, (_, index) => index);
  const workflow = await runtime.publish(looping(node("for_each", { items }), body));
  const earlier = await runtime.finish(workflow, "x".repeat(1_000_000));
  const again = await retry(runtime, earlier);
  expect(await runtime.outputOf(again)).toEqual(await runtime.outputOf(earlier));
  expect((await origins(runtime, again))["large:39"]).toBe("REUSED");
});
