import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { spanIdOf } from "../../../src/runtime/observe/trace-context.js";
import { chain, node } from "../../support/graph.js";
import { call } from "../../support/keys.js";
import { ADMIN_KEY, ServerProcess, until } from "../../support/server-process.js";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const CALLER = "b7ad6b7169203331";

test("a trace holds across a wait and a crash, and reaches the collector by the shutdown", async () => {
  const posts: Buffer[] = [];
  const collector = createServer(async (request, response) => {
    const body = await buffer(request);
    if (request.url === "/v1/traces") posts.push(body);
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void collector.close());
  await once(collector, "listening");
  const endpoint = `http://127.0.0.1:${(collector.address() as AddressInfo).port}`;

  const first = await ServerProcess.start();
  const workflowId = await first.publish(chain({ hold: node("wait_event", { key: "go" }) }));
  const start = `mutation { startExecution(input: { workflowId: "${workflowId}" }) { id } }`;
  const { data } = await (await first.post(start, {}, { traceparent: `00-${TRACE}-${CALLER}-01` })).json();
  const { id } = data.startExecution;
  await until(async () => (await first.execution(id)).status === "WAITING");

  const second = await first.restart({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_SERVICE_NAME: "flows" } });
  await second.ask('mutation { sendEvent(key: "go") }');
  await until(async () => (await second.execution(id)).status === "SUCCEEDED");
  second.child.kill("SIGTERM");
  expect((await second.exited).code).toBe(0);

  // In protobuf, a span begins with its trace's id, its own and its parent's, each after a tag and a length.
  const sent = Buffer.concat(posts);
  expect(sent.toString("hex")).toContain(`0a10${TRACE}1208${spanIdOf(id, 0)}2208${CALLER}`);
  expect(sent.toString("hex")).toContain(`0a10${TRACE}1208${spanIdOf(id, 4)}2208${spanIdOf(id, 0)}`);
  expect(sent.toString("latin1")).toMatch(/flows.*node hold/s);
});

test.runIf(process.env.TEST_DATABASE_URL)("a worker serves metrics, to the key alone", async () => {
  const { origin } = await ServerProcess.start({ args: ["--role", "worker"] });
  expect((await fetch(`${origin}/metrics`)).status).toBe(401);
  expect(await (await call(origin, ADMIN_KEY, "/metrics")).text()).toContain("stepgraph_executions_capacity 1000");
});
