import { describe, expect, test } from "vitest";
import type { Json } from "../../src/values/json.js";
import { restart } from "../support/faults.js";
import { ask, chain, end, fail, fan, graph, looping, node, post, set, wait } from "../support/graph.js";
import { describeEvent, eventually, PATIENCE_MS, skipTime, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

const HOUR = 3_600_000;

function answer(runtime: TestRuntime, question: { tenant: string; executionId: string; id: string }, answer: Json) {
  const ref = { tenant: question.tenant, id: question.executionId };
  return runtime.questions.answer(ref, { interactionId: question.id, answer, waitMs: PATIENCE_MS });
}

const approval = (config = {}, ...routes: string[]) =>
  graph(
    { ask: ask("Refund {{ start }}?", { choices: ["yes", "no"], ...config }), yes: set("paid"), no: set("kept") },
    "start > ask.yes > yes > end",
    "ask.no > no > end",
    ...routes,
  );

test("a question waits with no owner, outlives a restart, and leaves by the port that was chosen", async () => {
  const first = await world.open();
  const waiting = await first.run(approval(), 40);
  expect(waiting.status).toBe("WAITING");
  expect(await world.query("select owner, wake_at from stepgraph.executions")).toEqual([
    { owner: null, wake_at: null },
  ]);

  const runtime = await restart(world, first);
  const [question] = await runtime.asked(waiting);
  expect(question).toMatchObject({ nodeId: "ask", prompt: "Refund 40?", answerSchema: { enum: ["yes", "no"] } });
  expect((await answer(runtime, question, "no")).status).toBe("SUCCEEDED");
  expect(await runtime.fates(waiting)).toMatchObject({ yes: "BRANCH_NOT_TAKEN", no: "SUCCEEDED" });
  expect(await world.query("select from stepgraph.waits")).toEqual([]);
});

test("several are open at once, take no slot, and hold up no other branch", async () => {
  const runtime = await world.open();
  const nodes = { a: ask("A"), b: ask("B"), call: post(world.mock.url("/a")), end: end("{{ [a.value, b.value] }}") };
  const waiting = await runtime.run({ ...fan(nodes), settings: { maxConcurrency: 1 } });
  const [a, b] = await runtime.asked(waiting, 2);
  expect(await runtime.fates(waiting)).toMatchObject({ a: "WAITING", b: "WAITING", call: "SUCCEEDED" });
  expect((await answer(runtime, b, { value: 2 })).status).toBe("WAITING");
  await answer(runtime, a, { value: 1 });
  expect(await runtime.outputOf(waiting)).toEqual([1, 2]);
});

test("each round has its own, and a round that waits keeps its place in the concurrency", async () => {
  const runtime = await world.open();
  const loop = node("for_each", { items: ["x", "y", "z"], concurrency: 2, output: "{{ a.value }}" });
  const waiting = await runtime.run(looping(loop, { a: ask("{{ $item }}") }));
  const [x, y] = await runtime.asked(waiting, 2);
  await answer(runtime, y, { value: "Y" });
  const [, z] = await runtime.asked(waiting, 2);
  expect([x, y, z].map(({ prompt, iteration }) => prompt + iteration)).toEqual(["x0", "y1", "z2"]);
  await Promise.all([answer(runtime, z, { value: "Z" }), answer(runtime, x, { value: "X" })]);
  expect(await runtime.outputOf(waiting)).toEqual({ results: ["X", "Y", "Z"], errors: [] });
});

test("a child's question shows on every execution above it, and is answered through any of them", async () => {
  const runtime = await world.open();
  const above = ({ id }: { id: string }) => runtime.publish(chain({ sub: node("subworkflow", { workflowId: id }) }));
  const waiting = await runtime.finish(await above(await above(await runtime.publish(approval()))), 7);
  const [question] = await runtime.asked(waiting);
  expect([waiting.status, question.prompt]).toEqual(["WAITING", "Refund 7?"]);

  const request = { interactionId: question.id, answer: "yes", waitMs: PATIENCE_MS };
  await expect(runtime.questions.answer(await runtime.run(approval()), request)).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
  expect(await runtime.questions.answer(waiting, request)).toMatchObject({ id: waiting.id, status: "SUCCEEDED" });
  expect(await runtime.outputOf(waiting)).toBe("paid");
});

test("of answers that race through two processes, exactly one wins", async () => {
  const runtimes = [await world.open(), await world.open()];
  const workflow = await runtimes[0].publish(chain({ a: ask("?") }));
  for (let repeat = 0; repeat < 5; repeat++) {
    const waiting = await runtimes[0].finish(workflow);
    const [question] = await runtimes[0].asked(waiting);
    const outcomes = await Promise.all(
      [0, 1, 2, 3].map((value) =>
        answer(runtimes[value % 2], question, { value }).then(
          () => "won",
          ({ code }) => code,
        ),
      ),
    );
    expect(outcomes.toSorted()).toEqual(["CONFLICT", "CONFLICT", "CONFLICT", "won"]);
    expect(await runtimes[0].outputOf(waiting)).toEqual({ value: outcomes.indexOf("won") });
  }
});

test("a bad answer stores nothing, and costs the question neither its place nor its expiry", async () => {
  const runtime = await world.open({ limits: { maxValueBytes: 10_000 } });
  const fields = [{ name: "amount", type: "number", required: true }];
  const waiting = await runtime.run(chain({ a: ask("?", { fields, expiresMs: HOUR }) }));
  const [question] = await runtime.asked(waiting);
  const stored = () =>
    Promise.all(
      ["position, owner, wake_at from stepgraph.executions", "* from stepgraph.waits"].map((each) =>
        world.query(`select ${each}`),
      ),
    );
  const before = await stored();

  for (const bad of [null, "5", {}, { amount: "five" }, { amuont: 5 }] as Json[]) {
    await expect(answer(runtime, question, bad)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  }
  await expect(answer(runtime, question, "x".repeat(10_001))).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
  await eventually(async () => expect(await stored()).toEqual(before));
  await answer(runtime, question, { amount: "5" });
  expect(await runtime.outputOf(waiting)).toEqual({ amount: 5 });
});

describe("a question that expires", () => {
  test("takes its timeout port, also across a restart, and takes no answer then", async () => {
    const first = await world.open();
    const waiting = await first.run(approval({ expiresMs: HOUR }, "ask.timeout > no"));
    const [question] = await first.asked(waiting);
    await first.close(0);
    skipTime(HOUR + 1);
    const runtime = await world.open();
    await expect(answer(runtime, question, "yes")).rejects.toMatchObject({ code: "CONFLICT" });
    expect(await runtime.outputOf(waiting)).toBe("kept");
  });

  test("fails where that port is not wired, after asking again as often as its retry says", async () => {
    const runtime = await world.open();
    const retry = { attempts: 2, delayMs: 1 };
    const started = await runtime.start(await runtime.publish(chain({ a: ask("?", { expiresMs: 20 }, { retry }) })));
    expect(await runtime.errorOf(started)).toMatchObject({ code: "node.timeout", nodeId: "a" });
    expect((await runtime.events(started)).map(describeEvent).filter((each) => /Interaction/.test(each))).toHaveLength(
      2,
    );
    expect(await world.query("select from stepgraph.waits")).toEqual([]);
  });
});

test("a stop or another node's failure closes a question", async () => {
  const runtime = await world.open();
  const stopped = await runtime.run(chain({ a: ask("?") }));
  const [question] = await runtime.asked(stopped);
  await runtime.executions.stop(stopped);
  await expect(answer(runtime, question, {})).rejects.toMatchObject({ code: "CONFLICT" });

  const failing = graph({ a: ask("?"), b: wait(30), c: fail("no") }, "start > a > end", "start > b > c > end");
  const failed = await runtime.reaches(await runtime.run(failing), "FAILED");
  expect((await runtime.fates(failed)).a).toBe("STOPPED");
  expect((await runtime.questions.list("default", {})).edges).toEqual([]);
});

test("open questions are listed oldest first, in pages, by workflow, and to their tenant alone", async () => {
  const runtime = await world.open();
  const items = Array.from({ length: 30 }, (_, index) => String(index));
  await runtime.run(looping(node("for_each", { items, concurrency: 30 }), { a: ask("{{ $item }}") }));
  const other = await runtime.run(chain({ a: ask("last") }));

  const prompts: string[] = [];
  for (let after: string | undefined, hasMore = true; hasMore; ) {
    const { edges, hasNextPage } = await runtime.questions.list("default", { first: 7, after });
    prompts.push(...edges.map(({ node }) => node.prompt));
    [after, hasMore] = [edges.at(-1)?.cursor, hasNextPage];
  }
  expect(prompts).toEqual([...items, "last"]);
  const { edges } = await runtime.questions.list("default", { workflowId: other.workflowId });
  expect(edges.map(({ node }) => node.prompt)).toEqual(["last"]);
  expect((await runtime.questions.list("other", {})).edges).toEqual([]);
  await expect(answer(runtime, { ...edges[0].node, tenant: "other" }, {})).rejects.toMatchObject({ code: "NOT_FOUND" });
});
