import assert from "node:assert/strict";
import { type Bench, CLIENTS, rootField, START } from "../bench.js";
import { residentMemory } from "../child.js";
import { calls, chain, fan } from "../documents.js";
import { applyLoad } from "../load.js";

/** Publishes a document that adds `added` to n, and gives the function that runs and checks it. */
export async function adder(bench: Bench, document: object, added: number) {
  const id = await bench.publish(document);
  return async (n: number) => assert.equal((await bench.run(id, { n })).output, n + added);
}

async function overSocket(bench: Bench) {
  const workflowId = await bench.publish(chain(10));
  const socket = bench.socket();
  const run = async (n: number) => {
    const variables = { input: { workflowId, input: { n }, waitMs: 60_000 } };
    for await (const result of socket.iterate({ query: START, variables }))
      assert.equal(rootField(result).output, n + 10);
  };
  await bench.throughput("chain of 10 over a socket", run);
  await bench.latency("chain of 10 over a socket", run);
  await socket.dispose();
}

/** Whole runs, from the request to the output. */
export async function running(bench: Bench) {
  const short = await adder(bench, chain(10), 10);
  await bench.throughput("chain of 10", short);
  await bench.latency("chain of 10", short);
  bench.report("peak memory after that (MiB)", residentMemory(bench.server, "peak"));
  let runs = 0;
  const bytes = await bench.growth(async () => ({ runs } = await applyLoad(short, CLIENTS, 1)));
  if (bytes) bench.report("chain of 10, stored (bytes/run)", bytes / runs);
  await overSocket(bench);

  const calling = await adder(bench, calls(10, bench.echo.origin), 10);
  await bench.throughput("10 HTTP calls", calling);
  await bench.latency("10 HTTP calls", calling);
  await bench.latency("chain of 1,000", await adder(bench, chain(1000), 1000));
  await bench.latency("fan of 100", await adder(bench, fan(100), 100));
}
