import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { type Bench, START } from "../bench.js";
import { residentMemory } from "../child.js";
import { documentOf, setNode, wires } from "../documents.js";
import { timeOnce } from "../load.js";
import { adder } from "./running.js";
import { answer, QUESTIONS } from "./waiting.js";

const INSIDE = { parentId: "loop" };
const count = (size: number) => size.toLocaleString("en-US");
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

function loopOf(type: string, config: object, body: object[], output: string, edges: object[] = [], more = {}) {
  const nodes = [{ id: "loop", type, config }, ...body];
  return documentOf(nodes, [...wires("start", "loop", "end"), ...edges], output, more);
}

/** The time of one run and, on PostgreSQL, what it stored. */
async function measure(bench: Bench, label: string, run: () => Promise<unknown>) {
  let ms = 0;
  const bytes = await bench.growth(async () => (ms = await timeOnce(run)));
  bench.report(`${label} (ms)`, ms);
  if (bytes) bench.report(`${label}, stored (bytes)`, bytes);
  return { ms, bytes };
}

/** Measures a run at two sizes, after a warm-up at the smaller one, and reports how its cost grew. */
async function compare(bench: Bench, name: string, [few, many]: number[], run: (size: number) => Promise<unknown>) {
  await run(few);
  const small = await measure(bench, `${name}, ${count(few)} rounds`, () => run(few));
  const large = await measure(bench, `${name}, ${count(many)} rounds`, () => run(many));
  const ratio = `${name}, ${count(many)} rounds to ${count(few)}`;
  bench.report(`${ratio}, time (ratio)`, large.ms / small.ms);
  if (small.bytes && large.bytes) bench.report(`${ratio}, stored (ratio)`, large.bytes / small.bytes);
}

async function whileLoop(bench: Bench) {
  const config = { state: "{{ start }}", condition: "$index < 1000" };
  const document = loopOf(
    "while_loop",
    config,
    [setNode("step", { n: "{{ $state.n + 1 }}" }, INSIDE)],
    "{{ loop.state.n }}",
  );
  const run = await adder(bench, document, 1000);
  await bench.latency("while_loop of 1,000", run);
  const runs = 50;
  const bytes = await bench.growth(async () => {
    for (const n of numbers(runs)) await run(n);
  });
  if (bytes) bench.report("while_loop of 1,000, stored (bytes/run)", bytes / runs);
}

async function forEach(bench: Bench) {
  const body = [setNode("step", { twice: "{{ $item * 2 }}" }, INSIDE)];
  const sum = "{{ loop.results.reduce((sum, { twice }) => sum + twice, 0) }}";
  const id = await bench.publish(loopOf("for_each", { items: "{{ start }}" }, body, sum));
  await compare(bench, "for_each", [5000, 50_000], async (size) =>
    assert.equal((await bench.run(id, numbers(size))).output, size * (size - 1)),
  );
  bench.report("for_each, 50,000 rounds, peak memory (MiB)", residentMemory(bench.server, "peak"));
}

async function sharedValue(bench: Bench) {
  const body = [setNode("read", "{{ start.text }}", INSIDE), setNode("pass", { text: "{{ read }}" }, INSIDE)];
  const config = { items: "{{ start.items }}", output: "{{ pass.text.length }}" };
  const id = await bench.publish(loopOf("for_each", config, body, "{{ loop.results.at(-1) }}", wires("read", "pass")));
  // Random, so that compression can't hide a second copy.
  const text = randomBytes(768 * 1024).toString("base64");
  await measure(bench, "1 MiB read and passed on in 1,000 rounds", async () =>
    assert.equal((await bench.run(id, { text, items: numbers(1000) })).output, text.length),
  );
}

async function appending(bench: Bench) {
  const assign = [{ name: "all", operation: "append", value: "{{ $item }}" }];
  const body = [{ id: "add", type: "variable", config: { assign }, ...INSIDE }];
  const config = { items: "{{ start }}", output: null };
  const id = await bench.publish(
    loopOf("for_each", config, body, "{{ $vars.all.length }}", [], { variables: { all: [] } }),
  );
  await compare(bench, "appending to a variable", [5000, 20_000], async (size) =>
    assert.equal((await bench.run(id, numbers(size))).output, size),
  );
}

async function lastQuestion(bench: Bench) {
  const size = 50_000;
  const body = [
    { id: "last", type: "if", config: { condition: `$item === ${size - 1}` }, ...INSIDE },
    { id: "ask", type: "human_input", config: { prompt: "Done?", choices: ["yes"] }, ...INSIDE },
  ];
  const edges = [{ source: "last", sourceHandle: "true", target: "ask" }];
  const config = { items: "{{ start }}", output: "{{ ask.choice ?? $item }}" };
  const workflowId = await bench.publish(loopOf("for_each", config, body, "{{ loop.results.slice(-2) }}", edges));
  const { id } = await bench.ask(START, { input: { workflowId, input: numbers(size), waitMs: 600_000 } });
  await bench.restartServer();
  const [question] = (await bench.ask(QUESTIONS, { id })).interactions;
  const ms = await timeOnce(async () =>
    assert.deepEqual(await answer(bench, id, question.id, "yes"), [size - 2, "yes"]),
  );
  bench.report("the last answer of 50,000 rounds, after a restart (ms)", ms);
}

/** Long loops, each at two sizes where its cost could grow faster than its job. */
export async function loops(bench: Bench) {
  // First, so that the peak of memory is its own.
  await forEach(bench);
  await whileLoop(bench);
  await sharedValue(bench);
  await appending(bench);
  await lastQuestion(bench);
}
