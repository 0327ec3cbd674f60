import { once } from "node:events";
import { afterAll, afterEach, beforeAll, beforeEach, expect, vi } from "vitest";
import { type ClientOptions, WebSocket } from "ws";
import type { NodeType } from "../../src/graph/node-type.js";
import { registryWith } from "../../src/nodes/custom.js";
import type { AccessSettings } from "../../src/runtime/access/access-settings.js";
import type { DefaultProvider } from "../../src/runtime/models/model-service.js";
import { createRuntime } from "../../src/runtime/runtime.js";
import { createHandler } from "../../src/server/handler.js";
import { listen } from "../../src/server/listen.js";
import type { Database } from "../../src/store/database.js";
import { isId } from "../../src/store/ids.js";
import { openDatabase } from "../../src/store/open-database.js";
import type { Json } from "../../src/values/json.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { newDatabaseLocation } from "./database.js";
import { DatabaseTap } from "./database-tap.js";
import { collect, eventually, PATIENCE_MS } from "./runtime.js";

export const KEY = "api-test-key-0123456789abcdef0123456789";
export const AUTHORIZATION = `Bearer ${KEY}`;

/** Whatever JSON the server sent. */
export type Reply = ReturnType<typeof JSON.parse>;

export const TRANSPORTS = ["http", "sse", "socket"] as const;
export type Transport = (typeof TRANSPORTS)[number];

/** The blocks of an event stream, comments included. */
export async function* blocksOf(response: Response): AsyncGenerator<string> {
  let pending = "";
  for await (const text of (response.body as ReadableStream).pipeThrough(new TextDecoderStream())) {
    const blocks = (pending + text).split("\n\n");
    pending = blocks.pop() ?? "";
    yield* blocks;
  }
}

/** The results in an event stream, which must end with `complete`. */
export async function* resultsOf(response: Response): AsyncGenerator<Reply> {
  const next = "event: next\ndata: ";
  for await (const block of blocksOf(response)) {
    if (block.startsWith("event: complete")) return;
    if (block.startsWith(next)) yield JSON.parse(block.slice(next.length));
  }
  throw new Error("The event stream ended without `complete`.");
}

/** Speaks graphql-ws message by message, so that a test can also send what a client library would not. */
export class TestSocket {
  readonly socket: WebSocket;
  readonly messages: Reply[] = [];
  readonly closed: Promise<{ code: number; reason: string }>;
  private lastId = 0;

  constructor(origin: string, options?: ClientOptions) {
    this.socket = new WebSocket(`${origin.replace("http", "ws")}/graphql`, "graphql-transport-ws", options);
    this.socket.on("message", (data) => this.messages.push(JSON.parse(String(data)))).on("error", () => {});
    this.closed = new Promise((resolve) => {
      this.socket.once("close", (code, reason) => resolve({ code, reason: String(reason) }));
    });
  }

  async init(payload: object = { authorization: AUTHORIZATION }) {
    await once(this.socket, "open");
    this.socket.send(JSON.stringify({ type: "connection_init", payload }));
    await Promise.race([once(this.socket, "message"), this.closed]);
    return this;
  }

  /** Sends an operation, given as an object or as JSON text, and gives its id. */
  begin(payload: object | string): string {
    const id = String(++this.lastId);
    const text = typeof payload === "string" ? payload : JSON.stringify(payload);
    this.socket.send(`{"id":"${id}","type":"subscribe","payload":${text}}`);
    return id;
  }

  /** An operation's results so far. An `error` message counts as a result with those errors. */
  results(id: string): Reply[] {
    return this.messages
      .filter((message) => message.id === id && message.type !== "complete")
      .map(({ type, payload }) => (type === "error" ? { errors: payload } : payload));
  }

  async finished(id: string): Promise<Reply[]> {
    await eventually(() => expect(this.messages.findLast((each) => each.id === id)?.type).toMatch(/complete|error/));
    return this.results(id);
  }
}

interface ServerOptions extends AccessSettings {
  limits?: Partial<Limits>;
  corsOrigins?: string[];
  nodeTypes?: NodeType[];
  port?: number;
  defaultProvider?: DefaultProvider;
}

