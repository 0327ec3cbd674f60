import { context, ROOT_CONTEXT, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, SimpleSpanProcessor, StackContextManager } from "@opentelemetry/sdk-trace";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { createStepgraph, type Stepgraph, type WorkflowDocument } from "../../../src/index.js";
import { listen } from "../../../src/server/listen.js";
import { clientOf, KEY } from "../../support/api-server.js";
import { chain, fail, looping, node, set } from "../../support/graph.js";
import { rpc } from "../../support/keys.js";
import { eventually } from "../../support/runtime.js";
import { newHome } from "../../support/server-process.js";
import { hooked, send } from "../../support/webhook.js";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const CALLER = "b7ad6b7169203331";
const traceparent = `00-${TRACE}-${CALLER}-01`;

const exporter = new InMemorySpanExporter();
const spanProcessor = new SimpleSpanProcessor({ exporter });
const lines: Record<string, unknown>[] = [];
const at = (level: string) => (fields: object, message: string) => void lines.push({ level, message, ...fields });
const log = { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
let stepgraph: Stepgraph;
let listener: Awaited<ReturnType<typeof listen>>;
let client: ReturnType<typeof clientOf>;

beforeAll(async () => {
  const { data, env } = await newHome();
  const tracing = { spanProcessor };
  stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, adminKey: KEY, log, tracing });
  listener = await listen(await stepgraph.handler(), { host: "127.0.0.1", port: 0 });
  client = clientOf(listener.origin);
});
beforeEach(() => {
  exporter.reset();
  lines.length = 0;
});
afterAll(() => stepgraph.close({ graceMs: 0 }).then(listener.close));

const save = async (document: object) =>
  (await stepgraph.workflows.save(document as WorkflowDocument, { publish: true })).id;
const run = (id: string, input?: unknown) => stepgraph.executions.start(id, { input, waitMs: Infinity });
const spans = () => exporter.getFinishedSpans();
const starting = (id: string) => `mutation { startExecution(input: { workflowId: "${id}", waitMs: 20000 }) { id } }`;

/** Each span as "parent > name". */
function tree(): string[] {
  const names = new Map(spans().map((span) => [span.spanContext().spanId, span.name])).set(CALLER, "caller");
  return spans().map(
    ({ name, parentSpanContext: parent }) => `${parent ? names.get(parent.spanId) : "root"} > ${name}`,
  );
}

test("a run is under the caller's trace, whichever way it is started", async () => {
  const id = await save({ ...hooked(), name: "Test" });
  const { webhookUrl } = await client.ask(`{ workflow(id: "${id}") { webhookUrl } }`);
  const mcp = async (body: string, more = {}) => {
    const accept = "application/json, text/event-stream";
    const headers = { authorization: `Bearer ${KEY}`, "content-type": "application/json", accept, ...more };
    return (await fetch(`${client.origin}/mcp`, { method: "POST", headers, body })).text();
  };
  const name = /"name":"([^"]+)"/g;
  const tool = [...(await mcp(rpc("tools/list"))).matchAll(name)][0][1];
  context.setGlobalContextManager(new StackContextManager().enable());
  onTestFinished(() => context.disable());
  const active = trace.setSpanContext(ROOT_CONTEXT, { traceId: TRACE, spanId: CALLER, traceFlags: 1 });

  await client.post({ query: starting(id) }, { traceparent });
  await client.send("socket", { query: starting(id), extensions: { traceparent } });
  await send(client.origin + webhookUrl, {}, { traceparent });
  await mcp(rpc("tools/call", { name: tool }), { traceparent });
  await mcp(rpc("tools/call", { name: tool, _meta: { traceparent } }));
  await context.with(active, () => run(id));
  await eventually(() => expect(tree().filter((line) => line === "caller > execution Test")).toHaveLength(6));
  expect(spans().map((span) => span.spanContext().traceId)).toEqual(Array(18).fill(TRACE));
});

