import { NodeError } from "../../errors/node-error.js";
import type { IndexingError } from "../../store/knowledge/documents.js";
import { type Exclusions, type Job, LEASE_MS } from "../../store/knowledge/jobs.js";
import { Bell } from "../bell.js";
import { describeFault, type Log } from "../log.js";
import { IndexingTurn, type TurnParts } from "./indexing-turn.js";
import { Upkeep } from "./upkeep.js";

const MAX_TURNS = 4;
/** One place is left for others, however slow a tenant's provider is. */
const MAX_TURNS_PER_TENANT = MAX_TURNS - 1;

/** How often an instance among others looks for what they have queued or left. It costs one statement. */
const POLL_MS = 2000;
/** What is due and yet can't be claimed is locked by another statement. */
const LEAST_SLEEP_MS = 50;

const MAX_ATTEMPTS = 10;
const FIRST_BACKOFF_MS = 1000;
const MAX_RETRY_AFTER_MS = 3_600_000;

const INTERRUPTED: IndexingError = {
  code: "knowledge.interrupted",
  message: "Indexing was cut off by a fault of the server or its database. The server's log has the cause.",
};

export interface IndexerParts extends Omit<TurnParts, "upkeep"> {
  log: Log;
  isShared: boolean;
}

/** Takes the documents that are due, from the tenants in turn. Their rows are the only queue. */
export class Indexer {
  private readonly bell = new Bell();
  private readonly closing = new AbortController();
  private readonly upkeep: Upkeep;
  private readonly turns = new Map<Job, { ended: Promise<void>; stop: AbortController }>();
  /** When each base whose provider has just failed may be tried again. Its other documents would fare no better. */
  private readonly pauses = new Map<string, number>();
  private lastTenant = "";
  private looping: Promise<void> | undefined;
  private sweeping: Promise<void> | undefined;

  readonly wake = this.bell.ring;

  constructor(private readonly parts: IndexerParts) {
    this.upkeep = new Upkeep(parts.store.segments, this.closing.signal);
  }

  start(): void {
    this.looping ??= this.loop();
  }

  /** Hands the documents in work back, for another process to go on with at once. */
  async close(): Promise<void> {
    this.closing.abort();
    this.wake();
    await this.looping;
    const turns = [...this.turns.values()];
    for (const { stop } of turns) stop.abort();
    await Promise.all([this.sweeping, ...turns.map(({ ended }) => ended)]);
  }

  private async loop(): Promise<void> {
    const { store, isShared, log } = this.parts;
    let mayHaveOrphans = !isShared;
    while (!this.closing.signal.aborted) {
      let sleepMs = POLL_MS;
      try {
        if (mayHaveOrphans) await store.jobs.freeAll();
        mayHaveOrphans = false;
        sleepMs = Math.min(await this.round(), isShared ? POLL_MS : Infinity);
      } catch (error) {
        log.warn(describeFault(error), "The documents to index could not be read.");
      }
      await this.bell.sleep(Math.max(sleepMs, LEAST_SLEEP_MS));
    }
  }

  /** Gives the time until there may be more to do. The end of a turn rings the bell. */
  private async round(): Promise<number> {
    const { jobs } = this.parts.store;
    const { dueInMs, hasSweeps } = await jobs.outlook(this.exclusions());
    if (hasSweeps) this.sweep();
    while (dueInMs !== null && dueInMs <= 0 && this.turns.size < MAX_TURNS && !this.closing.signal.aborted) {
      const job = await jobs.claim(this.lastTenant, this.exclusions());
      if (job === undefined) break;
      this.lastTenant = job.tenant;
      const stop = new AbortController();
      this.turns.set(job, { stop, ended: this.take(job, stop) });
    }
    const untilPausesEnd = [...this.pauses.values()].map((until) => until - performance.now());
    const untilDue = this.turns.size < MAX_TURNS ? (dueInMs ?? Infinity) : Infinity;
    return Math.min(untilDue, hasSweeps ? POLL_MS : Infinity, ...untilPausesEnd);
  }

  private exclusions(): Exclusions {
    for (const [baseId, until] of this.pauses) if (until <= performance.now()) this.pauses.delete(baseId);
    const busy = [...this.turns.keys()].map(({ tenant }) => tenant);
    const tenants = busy.filter((tenant) => busy.filter((other) => other === tenant).length >= MAX_TURNS_PER_TENANT);
    return { tenants, baseIds: [...this.pauses.keys()] };
  }

  private sweep(): void {
    this.sweeping ??= this.upkeep
      .sweep()
      .catch((error) => this.parts.log.warn(describeFault(error), "Removed passages could not be deleted."))
      .finally(() => {
        this.sweeping = undefined;
      });
  }

  private async take(job: Job, stop: AbortController): Promise<void> {
    const { store, log } = this.parts;
    const renew = async (): Promise<unknown> => (await store.jobs.renew(job).catch(() => true)) || stop.abort();
    const heartbeat = setInterval(renew, LEASE_MS / 5);
    try {
      // Only a document that takes its process down with it gets this far.
      if (job.attempts > MAX_ATTEMPTS) await store.jobs.fail(job, INTERRUPTED);
      else await new IndexingTurn({ ...this.parts, upkeep: this.upkeep }, job, stop.signal).run();
    } catch (error) {
      const noting = stop.signal.aborted ? store.jobs.release(job) : this.noteFailure(job, error);
      // Failing that, the lease runs out.
      await noting.catch((fault) => log.warn(describeFault(fault), "A document could not be handed back."));
    } finally {
      clearInterval(heartbeat);
      this.turns.delete(job);
      this.wake();
    }
  }

  private noteFailure(job: Job, error: unknown): Promise<boolean> {
    const { store, log } = this.parts;
    const known = error instanceof NodeError ? error : undefined;
    if (!known) log.warn({ ...describeFault(error), documentId: job.id }, "Indexing a document was cut off.");
    const shown = known ? { code: known.code, message: known.message } : INTERRUPTED;
    if (known?.retryable === false || job.attempts >= MAX_ATTEMPTS) {
      log.warn({ documentId: job.id, code: shown.code }, "A document could not be indexed. Its `error` says why.");
      return store.jobs.fail(job, shown);
    }

    const backoff = FIRST_BACKOFF_MS * 2 ** (job.attempts - 1) * (1 + Math.random() / 4);
    const retryAfter = Math.min(known?.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS);
    const pausedUntil = performance.now() + Math.max(retryAfter, FIRST_BACKOFF_MS);
    this.pauses.set(job.baseId, Math.max(pausedUntil, this.pauses.get(job.baseId) ?? 0));
    return store.jobs.postpone(job, Math.max(backoff, retryAfter), shown);
  }
}
