import { expect, test } from "vitest";
import { z } from "zod";
import { defineNode } from "../../src/graph/node-type.js";
import { shownOf, textsOf } from "../support/deltas.js";
import { restart } from "../support/faults.js";
import { chain, edge, graph, looping, node } from "../support/graph.js";
import { useMockModel } from "../support/mock-model.js";
import { hang } from "../support/mock-service.js";
import { collect, eventually, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
const model = useMockModel();

/** Says each word once a subscriber has heard the one before, so that every word is a commit of its own. */
function dictation() {
  let onHeard = () => {};
  const type = defineNode({
    name: "dictate",
    description: "",
    config: z.object({ words: z.int() }),
    sideEffects: true,
    async run({ config, stream }) {
      const words = Array.from({ length: config.words }, (_, index) => `${index % 1000} `.padStart(4, "w"));
      for (const word of words) {
        await new Promise<void>((resolve) => {
          onHeard = resolve;
          stream(word);
        });
      }
      return { text: words.join("") };
    },
  });
  async function listen(runtime: TestRuntime, execution) {
    const events = [];
    for await (const event of await runtime.subscriptions.executionEvents(execution, 0)) {
      events.push(event);
      if (event.type === "NodeOutputDelta" && event.nodeId === "talk") onHeard();
    }
    return events;
  }
  return { nodeTypes: [type], listen };
}

const spoken = (talk: object) =>
  graph(
    { talk, say: node("reply", { text: "{{ talk.text }}" }) },
    "start > talk",
    edge("talk", "say", { edgeType: "stream" }),
    "say > end",
  );
const deltas = (events) => events.filter(({ type }) => type === "NodeOutputDelta");

test("an ended run keeps every delta as it was sent, in a few rows of at most ten times the text", async () => {
  const { nodeTypes, listen } = dictation();
  const runtime = await world.open({ nodeTypes });
  const execution = await runtime.start(await runtime.publish(spoken(node("dictate", { words: 600 }))));
  const live = await listen(runtime, execution);

  const stored = await runtime.events(execution);
  expect(deltas(live)).toHaveLength(1200);
  expect(deltas(stored)).toEqual(deltas(live));
  expect(stored.map(({ seq }) => seq)).toEqual(stored.map((_, index) => index + 1));
  expect(deltas(await runtime.events(execution, 701))).toEqual(deltas(live.slice(701)));
  const [{ rows, bytes }] = await world.query(
    "select count(*)::int as rows, sum(pg_column_size(chunk.*))::int as bytes from stepgraph.journal as chunk",
  );
  expect(rows).toBeLessThan(10);
  expect(bytes).toBeLessThan(10 * shownOf(stored, "say").length);
  expect(await runtime.fates(execution)).toEqual({
    start: "SUCCEEDED",
    talk: "SUCCEEDED",
    say: "SUCCEEDED",
    end: "SUCCEEDED",
  });
});

test("commits that are sent twice merge the deltas once, while others read them", async () => {
  const { nodeTypes, listen } = dictation();
  const runtime = await world.open({ nodeTypes });
  const workflow = await runtime.publish(spoken(node("dictate", { words: 250 })));
  const execution = await runtime.start(workflow);
  runtime.tap.onStatement = (send) => send().then(send);
  const readers: Promise<unknown[]>[] = [];
  const joining = setInterval(() => readers.push(runtime.events(execution)), 20);
  const live = await listen(runtime, execution).finally(() => clearInterval(joining));
  for (const events of await Promise.all([...readers, runtime.events(execution)]))
    expect(deltas(events)).toEqual(deltas(live));
});

test("node runs and usage are found in a long journal full of deltas", async () => {
  const runtime = await world.open({ defaultProvider: model.defaultProvider });
  const pause = () => new Promise((resolve) => setTimeout(resolve, 1));
  model.onChat(({ json }) => ({ text: ["a", pause, "b", pause, json.messages[0].content] }));
  const body = { llm: node("llm", { model: "m{{ $index % 2 }}", prompt: "{{ $index }}" }) };
  const execution = await runtime.run(looping(node("for_each", { items: Array(120).fill(0), concurrency: 3 }), body));
  const { edges } = await runtime.history.nodeRuns(execution, { nodeId: "llm", iteration: [97], first: 5 });
  expect(await Promise.all(edges.map(({ node }) => node.output()))).toMatchObject([{ text: "ab97" }]);
  const usage = await runtime.history.usage(execution);
  expect(usage).toMatchObject({ calls: 120, inputTokens: 1200, outputTokens: 600, cost: null });
  expect(usage.models.map(({ model, calls }) => `${model} ${calls}`).sort()).toEqual(["m0 60", "m1 60"]);
});

test("a stream that a crash cuts off is replaced by the next attempt's", async () => {
  const options = { defaultProvider: model.defaultProvider };
  const first = await world.open(options);
  model.reply({ text: ["Hal", hang] }, "Whole.");
  const execution = await first.start(await first.publish(spoken(node("llm", { model: "m", prompt: "?" }))));
  await eventually(async () => expect((await first.executions.get(execution)).lastSeq).toBe(6));

  const events = await collect((await restart(world, first, options)).subscriptions.executionEvents(execution, 0));
  const texts = { 1: "Hal", 2: "Whole." };
  expect([textsOf(events, "talk"), textsOf(events, "say")]).toEqual([texts, texts]);
});

test("usage counts the attempts that were refused, and is nothing without a model", async () => {
  const runtime = await world.open({ defaultProvider: model.defaultProvider });
  model.reply("No JSON.", "{}");
  const llm = node("llm", { model: "m", prompt: "?", schema: { type: "object" } }, { retry: { delayMs: 1 } });
  expect(await runtime.history.usage(await runtime.run(chain({ llm })))).toMatchObject({ calls: 2, totalTokens: 30 });
  expect(await runtime.history.usage(await runtime.run(chain({})))).toMatchObject({
    calls: 0,
    totalTokens: 0,
    models: [],
  });
});
