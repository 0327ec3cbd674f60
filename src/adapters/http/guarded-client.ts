import type { HttpClient, HttpReply, HttpRequest } from "../../graph/http-client.js";
import type { Limits } from "../../values/limits.js";
import { parseAllowHosts } from "./allow-hosts.js";
import type { ConnectionPool } from "./connection-pool.js";
import { decodeContent } from "./content-encoding.js";
import { exchange } from "./exchange.js";
import { requestFailure } from "./failures.js";
import { createFetch } from "./fetch.js";
import { openExchange } from "./open-exchange.js";
import { followRedirect } from "./redirects.js";

export interface HttpClientOptions {
  /** What may be called beside the public internet: names and addresses, each with an optional port, and ranges. */
  allowHosts: string[];
  limits: Limits;
}

/**
 * Throws a `StepgraphError` for a wrong entry in `allowHosts`. A request has no deadline but its signal,
 * and fails with the signal's reason when that aborts. `close` ends the requests in flight too.
 */
export function createHttpClient({ allowHosts, limits }: HttpClientOptions): HttpClient & { close(): Promise<void> } {
  const allowed = parseAllowHosts(allowHosts);
  let pool: ConnectionPool | undefined;
  let closed = false;

  // undici takes about 90 ms to import, which a run that calls nothing should not pay.
  async function loadPool(): Promise<ConnectionPool> {
    const { ConnectionPool } = await import("./connection-pool.js");
    pool ??= new ConnectionPool(allowed);
    return pool;
  }

  async function request(first: HttpRequest): Promise<HttpReply> {
    const connections = pool ?? (await loadPool());
    let current = first;
    try {
      for (let followed = 0; ; followed++) {
        checkOpen();
        const reply = await exchange(connections, limits, current);
        const next = followRedirect(current, reply, followed);
        if (next === undefined) {
          const encoding = reply.headers["content-encoding"];
          if (encoding === undefined || reply.body.length === 0) return reply;
          return { ...reply, body: await decodeContent(reply.body, encoding, limits) };
        }
        current = next;
      }
    } catch (error) {
      first.signal.throwIfAborted();
      throw requestFailure(error, first, current);
    }
  }

  const fetch = createFetch(limits, async (sent) => {
    const connections = pool ?? (await loadPool());
    checkOpen();
    return openExchange(connections, sent);
  });

  function checkOpen(): void {
    if (closed) throw new Error("the HTTP client was closed");
  }

  async function close(): Promise<void> {
    closed = true;
    await pool?.close();
  }

  return { request, fetch, close };
}
