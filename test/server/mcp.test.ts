import { setTimeout as sleep } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { createHttpClient } from "../../src/adapters/http/guarded-client.js";
import { DEFAULT_TENANT as tenant } from "../../src/runtime/tenants.js";
import type { JsonObject } from "../../src/values/json.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { type ApiServer, AUTHORIZATION, type Reply, useApi } from "../support/api-server.js";
import { ask, chain, end, fail, node, start, wait } from "../support/graph.js";
import { startMockMcp } from "../support/mock-mcp.js";
import { eventually } from "../support/runtime.js";

const world = useApi();
const RESULT = "stepgraph_get_result";
const LIST = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list" });
const HEADERS = {
  authorization: AUTHORIZATION,
  "content-type": "application/json",
  accept: "application/json, text/event-stream",
};

type Fetch = typeof globalThis.fetch;
type Era = "modern" | "legacy";

async function connect(
  era: Era = "modern",
  { query = "", api = world.api, fetch = undefined as Fetch | undefined } = {},
) {
  // After an abort, the platform's fetch keeps a blank connection, for which each server's close would wait a second.
  const http = createHttpClient({ allowHosts: ["127.0.0.1"], limits: DEFAULT_LIMITS });
  const versionNegotiation = { mode: era === "modern" ? "auto" : "legacy" } as const;
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation });
  const options = { fetch: fetch ?? http.fetch, requestInit: { headers: { authorization: AUTHORIZATION } } };
  await client.connect(new StreamableHTTPClientTransport(new URL(`${api.origin}/mcp${query}`), options));
  onTestFinished(() => client.close().then(http.close));
  expect(client.getProtocolEra()).toBe(era);
  const call = (name: string, args: object = {}, how: object = {}): Promise<Reply> =>
    client.callTool({ name, arguments: { ...args } }, how);
  return { client, call };
}

let keys = 0;

/** Publishes it under a new key, which is its tool's name. */
async function publish(document: JsonObject) {
  const key = `tool-${++keys}`;
  await world.api.runtime.workflows.load(tenant, key, document);
  return key;
}

const statusOf = async (id: string, api: ApiServer = world.api) =>
  (await api.runtime.executions.get({ tenant, id })).status;

/** Calls a workflow that waits for an hour, and gives its run's id from the first progress. */
async function beginLongCall({ call }: Awaited<ReturnType<typeof connect>>, signal?: AbortSignal) {
  const name = await publish(chain({ pause: wait(3_600_000) }));
  let calling!: Promise<Reply>;
  const id = await new Promise<string>((resolve) => {
    const onprogress = ({ message }: Reply) => resolve(message.replace("Run ", ""));
    calling = call(name, {}, { signal, onprogress }).catch((error) => error);
  });
  return { id, calling };
}

const greeter = {
  ...chain({
    start: start({ name: "who", type: "string", required: true }, { name: "at", default: "{{ $trigger.type }}" }),
    end: end({ hello: "{{ start.who }}", by: "{{ $trigger.type }}" }),
  }),
  name: "Grüße a customer!",
  description: "Greets.",
};

