import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { documentOf, setNode, wires } from "../documents.js";
import { timeOnce } from "../load.js";

const ONE = `query($id: ID!, $iteration: [Int!]) { execution(id: $id) {
  nodeRuns(nodeId: "step", iteration: $iteration) { nodes { iteration status input output } } } }`;
const FAILED = "query($id: ID!) { execution(id: $id) { nodeRuns(status: [FAILED]) { nodes { iteration } } } }";
const COMPARE = `query($a: ID!, $b: ID!) { compareExecutions(a: $a, b: $b) {
  nodeRuns { nodes { nodeId iteration difference { path left right } } } } }`;

const INSIDE = { parentId: "loop" };
const count = (size: number) => size.toLocaleString("en-US");
const numbers = (length: number) => Array.from({ length }, (_, n) => n);

function loopOf(config: object, body: object[], edges: object[] = []) {
  const loop = { id: "loop", type: "for_each", config: { items: "{{ start.items }}", output: null, ...config } };
  return documentOf([loop, ...body], [...wires("start", "loop", "end"), ...edges], null);
}

interface Shape {
  name: string;
  document: object;
  /** The rounds of the inner loop, if there is one. */
  inner?: number;
}

function shapesOf(bench: Bench): Shape[] {
  const step = setNode("step", { n: "{{ $item }}" }, INSIDE);
  const inner = { id: "inner", type: "for_each", config: { items: "{{ start.inner }}", output: null }, ...INSIDE };
  const call = { id: "step", type: "http", config: { url: bench.echo.origin, json: { n: "{{ $item }}" } }, ...INSIDE };
  return [
    { name: "a loop", document: loopOf({}, [step]) },
    {
      name: "nested loops",
      document: loopOf({ concurrency: 32 }, [inner, { ...step, parentId: "inner" }]),
      inner: 250,
    },
    { name: "calls", document: loopOf({}, [call]) },
    { name: "calls, 32 at a time", document: loopOf({ concurrency: 32 }, [call]) },
  ];
}

/** The slowest of an early, a middle and the last round, against a round of an execution of ten. */
async function oneRun(bench: Bench, { name, document, inner }: Shape, rounds: number) {
  const workflowId = await bench.publish(document);
  const open = (label: string, id: string, iteration: number[]) =>
    bench.latency(`one node run, ${name}, ${label}`, async () => {
      const { nodes } = (await bench.ask(ONE, { id, iteration })).nodeRuns;
      assert.deepEqual(
        nodes.map((run) => [run.iteration, run.status]),
        [[iteration, "SUCCEEDED"]],
      );
    });
  const outer = rounds / (inner ?? 1);
  const small = await bench.run(workflowId, { items: numbers(10), inner: [0] });
  const large = await bench.run(workflowId, { items: numbers(outer), inner: numbers(inner ?? 0) });
  const base = await open("of 10 rounds", small.id, inner ? [9, 0] : [9]);
  let slowest = 0;
  for (const [place, index] of Object.entries({ early: 1, middle: outer / 2, last: outer - 1 })) {
    const iteration = inner ? [index, inner - 1] : [index];
    slowest = Math.max(slowest, await open(`${place} of ${count(rounds)} rounds`, large.id, iteration));
  }
  bench.report(`one node run, ${name}, ${count(rounds)} rounds to 10 (ratio)`, slowest / base);
}

async function failedAndCompared(bench: Bench, rounds: number) {
  const body = [
    { id: "check", type: "if", config: { condition: "start.bad.includes($item)" }, ...INSIDE },
    { id: "no", type: "fail", config: { message: "No." }, ...INSIDE },
  ];
  const edges = [{ source: "check", sourceHandle: "true", target: "no" }];
  const workflowId = await bench.publish(loopOf({ onItemError: "null" }, body, edges));
  const bad = [7, rounds / 2, rounds - 1];
  const { id: a } = await bench.run(workflowId, { items: numbers(rounds), bad });
  const { id: b } = await bench.run(workflowId, { items: numbers(rounds), bad: [] });
  await bench.latency(`the 3 failed runs of ${count(rounds)} rounds`, async () =>
    assert.deepEqual(
      (await bench.ask(FAILED, { id: a })).nodeRuns.nodes.flatMap((run) => run.iteration),
      bad,
    ),
  );
  const ms = await timeOnce(async () => {
    const { nodes } = (await bench.ask(COMPARE, { a, b })).nodeRuns;
    assert.deepEqual(
      nodes.filter(({ nodeId }) => nodeId === "no").flatMap((run) => run.iteration),
      bad,
    );
  });
  bench.report(`comparing two executions of ${count(rounds)} rounds to their ends (ms)`, ms);
}

/** Searches in long executions. */
export async function finding(bench: Bench, rounds = 50_000) {
  for (const shape of shapesOf(bench)) await oneRun(bench, shape, rounds);
  await failedAndCompared(bench, rounds);
}
