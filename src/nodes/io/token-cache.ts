import { LRUCache } from "lru-cache";
import { NodeError } from "../../errors/node-error.js";
import type { Cancellation, HttpClient } from "../../graph/http-client.js";
import type { ClientCredentials } from "./http-auth-config.js";
import { requestToken } from "./token-request.js";

const MAX_TOKENS = 10_000;
const MAX_CHARACTERS = 16 * 1024 * 1024;

/** A token is renewed when a tenth of its life is left, or this much if that is less. */
const MAX_MARGIN_MS = 60_000;

/** Callers that keep joining a request that hangs would otherwise keep it alive for ever. */
const REQUEST_TIMEOUT_MS = 30_000;

interface Kept {
  token: string;
  renewAt: number;
}

/** A token request under way. It belongs to no one caller, and ends early only when all have left. */
interface Pending {
  token: Promise<string>;
  abort: AbortController;
  callers: number;
}

function keyOf(tenant: string, client: ClientCredentials): string {
  const { tokenUrl, clientId, clientSecret, scope, params, clientAuth } = client;
  return JSON.stringify([tenant, tokenUrl, clientId, clientSecret, scope, params, clientAuth]);
}

/** OAuth2 tokens by tenant and credentials. They live in memory alone. */
class TokenCache {
  private readonly pending = new Map<string, Pending>();
  private readonly kept = new LRUCache<string, Kept>({
    max: MAX_TOKENS,
    maxSize: MAX_CHARACTERS,
    sizeCalculation: ({ token }, key) => key.length + token.length,
  });

  constructor(private readonly http: HttpClient) {}

  obtain(tenant: string, client: ClientCredentials, cancellation: Cancellation): string | Promise<string> {
    cancellation.throwIfAborted();
    const key = keyOf(tenant, client);
    const kept = this.kept.get(key);
    if (kept !== undefined && Date.now() < kept.renewAt) return kept.token;
    return this.join(key, this.pending.get(key) ?? this.begin(key, client), cancellation);
  }

  /** Forgets a token that was refused, unless another call has already replaced it. */
  discard(tenant: string, client: ClientCredentials, token: string): void {
    const key = keyOf(tenant, client);
    if (this.kept.peek(key)?.token === token) this.kept.delete(key);
  }

  private begin(key: string, client: ClientCredentials): Pending {
    const abort = new AbortController();
    const timer = setTimeout(() => {
      const message = `the token endpoint took longer than ${REQUEST_TIMEOUT_MS} ms.`;
      abort.abort(new NodeError("http.network", message, { retryable: true }));
    }, REQUEST_TIMEOUT_MS);
    const askedAt = Date.now();
    const token = requestToken(this.http, client, abort.signal)
      .then(({ token, lifetimeMs }) => {
        this.kept.set(key, { token, renewAt: askedAt + lifetimeMs - Math.min(lifetimeMs / 10, MAX_MARGIN_MS) });
        return token;
      })
      .finally(() => {
        clearTimeout(timer);
        if (this.pending.get(key) === pending) this.pending.delete(key);
      });
    const pending: Pending = { token, abort, callers: 0 };
    this.pending.set(key, pending);
    return pending;
  }

  private join(key: string, pending: Pending, cancellation: Cancellation): Promise<string> {
    return new Promise((resolve, reject) => {
      const leave = {
        handleEvent: (): void => {
          reject(cancellation.reason);
          pending.callers -= 1;
          if (pending.callers > 0 || this.pending.get(key) !== pending) return;
          this.pending.delete(key);
          pending.abort.abort();
        },
      };
      pending.callers += 1;
      cancellation.addEventListener("abort", leave);
      pending.token.finally(() => cancellation.removeEventListener("abort", leave)).then(resolve, reject);
    });
  }
}

const caches = new WeakMap<HttpClient, TokenCache>();

/** Each client has its own, so a token never comes from a host that this client's guard would refuse. */
export function tokensOf(http: HttpClient): TokenCache {
  const cache = caches.get(http) ?? new TokenCache(http);
  caches.set(http, cache);
  return cache;
}
