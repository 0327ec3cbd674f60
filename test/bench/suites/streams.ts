import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, rootField, START } from "../bench.js";
import { type Child, residentMemory } from "../child.js";
import { documentOf, wires } from "../documents.js";
import { quantile } from "../load.js";

const TOKENS_PER_SECOND = 50;
const STREAMS = 200;

const REPLY = "subscription($id: ID!) { replyDeltas(executionId: $id) { attempt text } }";
const ALL = `subscription($id: ID!) {
  executionEvents(executionId: $id) { seq ... on NodeOutputDelta { isReply attempt text } }
}`;

const CHAT = documentOf(
  [
    { id: "llm", type: "llm", config: { model: "bench", prompt: "{{ start }}" } },
    { id: "say", type: "reply", config: { text: "{{ llm.text }}" } },
  ],
  [...wires("start", "llm"), { source: "llm", target: "say", edgeType: "stream" }, ...wires("say", "end")],
  null,
);

const TOKEN_LENGTH = 4;
/** Random, so that the database can't compress them. */
const token = () =>
  ` ${Math.random()
    .toString(36)
    .padEnd(5, "0")
    .slice(2, 1 + TOKEN_LENGTH)}`;

interface Stream {
  tokens: number;
  /** The model says nothing until then. */
  begins: Promise<unknown>;
  sentAt: number[];
  text: string;
}

/** It lives beside the subscribers, so that one clock times a token's whole way. A prompt names its stream. */
async function startProvider() {
  const streams = new Map<string, Stream>();
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request)) as { messages: { content: string }[] };
    const stream = streams.get(messages.at(-1)?.content as string) as Stream;
    const send = (delta: object, finish_reason: string | null = null) => {
      const choices = [{ index: 0, delta, finish_reason }];
      const chunk = { id: "chatcmpl-bench", object: "chat.completion.chunk", created: 1, model: "bench", choices };
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    };
    response.writeHead(200, { "content-type": "text/event-stream" });
    await stream.begins;
    const began = performance.now() + Math.random() * (1000 / TOKENS_PER_SECOND);
    for (let index = 0; index < stream.tokens; index++) {
      await sleep(Math.max(0, began + (index * 1000) / TOKENS_PER_SECOND - performance.now()));
      const content = token();
      stream.text += content;
      stream.sentAt.push(performance.now());
      send({ content });
    }
    send({}, "stop");
    response.end("data: [DONE]\n\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, streams, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

type Provider = Awaited<ReturnType<typeof startProvider>>;

interface Scene {
  count: number;
  seconds: number;
  query: string;
  /** Where the subscribers are. */
  server?: Child;
}

/** Each stream has a socket of its own. Gives every token's delay, and what the streams took from first to last. */
async function converse(bench: Bench, provider: Provider, { count, seconds, query, server }: Scene) {
  const workflowId = await bench.publish(CHAT);
  const delays: number[] = [];
  const begins = sleep(1000 + count * 10);
  const follow = async () => {
    const stream: Stream = { tokens: seconds * TOKENS_PER_SECOND, begins, sentAt: [], text: "" };
    const input = String(provider.streams.size);
    provider.streams.set(input, stream);
    const socket = bench.socket(server);
    const { id } = await bench.ask(START, { input: { workflowId, input } });
    let heard = "";
    for await (const result of socket.iterate({ query, variables: { id } })) {
      const { text, isReply = true } = rootField(result);
      if (text === undefined || !isReply) continue;
      const [now, before] = [performance.now(), heard.length / TOKEN_LENGTH];
      heard += text;
      for (const sentAt of stream.sentAt.slice(before, heard.length / TOKEN_LENGTH)) delays.push(now - sentAt);
    }
    assert.equal(heard, stream.text);
    await socket.dispose();
  };
  const ending = Promise.all(Array.from({ length: count }, follow));
  await begins;
  const began = performance.now();
  await ending;
  assert.equal(delays.length, count * seconds * TOKENS_PER_SECOND);
  return { delays, seconds: (performance.now() - began) / 1000 };
}

/** A model's tokens on their way to subscribers, and what they leave in the database. */
export async function streams(bench: Bench) {
  const provider = await startProvider();
  await bench.restartServer({ env: { OPENAI_BASE_URL: provider.url } });
  const measure = async (label: string, scene: Scene) => {
    const { delays, seconds } = await converse(bench, provider, scene);
    bench.report(`${label}, token to subscriber p50 (ms)`, quantile(delays, 0.5));
    bench.report(`${label}, token to subscriber p99 (ms)`, quantile(delays, 0.99));
    if (scene.count > 1) bench.report(`${label} (tokens/s)`, delays.length / seconds);
  };

  await converse(bench, provider, { count: 50, seconds: 3, query: REPLY });
  await measure("1 stream", { count: 1, seconds: 5, query: REPLY });
  const many = { count: STREAMS, seconds: 10, query: REPLY };
  const bytes = await bench.growth(() => measure(`${STREAMS} streams`, many));
  const text = STREAMS * many.seconds * TOKENS_PER_SECOND * TOKEN_LENGTH;
  if (bytes) bench.report(`${STREAMS} streams, the whole runs as stored (times their text)`, bytes / text);
  await measure(`${STREAMS} streams, subscribed to every event`, { ...many, query: ALL });
  bench.report(`${STREAMS} streams, peak memory (MiB)`, residentMemory(bench.server, "peak"));

  if (bench.database === "postgres") {
    const server = await bench.startInstance({ role: "api" });
    await converse(bench, provider, { count: 20, seconds: 2, query: REPLY, server });
    await measure("1 stream, subscriber on another instance", { count: 1, seconds: 5, query: REPLY, server });
    await server.kill();
  }
  provider.server.close();
}
