import { once } from "node:events";
import { createRequire } from "node:module";
import type * as Bull from "bullmq";
import type * as IoRedis from "ioredis";
import { StepgraphError } from "../../errors/stepgraph-error.js";

// The CommonJS builds, for the reason that store/drizzle.ts gives.
const require = createRequire(import.meta.url);

/** Where BullMQ keeps its tables. */
export const QUEUE_SCHEMA = "stepgraph_queue";

const NAME = "work";

/** Nobody reads BullMQ's own events. */
const QUEUE_OPTIONS = { streams: { events: { maxLen: 100 } } };

const TIMEOUT_MS = 5000;
const PING_MS = 1000;

interface Turn {
  tenant: string;
}

type WorkerSettings = Pick<Bull.WorkerOptions, "lockDuration" | "stalledInterval" | "maxStalledCount" | "drainDelay">;

export interface BullParts {
  queue: Pick<Bull.Queue<Turn>, "add" | "close">;
  openWorker(
    settings: WorkerSettings,
  ): Pick<Bull.Worker<Turn>, "waitUntilReady" | "startStalledCheckTimer" | "getNextJob" | "close">;
}

export interface Backend {
  readonly problem: StepgraphError | undefined;
  open(): Promise<BullParts>;
  close(): void;
}

/** Each fault also fails the call that it concerns, and is reported there. */
function quiet<Emitter extends { on(event: "error", listener: () => void): unknown }>(emitter: Emitter): Emitter {
  emitter.on("error", () => {});
  return emitter;
}

async function ready<Queue extends Pick<Bull.Queue, "waitUntilReady" | "close">>(queue: Queue): Promise<Queue> {
  await queue.waitUntilReady().catch(async (error: unknown) => {
    await queue.close().catch(() => {});
    throw error;
  });
  return queue;
}

/** Its outages are those of the database, which are reported as such. */
export function postgresBackend(url: string): Backend {
  const connection = {
    // Without this, `sslmode=require` would demand a trusted certificate here, unlike everywhere else.
    connectionString: url.includes("sslmode=") ? `${url}&uselibpqcompat=true` : url,
    schema: QUEUE_SCHEMA,
    // A job that a crash of PostgreSQL loses is made again, so none waits for the disk.
    options: "-c synchronous_commit=off",
    application_name: "stepgraph queue",
    max: 2,
    connectionTimeoutMillis: TIMEOUT_MS,
    query_timeout: TIMEOUT_MS * 2,
  };
  return {
    problem: undefined,
    async open(): Promise<BullParts> {
      const { createPostgresBackend, Queue, Worker } = require("bullmq") as typeof Bull;
      const openQueue = (migrate: boolean): Promise<BullParts["queue"]> =>
        ready(
          quiet(new Queue(NAME, { ...QUEUE_OPTIONS, connection: { ...connection, migrate } }, createPostgresBackend)),
        );
      // Migrating takes the right to create schemas, even where there is nothing to create.
      const queue = await openQueue(true).catch((error: { code?: string }) =>
        error.code === "42501" ? openQueue(false) : Promise.reject(error),
      );
      return {
        queue,
        openWorker: (settings) => quiet(new Worker(NAME, null, { ...settings, connection }, createPostgresBackend)),
      };
    },
    close(): void {},
  };
}

/** Connects at once, so that a wrong URL is refused at the start. `databaseId` keeps deployments on one Redis apart. */
export async function redisBackend(url: string, databaseId: string): Promise<Backend> {
  const { Redis } = require("ioredis") as typeof IoRedis;
  const retryStrategy = (): number => 200;
  const client = new Redis(url, { retryStrategy, enableOfflineQueue: false, commandTimeout: TIMEOUT_MS });
  const place = `Redis at ${client.options.path ?? `${client.options.host}:${client.options.port}`}`;
  await once(quiet(client), "ready", { signal: AbortSignal.timeout(TIMEOUT_MS) }).catch((error: Error) => {
    client.disconnect();
    throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: ${error.message}. Check REDIS_URL.`, {
      cause: error,
    });
  });

  const outage = new StepgraphError("UNAVAILABLE", "The queue's Redis does not answer. Try again in a moment.");
  let answers = true;
  const note = (hasAnswered: boolean) => (): void => {
    answers = hasAnswered;
  };
  const pinging = setInterval(() => client.ping().then(note(true), note(false)), PING_MS).unref();
  client.on("ready", note(true)).on("close", note(false));
  const prefix = `{stepgraph-${databaseId}}`;
  const clients = [client];
  return {
    get problem(): StepgraphError | undefined {
      return answers ? undefined : outage;
    },
    async open(): Promise<BullParts> {
      const { Queue, Worker } = require("bullmq") as typeof Bull;
      return {
        queue: await ready(quiet(new Queue<Turn>(NAME, { ...QUEUE_OPTIONS, connection: client, prefix }))),
        openWorker(settings): ReturnType<BullParts["openWorker"]> {
          // A worker's commands wait for Redis to come back.
          const connection = quiet(new Redis(url, { retryStrategy, maxRetriesPerRequest: null }));
          clients.push(connection);
          return quiet(new Worker<Turn>(NAME, null, { ...settings, connection, prefix }));
        },
      };
    },
    close(): void {
      clearInterval(pinging);
      for (const each of clients) each.disconnect();
    },
  };
}
