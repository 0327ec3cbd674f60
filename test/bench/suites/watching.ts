import assert from "node:assert/strict";
import { type Bench, rootField } from "../bench.js";
import { chain } from "../documents.js";
import { timeOnce } from "../load.js";

const EVENTS = "subscription($id: ID!) { executionEvents(executionId: $id) { seq } }";
/** Subscriptions. */
export async function watching(bench: Bench) {
  const { id } = await bench.run(await bench.publish(chain(10_000)), { n: 0 });
  const socket = bench.socket();
  let count = 0;
  const ms = await timeOnce(async () => {
    for await (const result of socket.iterate({ query: EVENTS, variables: { id } }))
      assert.equal(rootField(result).seq, ++count);
  });
  bench.report("stored events to one subscriber (events/s)", count / (ms / 1000));
  await socket.dispose();
}
