import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { createHttpClient } from "../../src/adapters/http/guarded-client.js";
import { McpConnection } from "../../src/adapters/mcp/connection.js";
import { NodeError } from "../../src/errors/node-error.js";
import { defineNode } from "../../src/graph/node-type.js";
import { toolNode } from "../../src/nodes/ai/tool.js";
import { DEFAULT_LIMITS } from "../../src/values/limits.js";
import { chain, diagnosticsOf, fail, fan, node } from "../support/graph.js";
import { type MockMcp, type MockMcpOptions, type MockTool, startMockMcp } from "../support/mock-mcp.js";
import { hang } from "../support/mock-service.js";
import { errorOf, newFiles, outputOf, run } from "../support/run-in-memory.js";

const TOOLS: Record<string, MockTool> = {
  echo: { description: "Says it back.", run: (args) => JSON.stringify(args) },
  stuck: { run: hang },
  large: { run: ({ size }) => "x".repeat(Number(size)) },
  refuse: { run: () => ({ isError: true, content: [{ type: "text", text: "No such order." }] }) },
  crash: { run: () => Promise.reject(new Error("Out of disk.")) },
};

async function openMcp(options?: MockMcpOptions, tools = TOOLS) {
  const mcp = await startMockMcp(tools, options);
  onTestFinished(() => mcp.close());
  return mcp;
}

const tool = ({ url }: { url: string }, name: string, args?: object, options?: object) =>
  node("tool", { server: { url }, name, ...(args && { arguments: args }) }, options);

const released = (mcp: MockMcp) => vi.waitFor(() => expect(mcp.held()).toEqual({ sessions: 0, responses: 0 }));
const called = (mcp: MockMcp) => vi.waitFor(() => expect(mcp.calls).not.toEqual([]), 5000);

/** A connection by itself, to see a failure whole. */
function connectTo({ url }: { url: string }, allowHosts = ["127.0.0.1"]) {
  const http = createHttpClient({ allowHosts, limits: DEFAULT_LIMITS });
  const connection = new McpConnection({ url: new URL(url), headers: {}, http, limits: DEFAULT_LIMITS });
  onTestFinished(() => connection.close().then(http.close));
  const call = (name: string, signal = new AbortController().signal) => connection.callTool(name, {}, signal);
  return { connection, call };
}

