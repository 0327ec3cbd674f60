import type { RateLimit } from "../../graph/document.js";
import { digestOf } from "../../store/ids.js";
import type { Reservation } from "../../store/rate-limits.js";
import { now } from "../clock.js";

/** Where the slots of all limits are kept. */
export interface Slots {
  reserve(reservation: Reservation): Promise<number[]>;
}

/** A call reaches its service a little after its turn, and not always equally late. The period is longer by this. */
function marginFor(periodMs: number): number {
  return Math.min(periodMs / 20, 250);
}

interface Request {
  resolve(time: number): void;
  reject(error: unknown): void;
}

/** Gives out the turns of rate limits. Those who ask while a limit's statement is under way share the next one. */
export class RateLimiter {
  private readonly queues = new Map<string, Request[]>();

  constructor(private readonly slots: Slots) {}

  /** Sets a turn aside for one call, and gives the time from which it may start. */
  reserve(tenant: string, limit: Required<RateLimit>): Promise<number> {
    const key = JSON.stringify([tenant, limit.name, limit.calls, limit.periodMs]);
    return new Promise((resolve, reject) => {
      const queue = this.queues.get(key);
      if (queue) queue.push({ resolve, reject });
      else void this.serve(key, [{ resolve, reject }], tenant, limit);
    });
  }

  private async serve(
    key: string,
    queue: Request[],
    tenant: string,
    { name, calls, periodMs }: Required<RateLimit>,
  ): Promise<void> {
    this.queues.set(key, queue);
    const limit = { tenant, name: digestOf(name), calls, periodMs: periodMs + marginFor(periodMs) };
    while (queue.length > 0) {
      const requests = queue.splice(0, calls);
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
