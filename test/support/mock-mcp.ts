import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import {
  type CallToolResult,
  createMcpHandler,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type Tool,
  type Transport,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";

export interface MockToolCall {
  name: string;
  arguments: Record<string, unknown>;
  /** Undefined in the current revision, which has no sessions. */
  sessionId: string | undefined;
  /** Aborts when the client cancels the call. */
  signal: AbortSignal;
}

export interface MockTool {
  description?: string;
  /** JSON Schema; any object by default. */
  parameters?: object;
  /** A string is one block of text. */
  run(args: MockToolCall["arguments"], call: MockToolCall): string | CallToolResult | Promise<string | CallToolResult>;
}

export interface MockMcpOptions {
  /** The 2026 revision (the default), Streamable HTTP of 2025 with sessions, or HTTP+SSE of 2024. */
  speaks?: "current" | "sessions" | "sse";
  pageSize?: number;
}

export interface MockMcpRequest {
  method: string;
  headers: IncomingHttpHeaders;
  /** The JSON-RPC method, if the body has one. */
  rpc: string | undefined;
  id: unknown;
}

function toolServer(tools: Record<string, MockTool>, calls: MockToolCall[], pageSize: number) {
  const server = new Server({ name: "mock", version: "1.0.0" }, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", ({ params }) => {
    const from = Number(params?.cursor ?? 0);
    const all = Object.entries(tools).map(([name, { description, parameters = { type: "object" } }]) => ({
      name,
      description,
      inputSchema: parameters as Tool["inputSchema"],
    }));
    const next = from + pageSize;
    return { tools: all.slice(from, next), nextCursor: next < all.length ? String(next) : undefined };
  });
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args = {} } }, { sessionId, mcpReq }) => {
    if (!Object.hasOwn(tools, name)) throw new ProtocolError(ProtocolErrorCode.InvalidParams, `Unknown tool: ${name}`);
    const call = { name, arguments: args, sessionId, signal: mcpReq.signal };
    calls.push(call);
    const result = await tools[name].run(args, call);
    return typeof result === "string" ? { content: [{ type: "text", text: result }] } : result;
  });
  return server;
}

/** The server package has no HTTP+SSE transport any more. */
function sseTransport(response: ServerResponse, sessions: Map<string, Transport>): Transport {
  const sessionId = randomUUID();
  const transport: Transport = {
    sessionId,
    async start() {
      sessions.set(sessionId, transport);
      response.writeHead(200, { "content-type": "text/event-stream" });
      response.write(`event: endpoint\ndata: /messages?session=${sessionId}\n\n`);
    },
    send: async (message) => void response.write(`event: message\ndata: ${JSON.stringify(message)}\n\n`),
    close: async () => void response.end(),
  };
  response.on("close", () => {
    sessions.delete(sessionId);
    transport.onclose?.();
  });
  return transport;
}

/** Hands a request to a handler of the Fetch API. */
async function relay(
  request: IncomingMessage,
  response: ServerResponse,
  body: string,
  handle: (request: Request) => Promise<Response>,
) {
  const left = new AbortController();
  response.on("close", () => response.writableFinished || left.abort());
  const init = { method: request.method, headers: request.headers as Record<string, string>, signal: left.signal };
  const reply = await handle(new Request(`http://127.0.0.1${request.url}`, { ...init, body: body || undefined }));
  response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
  await pipeline(Readable.from(reply.body ?? []), response).catch(() => {});
}

/** A real MCP server on a free port of 127.0.0.1: `startMockMcp({ echo: { run: ({ text }) => String(text) } })`. */
export async function startMockMcp(tools: Record<string, MockTool>, options: MockMcpOptions = {}) {
  const { speaks = "current", pageSize = 100 } = options;
  const calls: MockToolCall[] = [];
  const requests: MockMcpRequest[] = [];
  const sessions = new Map<string, Transport>();
  const open = new Set<ServerResponse>();
  const newServer = () => toolServer(tools, calls, pageSize);
  const current = createMcpHandler(newServer, { legacy: "reject" });
  let intercept = (_request: MockMcpRequest, _response: ServerResponse): unknown => false;

  async function inSession(request: Request) {
    const id = request.headers.get("mcp-session-id");
    const known = sessions.get(id ?? "") as WebStandardStreamableHTTPServerTransport | undefined;
    if (id !== null) return known?.handleRequest(request) ?? new Response("Session not found", { status: 404 });
    const transport: WebStandardStreamableHTTPServerTransport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (opened) => void sessions.set(opened, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
    });
    await newServer().connect(transport);
    return transport.handleRequest(request);
  }

  const server = createServer(async (request, response) => {
    open.add(response.on("close", () => open.delete(response)));
    const body = Buffer.concat(await request.toArray().catch(() => [])).toString();
    const { method: rpc, id } = JSON.parse(body || "{}");
    const seen = { method: request.method ?? "", headers: request.headers, rpc, id };
    requests.push(seen);
    if (intercept(seen, response)) return;
    if (speaks !== "sse") return relay(request, response, body, speaks === "current" ? current.fetch : inSession);
    if (request.method === "GET") return newServer().connect(sseTransport(response, sessions));
    const session = sessions.get(request.url?.split("session=")[1] ?? "");
    response.writeHead(session ? 202 : request.url === "/mcp" ? 405 : 404).end();
    session?.onmessage?.(JSON.parse(body));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    /** The calls of tools so far. */
    calls,
    requests,
    /** How many sessions and responses are still open. */
    held: () => ({ sessions: sessions.size, responses: open.size }),
    forgetSessions: () => sessions.clear(),
    cutConnections: () => server.closeAllConnections(),
    /** Sees each request first. By returning something truthy, it takes the request over. */
    intercept(handler: typeof intercept) {
      intercept = handler;
    },
    async close() {
      await Promise.all([current.close(), ...[...sessions.values()].map((session) => session.close())]);
      await new Promise((resolve) => server.close(resolve).closeAllConnections());
    },
  };
}

export type MockMcp = Awaited<ReturnType<typeof startMockMcp>>;