describe.each(["current", "sessions", "sse"] as const)("a server that speaks %s", (speaks) => {
  test("gets $input and the headers, keeps one session for the run, and is left when the run ends", async () => {
    const mcp = await openMcp({ speaks });
    const server = { url: mcp.url, headers: { authorization: "Bearer {{ $secrets.KEY }}" } };
    const document = chain({
      first: node("tool", { server, name: "echo" }),
      second: node("tool", { server, name: "echo", arguments: { got: "{{ first.text }}" } }),
    });
    const text = JSON.stringify({ got: '{"n":1}' });
    expect(await outputOf(document, { n: 1 }, { secrets: { KEY: "the-key" } })).toEqual({
      text,
      object: null,
      content: [{ type: "text", text }],
      files: [],
    });
    await released(mcp);
    expect(mcp.calls[1].sessionId).toBe(mcp.calls[0].sessionId);
    expect(new Set(mcp.requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer the-key"]));
  });

  test("fails the node with a result that is flagged as an error, tries no more, and is left", async () => {
    const mcp = await openMcp({ speaks });
    const error = await errorOf(chain({ call: tool(mcp, "refuse", {}, { retry: { attempts: 3, delayMs: 0 } }) }));
    expect(error).toMatchObject({ code: "tool.failed", message: 'The tool "refuse" failed: No such order.' });
    expect(mcp.calls).toHaveLength(1);
    await released(mcp);
  });

  test("has its call cancelled by a stop, and is left", async () => {
    const mcp = await openMcp({ speaks });
    const stop = new AbortController();
    const running = run(chain({ call: tool(mcp, "stuck") }), null, { signal: stop.signal });
    await called(mcp);
    stop.abort();
    expect((await running).status).toBe("STOPPED");
    await vi.waitFor(() => expect(mcp.calls[0].signal.aborted).toBe(true));
    await released(mcp);
  });

  test("has one call cancelled while the connection goes on", async () => {
    const mcp = await openMcp({ speaks });
    const { call } = connectTo(mcp);
    const timeout = new AbortController();
    const calling = call("stuck", timeout.signal);
    await called(mcp);
    timeout.abort("too late");
    await expect(calling).rejects.toBe("too late");
    await vi.waitFor(() => expect(mcp.calls[0].signal.aborted).toBe(true));
    await call("echo");
    expect(mcp.calls[1].sessionId).toBe(mcp.calls[0].sessionId);
  });

  test("fails a call at once when the connection breaks, and takes the next", async () => {
    const mcp = await openMcp({ speaks });
    const { call } = connectTo(mcp);
    const calling = call("stuck");
    await called(mcp);
    mcp.cutConnections();
    await expect(calling).rejects.toMatchObject({ code: "http.network", retryable: true });
    await vi.waitFor(() => call("echo"));
  });

  test("may send many replies below the limit, and none above it", async () => {
    const mcp = await openMcp({ speaks });
    const [small, large] = [tool(mcp, "large", { size: 40_000 }), tool(mcp, "large", { size: 200_000 })];
    const document = chain({ a: small, b: small, c: small, d: small, large });
    const error = await errorOf(document, null, { limits: { maxValueBytes: 100_000 } });
    expect(error).toMatchObject({ nodeId: "large", code: "limit.exceeded", message: expect.stringContaining("MCP") });
  });

  test("has its protocol errors and HTTP statuses told apart", async () => {
    const mcp = await openMcp({ speaks });
    const { call } = connectTo(mcp);
    await expect(call("absent")).rejects.toMatchObject({ code: "tool.arguments", retryable: false });
    await expect(call("crash")).rejects.toMatchObject({ code: "tool.protocol", retryable: true });
    for (const [status, retryable] of [
      [429, true],
      [503, true],
      [401, false],
    ] as const) {
      mcp.intercept((_, response) => response.writeHead(status, { "retry-after": "7" }).end());
      const failure = { code: "http.status", retryable, retryAfterMs: 7000, details: { status } };
      await expect(call("echo")).rejects.toMatchObject(failure);
      await expect(connectTo(mcp).call("echo")).rejects.toMatchObject(failure);
    }
  });
});

test.each(["sessions", "sse"] as const)(
  "an expired session is opened anew, and no call is doubled (%s)",
  async (speaks) => {
    const mcp = await openMcp({ speaks });
    const { call } = connectTo(mcp);
    await call("echo");
    mcp.forgetSessions();
    await Promise.all([call("echo"), call("echo"), call("echo")]);
    expect(mcp.calls).toHaveLength(4);
    expect(new Set(mcp.calls.map(({ sessionId }) => sessionId)).size).toBe(2);
  },
);

test("nodes side by side share a session, which ends when another node fails the run", async () => {
  const mcp = await openMcp({ speaks: "sessions" });
  await outputOf(fan({ a: tool(mcp, "echo"), b: tool(mcp, "echo") }));
  expect(mcp.requests.filter(({ rpc }) => rpc === "initialize")).toHaveLength(1);
  expect(await errorOf(chain({ a: tool(mcp, "echo"), b: fail("No.") }))).toMatchObject({ nodeId: "b" });
  await released(mcp);
});

test("closing gives up on a server that never confirms the end of its session", async () => {
  const mcp = await openMcp({ speaks: "sessions" });
  const { connection, call } = connectTo(mcp);
  await call("echo");
  mcp.intercept(({ method }) => method === "DELETE");
  await connection.close();
  await vi.waitFor(() => expect(mcp.held()).toEqual({ sessions: 1, responses: 0 }));
});

test("a retry after a timeout does not wait for the opening that hung", async () => {
  const mcp = await openMcp();
  mcp.intercept(() => mcp.requests.length === 1);
  const call = tool(mcp, "echo", {}, { timeoutMs: 500, retry: { attempts: 5, delayMs: 0 } });
  expect(await outputOf(chain({ call }))).toMatchObject({ text: "{}" });
  await released(mcp);
});

test.each([500, 202])(
  "an older server that gives %i to the current revision's first request is still called",
  async (status) => {
    const mcp = await openMcp({ speaks: "sessions" });
    mcp.intercept(({ rpc }, response) => rpc === "server/discover" && response.writeHead(status).end());
    expect(await outputOf(chain({ call: tool(mcp, "echo") }))).toMatchObject({ text: "{}" });
  },
);

test.each([
  [202, ""],
  [200, '{"jsonrpc":"2.0","id":"another","result":{"content":[]}}'],
  [200, '{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"No."}}'],
])("a call that gets %i %s, and no answer of its own, fails at once", async (status, body) => {
  const mcp = await openMcp({ speaks: "sessions" });
  const headers = { "content-type": "application/json" };
  mcp.intercept(({ rpc }, response) => rpc === "tools/call" && response.writeHead(status, headers).end(body));
  const failure = {
    code: "tool.protocol",
    message: expect.stringContaining(`no answer to the request. ${body}`.trim()),
  };
  await expect(connectTo(mcp).call("echo")).rejects.toMatchObject(failure);
});

test.each(["application/json", "text/event-stream"])("a long id in a result of %s keeps its digits", async (type) => {
  const mcp = await openMcp({ speaks: "sessions" });
  mcp.intercept(({ rpc, id }, response) => {
    if (rpc !== "tools/call") return false;
    const result = '{"content":[],"structuredContent":{"note":"é\u2028","id":12345678901234567891,"n":1}}';
    const message = `{"jsonrpc":"2.0","id":${id},"result":${result}}`;
    const body = type === "application/json" ? message : `event: message\r\ndata: ${message}\r\n\r\n`;
    response.writeHead(200, { "content-type": type }).write(body.slice(0, -20), () => response.end(body.slice(-20)));
    return true;
  });
  const object = { note: "é\u2028", id: "12345678901234567891", n: 1 };
  expect(await outputOf(chain({ call: tool(mcp, "echo") }))).toMatchObject({ object, text: JSON.stringify(object) });
});

test("a URL that is no MCP server, or is not allowed, fails for good", async () => {
  const mcp = await openMcp();
  await expect(connectTo(mcp, []).call("echo")).rejects.toMatchObject({ code: "http.blocked" });
  expect(mcp.requests).toEqual([]);
  mcp.intercept((_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>Hello"));
  await expect(connectTo(mcp).call("echo")).rejects.toMatchObject({ code: "tool.protocol", retryable: false });
  mcp.intercept(({ method }, response) => response.writeHead(method === "GET" ? 200 : 405).end("Hello"));
  await expect(connectTo(mcp).call("echo")).rejects.toMatchObject({ code: "tool.protocol", retryable: false });
  const other = await openMcp();
  mcp.intercept((_, response) => response.writeHead(307, { location: other.url }).end());
  await expect(connectTo(mcp).call("echo")).rejects.toThrow(`Redirect to ${other.url} not followed`);
  expect(other.requests).toEqual([]);
  mcp.intercept((_, response) => response.writeHead(404).end());
  await expect(connectTo(mcp).call("echo")).rejects.toMatchObject({ code: "http.status", details: { status: 404 } });
});

test("images and blobs become files, and text has a line for every block", async () => {
  const data = Buffer.from("bytes").toString("base64");
  const content = [
    { type: "image", data, mimeType: "image/png" },
    { type: "resource", resource: { uri: "file:///a/report.pdf", blob: data, mimeType: "application/pdf" } },
    { type: "resource", resource: { uri: "file:///note", text: "A note." } },
    { type: "resource_link", uri: "file:///more", name: "more" },
  ] as const;
  const mcp = await openMcp({}, { all: { run: () => ({ content: [...content], structuredContent: { n: 1 } }) } });
  const files = newFiles();
  const output = JSON.parse(JSON.stringify(await outputOf(chain({ call: tool(mcp, "all") }), null, { files })));
  expect(output.text.split("\n")).toEqual([
    '{"n":1}',
    "[file image.png: image/png, 5 bytes]",
    "[file report.pdf: application/pdf, 5 bytes]",
    "A note.",
    "[link to more at file:///more]",
  ]);
  expect(output.object).toEqual({ n: 1 });
  expect(output.content[0]).toEqual({ type: "image", mimeType: "image/png", file: output.files[0] });
  expect(JSON.stringify(output)).not.toContain(data);
  expect(Buffer.from(await files.read(output.files[1])).toString()).toBe("bytes");
});

test("an agent is offered all pages of a server's tools, or the one that is named", async () => {
  const mcp = await openMcp({ pageSize: 2 });
  const offer = defineNode({
    name: "offer",
    description: "",
    sideEffects: true,
    config: z.object({ server: z.any(), name: z.string().optional() }),
    run: (context) => toolNode.offers?.list(context) ?? Promise.reject(new NodeError("none", "No offer.")),
  });
  const list = (config: object, limits = {}) =>
    run(chain({ list: node("offer", { server: { url: mcp.url }, ...config }) }), null, { nodeTypes: [offer], limits });
  expect((await list({})).output).toMatchObject(Object.keys(TOOLS).map((name) => ({ name })));
  expect((await list({ name: "echo" })).output).toEqual([
    { name: "echo", description: "Says it back.", parameters: { type: "object" } },
  ]);
  expect((await list({ name: "absent" })).error).toMatchObject({ code: "tool.unknown" });

  const wordy = Array.from({ length: 20 }, (_, index) => [`t${index}`, { description: "x".repeat(1000), run: hang }]);
  const { url } = await openMcp({ pageSize: 1 }, Object.fromEntries(wordy));
  const { error } = await list({ server: { url } }, { maxValueBytes: 5000 });
  expect(error).toMatchObject({ code: "limit.exceeded", message: expect.stringContaining("MCP") });
});

test("a document can name no process, and arguments must be an object", async () => {
  for (const server of [{ command: "sh" }, { url: "stdio://sh" }]) {
    expect(diagnosticsOf(chain({ call: node("tool", { server, name: "a" }) }))[0]).toMatchObject({ severity: "ERROR" });
  }
  const mcp = await openMcp();
  expect(await errorOf(chain({ call: tool(mcp, "echo") }), "text")).toMatchObject({ code: "tool.arguments" });
  expect(mcp.requests).toEqual([]);
});
