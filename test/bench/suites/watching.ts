import assert from "node:assert/strict";
import { type Bench, rootField } from "../bench.js";
import { chain } from "../documents.js";
import { applyLoad, timeOnce } from "../load.js";

const EVENTS = "subscription($id: ID!) { executionEvents(executionId: $id) { seq } }";
const BEGIN = "mutation($input: StartDebugSessionInput!) { startDebugSession(input: $input) { id execution { id } } }";
const STEP = "mutation($id: ID!) { stepDebugSession(id: $id) { nextNodes { nodeId } execution { status } } }";

async function stepping(bench: Bench, length: number) {
  const workflowId = await bench.publish(chain(length));
  let session: { id: string } | undefined;
  const times: number[] = [];
  const step = async () => {
    session ??= await bench.ask(BEGIN, { input: { workflowId, input: { n: 0 } } });
    const began = performance.now();
    const { execution } = await bench.ask(STEP, { id: session?.id });
    times.push(performance.now() - began);
    if (execution.status !== "PAUSED") session = undefined;
  };
  await applyLoad(step, 1, bench.seconds);
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  bench.report(`a step among ${length.toLocaleString("en-US")} nodes, p50 (ms)`, warm[warm.length >> 1] as number);
}

/** Subscriptions and debug steps. */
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

  await stepping(bench, 10);
  await stepping(bench, 5000);
}
