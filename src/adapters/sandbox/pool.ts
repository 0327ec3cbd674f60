import { messageOf } from "../../errors/stepgraph-error.js";
import { type OpenChannel, Sandbox } from "./sandbox.js";

export interface PoolOptions {
  open: OpenChannel;
  /** The most sandboxes at once. */
  size: number;
  /** The most that one owner holds at once, which leaves room for the others. */
  share: number;
  /** A sandbox that keeps state between calls serves its first owner only. */
  isStateful: boolean;
  /** A stateful sandbox is not ended for another owner's sake before this age, or the pool would do nothing but boot. */
  tenureMs: number;
  idleMs: number;
}

interface Slot {
  sandbox: Sandbox;
  owner: string;
  state: "booting" | "idle" | "busy";
  bootedAt: number;
  usedAt: number;
}

interface Waiter {
  resolve(sandbox: Sandbox): void;
  reject(error: unknown): void;
}

const TICK_MS = 250;

export class BootError extends Error {}

/** Lends sandboxes to owners in turn. It grows on demand and shrinks to nothing when idle. */
export class SandboxPool {
  private slots: Slot[] = [];
  /** By owner, the one served longest ago first. No queue is empty. */
  private readonly queues = new Map<string, Set<Waiter>>();
  private ticker: NodeJS.Timeout | undefined;

  constructor(private readonly options: PoolOptions) {}

  get size(): number {
    return this.slots.length;
  }

  /** Rejects with the signal's reason, or with a `BootError`. What it gives must be released. */
  acquire(owner: string, signal: AbortSignal): Promise<Sandbox> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        this.remove(owner, waiter);
        reject(signal.reason);
        this.dispatch();
      };
      const waiter: Waiter = {
        resolve(sandbox): void {
          signal.removeEventListener("abort", leave);
          resolve(sandbox);
        },
        reject,
      };
      signal.addEventListener("abort", leave, { once: true });
      this.queues.set(owner, (this.queues.get(owner) ?? new Set<Waiter>()).add(waiter));
      this.dispatch();
    });
  }

  release(sandbox: Sandbox): void {
    const slot = this.slots.find((each) => each.sandbox === sandbox);
    if (slot) {
      slot.state = "idle";
      slot.usedAt = performance.now();
    }
    this.dispatch();
  }

  private remove(owner: string, waiter: Waiter): void {
    const queue = this.queues.get(owner);
    if (queue?.delete(waiter) && queue.size === 0) this.queues.delete(owner);
  }

  private dispatch(): void {
    this.slots = this.slots.filter((slot) => slot.sandbox.isAlive || slot.state === "booting");
    // An owner that is served goes to the end of the map, where this loop meets it again.
    for (const [owner, queue] of this.queues) {
      const slot = this.freeSlotFor(owner);
      const [waiter] = queue;
      if (slot && waiter) {
        slot.state = "busy";
        slot.owner = owner;
        queue.delete(waiter);
        this.queues.delete(owner);
        if (queue.size > 0) this.queues.set(owner, queue);
        waiter.resolve(slot.sandbox);
      } else {
        this.grow(owner);
      }
    }
    this.keepTicking();
  }

  /** The one used last, so that the others come to be idle for long enough. */
  private freeSlotFor(owner: string): Slot | undefined {
    const { share, isStateful } = this.options;
    if (this.slots.filter((slot) => slot.owner === owner && slot.state === "busy").length >= share) return undefined;
    return this.idleSlots().findLast((slot) => !isStateful || slot.owner === owner);
  }

  private idleSlots(): Slot[] {
    return this.slots.filter((slot) => slot.state === "idle").sort((a, b) => a.usedAt - b.usedAt);
  }

  /** An owner's sandboxes boot one after another: the first is then ready soonest, and may be enough. */
  private grow(owner: string): void {
    const { size, share, tenureMs } = this.options;
    const held = this.slots.filter((slot) => slot.owner === owner && slot.state !== "idle");
    if (held.length >= share || held.some((slot) => slot.state === "booting")) return;
    if (this.slots.length >= size) {
      const evicted = this.idleSlots().find((slot) => performance.now() - slot.bootedAt >= tenureMs);
      if (!evicted || held.length > 0) return;
      this.retire(evicted);
    }
    this.boot(owner);
  }

  private boot(owner: string): void {
    let sandbox: Sandbox;
    try {
      sandbox = new Sandbox(this.options.open);
    } catch (error) {
      this.refuse(owner, error);
      return;
    }
    const slot: Slot = { sandbox, owner, state: "booting", bootedAt: 0, usedAt: 0 };
    this.slots.push(slot);
    sandbox.ready
      .catch((error: unknown) => this.refuse(owner, error))
      .then(() => {
        slot.bootedAt = performance.now();
        this.release(sandbox);
      });
  }

  private refuse(owner: string, cause: unknown): void {
    for (const waiter of this.queues.get(owner) ?? []) waiter.reject(new BootError(messageOf(cause), { cause }));
    this.queues.delete(owner);
  }

  private retire(slot: Slot): void {
    slot.sandbox.destroy();
    this.slots = this.slots.filter((each) => each !== slot);
  }

  /** The ticker also holds the process open for exactly as long as a call waits or runs. */
  private keepTicking(): void {
    if (this.slots.length === 0) {
      clearInterval(this.ticker);
      this.ticker = undefined;
      return;
    }
    this.ticker ??= setInterval(() => {
      for (const slot of this.idleSlots()) {
        if (performance.now() - slot.usedAt >= this.options.idleMs) this.retire(slot);
      }
      this.dispatch();
    }, TICK_MS);
    if (this.queues.size > 0 || this.slots.some((slot) => slot.state === "busy")) this.ticker.ref();
    else this.ticker.unref();
  }
}
