import type { WorkQueue } from "../../adapters/queue/work-queue.js";
import type { ClaimStore } from "../../store/claims.js";
import type { Ref } from "../../store/ids.js";
import { Bell } from "../bell.js";
import { now } from "../clock.js";
import { Coalescer } from "../coalescer.js";
import { describeFault, type Log } from "../log.js";
import type { Residents } from "../residents.js";
import type { Capacity } from "./capacity.js";

/** A tenant gets so many executions started in one turn. */
const TURN_SIZE = 64;

const RETRY_MS = 500;
const MINUTE_MS = 60_000;

export interface DispatcherOptions {
  queue: WorkQueue;
  claims: ClaimStore;
  capacity: Capacity;
  residents: Residents;
  /** Called where a turn found nothing, which may be due only by another instance's clock. */
  onEmptyTurn(): void;
  /** Called in place of an offer once it is closed: for a gate that it has opened, or a job that it has taken too late. */
  onLeftOver(): void;
  log: Log;
}

/** Brings the executions that need a worker to one that has room. */
export class Dispatcher {
  private readonly waking = new Coalescer();
  private readonly offering = new Coalescer();
  private readonly bell = new Bell();
  /** One turn at a time, so that two don't count on the same room. */
  private lastTurn: Promise<unknown> = Promise.resolve();
  private lastClaims: Promise<void> = Promise.resolve();
  private isTaking = false;
  private isAsking = false;
  private isClosed = false;
  private warnedAt = 0;

  constructor(private readonly options: DispatcherOptions) {
    options.capacity.watch(() => {
      // A worker that has been full takes no newcomer until it has asked the queue.
      if (!options.capacity.admitsNewcomers) this.start();
      if (this.isAsking) options.capacity.noteAsking();
      this.bell.ring();
    });
  }

  /** Begins to take jobs, unless it does already. */
  start(): void {
    if (this.isTaking || this.isClosed) return;
    this.isTaking = true;
    void this.takeJobs();
  }

  /** The tenant has executions due: this worker takes them if it has room, and else the queue does. Never rejects. */
  wake(tenant: string): Promise<void> {
    if (!this.options.capacity.admitsNewcomers) return this.offer(tenant);
    return this.waking.run(tenant, () => this.serve(tenant)).catch((error: unknown) => this.warn(error));
  }

  /** The same for one execution. Claiming it by its id costs a fraction of looking for what is due. */
  wakeOne({ tenant, id }: Ref): Promise<void> {
    const { capacity, claims, residents } = this.options;
    if (!capacity.admitsNewcomers) return this.offer(tenant);
    const taking = claims.claimIfQueued({ tenant, id }).then(
      (claim) => void (claim && residents.takeUp(claim)),
      (error: unknown) => this.warn(error),
    );
    this.lastClaims = Promise.all([this.lastClaims, taking]).then(() => {});
    return taking;
  }

  /** Never rejects: should the job be lost, the alarm offers the tenant again. */
  async offer(tenant: string): Promise<void> {
    if (this.isClosed) return this.options.onLeftOver();
    this.start();
    return this.offering
      .run(tenant, () => this.options.queue.offer(tenant))
      .catch((error: unknown) => this.warn(error));
  }

  /** Resolves once it will claim nothing more. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.bell.ring();
    await Promise.all([this.lastTurn, this.lastClaims]);
  }

  private async takeJobs(): Promise<void> {
    const { queue, capacity } = this.options;
    while (!this.isClosed) {
      if (capacity.room === 0) {
        await this.bell.sleep(MINUTE_MS);
        continue;
      }
      let tenant: string | undefined;
      try {
        capacity.noteAsking();
        tenant = await this.nextTenant(queue);
        if (tenant !== undefined && (await this.serve(tenant)) === 0) this.options.onEmptyTurn();
      } catch (error) {
        this.warn(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS).unref());
        if (tenant !== undefined) void this.offer(tenant);
      }
    }
  }

  /** The worker may fill up and empty again while it waits for a job, and is asking all that time. */
  private async nextTenant(queue: WorkQueue): Promise<string | undefined> {
    this.isAsking = true;
    return queue.take().finally(() => {
      this.isAsking = false;
    });
  }

  /** One turn: takes as many of the tenant's executions as there is room for, and offers the rest. */
  private serve(tenant: string): Promise<number> {
    const { claims, capacity, residents } = this.options;
    const turn = this.lastTurn.then(async () => {
      const size = Math.min(capacity.room, TURN_SIZE);
      const claimed = size === 0 ? [] : await claims.claimDue(tenant, now(), size);
      for (const claim of claimed) void residents.takeUp(claim);
      if (claimed.length === size) void this.offer(tenant);
      return claimed.length;
    });
    this.lastTurn = turn.catch(() => {});
    return turn;
  }

  private warn(error: unknown): void {
    if (this.isClosed || now() - this.warnedAt < MINUTE_MS) return;
    this.warnedAt = now();
    this.options.log.warn(describeFault(error), "Work could not be handed out; trying again soon.");
  }
}