describe.each(["modern", "legacy"] as const)("a %s client", (era) => {
  test("lists a published workflow and calls it as a production run", async () => {
    const workflowId = await world.api.create(greeter);
    await world.api.create({ ...greeter, name: "Draft" }, false);
    const { client, call } = await connect(era);
    const [tool] = (await client.listTools()).tools;
    expect(tool).toEqual({
      name: expect.stringMatching(/^gru_e_a_customer_[\da-z]{25}$/),
      title: greeter.name,
      description: "Greets.",
      inputSchema: { type: "object", properties: { who: { type: "string" }, at: {} }, required: ["who"] },
    });
    const { isError, content, structuredContent } = await call(tool.name, { who: "Ada" });
    const output = { hello: "Ada", by: "mcp" };
    expect([isError, content]).toEqual([undefined, [{ type: "text", text: JSON.stringify(output) }]]);
    expect(structuredContent).toMatchObject({ status: "SUCCEEDED", output });
    const execution = await world.api.runtime.executions.get({ tenant, id: structuredContent.executionId });
    expect(execution).toMatchObject({ workflowId, mode: "PRODUCTION" });
  });

  test("gets bad input and a failed run as error results, and an unknown tool as a protocol error", async () => {
    const { call } = await connect(era);
    expect(await call(await publish(greeter), { woh: "Ada" })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('"who" is required') }],
    });
    expect(await call(await publish(chain({ no: fail("Out of stock.") })))).toMatchObject({
      isError: true,
      content: [{ text: expect.stringMatching(/failed at the node "no" .*Out of stock/) }],
      structuredContent: { status: "FAILED", error: { nodeId: "no" } },
    });
    await expect(call("absent")).rejects.toMatchObject({ code: -32602 });
    expect(await call(RESULT, { executionId: "absent" })).toMatchObject({ isError: true });
  });

  test("gets rising progress", async () => {
    const name = await publish(chain({ a: wait(10), b: wait(500) }));
    const seen: Reply[] = [];
    await (await connect(era)).call(name, {}, { onprogress: (each: Reply) => seen.push(each) });
    expect(seen.length).toBeGreaterThan(1);
    expect(seen.every(({ progress }, index) => index === 0 || progress > seen[index - 1].progress)).toBe(true);
    expect(world.api.watched()).toBe(0);
  });

  test("stops its own run by cancelling, and no other client's", async () => {
    const cancel = new AbortController();
    const mine = await beginLongCall(await connect(era), cancel.signal);
    const other = await beginLongCall(await connect(era));
    cancel.abort();
    await eventually(async () => expect(await statusOf(mine.id)).toBe("STOPPED"));
    expect(await statusOf(other.id)).not.toBe("STOPPED");
    await world.api.runtime.executions.stop({ tenant, id: other.id });
    expect(await other.calling).toMatchObject({ isError: true, structuredContent: { status: "STOPPED" } });
  });

  test("is answered at a shutdown, which leaves its run for another instance", async () => {
    const { id, calling } = await beginLongCall(await connect(era));
    await world.api.close();
    expect(await calling).toMatchObject({ isError: true, structuredContent: { executionId: id } });
    expect(await statusOf(id, await world.serve())).toMatch(/WAITING|RUNNING/);
  });
});

test("before the 2026 revision, a dropped connection leaves the run going", async () => {
  const connected = await connect("legacy");
  const { id } = await beginLongCall(connected);
  await connected.client.close();
  await sleep(200);
  expect(await statusOf(id)).toMatch(/WAITING|RUNNING/);
});

test("in the 2026 revision, a connection that is dropped before any answer cancels the run", async () => {
  const name = await publish(chain({ pause: wait(3_600_000) }));
  const { id: workflowId } = await world.api.runtime.workflows.getByIdOrKey(tenant, name);
  const runs = async () => (await world.api.runtime.executions.list(tenant, { workflowId })).edges;
  const { client, call } = await connect();
  call(name).catch(() => {});
  await eventually(async () => expect(await runs()).toHaveLength(1));
  await client.close();
  await eventually(async () => expect((await runs())[0].node.status).toBe("STOPPED"));
});

test("a run that asks a person is no success, and its result is fetched later from any instance", async () => {
  const name = await publish(chain({ approve: ask("Refund it?"), end: end("{{ approve.value }}") }));
  const { isError, content, structuredContent } = await (await connect()).call(name);
  const { executionId, questions } = structuredContent;
  expect([isError, structuredContent.status]).toEqual([true, "WAITING"]);
  expect(content[0].text).toMatch(new RegExp(`"Refund it\\?".*${RESULT}.*${executionId}`));
  const answer = { interactionId: questions[0].id, answer: { value: "yes" }, waitMs: 5000 };
  await world.api.runtime.questions.answer({ tenant, id: executionId }, answer);
  const later = await (await connect("legacy", { api: await world.serve() })).call(RESULT, { executionId });
  expect([later.isError, later.content]).toEqual([undefined, [{ type: "text", text: "yes" }]]);
});

