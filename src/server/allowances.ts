import { LRUCache } from "lru-cache";
import { ACCESS_VARIABLES, type KeyLimits } from "../runtime/access/access-settings.js";
import type { Caller } from "../runtime/access/caller.js";
import { HttpRefusal } from "./refusal.js";

const MINUTE_MS = 60_000;
const MAX_CALLERS = 100_000;
/** Nobody knows when a subscription will end. */
const SUBSCRIPTION_RETRY_S = 5;

/** A subject's tokens share their allowance, or a new token would bring a new one. */
function holderOf({ tenant, identity }: Caller): string {
  if (identity.kind === "token") return `${tenant} ${identity.subject}`;
  return identity.kind === "key" ? identity.id : identity.kind;
}

/** Counts each caller's requests and subscriptions on this instance, where a limit is set. */
export class Allowances {
  /** What is left of a minute's requests, which come back evenly. */
  private readonly buckets = new LRUCache<string, { left: number; at: number }>({
    maxSize: MAX_CALLERS,
    sizeCalculation: () => 1,
  });
  private readonly open = new Map<string, number>();

  constructor(private readonly limits: KeyLimits = {}) {}

  /** A refused request is not counted. */
  countRequest(caller: Caller): void {
    const { requestsPerMinute: limit } = this.limits;
    if (limit === undefined) return;
    const holder = holderOf(caller);
    const at = performance.now();
    const bucket = this.buckets.get(holder) ?? { left: limit, at };
    const left = Math.min(limit, bucket.left + ((at - bucket.at) * limit) / MINUTE_MS);
    if (left < 1) {
      const seconds = Math.ceil(((1 - left) * MINUTE_MS) / limit / 1000);
      throw this.refusal("requestsPerMinute", "requests a minute", seconds);
    }
    this.buckets.set(holder, { left: left - 1, at });
  }

  /** Gives the function to call, once, when the subscription has ended. */
  countSubscription(caller: Caller): () => void {
    const { subscriptions: limit } = this.limits;
    if (limit === undefined) return () => {};
    const holder = holderOf(caller);
    const count = this.open.get(holder) ?? 0;
    if (count >= limit) throw this.refusal("subscriptions", "open subscriptions", SUBSCRIPTION_RETRY_S);
    this.open.set(holder, count + 1);
    return () => {
      const others = (this.open.get(holder) ?? 1) - 1;
      if (others === 0) this.open.delete(holder);
      else this.open.set(holder, others);
    };
  }

  private refusal(name: keyof KeyLimits, unit: string, seconds: number): HttpRefusal {
    const limit = `${this.limits[name]?.toLocaleString("en-US")} ${unit} (${ACCESS_VARIABLES[`keyLimits.${name}`]})`;
    const message = `The caller has reached the limit of ${limit}. Try again in ${seconds} s.`;
    return new HttpRefusal(429, "LIMIT_EXCEEDED", message, { "retry-after": String(seconds) });
  }
}
