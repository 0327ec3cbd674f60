// One server is killed in the middle of all these at once, because each boot takes seconds.

import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { chain, post } from "../cli/files.js";
import { hang, startMockService } from "../support/mock-service.js";
import { ServerProcess, until } from "../support/server-process.js";

const SESSION = "id nextNodes { nodeId } execution { id status output }";
const STEP = `mutation($id: ID!) { stepDebugSession(id: $id) { ${SESSION} } }`;
const HOUR_MS = 3_600_000;

const mock = await startMockService();
afterAll(() => mock.close());

let server: ServerProcess;
let cutOff: string;
let longTimer: string;
let dueTimer: string;
let session: string;
/** The number that each acknowledged execution was given, by its id. */
const acknowledged = new Map<string, number>();
/** The first calls that are known to be committed, since the second call of their execution had begun. */
let committed: Set<number>;

const numbersSentTo = (path: string): number[] => mock.calls(path).map((call) => JSON.parse(call.body));
const keysOf = (calls: { headers: Record<string, unknown> }[]) =>
  new Set(calls.map((call) => call.headers["idempotency-key"]));

async function launchAtRest(): Promise<void> {
  const timer = await server.publish(chain({ id: "nap", type: "wait", config: { ms: "{{ start }}" } }));
  longTimer = await server.launch(timer, HOUR_MS);
  dueTimer = await server.launch(timer, 4000);

  const workflowId = await server.publish(chain(post("stepped", mock.url("/stepped"))));
  const start = "mutation($id: ID!) { startDebugSession(input: { workflowId: $id }) { id } }";
  session = (await server.ask(start, { id: workflowId })).id;
  await server.ask(STEP, { id: session });
  await server.ask(STEP, { id: session });

  mock.on("/cut", ({ count }) => (count === 1 ? hang() : undefined));
  const done = { id: "done", type: "set", config: { values: "done" } };
  cutOff = await server.launch(
    await server.publish(chain(post("a", mock.url("/before")), post("b", mock.url("/cut")), done)),
  );
  await until(() => mock.calls("/cut").length);
}

async function killUnderLoad(): Promise<void> {
  const call = (id: string) => ({ id, type: "http", config: { url: mock.url(`/${id}`), json: "{{ start }}" } });
  const echo = { id: "echo", type: "set", config: { values: "{{ start }}" } };
  const workflow = await server.publish(
    chain(call("first"), { id: "nap", type: "wait", config: { ms: 20 } }, call("second"), echo),
  );
  mock.on("/second", () => sleep(20, undefined));

  let next = 0;
  const client = async () => {
    for (;;) {
      const n = next++;
      acknowledged.set(await server.launch(workflow, n), n);
    }
  };
  const clients = Promise.allSettled(Array.from({ length: 8 }, client));
  await until(() => acknowledged.size >= 100 && mock.calls("/second").length >= 20);
  await server.kill("SIGKILL");
  await clients;
  committed = new Set(numbersSentTo("/second"));
}

beforeAll(async () => {
  server = await ServerProcess.start();
  await launchAtRest();
  await killUnderLoad();
  server = await server.restart();
}, 180_000);

function expectNoGaps(events: { __typename: string; seq: number; nodeId?: string }[], nodeIds: string[]) {
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.map((event) => event.nodeId ?? event.__typename)).toEqual([
    "ExecutionStarted",
    ...nodeIds.flatMap((id) => ["NodeExecuteBefore", id]),
    "ExecutionFinished",
  ]);
}

test("a run goes on, and repeats only the call that was cut off, under its key", async () => {
  expect(await server.ended(cutOff)).toMatchObject({ status: "SUCCEEDED", output: "done" });
  expect(mock.calls("/before")).toHaveLength(1);
  expect(mock.calls("/cut")).toHaveLength(2);
  expect([...keysOf(mock.calls("/cut"))]).toEqual([expect.stringContaining(cutOff)]);
  expectNoGaps(await server.events(cutOff), ["start", "a", "b", "done", "end"]);
});

test("every start that was acknowledged under load succeeds, with no gap in its events", async () => {
  for (const [id, n] of acknowledged) {
    expectNoGaps(await server.events(id), ["start", "first", "nap", "second", "echo", "end"]);
    expect(await server.execution(id)).toMatchObject({ status: "SUCCEEDED", output: n });
  }
});

test("under load no committed call is repeated, and any other is repeated once at most, under its key", async () => {
  for (const [id, n] of acknowledged) {
    await server.ended(id);
    for (const path of ["/first", "/second"]) {
      const calls = mock.calls(path).filter(({ body }) => body === String(n));
      expect(calls.length).toBeLessThanOrEqual(path === "/first" && committed.has(n) ? 1 : 2);
      expect(keysOf(calls).size).toBe(1);
    }
  }
});

test("a timer fires after the restart, and not before its time", async () => {
  expect(await server.ended(dueTimer)).toMatchObject({ status: "SUCCEEDED", output: 4000 });
  const query = 'query($id: ID!) { execution(id: $id) { nodeRuns(nodeId: "nap") { nodes { durationMs } } } }';
  expect((await server.ask(query, { id: dueTimer })).nodeRuns.nodes[0].durationMs).toBeGreaterThanOrEqual(4000);
});

test("a long timer is still waiting, and can be stopped", async () => {
  expect((await server.execution(longTimer)).status).toBe("WAITING");
  const stopped = await server.ask("mutation($id: ID!) { stopExecution(id: $id) { status } }", { id: longTimer });
  expect(stopped.status).toBe("STOPPED");
});

test("a paused session is where it was, and steps on without repeating its call", async () => {
  expect(await server.ask(`query($id: ID!) { debugSession(id: $id) { ${SESSION} } }`, { id: session })).toMatchObject({
    nextNodes: [{ nodeId: "end" }],
    execution: { status: "PAUSED" },
  });
  const { execution } = await server.ask(STEP, { id: session });
  expect(execution).toMatchObject({ status: "SUCCEEDED", output: { body: { ok: true } } });
  expect(mock.calls("/stepped")).toHaveLength(1);
});
