import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { type Bench, CLIENTS, START } from "../bench.js";
import { residentMemory } from "../child.js";
import { chain, documentOf, wires } from "../documents.js";
import { applyLoad, timeOnce } from "../load.js";
import { adder } from "./running.js";

export const QUESTIONS = "query($id: ID!) { execution(id: $id) { status interactions { id } } }";
const RESUME = "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { status output } }";
const SEND = "mutation($key: String!) { sendEvent(key: $key, payload: 7) }";
const OUTCOME = "query($id: ID!) { execution(id: $id) { status output } }";

const WAITING_RUNS = 10_000;
const SAMPLED_RUNS = 500;

function around(type: string, config: object, output = "{{ $input }}", more = {}) {
  return documentOf([{ id: "middle", type, config }], wires("start", "middle", "end"), output, more);
}

const asking = () => around("human_input", { prompt: "How many?", fields: [{ name: "n" }] }, "{{ middle.n }}");

/** Gives the output of the execution, which the answer must end. */
export async function answer(bench: Bench, executionId: string, interactionId: string, given: unknown) {
  const input = { executionId, interactionId, answer: given, waitMs: 600_000 };
  const { status, output } = await bench.ask(RESUME, { input });
  assert.equal(status, "SUCCEEDED");
  return output;
}

/** Gives the median of the server's memory over the last starts. Taken at rest, it would show when V8 shrinks its heap. */
async function startMany(bench: Bench, workflowId: string, afterStart: (id: string) => Promise<unknown>) {
  const samples: number[] = [];
  let begun = 0;
  const client = async () => {
    while (begun++ < WAITING_RUNS) {
      if (begun > WAITING_RUNS - SAMPLED_RUNS) samples.push(residentMemory(bench.server, "now"));
      await afterStart((await bench.ask(START, { input: { workflowId } })).id);
    }
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
  return samples.sort((a, b) => a - b)[samples.length >> 1] as number;
}

/** The same load comes first with runs that are stopped, so that the growth of the heap under load is not counted. */
async function memoryOfWaiting(bench: Bench, what: string, document: object) {
  await bench.restartServer();
  const workflowId = await bench.publish(document);
  const stop = (id: string) => bench.ask("mutation($id: ID!) { stopExecution(id: $id) { id } }", { id });
  await startMany(bench, workflowId, stop);
  const before = await startMany(bench, workflowId, stop);
  const after = await startMany(bench, workflowId, async (id) =>
    assert.match((await bench.ask(OUTCOME, { id })).status, /WAITING|RUNNING/),
  );
  bench.report(`10,000 executions that wait for ${what}, added memory (MiB)`, after - before);
}

/** The median time of the action that `prepare` gives, over the later half of the runs. */
async function latencyOf(bench: Bench, label: string, prepare: (n: number) => Promise<() => Promise<unknown>>) {
  const times: number[] = [];
  await applyLoad(async (n) => times.push(await timeOnce(await prepare(n))), 1, bench.seconds * 1.5);
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  bench.report(`${label}, p50 (ms)`, warm[warm.length >> 1] as number);
}

async function answering(bench: Bench) {
  const workflowId = await bench.publish(asking());
  await latencyOf(bench, "from an answer to the run's end", async (n) => {
    const { id } = await bench.ask(START, { input: { workflowId, waitMs: 60_000 } });
    const [question] = (await bench.ask(QUESTIONS, { id })).interactions;
    return async () => assert.equal(await answer(bench, id, question.id, { n }), n);
  });
}

async function sending(bench: Bench) {
  const workflowId = await bench.publish(around("wait_event", { key: "{{ start }}" }));
  await latencyOf(bench, "from an event until the run's end is read", async () => {
    const key = randomUUID();
    const { id, status } = await bench.ask(START, { input: { workflowId, input: key, waitMs: 10 } });
    assert.match(status, /WAITING|RUNNING/);
    return async () => {
      await bench.ask(SEND, { key });
      let execution = await bench.ask(OUTCOME, { id });
      while (/WAITING|RUNNING/.test(execution.status)) execution = await bench.ask(OUTCOME, { id });
      assert.equal(execution.output, 7);
    };
  });
}

async function conversing(bench: Bench) {
  const assign = [{ name: "turns", operation: "add", value: 1 }];
  const kept = { variables: { turns: 0 }, conversationVariables: ["turns"] };
  const workflowId = await bench.publish(around("variable", { assign }, "{{ $vars.turns }}", kept));
  let turns = 0;
  await bench.latency("a turn of a conversation", async () => {
    const { output } = await bench.ask(START, { input: { workflowId, conversationId: "chat", waitMs: 60_000 } });
    assert.equal(output, ++turns);
  });
}

/** What it takes to go on after each kind of wait, and what waiting holds. */
export async function waiting(bench: Bench) {
  await answering(bench);
  await sending(bench);
  const parent = around("subworkflow", { workflowId: await bench.publish(chain(1)) });
  await bench.latency("a run with a sub-workflow", await adder(bench, parent, 1));
  await conversing(bench);
  await memoryOfWaiting(bench, "a person", asking());
  await memoryOfWaiting(bench, "a timer", around("wait", { ms: 86_400_000 }));
}
