import assert from "node:assert/strict";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { type Bench, HEADERS, rootField, START } from "../bench.js";
import { type Child, residentMemory } from "../child.js";
import { documentOf, wires } from "../documents.js";
import { quantile } from "../load.js";

const SUBSCRIBERS = 1000;
const DEAF_OF_EACH_KIND = 50;
const SECONDS = 20;

const BRIEF = "subscription($id: ID!) { executionEvents(executionId: $id) { seq at } }";
// After the start node's result, which is the whole input.
const WORDY = "subscription($id: ID!) { nodeExecuteAfter(executionId: $id, after: 3) { nodeRun { output } } }";

/** Once its event has come, it has ten events a second. Each round gives 200 kB to those who select its output. */
const TICKING = documentOf(
  [
    { id: "gate", type: "wait_event", config: { key: "{{ $execution.id }}" } },
    { id: "loop", type: "for_each", config: { items: "{{ start }}", output: null } },
    { id: "nap", type: "wait", parentId: "loop", config: { ms: 200 } },
  ],
  wires("start", "gate", "loop", "end"),
  null,
);

/** Each subscribes, and then never reads. Gives what ends them. */
async function openDeaf({ origin }: Child, id: string) {
  const payload = { query: WORDY, variables: { id } };
  const stream = request(`${origin}/graphql`, { method: "POST", headers: { ...HEADERS, accept: "text/event-stream" } });
  const [response] = await once(stream.on("error", () => {}).end(JSON.stringify(payload)), "response");
  response.on("error", () => {});

  const socket = new WebSocket(`${origin.replace("http", "ws")}/graphql`, "graphql-transport-ws");
  await once(socket, "open");
  socket.send(JSON.stringify({ type: "connection_init", payload: HEADERS }));
  await once(socket, "message");
  socket.send(JSON.stringify({ type: "subscribe", id: "1", payload }));
  socket.pause();
  return () => {
    stream.destroy();
    socket.terminate();
  };
}

async function watch(bench: Bench, server: Child, label: string, deafCount: number) {
  const input = Array(SECONDS * 5).fill("x".repeat(deafCount > 0 ? 200_000 : 1));
  const { id } = await bench.ask(START, { input: { workflowId: await bench.publish(TICKING), input } });
  const delays: number[] = [];
  let openedAt = Infinity;
  const listening: Promise<void>[] = [];
  const join = async () => {
    const socket = bench.socket(server);
    const events = socket.iterate({ query: BRIEF, variables: { id } });
    await events.next();
    const listen = async () => {
      let last = 1;
      for await (const result of events) {
        const { seq, at } = rootField(result);
        assert.equal(seq, ++last);
        if (Date.parse(at) > openedAt) delays.push(Date.now() - Date.parse(at));
      }
      await socket.dispose();
    };
    listening.push(listen());
  };
  while (listening.length < SUBSCRIBERS) await Promise.all(Array.from({ length: 50 }, join));
  const deaf = await Promise.all(Array.from({ length: deafCount }, () => openDeaf(server, id)));
  await sleep(1000);

  openedAt = Date.now();
  await bench.ask("mutation($key: String!) { sendEvent(key: $key) }", { key: id });
  // By then the operating system's buffers for those who don't read are full.
  await sleep(SECONDS * 500);
  const memory = residentMemory(server, "now");
  await sleep(SECONDS * 450);
  if (deafCount > 0) bench.report(`${label}, growth in the last 9 s (MiB)`, residentMemory(server, "now") - memory);
  await Promise.all(listening);
  for (const end of deaf) end();
  assert.ok(delays.length >= SUBSCRIBERS * SECONDS * 10);
  bench.report(`${label}, delay p50 (ms)`, quantile(delays, 0.5));
  bench.report(`${label}, delay p99 (ms)`, quantile(delays, 0.99));
}

/** 1,000 sockets that follow one run of ten events a second. */
export async function audience(bench: Bench) {
  await watch(bench, bench.server, "1,000 subscribers", 0);
  await watch(bench, bench.server, "1,000 subscribers beside 100 that never read", DEAF_OF_EACH_KIND);
  if (bench.database === "embedded") return;
  const other = await bench.startInstance({ role: "api" });
  await watch(bench, other, "1,000 subscribers on another instance", 0);
  await other.kill();
}
