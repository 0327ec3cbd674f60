import { hasEnded } from "../engine/records.js";
import type { DueStore } from "../store/due.js";
import type { Execution } from "../store/executions.js";
import { describeFault, type Log } from "./log.js";

/** One thing that follows an execution's queueing or its end. It must be safe to repeat. */
export type FollowUp = (execution: Execution) => Promise<unknown> | undefined;

/**
 * Does what an execution's queueing or end means for others. The commit itself marks that as owed, and the mark is
 * cleared only afterwards, so no crash can lose it.
 */
export class FollowUps {
  private readonly underWay = new Map<string, Promise<void>>();
  private isClosed = false;

  constructor(
    private readonly store: DueStore,
    private readonly log: Log,
    private readonly steps: { queued: FollowUp[]; ended: FollowUp[] },
  ) {}

  /** Never rejects. */
  run(execution: Execution): Promise<void> {
    const key = execution.id + execution.status;
    let running = this.underWay.get(key);
    if (running === undefined) {
      running = this.attempt(execution).finally(() => this.underWay.delete(key));
      this.underWay.set(key, running);
    }
    return running;
  }

  /** Resolves once those under way are done. */
  async idle(): Promise<void> {
    while (this.underWay.size > 0) await Promise.all(this.underWay.values());
  }

  /** Those that fail from now on are left to the next process. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.idle();
  }

  private async attempt(execution: Execution): Promise<void> {
    if (this.isClosed) return;
    const steps = hasEnded(execution.status) ? this.steps.ended : this.steps.queued;
    const results = await Promise.allSettled(steps.map(async (step) => step(execution)));
    try {
      for (const result of results) if (result.status === "rejected") throw result.reason;
      await this.store.clearFollowUp(execution);
    } catch (error) {
      if (this.isClosed) return;
      this.log.warn(
        { executionId: execution.id, ...describeFault(error) },
        "What follows a run failed; trying again soon.",
      );
    }
  }
}
