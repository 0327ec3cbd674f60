import assert from "node:assert/strict";
import { type Bench, START } from "../bench.js";
import { chain, documentOf, setNode, wires } from "../documents.js";
import { applyLoad, timeOnce } from "../load.js";

const SESSION = "id nextNodes { nodeId } execution { id status }";
const BEGIN = `mutation($input: StartDebugSessionInput!) { startDebugSession(input: $input) { ${SESSION} } }`;
const RETRY = "mutation($input: RetryExecutionInput!) { retryExecution(input: $input) { status } }";
const BARE = 'mutation { setSecret(name: "BARE", value: "one row") }';

const move = (bench: Bench, verb: string, { id }: { id: string }) =>
  bench.ask(`mutation($id: ID!) { ${verb}DebugSession(id: $id) { ${SESSION} } }`, { id });

const count = (number: number) => number.toLocaleString("en-US");

async function stepping(bench: Bench, length: number, bare: number) {
  const workflowId = await bench.publish(chain(length));
  let session: { id: string } | undefined;
  const times: number[] = [];
  const step = async () => {
    session ??= await bench.ask(BEGIN, { input: { workflowId, input: { n: 0 } } });
    const began = performance.now();
    const { execution } = await move(bench, "step", session as { id: string });
    times.push(performance.now() - began);
    if (execution.status !== "PAUSED") session = undefined;
  };
  await applyLoad(step, 1, bench.seconds * 2);
  const warm = times.slice(times.length >> 1).sort((a, b) => a - b);
  const median = warm[warm.length >> 1] as number;
  bench.report(`a step among ${count(length)} nodes, p50 (ms)`, median);
  bench.report(`a step among ${count(length)} nodes, to a bare stored mutation`, median / bare);
}

/** A loop whose last round fails. Reading `$now` makes each round's result one that a replay takes from the recording. */
async function reusing(bench: Bench, rounds: number) {
  const loop = { id: "loop", type: "for_each", config: { items: "{{ start }}", output: null } };
  const body = setNode("body", { share: "{{ 1 / $item }}", at: "{{ $now }}" }, { parentId: "loop" });
  const workflowId = await bench.publish(documentOf([loop, body], wires("start", "loop", "end"), null));
  const input = Array.from({ length: rounds }, (_, index) => rounds - 1 - index);
  const report = async (what: string, action: () => Promise<unknown>) =>
    bench.report(`${what} ${count(rounds)} rounds (ms)`, await timeOnce(action));
  const run = () => bench.ask(START, { input: { workflowId, input, waitMs: 600_000 } });

  const [first, second] = [await run(), await run()];
  await report("running", run);
  await report("retrying", async () =>
    assert.equal((await bench.ask(RETRY, { input: { executionId: first.id, waitMs: 600_000 } })).status, "FAILED"),
  );
  const breakpoints = [{ nodeId: "body", condition: "$item === 1" }];
  let session = { id: "" };
  await report("replaying to a breakpoint after", async () => {
    session = await bench.ask(BEGIN, { input: { workflowId, replayExecutionId: second.id, breakpoints } });
    assert.equal((await move(bench, "continue", session)).execution.status, "PAUSED");
  });
  await report("a step after", () => move(bench, "step", session));
  await report("a step back after", () => move(bench, "stepBack", session));
}

/** Steps, retries and replays. */
export async function debugging(bench: Bench) {
  const bare = await bench.latency("a bare stored mutation", () => bench.ask(BARE));
  await stepping(bench, 10, bare);
  await stepping(bench, 5000, bare);
  await reusing(bench, 5000);
  await reusing(bench, 50_000);
}