test("a run that outlasts the wait goes on, even if one who asks after it leaves", async () => {
  const name = await publish(chain({ pause: wait(700), end: end("done") }));
  const first = await (await connect("modern", { query: "?waitMs=20" })).call(name);
  expect(first).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("has not finished") }] });
  const { executionId } = first.structuredContent;
  const { call } = await connect();
  await expect(call(RESULT, { executionId }, { timeout: 100 })).rejects.toThrow();
  expect((await call(RESULT, { executionId })).structuredContent).toMatchObject({ output: "done" });
});

test("a file comes inline, and a start without inputs gets the arguments as they are", async () => {
  const { call } = await connect();
  const name = await publish(chain({ start: start({ name: "doc", type: "file" }) }));
  for (const content of [{ text: "a,b" }, { base64: "YSxi" }]) {
    const { doc } = (await call(name, { doc: { name: "t.csv", ...content } })).structuredContent.output;
    expect(doc).toMatchObject({ name: "t.csv", type: "text/csv" });
    expect(Buffer.from(await world.api.runtime.filesOf(tenant).read(doc)).toString()).toBe("a,b");
    expect((await call(name, { doc })).structuredContent.output).toEqual({ doc });
  }
  expect(await call(name, { doc: { name: "t.csv", base64: "data:,a" } })).toMatchObject({ isError: true });
  expect((await call(await publish(chain({})), { any: [1] })).structuredContent.output).toEqual({ any: [1] });
});

test("a name outlasts a change of title, and ends with unpublishing; another tenant's is unknown", async () => {
  const { workflows } = world.api.runtime;
  const ref = { tenant, id: await world.api.create(chain({})) };
  await workflows.load("another", "theirs", chain({}));
  const { client, call } = await connect();
  const [{ name }] = (await client.listTools()).tools;
  await workflows.update(ref, { ...chain({ end: end(2) }), name: "Renamed" }, { publish: true });
  expect((await call(name)).structuredContent.output).toBe(2);
  await workflows.unpublish(ref);
  for (const gone of [name, "theirs"]) await expect(call(gone)).rejects.toMatchObject({ code: -32602 });
});

test("a file's workflow is named without .json, unless another has that key", async () => {
  const { client, call } = await connect();
  const newest = async () => (await client.listTools()).tools.map(({ name }) => name);
  await world.api.runtime.workflows.load(tenant, "sum.json", chain({ end: end("file") }));
  expect([(await newest())[0], (await call("sum")).content[0].text]).toEqual(["sum", "file"]);
  await world.api.runtime.workflows.load(tenant, "sum", chain({ end: end("key") }));
  const results = await Promise.all((await newest()).slice(0, 2).map((name) => call(name)));
  expect(results.map(({ content }) => content[0].text)).toEqual(["key", "file"]);
});

test("the list comes in pages, with valid and unique names whatever the titles and keys", async () => {
  const { workflows } = world.api.runtime;
  await Promise.all(
    Array.from({ length: 101 }, () => workflows.create(tenant, { ...chain({}), name: "订单" }, { publish: true })),
  );
  for (const key of [RESULT, "with space", `a_${"0".repeat(25)}`]) await workflows.load(tenant, key, chain({}));
  const { client, call } = await connect();
  const page = await client.request({ method: "tools/list" });
  expect([page.tools.length, page.nextCursor]).toEqual([101, expect.any(String)]);
  const names = (await client.listTools()).tools.map(({ name }) => name);
  expect(new Set(names).size).toBe(names.length);
  expect(names.filter((name) => name.startsWith("workflow_"))).toHaveLength(101);
  expect(names.filter((name) => !/^[a-z][\w-]{0,63}$/.test(name))).toEqual([]);
  for (const name of names.slice(0, 4)) expect((await call(name)).isError).toBeUndefined();
  await expect(client.listTools({ cursor: "wrong" })).rejects.toMatchObject({ code: -32602 });
});

