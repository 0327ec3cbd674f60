import { once } from "node:events";
import { createRequire } from "node:module";
import type * as Bull from "bullmq";
import type * as IoRedis from "ioredis";
import { messageOf, StepgraphError } from "../../errors/stepgraph-error.js";
import {
  type Backend,
  type BullParts,
  QUEUE_NAME,
  QUEUE_OPTIONS,
  quiet,
  type Turn,
  type TurnWorker,
  tiedTo,
  WORKER_OPTIONS,
} from "./backend.js";

// The CommonJS builds, for the reason that store/drizzle.ts gives.
const require = createRequire(import.meta.url);

const START_MS = 5000;
const SILENCE_MS = 3000;
const PING_MS = 1000;

const CLIENT_OPTIONS = {
  retryStrategy: (): number => 200,
  // The timer of a polite goodbye would keep the process alive.
  disconnectTimeout: 0,
  // After a failover the same address may lead to the new primary.
  reconnectOnError: (error: Error): boolean => error.message.includes("READONLY"),
};

/** Connects at once, so that a wrong URL is refused at the start. `databaseId` keeps deployments on one Redis apart. */
export async function redisBackend(url: string, databaseId: string): Promise<Backend> {
  const { Redis } = require("ioredis") as typeof IoRedis;
  const client = quiet(
    new Redis(url, {
      ...CLIENT_OPTIONS,
      enableOfflineQueue: false,
      maxRetriesPerRequest: 0,
      socketTimeout: SILENCE_MS,
    }),
  );
  const signal = AbortSignal.timeout(START_MS);
  await once(client, "ready", { signal }).catch((error: unknown) => {
    client.disconnect();
    const { path, host, port } = client.options;
    const problem = signal.aborted ? "it does not answer" : messageOf(error).replace(/\.$/, "");
    // No cause: the error of a refused login holds the password.
    throw new StepgraphError(
      "UNAVAILABLE",
      `Cannot use Redis at ${path ?? `${host}:${port}`}: ${problem}. Check REDIS_URL.`,
    );
  });

  const outage = new StepgraphError("UNAVAILABLE", "The queue's Redis does not answer. Try again in a moment.");
  // A ping that gets no answer closes the connection.
  const pinging = setInterval(() => client.ping().catch(() => {}), PING_MS).unref();
  const prefix = `{stepgraph-${databaseId}}`;
  return {
    get problem(): StepgraphError | undefined {
      return client.status === "ready" ? undefined : outage;
    },
    async open(signal): Promise<BullParts> {
      if (client.status !== "ready") throw outage;
      const { Queue, Worker } = require("bullmq") as typeof Bull;
      const queue = tiedTo(signal, () => new Queue<Turn>(QUEUE_NAME, { ...QUEUE_OPTIONS, connection: client, prefix }));
      await queue.waitUntilReady();
      const makeWorker = (): Bull.Worker<Turn> => {
        // A worker's commands wait for Redis to come back.
        const connection = quiet(new Redis(url, { ...CLIENT_OPTIONS, maxRetriesPerRequest: null }));
        signal.addEventListener("abort", () => connection.disconnect());
        return new Worker<Turn>(QUEUE_NAME, null, { ...WORKER_OPTIONS, connection, prefix });
      };
      return { queue, openWorker: (): TurnWorker => tiedTo(signal, makeWorker) };
    },
    close(): void {
      clearInterval(pinging);
      client.disconnect();
    },
  };
}
