import type { IncomingMessage, ServerResponse } from "node:http";
import { Readable } from "node:stream";
import type { ReadableStream } from "node:stream/web";
import type { ExecutionResult, GraphQLError } from "graphql";
import { createYoga, type Plugin, processRegularResult, type YogaServerInstance } from "graphql-yoga";
import type { Caller, Context } from "../graphql/context.js";
import { checkBodySize, decodeBody, readBody } from "./body.js";
import { EVENT_STREAM_HEADERS, EventStream } from "./event-stream.js";
import { useFiles } from "./files.js";
import { GRAPHIQL_OPTIONS, renderGraphiQL } from "./graphiql.js";
import { useMcp } from "./mcp.js";
import type { Results } from "./operations.js";
import { checkParams, type Params, paramsOfUrl, readJson } from "./params.js";
import { HttpRefusal } from "./refusal.js";
import { useRoutes } from "./routes.js";
import { GRAPHQL_PATH, type Service } from "./service.js";
import { useWebhooks } from "./webhooks.js";

/** Yoga's context of one request. `req` and `res` are there unless it came through `fetch`. */
interface Exchange {
  req?: IncomingMessage;
  res?: ServerResponse;
  caller?: Caller;
}

export type HttpServer = YogaServerInstance<Exchange, object>;

const JSON_TYPE = /^application\/json\s*(;|$)/i;
const TAKES_EVENTS = /text\/event-stream|text\/\*|\*\/\*/i;

const STATUSES: Record<string, number> = { UNAUTHENTICATED: 401, UNAVAILABLE: 503, INTERNAL_SERVER_ERROR: 500 };

/**
 * Yoga takes a response's status from its errors, and leaves `extensions.http` out of the body. With `spec`, the status
 * is 200 unless the client accepts `application/graphql-response+json`, as GraphQL over HTTP has it.
 */
function withStatus(error: GraphQLError, spec: boolean, refusal?: HttpRefusal): GraphQLError {
  const status = refusal?.status ?? STATUSES[String(error.extensions.code)] ?? 400;
  const headers = status === 401 ? { "www-authenticate": "Bearer" } : refusal?.headers;
  error.extensions.http = { status, headers, spec };
  return error;
}

function refused(errors: readonly GraphQLError[]): ExecutionResult {
  return { errors: errors.map((error) => withStatus(error, true)) };
}

async function paramsOfBody(request: Request, req: IncomingMessage | undefined, service: Service): Promise<Params> {
  let text: string;
  if (req?.readableEnded) {
    // The host's middleware has read it, and Yoga has found where that put it.
    text = await request.text();
  } else {
    const body = req ?? (request.body ? Readable.fromWeb(request.body as ReadableStream) : Readable.from([]));
    text = decodeBody(await readBody(body, service.runtime.limits));
  }
  return checkParams(readJson(text, "The request's body"));
}

/** Decides on the headers alone whether a request is read at all. */
function admit({ method, headers }: Request, caller: Caller, service: Service): void {
  service.activity.assertOpen();
  service.callers.countRequest(caller);
  if (method === "GET") return;
  if (method !== "POST") throw new HttpRefusal(405, "BAD_USER_INPUT", "Use POST or GET.", { allow: "GET, POST" });
  checkBodySize(Number(headers.get("content-length")), service.runtime.limits);
  if (!JSON_TYPE.test(headers.get("content-type") ?? "")) {
    throw new HttpRefusal(415, "BAD_USER_INPUT", 'Send the operation as JSON, with "Content-Type: application/json".');
  }
}

async function run(
  request: Request,
  params: Params,
  caller: Caller,
  service: Service,
): Promise<ExecutionResult | Results> {
  const { operations, activity, callers } = service;
  callers.assertCurrent(caller);
  const traceparent = params.traceparent ?? request.headers.get("traceparent") ?? undefined;
  const operation = operations.prepare({ ...params, traceparent }, caller, request.signal);
  if (Array.isArray(operation)) return refused(operation);
  if (operation.kind === "mutation" && request.method === "GET") {
    throw new HttpRefusal(405, "BAD_USER_INPUT", "Send a mutation by POST.", { allow: "POST" });
  }
  const isSubscription = operation.kind === "subscription";
  if (isSubscription && !TAKES_EVENTS.test(request.headers.get("accept") ?? "*/*")) {
    throw new HttpRefusal(406, "BAD_USER_INPUT", 'A subscription needs "Accept: text/event-stream", or a socket.');
  }
  activity.begin();
  try {
    const result = await (isSubscription
      ? callers.subscribe(operation.contextValue as Context, () => operations.subscribe(operation))
      : operations.execute(operation));
    return "errors" in result && !("data" in result) ? refused(result.errors ?? []) : result;
  } finally {
    activity.end();
  }
}

/** Has Yoga's requests read, run and streamed in the way that sockets share. */
function useOperations(service: Service): Plugin<object, Exchange> {
  const handleParams: ParamsHandler = ({ request, params, context }) =>
    run(request, params as Params, context.caller as Caller, service);

  return {
    onRequestParse({ request, serverContext, setRequestParser }): void | Promise<void> {
      const accept = (caller: Caller): void => {
        admit(request, caller, service);
        serverContext.caller = caller;
        setRequestParser(() =>
          request.method === "GET" ? paramsOfUrl(request.url) : paramsOfBody(request, serverContext.req, service),
        );
      };
      const found = service.authenticate(request.headers.get("authorization"));
      return found instanceof Promise ? found.then(accept) : accept(found);
    },
    onParams: ({ setParamsHandler }) => setParamsHandler(handleParams),
    onResultProcess({ result, resultProcessor, setResultProcessor, serverContext }): void {
      if (Symbol.asyncIterator in result) {
        const events = new EventStream(result as Results, service, () => serverContext.res?.destroy());
        const init = { headers: { ...EVENT_STREAM_HEADERS } };
        setResultProcessor((_, { Response }) => new Response(events as unknown as BodyInit, init), "text/event-stream");
      } else if (resultProcessor === undefined) {
        // The operation has run, so its result is better sent as JSON than lost to a 406.
        setResultProcessor(processRegularResult, "application/json");
      }
    },
  };
}

type ParamsHandler = HttpServer["handleParams"];

export function createHttpServer(service: Service, corsOrigins: string[]): HttpServer {
  // Without `origin`, Yoga allows the one that asks. The key is no cookie, so credentials are never needed.
  const permission = { methods: ["GET", "POST"], credentials: false, maxAge: 600, exposedHeaders: ["retry-after"] };
  return createYoga<Exchange, object>({
    graphqlEndpoint: GRAPHQL_PATH,
    healthCheckEndpoint: "/healthz",
    cors:
      corsOrigins.length > 0 && ((request) => corsOrigins.includes(request.headers.get("origin") ?? "") && permission),
    graphiql: GRAPHIQL_OPTIONS,
    renderGraphiQL,
    maskedErrors: {
      maskError: (error) =>
        withStatus(service.presentError(error), false, error instanceof HttpRefusal ? error : undefined),
    },
    landingPage: false,
    logging: false,
    multipart: false,
    // `readBody` and `Documents` do these jobs. Yoga's size limit alone would double the cost of a request.
    maxRequestBodySize: false,
    parserAndValidationCache: false,
    plugins: [
      useWebhooks(service),
      useFiles(service),
      useMcp(service, corsOrigins),
      useRoutes(service),
      useOperations(service),
    ],
  });
}
