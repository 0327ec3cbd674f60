import {
  isJSONRPCRequest,
  ProtocolErrorCode,
  type RequestId,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { NodeError } from "../../errors/node-error.js";
import type { HttpClient } from "../../graph/http-client.js";
import { isObject } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { tryParseJson } from "../../values/parse-json.js";
import { statusFailure } from "../http/status.js";
import { boundedReply, isEventStream } from "./bounded-reply.js";
import { eventsWithExactNumbers, withExactNumbers } from "./exact-numbers.js";
import { connectionLost, notMcp, refusalBody, replyTooLarge, SessionExpired, toFailure } from "./failures.js";

/** An MCP server, and the way to it. */
export interface Endpoint {
  url: URL;
  headers: Record<string, string>;
  http: HttpClient;
  limits: Limits;
}

export type ChannelKind = "streamable" | "sse";

/** Undefined unless what is sent is a request, which expects an answer. */
function requestIdOf({ body }: RequestInit): RequestId | undefined {
  const sent: unknown = typeof body === "string" ? JSON.parse(body) : undefined;
  return isJSONRPCRequest(sent) ? sent.id : undefined;
}

/**
 * One of the SDK's HTTP transports, over the guarded fetch. The SDK alone would leave a request waiting whose stream
 * has broken, read replies of any size, and drop `Retry-After`.
 */
export class Channel {
  readonly transport: Transport;
  /** Set once the single stream of an HTTP+SSE session has failed, which ends the session. */
  failure: NodeError | undefined;
  private readonly notices = new Set<Promise<unknown>>();
  /** The size of the pages of the list of tools that is being read. */
  private listed = 0;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly kind: ChannelKind,
  ) {
    const options = { fetch: this.fetch.bind(this), requestInit: { headers: endpoint.headers } };
    const transport: Transport =
      kind === "sse"
        ? new SSEClientTransport(endpoint.url, options)
        : new StreamableHTTPClientTransport(endpoint.url, options);
    this.transport = transport;
    this.watchSending();
    transport.onmessage = (message) => {
      if ("result" in message && "tools" in message.result) this.listed += JSON.stringify(message).length;
    };
    transport.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      // It has a code where the server answered with something other than a stream.
      this.failure ??= error.code === undefined ? connectionLost(endpoint.url) : toFailure(error, endpoint.url);
      // Else the stream would reconnect by itself, to a new session that nobody has initialized.
      queueMicrotask(() => void transport.close());
    };
  }

  /** Lets the last cancellations out, and then ends the session on the server. */
  async leave(): Promise<void> {
    await Promise.all(this.notices);
    if (this.transport instanceof StreamableHTTPClientTransport) await this.transport.terminateSession();
  }

  private watchSending(): void {
    const send = this.transport.send.bind(this.transport);
    this.transport.send = (message, options) => {
      if (isJSONRPCRequest(message)) {
        if (message.method === "tools/list") {
          const { url, limits } = this.endpoint;
          if (message.params?.cursor === undefined) this.listed = 0;
          if (this.listed > limits.maxValueBytes) return Promise.reject(replyTooLarge(url, limits));
        }
        // This comes only once the SDK has given up resuming the stream. After an answer it is ignored.
        const onRequestStreamEnd = (): void => this.fail(message.id, connectionLost(this.endpoint.url));
        return send(message, { ...options, onRequestStreamEnd });
      }
      const sending = send(message, options);
      const notice: Promise<unknown> = sending.catch(() => {}).then(() => this.notices.delete(notice));
      this.notices.add(notice);
      return sending;
    };
  }

  /** Answers a request in the server's place, which is the one way to fail it alone. */
  private fail(id: RequestId, failure: NodeError): void {
    const error = { code: ProtocolErrorCode.InternalError, message: failure.message, data: failure };
    this.transport.onmessage?.({ jsonrpc: "2.0", id, error });
  }

  private async fetch(url: string | URL, init: RequestInit = {}): Promise<Response> {
    const { method = "GET" } = init;
    const headers = new Headers(init.headers);
    // The optional stream of the server's own news would hold a socket, and tells a single call nothing.
    if (this.kind === "streamable" && method === "GET" && !headers.has("last-event-id")) {
      return new Response(null, { status: 405 });
    }
    try {
      const { http, limits } = this.endpoint;
      const reply = boundedReply(await http.fetch(url, init), limits.maxValueBytes, () => this.overflow(init));
      if (reply.status < 400) return await this.accepted(init, reply);
      return await this.refused(method, reply, headers.has("mcp-session-id") || (this.kind === "sse" && !!init.body));
    } catch (error) {
      if (this.kind === "sse" && method === "GET" && error instanceof NodeError) this.failure ??= error;
      throw error;
    }
  }

  private async accepted(init: RequestInit, reply: Response): Promise<Response> {
    if (reply.body && isEventStream(reply)) return new Response(eventsWithExactNumbers(reply.body), reply);
    const id = this.kind === "streamable" && reply.ok ? requestIdOf(init) : undefined;
    if (id === undefined) return reply;

    // The SDK would go on waiting for an answer that can no longer come.
    const text = await reply.text();
    const answers = [tryParseJson(text)].flat().filter(isObject);
    if (answers.some((answer) => String(answer.id) === String(id))) return new Response(withExactNumbers(text), reply);
    throw notMcp(this.endpoint.url, `it gave ${reply.status} and no answer to the request. ${text}`.trim());
  }

  private async refused(method: string, reply: Response, isInSession: boolean): Promise<Response> {
    const { url } = this.endpoint;
    const { status } = reply;
    const text = await reply.text();
    // The specification asks for 404, and many servers answer 400.
    if (isInSession && (status === 404 || (status === 400 && /session/i.test(text)))) throw new SessionExpired(url);
    // The current revision sends some protocol errors under 400, and the SDK acts on them.
    if (status === 400 && this.kind === "streamable") return new Response(text, reply);
    throw statusFailure({ method, url }, { status, headers: Object.fromEntries(reply.headers) }, refusalBody(text));
  }

  /** The SDK takes a stream's failure for a broken connection, so the request that it answers is failed here. */
  private overflow(init: RequestInit): NodeError {
    const failure = replyTooLarge(this.endpoint.url, this.endpoint.limits);
    const id = requestIdOf(init);
    if (id !== undefined) this.fail(id, failure);
    else if (this.kind === "sse") this.failure ??= failure;
    return failure;
  }
}
