import { expect, onTestFinished, test } from "vitest";
import { KEY, useApi } from "../../support/api-server.js";
import { chain, fail, node, post, set, wait } from "../../support/graph.js";
import { call, withKey } from "../../support/keys.js";
import { useMockModel } from "../../support/mock-model.js";
import { startMockService } from "../../support/mock-service.js";
import { eventually } from "../../support/runtime.js";

const world = useApi();
const model = useMockModel();

async function scrape(origin: string): Promise<Record<string, number>> {
  const response = await call(origin, KEY, "/metrics");
  expect(response.headers.get("content-type")).toContain("version=0.0.4");
  const lines = (await response.text()).split("\n").filter((line) => line && !line.startsWith("#"));
  return Object.fromEntries(lines.map((line) => line.split(" ")).map(([name, value]) => [name, Number(value)]));
}

test("executions, node runs and retries are counted, from before the first scrape", async () => {
  const { api } = world;
  const mock = await startMockService();
  onTestFinished(() => mock.close());
  mock.on("/flaky", ({ count }) => ({ status: count < 3 ? 503 : 200 }));
  const retry = { attempts: 3, delayMs: 1 };
  await api.run(await api.create(chain({ a: set(1), call: post(mock.url("/flaky"), { retry }), nap: wait(30) })));
  await api.run(await api.create(chain({ oops: fail("no") })));
  const succeeded = 'mode="PRODUCTION",status="SUCCEEDED"';
  const metrics = await scrape(api.origin);
  expect(metrics).toMatchObject({
    'stepgraph_executions_started_total{mode="PRODUCTION"}': 2,
    [`stepgraph_executions_ended_total{${succeeded}}`]: 1,
    'stepgraph_executions_ended_total{mode="PRODUCTION",status="FAILED"}': 1,
    [`stepgraph_execution_duration_seconds_bucket{${succeeded},le="0.025"}`]: 0,
    [`stepgraph_execution_duration_seconds_bucket{${succeeded},le="60"}`]: 1,
    [`stepgraph_execution_duration_seconds_bucket{${succeeded},le="+Inf"}`]: 1,
    'stepgraph_node_runs_total{type="start",status="SUCCEEDED"}': 2,
    'stepgraph_node_runs_total{type="fail",status="FAILED"}': 1,
    'stepgraph_node_runs_total{type="end",status="SKIPPED"}': 1,
    'stepgraph_node_retries_total{type="http"}': 2,
    stepgraph_executions_in_hand: 0,
    stepgraph_executions_capacity: 1000,
  });
  expect(metrics.stepgraph_commits_total).toBeGreaterThan(3);
  expect(metrics.process_resident_memory_bytes).toBeGreaterThan(0);
});

test("each model call is counted once, also across a rest", async () => {
  const api = await world.serve({ defaultProvider: model.defaultProvider });
  model.reply("One", "Two");
  const llm = node("llm", { model: "small", prompt: "Hi" });
  const id = await api.launch(await api.create(chain({ one: llm, hold: node("wait_event", { key: "on" }), two: llm })));
  const hasStatus = (status: string) =>
    eventually(async () => expect((await api.runtime.executions.get({ tenant: "default", id })).status).toBe(status));
  await hasStatus("WAITING");
  await api.runtime.events.send("default", "on", null);
  await hasStatus("SUCCEEDED");
  expect(await scrape(api.origin)).toMatchObject({
    stepgraph_model_calls_total: 2,
    'stepgraph_model_tokens_total{direction="input"}': 20,
    'stepgraph_model_tokens_total{direction="output"}': 10,
  });
});

test("only an admin of the default tenant may read metrics", async () => {
  const { api } = world;
  const keys = [
    "not-a-key",
    (await withKey(api, ["READ"])).secret,
    (await withKey(api, ["ADMIN"], { tenant: "acme" })).secret,
    (await withKey(api, ["ADMIN"])).secret,
  ];
  const answers = await Promise.all(keys.map((key) => call(api.origin, key, "/metrics")));
  expect(answers.map(({ status }) => status)).toEqual([401, 403, 403, 200]);
  expect((await api.handler.fetch(new Request("http://localhost/metrics"))).status).toBe(401);
});