/** A client that sends this key or token. */
export function clientOf(origin: string, key = KEY) {
  const authorization = `Bearer ${key}`;
  const post = (body: object | string, headers: Record<string, string> = {}, signal?: AbortSignal) =>
    fetch(`${origin}/graphql`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
      signal,
    });
  const openStream = (body: object | string, signal?: AbortSignal) =>
    post(body, { accept: "text/event-stream" }, signal);
  const connect = (options?: ClientOptions) => new TestSocket(origin, options).init({ authorization });

  /** Every result of one operation. On a socket, it also checks that the socket goes on working. */
  async function send(transport: Transport, body: object | string): Promise<Reply[]> {
    if (transport === "http") return [await (await post(body)).json()];
    if (transport === "sse") return collect(resultsOf(await openStream(body)));
    const peer = await connect();
    const results = await peer.finished(peer.begin(body));
    expect(await peer.finished(peer.begin({ query: "{ __typename }" }))).toEqual([{ data: { __typename: "Query" } }]);
    peer.socket.close();
    return results;
  }

  /** The value of the operation's first root field. An error is thrown with its `code`. */
  async function ask(query: string, variables?: object): Promise<Reply> {
    const [{ data, errors }] = await send("http", { query, variables });
    if (errors) throw Object.assign(new Error(errors[0].message), { code: errors[0].extensions.code });
    return Object.values(data)[0];
  }

  function mutate(field: string, input: object, selection: string) {
    const type = `${field[0].toUpperCase()}${field.slice(1)}Input`;
    return ask(`mutation($input: ${type}!) { ${field}(input: $input) { ${selection} } }`, { input });
  }

  async function create(document: Json, publish = true): Promise<string> {
    const saved = await mutate("createWorkflow", { document, publish }, "workflow { id } diagnostics { message }");
    if (!saved.workflow) throw new Error(JSON.stringify(saved.diagnostics));
    return saved.workflow.id;
  }

  const run = (workflowId: string, input: Json = null, selection = "id status output") =>
    mutate("startExecution", { workflowId, input, waitMs: PATIENCE_MS }, selection);
  const launch = async (workflowId: string): Promise<string> =>
    (await mutate("startExecution", { workflowId }, "id")).id;

  return { origin, post, openStream, connect, send, ask, mutate, create, run, launch };
}

async function startServer(database: Database, options: ServerOptions) {
  const { limits, corsOrigins = [], nodeTypes, port = 0, defaultProvider } = options;
  const tap = new DatabaseTap(database);
  const logged: string[] = [];
  const note = (fields: object, message: string) => void logged.push(`${message} ${JSON.stringify(fields)}`);
  const log = { info() {}, warn: note, error: note };
  const runtime = await createRuntime({
    database: tap.database,
    registry: registryWith(nodeTypes),
    secretKey: "k".repeat(32),
    allowHosts: ["127.0.0.1"],
    defaultProvider,
    limits: { ...DEFAULT_LIMITS, ...limits },
    log,
  });
  const handler = createHandler({
    runtime,
    adminKey: KEY,
    corsOrigins,
    log,
    jwt: options.jwt,
    keyLimits: options.keyLimits,
  });
  const listener = await listen(handler, { host: "127.0.0.1", port });
  let draining: Promise<void> | undefined;
  const drain = () => (draining ??= runtime.close(0).then(handler.close));

  return {
    ...clientOf(listener.origin),
    runtime,
    handler,
    tap,
    /** The warnings and errors so far. */
    logged,
    /** How many executions and workflows someone still follows. */
    watched: (): number => [...(runtime.subscriptions as Reply).hub.listeners.keys()].filter(isId).length,
    /** Closes the runtime and the handler, and leaves the port open. */
    drain,
    close: () => drain().then(listener.close),
  };
}

export type ApiServer = Awaited<ReturnType<typeof startServer>>;

/** One database for a test file, and for each test a server on it. The rows of earlier tests stay. */
export function useApi() {
  let database: Database;
  const servers: ApiServer[] = [];
  const world = {
    api: undefined as unknown as ApiServer,
    /** The text of each SQL statement sent during this test. */
    statements: [] as string[],
    /** Another server on the same database, with nothing cached. */
    async serve(options: ServerOptions = {}) {
      const server = await startServer(database, options);
      servers.push(server);
      return server;
    },
  };

  beforeAll(async () => {
    database = await openDatabase(await newDatabaseLocation(), { onStatement: (text) => world.statements.push(text) });
  });
  beforeEach(async () => {
    world.api = await world.serve();
    world.statements.length = 0;
  });
  afterEach(async () => {
    vi.useRealTimers();
    await Promise.all(servers.splice(0).map((server) => server.close()));
  });
  afterAll(() => database.close());
  return world;
}
