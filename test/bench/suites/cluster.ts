import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { type Bench, CLIENTS, rootField, START } from "../bench.js";
import { calls, chain } from "../documents.js";
import { applyLoad, quantile, timeOnce } from "../load.js";

const EVENTS = "subscription($id: ID!) { executionEvents(executionId: $id) { seq at } }";
const STATUS = "query($id: ID!) { execution(id: $id) { status nodeRuns { nodes { attempts } } } }";

/** Through an instance that only serves the API, so that every run goes by the queue. */
async function queueing(bench: Bench, queue: string, settings: NodeJS.ProcessEnv) {
  await bench.server.kill("SIGTERM");
  await bench.restartServer({ role: "api", env: settings });
  const [quick, slow] = [
    await bench.publish(chain(10)),
    await bench.publish(calls(1, `${bench.echo.origin}/after/200`)),
  ];
  const running = (id: string, adds: number) => async (n: number) =>
    assert.equal((await bench.run(id, { n })).output, n + adds);

  const roomy = await bench.startInstance({ role: "worker", env: settings });
  await bench.latency(`chain of 10, an API and a worker, ${queue}`, running(quick, 10));
  await bench.throughput(`chain of 10, an API and a worker, ${queue}`, running(quick, 10));
  await roomy.kill("SIGTERM");

  const workers = [];
  const rates = [];
  for (const count of ["one worker", "two workers"]) {
    workers.push(await bench.startInstance({ role: "worker", env: { ...settings, STEPGRAPH_MAX_EXECUTIONS: "16" } }));
    await applyLoad(running(slow, 1), CLIENTS, 1);
    // Long, since the runs that are left at the end don't fill the workers.
    rates.push((await applyLoad(running(slow, 1), CLIENTS, bench.seconds * 4)).perSecond);
    bench.report(`calls of 200 ms, ${count} of 16 places, ${queue} (runs/s)`, rates.at(-1) as number);
  }
  bench.report(`two workers to one, ${queue} (ratio)`, rates[1] / rates[0]);
  await Promise.all(workers.map((worker) => worker.kill("SIGTERM")));
}

/** The server only serves the API, and a worker runs the nodes. */
async function reaching(bench: Bench) {
  await bench.server.kill("SIGTERM");
  await bench.restartServer({ role: "api" });
  const worker = await bench.startInstance({ role: "worker" });
  const launch = async (workflowId: string) => (await bench.ask(START, { input: { workflowId, input: { n: 0 } } })).id;

  const socket = bench.socket();
  const delays: number[] = [];
  const id = await launch(await bench.publish(calls(100, `${bench.echo.origin}/after/30`)));
  for await (const result of socket.iterate({ query: EVENTS, variables: { id } })) {
    const { seq, at } = rootField(result);
    assert.equal(seq, delays.length + 1);
    delays.push(performance.timeOrigin + performance.now() - Date.parse(at));
  }
  await socket.dispose();
  bench.report("from an event to a subscriber on another instance, p50 (ms)", quantile(delays, 0.5));

  const stuck = await bench.publish(calls(1, `${bench.echo.origin}/after/25000`));
  const attemptsOf = async (id: string) => (await bench.ask(STATUS, { id })).nodeRuns.nodes[1]?.attempts ?? 0;
  const reaches = async (id: string, attempts: number) => {
    while ((await attemptsOf(id)) < attempts) await sleep(10);
  };
  const stops: number[] = [];
  for (let count = 0; count < 50; count++) {
    const id = await launch(stuck);
    await reaches(id, 1);
    stops.push(await timeOnce(() => bench.ask("mutation($id: ID!) { stopExecution(id: $id) { status } }", { id })));
  }
  bench.report("stopping a run on another instance, p50 (ms)", quantile(stops, 0.5));

  const orphan = await launch(stuck);
  await reaches(orphan, 1);
  const heir = await bench.startInstance({ role: "worker" });
  await worker.kill();
  bench.report("from a worker's death until its run goes on (ms)", await timeOnce(() => reaches(orphan, 2)));
  await heir.kill();
}

/** Several instances. With TEST_REDIS_URL, the queue is measured on Redis too. */
export async function cluster(bench: Bench) {
  if (bench.database === "embedded") return;
  await queueing(bench, "PostgreSQL's queue", {});
  if (process.env.TEST_REDIS_URL) await queueing(bench, "Redis", { REDIS_URL: process.env.TEST_REDIS_URL });
  await reaching(bench);
}
