import postgres, { type Sql } from "postgres";
import { WorkerSocket } from "./worker-socket.js";

export interface Session {
  /** Has one connection, so statements from outside a transaction wait for its end. */
  client: Sql;
  /** Resolves once nothing writes to the directory any more. */
  close(): Promise<void>;
}

/** A client of the database in `directory`. Its first statement starts the thread, as does the first after a crash. */
export function createSession(directory: string, onCrash?: (error: Error) => void): Session {
  let stopped: Promise<unknown> = Promise.resolve();
  let closed = false;

  async function connect(): Promise<WorkerSocket> {
    // Never two threads on one directory, and none once it has been given up.
    await stopped;
    if (closed) throw new Error("The embedded database is closed.");
    const socket = new WorkerSocket(directory);
    stopped = socket.stopped;
    await socket.ready;
    void socket.stopped.then((fault) => fault && onCrash?.(fault));
    return socket;
  }

  const client = postgres({
    socket: connect,
    max: 1,
    backoff: 0.2,
    onnotice: false,
    fetch_types: false,
    // The rest is spelled out because the client would otherwise take it from PGSSLMODE and its like.
    host: "embedded",
    port: 5432,
    user: "postgres",
    database: "postgres",
    ssl: false,
    channel_binding: "disable",
    require_auth: "none",
    target_session_attrs: "any",
    connect_timeout: 0,
    idle_timeout: 0,
    query_timeout: 0,
    max_lifetime: 0,
  });

  return {
    client,
    async close(): Promise<void> {
      await client.end({ timeout: 10 });
      closed = true;
      await stopped;
    },
  };
}
