import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { GraphQLSchema } from "graphql";
import { schema } from "../graphql/schema.js";
import type { AccessSettings } from "../runtime/access/access-settings.js";
import type { Log } from "../runtime/log.js";
import type { Runtime } from "../runtime/runtime.js";
import { Activity } from "./activity.js";
import { createAuthenticate } from "./authenticate.js";
import { Callers } from "./callers.js";
import { createPresentError } from "./errors.js";
import { createHosting, type Hosting } from "./hosting.js";
import { createHttpServer } from "./http.js";
import { type Mount, mountAt } from "./mount.js";
import { Operations } from "./operations.js";
import { GRAPHQL_PATH, pathOf, type Service } from "./service.js";
import type { Sockets } from "./sockets.js";

export interface HandlerOptions extends AccessSettings {
  runtime: Runtime;
  adminKey: string;
  /** The origins whose pages may call the API, such as `https://app.example.com`. */
  corsOrigins: string[];
  log: Log;
}

/** Serves `/graphql` (HTTP, server-sent events, graphql-ws and GraphiQL), `/mcp`, webhooks, `/files` and health. */
export interface Handler extends Hosting {
  schema: GraphQLSchema;
  /** For a node:http server's `request` event. */
  handleRequest(request: IncomingMessage, response: ServerResponse): void;
  /** For its `upgrade` event. */
  handleUpgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** For a server built on the Fetch API. It serves all but sockets. */
  fetch(request: Request): Promise<Response>;
  /** The same three, for what lies under one path of a server that serves other things too. */
  mount(path: string): Mount;
  /** Call it after the runtime has closed. It lets the last answers out, and ends sockets and event streams. */
  close(): Promise<void>;
}

let lastValidHost: string | undefined;

/** Where these make no URL, Yoga would answer with the stack of its failure to parse one. */
function hasUrl({ headers: { host }, url }: IncomingMessage): boolean {
  if (host !== lastValidHost) {
    if (host && !URL.canParse(`http://${host}/`)) return false;
    lastValidHost = host;
  }
  return url?.startsWith("/") === true;
}

function refuseUpgrade(socket: Duplex, status: string): void {
  socket.end(`HTTP/1.1 ${status}\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`, () => socket.destroy());
}

export function createHandler({ runtime, adminKey, corsOrigins, jwt, keyLimits, log }: HandlerOptions): Handler {
  const presentError = createPresentError(log);
  const activity = new Activity();
  const operations = new Operations(runtime, presentError);
  const service: Service = {
    runtime,
    authenticate: createAuthenticate({ adminKey, keys: runtime.keys.known, jwt, log }),
    callers: new Callers(runtime.keys.known, keyLimits),
    operations,
    presentError,
    activity,
    log,
  };
  const { requestListener, handleRequest: respond } = createHttpServer(service, corsOrigins);
  let sockets: Promise<Sockets> | undefined;
  let closing: Promise<void> | undefined;

  const handler: Handler = {
    schema,
    ...createHosting(service),
    mount: (path) => mountAt(path, handler),

    handleRequest(request, response): void {
      if (hasUrl(request)) requestListener(request, response);
      else response.writeHead(400).end("The request's Host header or path is malformed.\n");
    },

    handleUpgrade(request, socket, head): void {
      // Node has taken its own listener off, so a reset would end the process.
      socket.on("error", () => socket.destroy());
      if (closing) {
        refuseUpgrade(socket, "503 Service Unavailable");
      } else if (pathOf(request.url) !== GRAPHQL_PATH) {
        refuseUpgrade(socket, "404 Not Found");
      } else {
        sockets ??= import("./sockets.js").then(({ Sockets }) => new Sockets(service));
        void sockets.then((loaded) => loaded.upgrade(request, socket, head));
      }
    },

    async fetch(request): Promise<Response> {
      // Yoga's response only looks like the platform's, and hosts check.
      const { body, status, headers } = await respond(request, {});
      return new Response(body, { status, headers: [...headers] });
    },

    close(): Promise<void> {
      closing ??= activity.close().then(async () => (await sockets)?.close());
      return closing;
    },
  };
  return handler;
}
