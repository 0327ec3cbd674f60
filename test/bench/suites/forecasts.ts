import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { chain, documentOf, wires } from "../documents.js";
import { timeOnce } from "../load.js";

const PARTIAL = `query($workflowId: ID!, $id: ID!) {
  forecastExecution(workflowId: $workflowId, reuseExecutionId: $id, destinationNodeId: "end") { nodes { outcome reason } }
}`;
const RETRY = "query($id: ID!) { forecastRetry(executionId: $id) { isComplete nodes { nodeId rounds } } }";
const count = (size: number) => size.toLocaleString("en-US");

// A `wait` is not run by a forecast, as a call isn't, and it fails for a negative time.
const LOOP = documentOf(
  [
    { id: "loop", type: "for_each", config: { items: "{{ start }}", output: null, onItemError: "null" } },
    { id: "pause", type: "wait", config: { ms: "{{ $item }}" }, parentId: "loop" },
  ],
  wires("start", "loop", "end"),
  null,
);

async function firstAndLater(bench: Bench, label: string, forecast: () => Promise<void>) {
  bench.report(`the first forecast of ${label} (ms)`, await timeOnce(forecast));
  await bench.latency(`a later forecast of ${label}`, forecast);
}

/** Saying beforehand what would run. The first forecast reads the earlier execution; later ones have it at hand. */
export async function forecasts(bench: Bench, rounds = 50_000, sizes = [10, 5000]) {
  for (const size of sizes) {
    const workflowId = await bench.publish(chain(size));
    const { id } = await bench.run(workflowId, { n: 0 });
    await firstAndLater(bench, `${count(size)} nodes`, async () => {
      const { nodes } = await bench.ask(PARTIAL, { workflowId, id });
      assert.equal(nodes.filter(({ outcome }) => outcome === "REUSED").length, size + 1);
    });
  }

  const failed = [1, rounds / 2, rounds - 1];
  const items = Array.from({ length: rounds }, (_, index) => (failed.includes(index) ? -1 : 0));
  const { id } = await bench.run(await bench.publish(LOOP), items);
  await firstAndLater(bench, `a retry of 3 rounds in ${count(rounds)}`, async () => {
    const { isComplete, nodes } = await bench.ask(RETRY, { id });
    assert.ok(isComplete);
    assert.deepEqual(nodes.find(({ nodeId }) => nodeId === "pause").rounds.flat(), failed);
  });
}
