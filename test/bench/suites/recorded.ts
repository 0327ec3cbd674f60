import assert from "node:assert/strict";
import { testRecording } from "../../../src/index.js";
import type { Bench } from "../bench.js";
import { documentOf, setNode, wires } from "../documents.js";
import { timeOnce } from "../load.js";

const EXPORT = "query($id: ID!) { exportExecution(id: $id) }";

// The wait is answered from the recording, and the other node runs.
const LOOP = documentOf(
  [
    { id: "loop", type: "for_each", config: { items: "{{ start.items }}", output: null } },
    setNode("twice", { n: "{{ $item * 2 }}", text: "{{ start.text }}" }, { parentId: "loop" }),
    { id: "pause", type: "wait", config: { ms: 0 }, parentId: "loop" },
  ],
  [...wires("start", "loop", "end"), ...wires("twice", "pause")],
  null,
);

async function measure(bench: Bench, workflowId: string, rounds: number, text: string) {
  const label = `${rounds.toLocaleString("en-US")} rounds${text && " that each read 1 MiB"}`;
  const { id } = await bench.run(workflowId, { items: Array.from({ length: rounds }, (_, n) => n), text });
  let recording = "";
  const exportMs = await timeOnce(async () => {
    recording = await bench.ask(EXPORT, { id });
  });
  const testMs = await timeOnce(async () => assert.equal((await testRecording(recording, LOOP)).message, ""));
  bench.report(`exporting ${label} (ms)`, exportMs);
  bench.report(`testing ${label} (ms)`, testMs);
  bench.report(`the recording of ${label} (MiB)`, Buffer.byteLength(recording) / 2 ** 20);
}

/** Exporting executions, and running them as tests. */
export async function recorded(bench: Bench, rounds = 50_000) {
  const workflowId = await bench.publish(LOOP);
  await measure(bench, workflowId, rounds / 10, "");
  await measure(bench, workflowId, rounds, "");
  await measure(bench, workflowId, rounds / 50, "x".repeat(2 ** 20));
}
