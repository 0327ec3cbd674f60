import { randomUUID } from "node:crypto";
import { createMcpHandler, isInitializeRequest, isJSONRPCNotification } from "@modelcontextprotocol/server";
import type { Actor } from "../runtime/access/actor.js";
import type { Json } from "../values/json.js";
import { createToolServer } from "./mcp-tools.js";
import type { Service } from "./service.js";

const SESSION_HEADER = "mcp-session-id";

/** Proxies commonly drop a request that is silent for a minute, and only an event stream has heartbeats. */
const LONGEST_SILENCE_MS = 55_000;

/** A POST that has been admitted and read. */
export interface McpPost {
  tenant: string;
  actor: Actor;
  waitMs: number;
  request: Request;
  body: Json;
}

/**
 * Speaks MCP, with a new server for each request.
 *
 * The 2026 revision cancels a call by closing its connection. The earlier ones say that a closed connection cancels
 * nothing, and send a notification with the request's id, which is unique only for that client. So `initialize` gives a
 * session id, which is stored nowhere and only tells clients apart.
 */
export class McpEndpoint {
  private readonly calls = new Map<string, AbortController>();

  constructor(private readonly service: Service) {}

  async answer({ tenant, actor, waitMs, request, body }: McpPost): Promise<Response> {
    const session = request.headers.get(SESSION_HEADER);
    const keyOf = (requestId: unknown): string => JSON.stringify([tenant, session, requestId]);
    for (const message of [body].flat()) {
      if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
        this.calls.get(keyOf(message.params?.requestId))?.abort();
      }
    }

    const handler = createMcpHandler(
      ({ era }) =>
        createToolServer(this.service, {
          tenant,
          actor,
          waitMs,
          traceparent: request.headers.get("traceparent") ?? undefined,
          cancellable: (context, call) =>
            era === "modern"
              ? call(context.mcpReq.signal)
              : this.noted(session ? keyOf(context.mcpReq.id) : undefined, call),
        }),
      { responseMode: waitMs > LONGEST_SILENCE_MS ? "sse" : "auto" },
    );
    const response = await handler.fetch(request, { parsedBody: body });
    if (response.ok && isInitializeRequest(body)) response.headers.set(SESSION_HEADER, randomUUID());
    return response;
  }

  private async noted<Result>(
    key: string | undefined,
    call: (signal?: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    if (key === undefined) return call();
    const cancellation = new AbortController();
    this.calls.set(key, cancellation);
    try {
      return await call(cancellation.signal);
    } finally {
      this.calls.delete(key);
    }
  }
}
