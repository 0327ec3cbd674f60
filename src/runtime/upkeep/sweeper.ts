import type { RemainsStore } from "../../store/remains.js";
import { within } from "../clock.js";
import { describeFault, type Log } from "../log.js";

const RETRY_MS = 5000;

/** A caller waits no longer for the removal of what is out of sight already. */
const PATIENCE_MS = 5000;

/** Removes what deletions have taken out of sight, one small statement at a time. */
export class Sweeper {
  private last: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;
  private retry: NodeJS.Timeout | undefined;
  private isClosed = false;

  constructor(
    private readonly store: RemainsStore,
    private readonly log: Log,
  ) {}

  /** Resolves once nothing is left, or else after a few seconds, while the work goes on. Never rejects. */
  async sweep(): Promise<void> {
    await within(PATIENCE_MS, this.sweepAll());
  }

  /** Never rejects: after a fault it tries again by itself. */
  sweepAll(): Promise<void> {
    // The round that is under way may have had its last look already.
    this.next ??= this.last.then(() => {
      this.next = undefined;
      return this.run();
    });
    this.last = this.next;
    return this.last;
  }

  /** What is left waits for the next start. */
  close(): Promise<void> {
    this.isClosed = true;
    clearTimeout(this.retry);
    return this.last;
  }

  private async run(): Promise<void> {
    clearTimeout(this.retry);
    try {
      while (!this.isClosed && (await this.store.removeSome()));
    } catch (error) {
      if (this.isClosed) return;
      this.log.warn(describeFault(error), "What was deleted could not all be removed; trying again soon.");
      this.retry = setTimeout(() => void this.sweepAll(), RETRY_MS).unref();
    }
  }
}