test("an unsampled caller gets no spans, and an invalid traceparent is ignored", async () => {
  const id = await save(chain({ sub: node("subworkflow", { workflowId: await save(chain({})) }) }));
  await client.post({ query: starting(id) }, { traceparent: `00-${TRACE}-${CALLER}-00` });
  expect(spans()).toEqual([]);
  for (const invalid of [`00-${"0".repeat(32)}-${CALLER}-01`, `${traceparent}-more`, `ff${traceparent.slice(2)}`]) {
    await client.post({ query: starting(id) }, { traceparent: invalid });
  }
  expect(tree().filter((line) => line.startsWith("root"))).toHaveLength(3);
});

test("a child is under its parent's node, and no span or line shows a payload", async () => {
  const child = await save({ ...chain({ oops: fail("It was {{ start }}") }), name: "Child" });
  const workflowId = await save(chain({ sub: node("subworkflow", { workflowId: child, input: "{{ start }}" }) }));
  const { id, error } = await run(workflowId, "hunter2");
  expect(error?.message).toContain("hunter2");
  expect(tree().sort()).toEqual([
    "execution Child > node oops",
    "execution Child > node start",
    "execution Test > node start",
    "execution Test > node sub",
    "node sub > execution Child",
    "root > execution Test",
  ]);
  expect(new Set(spans().map((span) => span.spanContext().traceId))).toEqual(new Set([id.replaceAll("-", "")]));
  expect(spans().at(-1)).toMatchObject({
    status: { code: SpanStatusCode.ERROR },
    attributes: { "stepgraph.execution.id": id, "error.type": error?.code },
  });
  const names = { executionId: id, workflowId, tenant: "default" };
  expect(lines.filter((line) => line.executionId === id)).toMatchObject([
    { level: "debug", message: "An execution started.", ...names },
    { level: "info", ...names, status: "FAILED", code: error?.code, nodeId: "sub", durationMs: expect.any(Number) },
  ]);
  expect(JSON.stringify([lines, spans().map((span) => [span.attributes, span.status])])).not.toContain("hunter2");
});

test("only a loop's first hundred rounds have spans, with their children", async () => {
  const loop = node("for_each", { items: "{{ start }}" });
  await run(await save(looping(loop, { a: set(1) })), Array(50_000).fill(0));
  expect(spans()).toHaveLength(104);
  exporter.reset();
  const sub = node("subworkflow", { workflowId: await save({ ...chain({}), name: "Child" }) });
  await run(
    await save(looping({ ...loop, config: { items: "{{ start }}", concurrency: 50 } }, { sub })),
    Array(105).fill(0),
  );
  expect(tree().filter((line) => line.endsWith("> execution Child"))).toEqual(
    Array(100).fill("node sub > execution Child"),
  );
});

test("a logger and a span processor that throw affect no run", async () => {
  const id = await save(chain({}));
  const broken = () => {
    throw new Error("broken");
  };
  const spies = [
    vi.spyOn(spanProcessor, "onEnd").mockImplementation(broken),
    vi.spyOn(lines, "push").mockImplementation(broken),
  ];
  const { status } = await run(id);
  const calls = spies.map((spy) => spy.mock.calls.length > 0);
  for (const spy of spies) spy.mockRestore();
  expect([status, ...calls]).toEqual(["SUCCEEDED", true, true]);
});

test("a flood of failures is summed up, and a failed export is logged", async () => {
  const { data, env } = await newHome();
  const home = { data, databaseUrl: env.DATABASE_URL, log };
  await expect(createStepgraph({ ...home, tracing: {} })).rejects.toThrow(/either exporter or spanProcessor/);
  const refusing = new InMemorySpanExporter();
  refusing.export = (_, done) => done({ code: 1, error: new Error("No collector") });
  const flooded = await createStepgraph({ ...home, tracing: { exporter: refusing } });
  const document = chain({ oops: fail("no") }) as unknown as WorkflowDocument;
  const { id } = await flooded.workflows.save(document, { publish: true });
  await Promise.all(Array.from({ length: 130 }, () => flooded.executions.start(id, { waitMs: Infinity })));
  await flooded.close();
  const infos = lines.filter(({ level }) => level === "info");
  expect([infos.length, infos.at(-1)?.count]).toEqual([101, 30]);
  expect(lines).toContainEqual(expect.objectContaining({ level: "warn", reason: "No collector" }));
});
