import type { IncomingMessage } from "node:http";
import type { Plugin } from "graphql-yoga";
import { ROUTE_SCOPES } from "../graphql/access.js";
import { actorOf } from "../runtime/access/actor.js";
import { requireScope } from "../runtime/access/caller.js";
import { bytesOf, decodeBody } from "./body.js";
import type { McpEndpoint } from "./mcp-endpoint.js";
import { readJson } from "./params.js";
import { HttpRefusal } from "./refusal.js";
import { pathOf, type Service } from "./service.js";

const MCP_PATH = "/mcp";

/** Below the minute after which most clients give up, and so cancel the run. */
const DEFAULT_WAIT_MS = 50_000;
const MAX_WAIT_MS = 3_600_000;

const STATUSES: Record<string, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  UNAVAILABLE: 503,
};
const STATUS_HEADERS: Record<number, Record<string, string>> = {
  401: { "www-authenticate": "Bearer" },
  503: { "retry-after": "1" },
};

const PARSE_ERROR = -32700;
const SERVER_ERROR = -32000;

function waitMsOf(url: string): number {
  const given = new URL(url).searchParams.get("waitMs");
  if (given === null) return DEFAULT_WAIT_MS;
  if (/^\d+$/.test(given) && Number(given) <= MAX_WAIT_MS) return Number(given);
  throw new HttpRefusal(400, "BAD_USER_INPUT", `"waitMs" must be a whole number up to ${MAX_WAIT_MS}.`);
}

function refusalOf(error: unknown, { presentError }: Service): Response {
  const { message, extensions } = presentError(error);
  const refusal = error instanceof HttpRefusal ? error : undefined;
  const status = refusal?.status ?? STATUSES[String(extensions.code)] ?? 500;
  const code = status === 400 && refusal === undefined ? PARSE_ERROR : SERVER_ERROR;
  const headers = refusal?.headers ?? STATUS_HEADERS[status];
  return Response.json({ jsonrpc: "2.0", id: null, error: { code, message } }, { status, headers });
}

/** Serves published workflows as MCP tools. It admits and reads a request, and loads the SDK for the first one. */
export function useMcp(service: Service, corsOrigins: string[]): Plugin<object, { req?: IncomingMessage }> {
  const { runtime, activity, callers } = service;
  let endpoint: Promise<McpEndpoint> | undefined;

  async function serve(given: Request, req: IncomingMessage | undefined): Promise<Response> {
    const { method, url, signal } = given;
    // The Host header vouches for no origin: a page whose name was pointed at this machine sends a matching pair.
    const origin = given.headers.get("origin");
    if (origin !== null && !corsOrigins.includes(origin)) {
      throw new HttpRefusal(
        403,
        "BAD_USER_INPUT",
        "To let pages of this origin call, add it to STEPGRAPH_CORS_ORIGINS.",
      );
    }
    const caller = await service.authenticate(given.headers.get("authorization"));
    activity.assertOpen();
    callers.countRequest(caller);
    requireScope(caller, ROUTE_SCOPES.mcp, "MCP");
    if (method !== "POST") throw new HttpRefusal(405, "BAD_USER_INPUT", "Use POST.", { allow: "POST" });
    const waitMs = waitMsOf(url);
    const body = readJson(decodeBody(await bytesOf(given, req, runtime.limits)), "The request's body");
    callers.assertCurrent(caller);

    endpoint ??= import("./mcp-endpoint.js").then(({ McpEndpoint }) => new McpEndpoint(service));
    // Yoga's request only looks like the platform's.
    const request = new Request(url, { method, headers: [...given.headers], signal });
    return (await endpoint).answer({ tenant: caller.tenant, actor: actorOf(caller.identity), waitMs, request, body });
  }

  return {
    onRequest({ url, request, serverContext, fetchAPI, endResponse }): void | Promise<void> {
      if (pathOf(url.pathname) !== MCP_PATH) return;
      activity.begin();
      return serve(request, serverContext.req)
        .catch((error: unknown) => refusalOf(error, service))
        .then(({ body, status, headers }) => {
          const exposed = { "access-control-expose-headers": "mcp-session-id, retry-after" };
          endResponse(new fetchAPI.Response(body, { status, headers: { ...Object.fromEntries(headers), ...exposed } }));
        })
        .finally(() => activity.end());
    },
  };
}
