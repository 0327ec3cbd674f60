import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { chain, documentOf, setNode, wires } from "../documents.js";
import { timeOnce } from "../load.js";

const PREVIEW = `query($id: ID!, $node: ID!, $iteration: [Int!], $template: String!) {
  previewExpression(executionId: $id, nodeId: $node, iteration: $iteration, template: $template) { value error }
}`;
const SCOPE = `query($id: ID!, $node: ID!) {
  expressionScope(executionId: $id, nodeId: $node) { total names { name shape { type keys { name } } } }
}`;
const count = (size: number) => size.toLocaleString("en-US");

const LOOP = documentOf(
  [
    { id: "loop", type: "for_each", config: { items: "{{ start }}", output: null } },
    setNode("twice", { n: "{{ $item * 2 }}" }, { parentId: "loop" }),
  ],
  wires("start", "loop", "end"),
  null,
);

async function inLoop(bench: Bench, workflowId: string, rounds: number) {
  const { id } = await bench.run(
    workflowId,
    Array.from({ length: rounds }, (_, n) => n),
  );
  // Each template is new, as it is while someone types.
  const preview = async (round: number, added: number) => {
    const variables = { id, node: "twice", iteration: [round], template: `{{ $item + ${added} }}` };
    assert.deepEqual(await bench.ask(PREVIEW, variables), { value: round + added, error: null });
  };
  const round = rounds * 0.98;
  const label = `at round ${count(round)} of ${count(rounds)}`;
  bench.report(`the first preview ${label} (ms)`, await timeOnce(() => preview(round - 1, 0)));
  bench.report(`a preview one round on, ${label} (ms)`, await timeOnce(() => preview(round, 0)));
  return bench.latency(`a later preview ${label}`, (n) => preview(round, n));
}

/** Trying expressions on a stored execution. */
export async function previews(bench: Bench, rounds = 50_000, nodes = 5000) {
  const workflowId = await bench.publish(LOOP);
  const small = await inLoop(bench, workflowId, 50);
  const large = await inLoop(bench, workflowId, rounds);
  bench.report(`a later preview, ${count(rounds)} rounds to 50 (ratio)`, large / small);

  const { id } = await bench.run(await bench.publish(chain(nodes)), { n: 0 });
  await bench.latency(`a preview after ${count(nodes)} nodes`, async (n) => {
    const { value } = await bench.ask(PREVIEW, { id, node: "end", template: `{{ step0.n + ${n} }}` });
    assert.equal(value, n + 1);
  });
  await bench.latency(`the names in scope after ${count(nodes)} nodes`, async () =>
    assert.ok((await bench.ask(SCOPE, { id, node: "end" })).total > nodes),
  );
}