test("a request needs the key, an allowed origin, POST, and JSON within the limit", async () => {
  const api = await world.serve({ corsOrigins: ["https://app.example"], limits: { maxBodyBytes: 1000 } });
  const post = (headers: object, body = LIST) =>
    fetch(`${api.origin}/mcp`, { method: "POST", headers: { ...HEADERS, ...headers }, body });
  const keyless = await post({ authorization: "" });
  expect([keyless.status, keyless.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
  expect((await post({ authorization: "Bearer wrong" })).status).toBe(401);
  expect((await post({ origin: "https://other.example" })).status).toBe(403);
  expect((await post({ origin: api.origin })).status).toBe(403);
  const allowed = await post({ origin: "https://app.example" });
  expect([allowed.status, allowed.headers.get("access-control-allow-origin")]).toEqual([200, "https://app.example"]);
  expect((await post({}, LIST + " ".repeat(1000))).status).toBe(413);
  expect((await post({ "content-type": "text/plain" })).status).toBe(415);
  expect(await (await post({}, "{")).json()).toMatchObject({ error: { code: -32700 } });
  expect((await fetch(`${api.origin}/mcp`, { headers: HEADERS })).status).toBe(405);
  await api.drain();
  expect((await post({})).status).toBe(503);
});

test.each(["modern", "legacy"] as const)("the handler's fetch serves a %s client too", async (era) => {
  const { call } = await connect(era, { fetch: (url, init) => world.api.handler.fetch(new Request(url, init)) });
  expect((await call(await publish(greeter), { who: "Ada" })).structuredContent.output.hello).toBe("Ada");
});

test("the tool node calls this server, and a stop reaches the run that it started", async () => {
  const { api } = world;
  const server = { url: `${api.origin}/mcp`, headers: { authorization: AUTHORIZATION } };
  const caller = async (name: string) => api.create(chain({ call: node("tool", { server, name }) }));
  const { output } = await api.run(await caller(await publish(greeter)), { who: "Ada" });
  expect(output).toMatchObject({ text: '{"hello":"Ada","by":"mcp"}', object: { output: { hello: "Ada" } } });

  const slow = await publish(chain({ pause: wait(3_600_000) }));
  const { id: workflowId } = await api.runtime.workflows.getByIdOrKey(tenant, slow);
  const runs = async () => (await api.runtime.executions.list(tenant, { workflowId })).edges;
  const id = await api.launch(await caller(slow));
  await eventually(async () => expect(await runs()).toHaveLength(1));
  await api.runtime.executions.stop({ tenant, id });
  await eventually(async () => expect((await runs())[0].node.status).toBe("STOPPED"));
});

test.each(["sessions", "sse"] as const)(
  "no session outlasts a wait for a person, or a shutdown (%s)",
  async (speaks) => {
    const { api } = world;
    const mcp = await startMockMcp(
      { ok: { run: () => "ok" }, stuck: { run: () => new Promise(() => {}) } },
      { speaks },
    );
    onTestFinished(() => mcp.close());
    const tool = (name: string) => node("tool", { server: { url: mcp.url }, name, arguments: {} });
    const released = () => eventually(() => expect(mcp.held()).toEqual({ sessions: 0, responses: 0 }));
    const { id, status } = await api.run(await api.create(chain({ a: tool("ok"), q: ask("Go?"), b: tool("stuck") })));
    expect(status).toBe("WAITING");
    await released();

    const [question] = await api.runtime.questions.of(await api.runtime.executions.get({ tenant, id }));
    await api.runtime.questions.answer({ tenant, id }, { interactionId: question.id, answer: { value: 1 } });
    await eventually(() => expect(mcp.calls).toHaveLength(2));
    await api.close();
    await released();
  },
);
