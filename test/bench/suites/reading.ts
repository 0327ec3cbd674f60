import assert from "node:assert/strict";
import type { Bench } from "../bench.js";
import { chain } from "../documents.js";

const RUNS = "nodes { nodeId status input output }";
const ONE = `query($id: ID!, $node: ID!) { execution(id: $id) { nodeRuns(nodeId: $node) { ${RUNS} } } }`;
const LIST = `{ executions(first: 50) { nodes { status output workflow { name } nodeRuns(first: 20) { ${RUNS} } } } }`;

/** Queries over what is stored. */
export async function reading(bench: Bench) {
  for (const length of [10_000, 10]) {
    const workflowId = await bench.publish(chain(length));
    const { id } = await bench.run(workflowId, { n: 0 });
    await bench.latency(`the last node run of ${length.toLocaleString("en-US")}`, async () => {
      const { nodeRuns } = await bench.ask(ONE, { id, node: `step${length - 1}` });
      assert.deepEqual(nodeRuns.nodes[0].output, { n: length });
    });
    if (length === 10) await Promise.all(Array.from({ length: 50 }, (_, n) => bench.run(workflowId, { n })));
  }
  await bench.latency("50 executions with their node runs", async () =>
    assert.equal((await bench.ask(LIST)).nodes.length, 50),
  );
}
