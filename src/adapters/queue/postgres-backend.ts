import { createRequire } from "node:module";
import { Socket } from "node:net";
import type * as Bull from "bullmq";
import { type Backend, type BullParts, QUEUE_NAME, QUEUE_OPTIONS, quiet, tiedTo, WORKER_OPTIONS } from "./backend.js";

// The CommonJS builds, for the reason that store/drizzle.ts gives.
const require = createRequire(import.meta.url);

/** Where BullMQ keeps its tables. */
export const QUEUE_SCHEMA = "stepgraph_queue";

const CONNECT_MS = 3000;

const SESSION = {
  // A job that a crash of PostgreSQL loses is made again, so none waits for the disk.
  synchronous_commit: "off",
  // Whoever waited for the migration's lock must see what its holder did, and a frozen holder must lose it.
  default_transaction_isolation: "read committed",
  idle_in_transaction_session_timeout: "10s",
};

/** One server of the database URL. BullMQ's driver, `pg`, would read the URL itself differently from ours. */
export interface Route {
  config: Bull.PgPoolConfig;
  /** Whether a server that has no TLS is used without. */
  isTlsOptional: boolean;
  /** The URL's own `options`, and its other settings for the session. */
  options: string;
  settings: Record<string, string>;
}

interface PgClient extends Bull.PgQueryable {
  connect(): Promise<unknown>;
  end(): Promise<void>;
  on(event: "error", listener: () => void): unknown;
}

function toOptions({ options, settings }: Route): string {
  const switches = Object.entries({ ...settings, ...SESSION }).map(
    ([name, value]) => `-c ${`${name}=${value}`.replace(/[\s\\]/g, "\\$&")}`,
  );
  return [options, ...switches].join(" ").trim();
}

interface Sockets {
  make(): Socket;
  /** BullMQ is closed only now: it stops listening for errors before it says goodbye, and one would end the process. */
  gone: AbortSignal;
}

/** Sockets that the signal destroys. `pg` itself would wait for the server to close them. */
function socketsUntil(signal: AbortSignal): Sockets {
  const open = new Set<Socket>();
  const gone = new AbortController();
  signal.addEventListener("abort", async () => {
    await Promise.all([...open].map((socket) => new Promise((resolve) => socket.destroy().once("close", resolve))));
    gone.abort();
  });
  return {
    gone: gone.signal,
    make(): Socket {
      const socket = new Socket();
      open.add(socket.once("close", () => open.delete(socket)));
      // Connecting, which comes next, would revive it.
      if (signal.aborted) process.nextTick(() => socket.destroy());
      return socket;
    },
  };
}

/** Fails on a standby. */
async function migrate(config: Bull.PgPoolConfig): Promise<void> {
  const { runMigrations } = require("bullmq") as typeof Bull;
  const { Client } = require("pg") as { Client: new (config: Bull.PgPoolConfig) => PgClient };
  const client = quiet(new Client(config));
  try {
    await client.connect();
    const { rows } = await client.query("select from pg_namespace where nspname = $1", [QUEUE_SCHEMA]);
    // "If not exists" demands the right to create schemas, even from the owner of this one.
    const query: PgClient["query"] = (text, values) =>
      client.query(rows.length > 0 && text.startsWith("CREATE SCHEMA IF NOT EXISTS") ? "" : text, values);
    await runMigrations({ query }, QUEUE_SCHEMA);
  } catch (error) {
    // A user that may only read and write goes on with the tables that another has made.
    if ((error as { code?: string }).code !== "42501") throw error;
  } finally {
    void client.end();
  }
}

/** Gives the connection settings of the first server that takes the migration. */
async function findPrimary(routes: Route[], sockets: Sockets): Promise<Bull.PgPoolConfig> {
  const shared = {
    application_name: "stepgraph queue",
    max: 2,
    connectionTimeoutMillis: CONNECT_MS,
    stream: sockets.make,
    // A pooled connection that drops while BullMQ holds it would otherwise end the process.
    onConnect: quiet,
  };
  const left = [...routes];
  let failure: unknown;
  for (let route = left.shift(); route !== undefined; route = left.shift()) {
    const config = { ...route.config, ...shared, options: toOptions(route) };
    try {
      await migrate(config);
      return config;
    } catch (error) {
      failure = error;
      const lacksTls = route.isTlsOptional && String(error).includes("does not support SSL");
      if (lacksTls) left.unshift({ ...route, config: { ...route.config, ssl: false } });
    }
  }
  throw failure;
}

/** Its outages are those of the database, which are reported as such. */
export function postgresBackend(routes: Route[]): Backend {
  return {
    problem: undefined,
    async open(signal): Promise<BullParts> {
      const { createPostgresBackend, Queue, Worker } = require("bullmq") as typeof Bull;
      const sockets = socketsUntil(signal);
      const connection = { ...(await findPrimary(routes, sockets)), schema: QUEUE_SCHEMA };
      const queue = tiedTo(
        sockets.gone,
        () => new Queue(QUEUE_NAME, { ...QUEUE_OPTIONS, connection }, createPostgresBackend),
      );
      await queue.waitUntilReady();
      return {
        queue,
        openWorker: () =>
          tiedTo(
            sockets.gone,
            () => new Worker(QUEUE_NAME, null, { ...WORKER_OPTIONS, connection }, createPostgresBackend),
          ),
      };
    },
    close(): void {},
  };
}
