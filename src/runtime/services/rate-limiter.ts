import { LRUCache } from "lru-cache";
import type { RateLimit } from "../../graph/document.js";
import { digestOf } from "../../store/ids.js";
import type { Reservation, UnusedTurns } from "../../store/rate-limits.js";
import { now } from "../clock.js";

/** Where the slots of all limits are kept. */
export interface Slots {
  reserve(reservation: Reservation): Promise<number[]>;
  giveBack(unused: UnusedTurns): Promise<void>;
}

/** A call reaches its service a little after its turn, and not always equally late. The period is longer by this. */
function marginFor(periodMs: number): number {
  return Math.min(periodMs / 20, 250);
}

interface Request {
  resolve(time: number): void;
  reject(error: unknown): void;
}

/** When this process last started a call in each of a limit's slots. */
interface Starts {
  times: number[];
  count: number;
}

const GATHERING_MS = 50;

function storedAs(tenant: string, { name, calls, periodMs }: Required<RateLimit>): Omit<Reservation, "count" | "now"> {
  return { tenant, name: digestOf(name), calls, periodMs: periodMs + marginFor(periodMs) };
}

function keyOf(tenant: string, { name, calls, periodMs }: Required<RateLimit>): string {
  return JSON.stringify([tenant, name, calls, periodMs]);
}

/** Gives out the turns of rate limits. Those who ask while a limit's statement is under way share the next one. */
export class RateLimiter {
  private readonly queues = new Map<string, Request[]>();
  private readonly unused = new Map<string, number[]>();
  private readonly starts = new LRUCache<string, Starts>({ max: 1000 });

  constructor(private readonly slots: Slots) {}

  /** Sets a turn aside for one call, and gives the time from which it may start. */
  reserve(tenant: string, limit: Required<RateLimit>): Promise<number> {
    const key = keyOf(tenant, limit);
    return new Promise((resolve, reject) => {
      const queue = this.queues.get(key);
      if (queue) queue.push({ resolve, reject });
      else void this.serve(key, [{ resolve, reject }], tenant, limit);
    });
  }

  /** Frees the turn of a call that will not be made. Should that fail, the limit is only slower than it need be. */
  giveBack(tenant: string, limit: Required<RateLimit>, turn: number): void {
    const key = keyOf(tenant, limit);
    const turns = this.unused.get(key) ?? [];
    this.unused.set(key, turns);
    if (turns.push(turn) > 1) return;
    // Turns come off the end only, so those of one stop must go together.
    const send = (sent: number): void => {
      if (turns.length > sent) {
        setTimeout(send, GATHERING_MS, turns.length).unref();
        return;
      }
      this.unused.delete(key);
      this.slots.giveBack({ ...storedAs(tenant, limit), turns }).catch(() => {});
    };
    send(0);
  }

  /**
   * For a call whose turn has come: counts it as started and gives 0, or gives the milliseconds that it must still wait.
   * A slow statement or a busy process makes a call late, and the next in its slot would then follow too closely.
   */
  tryToStart(tenant: string, limit: Required<RateLimit>): number {
    const key = keyOf(tenant, limit);
    const starts = this.starts.get(key) ?? { times: [], count: 0 };
    this.starts.set(key, starts);
    const slot = starts.count % limit.calls;
    const at = now();
    // With half the margin, so that late calls catch up with their turns.
    const earliest = (starts.times[slot] ?? -Infinity) + limit.periodMs + marginFor(limit.periodMs) / 2;
    if (at < earliest) return earliest - at;
    starts.times[slot] = at;
    starts.count++;
    return 0;
  }

  private async serve(key: string, queue: Request[], tenant: string, written: Required<RateLimit>): Promise<void> {
    this.queues.set(key, queue);
    const limit = storedAs(tenant, written);
    while (queue.length > 0) {
      const requests = queue.splice(0, limit.calls);
      try {
        const times = await this.slots.reserve({ ...limit, count: requests.length, now: now() });
        for (const [index, request] of requests.entries()) request.resolve(times[index] as number);
      } catch (error) {
        for (const request of requests) request.reject(error);
      }
    }
    this.queues.delete(key);
  }
}
