import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { testRecording } from "../../../src/index.js";
import type { Ref } from "../../../src/store/ids.js";
import type { Json, JsonObject } from "../../../src/values/json.js";
import { ask, assign, chain, edge, end, fail, graph, inside, node, post, set, wait } from "../../support/graph.js";
import { PATIENCE_MS, type TestRuntime, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
const TENANT = "default";
const send = (path: string, json: Json, options?: object) => node("http", { url: world.mock.url(path), json }, options);
const append = (value: Json) => assign({ name: "seen", operation: "append", value });
const forEach = (config: object = {}, options?: object) =>
  node("for_each", { items: "{{ start }}", ...config }, options);

/** Exports the execution, and expects the test to pass on the workflow as it is. */
async function passes(runtime: TestRuntime, execution: Ref, document: JsonObject) {
  const text = await runtime.exporter.export(execution);
  expect((await testRecording(text, document)).message).toBe("");
  return text;
}

function randomOf(seed: number) {
  let state = seed * 7919 + 1;
  return (bound: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

/** Rounds and branches that race for a variable, which their requests and the output read. */
function racing(random: (bound: number) => number): JsonObject {
  const onError = () => ({ onError: ["fail", "continue", "continue"][random(3)] });
  const makers = [
    () => append("{{ $item }}"),
    () => append("{{ $now }}"),
    () => send("/uneven", { item: "{{ $item }}", seen: "{{ $vars.seen }}", by: "{{ $execution.id }}" }, onError()),
    () => send("/uneven", "{{ $now }}", { ...onError(), retry: { attempts: 2, delayMs: 1 } }),
    () => wait(`{{ ($item * ${random(7)}) % 5 }}`),
    () => node("parse", { text: "[{{ $item }}]", format: "json" }),
    () => set({ share: `{{ $item == ${random(12)} ? $item.a.b : $vars.seen.length }}` }, onError()),
  ];
  const body = Object.fromEntries([..."abcdef"].map((id) => [id, makers[random(makers.length)]()]));
  const onItemError = ["fail", "null", "drop"][random(3)];
  const loop = forEach({ concurrency: 1 + random(4), onItemError, output: "{{ $vars.seen.length }}" });
  const nodes = { loop, ...inside("loop", body), side: wait(random(9)), last: append("side") };
  const edges = [
    "start > loop > end",
    "start > side > last > end",
    "a > b > c",
    "d > e",
    random(2) ? "e > c" : "e > f",
  ];
  const document = graph({ ...nodes, end: end({ seen: "{{ $vars.seen }}", loop: "{{ loop }}" }) }, ...edges);
  return { ...document, variables: { seen: [] }, settings: { maxConcurrency: 1 + random(4) } };
}

describe("a test passes on the workflow that it was exported from", () => {
  test("whatever raced, failed, was retried or was stepped out of order", async () => {
    const runtime = await world.open();
    const statuses = new Set<string>();
    for (let seed = 1; seed <= Number(process.env.RECORDED_SEEDS ?? 12); seed++) {
      const random = randomOf(seed);
      const document = racing(random);
      world.mock.on("/uneven", async () => {
        await sleep(random(4));
        return { status: random(8) === 0 ? 503 : 200, json: random(100) };
      });
      const workflow = await runtime.publish(document);
      const first = await runtime.finish(workflow, [0, 1, 2, 3, 4]);
      statuses.add(first.status);
      await passes(runtime, first, document);
      if (first.status === "FAILED") {
        await passes(runtime, await runtime.executions.retry(first, { waitMs: PATIENCE_MS }), document);
      }

      let session = await runtime.debugSessions.start(TENANT, { workflowId: workflow.id, replayExecutionId: first.id });
      for (let step = 0; step < 12 && session.execution.last?.kind === "paused"; step++) {
        const { next } = session.execution.last;
        const { node: index, iteration } = next[random(next.length)];
        const nodeId = (document.nodes as JsonObject[])[index].id as string;
        session = await runtime.debugSessions.step(session, { nodeId, iteration });
        if (step === 6) session = await runtime.debugSessions.stepBack(session);
      }
      while (!session.execution.finishedAt) session = await runtime.debugSessions.continue(session);
      await passes(runtime, session.execution, document);
    }
    expect([...statuses].sort()).toEqual(["FAILED", "SUCCEEDED"]);
  }, 300_000);

  test("with a sub-workflow, a question, an event and code, none of which happens again", async () => {
    const runtime = await world.open();
    const child = await runtime.publish(chain({ call: post(world.mock.url("/child")), end: end("{{ call.body }}") }));
    const document = chain({
      child: node("subworkflow", { workflowId: child.id }),
      ask: ask("Go on with {{ child.ok }}?"),
      event: node("wait_event", { key: "paid-{{ ask.value }}" }),
      dice: node("code", { source: "function main() { return Math.random(); }" }),
      end: end(["{{ child }}", "{{ ask }}", "{{ event }}", "{{ dice }}", "{{ $trigger }}"]),
    });
    const execution = await runtime.start(await runtime.publish(document), { input: { large: 1e18 } });
    const [{ id }] = await runtime.asked(execution);
    await runtime.sendEvent(TENANT, "paid-7", { amount: 5 });
    await runtime.questions.answer(execution, { interactionId: id, answer: { value: "7" } });
    await passes(runtime, await runtime.reaches(execution, "SUCCEEDED"), document);
    expect(world.mock.calls("/child")).toHaveLength(1);
  });

  test.each<[string, () => JsonObject]>([
    [
      "a question that a failure cut off",
      () => graph({ ask: ask("?"), no: fail("No") }, "start > ask > end", "start > no"),
    ],
    ["a question that expired", () => graph({ ask: ask("?", { expiresMs: 1 }) }, "start > ask.timeout > end")],
    ["a request that cannot be filled in", () => chain({ call: send("/ok", "{{ start.a.b }}") })],
    ["a missing secret", () => chain({ call: send("/ok", "{{ $secrets.NONE }}") })],
    ["a reply that is not as declared", () => chain({ call: send("/ok", 1, { outputs: [{ name: "absent" }] }) })],
    [
      "a fallback that fails",
      () => chain({ call: send("/no", 1, { onError: "continue", fallback: "{{ start.a.b }}" }) }),
    ],
    ["an error port", () => graph({ call: send("/no", 1, { onError: "port" }) }, "start > call.error > end")],
    ["values with the file's own keys", () => chain({ call: send("/ok", { $same: 0, $$same: [{ $same: "x" }] }) })],
  ])("with %s", async (_, make) => {
    const runtime = await world.open();
    world.mock.on("/no", () => ({ status: 400, json: { why: "no" } }));
    const execution = await runtime.run(make(), {});
    // A start answers as soon as a question is open.
    await runtime.events(execution);
    await passes(runtime, execution, make());
  });

  test("with a pin, whose node stays pinned", async () => {
    const runtime = await world.open();
    const document = chain({ call: send("/ok", 1), sum: set({ n: 1 }), end: end(["{{ call.body }}", "{{ sum.n }}"]) });
    const workflow = await runtime.publish(document);
    await runtime.pins.pin(workflow, { nodeId: "call", output: { body: "pinned" } });
    await runtime.pins.pin(workflow, { nodeId: "sum", output: { n: 9 } });
    const text = await passes(
      runtime,
      await runtime.start(workflow, { mode: "MANUAL", waitMs: PATIENCE_MS }),
      document,
    );
    expect(JSON.parse(text).expected.output).toEqual(["pinned", 9]);
  });

  test("with a conversation's variables", async () => {
    const runtime = await world.open();
    const turn = chain({ add: append("{{ start }}"), end: end("{{ $vars.seen }}") });
    const document = { ...turn, variables: { seen: [] }, conversationVariables: ["seen"] };
    const workflow = await runtime.publish(document);
    await runtime.start(workflow, { input: "a", conversationId: "c", waitMs: PATIENCE_MS });
    const second = await runtime.start(workflow, { input: "b", conversationId: "c" });
    const text = await passes(runtime, await runtime.reaches(second, "SUCCEEDED"), document);
    expect(JSON.parse(text).expected.output).toEqual(["a", "b"]);
  });

  test("with a replay whose edge read the earlier execution's id", async () => {
    const runtime = await world.open();
    const condition = "$execution.mode == 'PRODUCTION'";
    const document = graph({ a: set({}), end: end("reached") }, "start > a", edge("a", "end", { condition }));
    const first = await runtime.run(document);
    const session = await runtime.debugSessions.start(TENANT, {
      workflowId: first.workflowId,
      replayExecutionId: first.id,
    });
    await passes(runtime, (await runtime.debugSessions.continue(session)).execution, document);
  });
});

describe("the file", () => {
  test("holds a value once, however many rounds read it, and is the same each time", async () => {
    const runtime = await world.open();
    const body = { pause: wait(0), copy: set({ text: "{{ start.text }}" }), grow: append("{{ 'x'.repeat(50) }}") };
    const loop = forEach({ items: "{{ start.items }}", output: null });
    const nodes = { loop, ...inside("loop", body) };
    const document = { ...graph(nodes, "start > loop > end", "copy > pause > grow"), variables: { seen: [] } };
    const input = { text: "0123456789abcdef".repeat(65_536), items: Array.from({ length: 1000 }, (_, n) => n) };
    const execution = await runtime.run(document, input);
    const text = await passes(runtime, execution, document);
    expect(text.length).toBeLessThan(2.5 * 1024 * 1024);
    expect(await runtime.exporter.export(execution)).toBe(text);
  });

  test("holds no secret, no digest of one and no part of the document, and still passes", async () => {
    const runtime = await world.open();
    const { host, port } = new URL(world.mock.url("/"));
    const secrets = {
      TOKEN: "token/with+signs-123",
      UNREAD: "only-in-the-input-456",
      HOOK: world.mock.url("/hooks/0123456789abcdef"),
      HEADERS: '{"x-key":"header-secret-789"}',
      HOST: host,
    };
    for (const [name, value] of Object.entries(secrets)) await runtime.secrets.set(TENANT, name, value);
    world.mock.on("/echo", ({ headers }) => ({ json: headers }));
    const files = runtime.filesOf(TENANT);
    const sheet = await files.write(Buffer.from(`key\n${secrets.UNREAD}\n`), { name: "a.csv", type: "text/csv" });
    const wide = await files.write(Buffer.from(`\ufeff${secrets.UNREAD}`, "utf16le"), {
      name: "b",
      type: "text/plain",
    });
    const documentWith = (path: string, amount: number) => ({
      ...chain({
        a: node("http", { url: "{{ $secrets.HOOK }}", headers: "{{ $secrets.HEADERS }}" }),
        b: node("http", {
          url: `http://{{ $secrets.HOST }}${path}?key={{ $secrets.TOKEN }}&other={{ start.note }}`,
          headers: { authorization: "Bearer {{ $secrets.TOKEN }}" },
          json: { key: "{{ $secrets.TOKEN }}", amount },
        }),
        rows: node("parse", { file: "{{ start.sheet }}" }),
        end: end({ rows: "{{ rows }}", echo: "{{ b.body.authorization }}", sheet: "{{ start.sheet }}" }),
      }),
      description: "only-in-the-document",
    });
    const input = { note: `is ${secrets.UNREAD}`, [secrets.UNREAD]: 1, sheet, wide };
    const workflow = await runtime.publish(documentWith("/echo", 5));
    const execution = await runtime.start(workflow, { input, trigger: { t: secrets.TOKEN }, waitMs: PATIENCE_MS });
    expect(execution.status).toBe("SUCCEEDED");

    const text = await passes(runtime, execution, documentWith("/echo", 5));
    const hidden = ["with+signs", "with%2Bsigns", "only-in-the", "0123456789abcdef", "header-secret"];
    for (const part of [...hidden, `:${port}`, sheet.$file, wide.$file, "$secrets"]) expect(text).not.toContain(part);
    const [csv, other] = Object.values<JsonObject>(JSON.parse(text).files);
    expect(csv).toEqual({ text: "key\n***\n" });
    expect(Buffer.from(other.base64 as string, "base64").toString("utf16le")).toBe(`\ufeff${"*".repeat(21)}`);
    expect((await testRecording(text, documentWith("/other", 5))).difference?.path).toEqual(["input", "url"]);
    expect((await testRecording(text, documentWith("/echo", 6))).difference?.path).toEqual(["input", "json", "amount"]);
  });
});

test("an execution that no test could repeat is refused, with the reason", async () => {
  const runtime = await world.open();
  const { debugSessions, executions } = runtime;
  const refuses = (execution: Ref, reason: RegExp) =>
    expect(runtime.exporter.export(execution)).rejects.toMatchObject({
      code: "CONFLICT",
      message: expect.stringMatching(reason),
    });
  const asking = await runtime.start(await runtime.publish(chain({ ask: ask("?") })), { waitMs: PATIENCE_MS });
  await refuses(asking, /it is WAITING/);
  await executions.stop(asking);
  await refuses(await runtime.reaches(asking, "STOPPED"), /was stopped/);

  world.mock.on("/slow", () => sleep(200, undefined));
  await refuses(await runtime.run({ ...chain({ a: send("/slow", 1) }), settings: { timeoutMs: 5 } }), /out of time/);

  const workflow = await runtime.publish({ ...chain({ a: set({}), end: end(1) }), variables: { n: 0 } });
  const partial = await runtime.start(workflow, { mode: "MANUAL", destinationNodeId: "a", waitMs: PATIENCE_MS });
  await refuses(partial, /partial run, up to "a"/);
  const entered = await debugSessions.start(TENANT, { workflowId: workflow.id, entryNodeId: "a", input: {} });
  await refuses((await debugSessions.continue(entered)).execution, /entry "a"/);
  const session = await debugSessions.start(TENANT, { workflowId: workflow.id });
  await debugSessions.setVariable(session, "n", 1);
  await refuses((await debugSessions.continue(session)).execution, /variables were set/);
  await expect(runtime.exporter.export({ ...partial, tenant: "other" })).rejects.toMatchObject({ code: "NOT_FOUND" });
});
