import { once } from "node:events";
import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";

export interface MockCall {
  method: string;
  /** The path with its query, as it was sent. */
  url: string;
  path: string;
  headers: IncomingHttpHeaders;
  /** The request's body as text. */
  body: string;
  /** Which call to this path it is, counting from 1. */
  count: number;
  /** The client's port, which tells connections apart. */
  clientPort: number | undefined;
  /** Turns true when the connection closes before the answer is complete. */
  aborted: boolean;
}

/** With neither `json` nor `body`, the answer is `{ ok: true }`. */
export interface MockAnswer {
  status?: number;
  headers?: OutgoingHttpHeaders;
  json?: unknown;
  /** Sent as it is, with no content type but the one in `headers`. */
  body?: string | Uint8Array;
}

type MockResult = MockAnswer | undefined;

/** Returns an answer, or nothing for the default one. A handler that has begun to write `response` must end it too. */
export type MockHandler = (call: MockCall, response: ServerResponse) => MockResult | Promise<MockResult>;

export interface MockService {
  url(path: string): string;
  on(path: string, handler: MockHandler): void;
  /** The calls to a path so far, in order, whatever their query. */
  calls(path: string): MockCall[];
  close(): Promise<void>;
}

/** A handler that never answers: `mock.on("/stuck", hang)`. */
export function hang(): Promise<never> {
  return new Promise(() => {});
}

/** Stands in for an outside service, on a free port of 127.0.0.1. */
export async function startMockService(): Promise<MockService> {
  const handlers = new Map<string, MockHandler>();
  const callsByPath = new Map<string, MockCall[]>();

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method = "GET", url = "/", headers } = request;
    const clientPort = request.socket.remotePort;
    const body = Buffer.concat(await request.toArray()).toString();
    const path = url.replace(/\?.*/, "");
    const calls = callsByPath.get(path) ?? [];
    const call: MockCall = { method, url, path, headers, body, count: calls.length + 1, clientPort, aborted: false };
    calls.push(call);
    callsByPath.set(path, calls);
    response.on("close", () => {
      call.aborted = !response.writableFinished;
    });

    const answer = await handlers.get(path)?.(call, response);
    if (!response.headersSent && !response.destroyed) send(response, answer ?? {});
  }

  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    serve(request, response).catch((error) => {
      // A client may leave in mid-upload. Anything else is a broken handler, and fails the test run.
      response.destroy();
      if (request.complete) throw error;
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;

  return {
    url: (path) => `http://127.0.0.1:${port}${path}`,
    on: (path, handler) => void handlers.set(path, handler),
    calls: (path) => [...(callsByPath.get(path) ?? [])],
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function send(response: ServerResponse, { status = 200, headers = {}, json = { ok: true }, body }: MockAnswer): void {
  response.statusCode = status;
  if (body === undefined) response.setHeader("content-type", "application/json");
  for (const [name, value] of Object.entries(headers)) {
    if (value !== undefined) response.setHeader(name, value);
  }
  response.end(body ?? JSON.stringify(json));
}
