import { unwindTurns } from "../../store/unwind-turns.js";
import type { FileBytes } from "../services/files.js";
import type { Slots } from "../services/rate-limiter.js";

// What a run without a database has in the place of tables.

export function memoryFiles(): FileBytes {
  const files = new Map<string, Uint8Array>();
  return {
    find: async (_tenant, digest) => files.get(digest),
    put: async (_tenant, digest, bytes) => void files.set(digest, bytes),
  };
}

export function memorySlots(): Slots {
  const limits = new Map<string, { turns: number; takenAt: number[] }>();
  return {
    giveBack: async ({ name, periodMs, turns }) => {
      const limit = limits.get(name);
      if (limit) limit.takenAt = unwindTurns(limit.takenAt, turns, periodMs);
    },
    reserve: async ({ name, calls, periodMs, count, now }) => {
      const limit = limits.get(name) ?? { turns: 0, takenAt: [] };
      limits.set(name, limit);
      return Array.from({ length: count }, () => {
        const slot = limit.turns++ % calls;
        const time = Math.max((limit.takenAt[slot] ?? -Infinity) + periodMs, now);
        limit.takenAt[slot] = time;
        return time;
      });
    },
  };
}
