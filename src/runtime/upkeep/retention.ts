import type { EndStatus } from "../../engine/records.js";
import type { AgedPage, AgedQuery, AgedStore } from "../../store/aged.js";
import { type DeletionStore, OVERTAKEN } from "../../store/deletions.js";
import type { Ref } from "../../store/ids.js";
import { Bell } from "../bell.js";
import { describeFault, type Log } from "../log.js";
import type { Sweeper } from "./sweeper.js";

const DAY_MS = 24 * 60 * 60 * 1000;
const PERIOD_MS = 60 * 60 * 1000;
/** After a fault, and while another instance leads. */
const RETRY_MS = 60_000;

/** For how many days after its end an execution is kept. Without a number, for ever. */
export interface RetentionSettings {
  keepSucceededDays?: number;
  /** Also for those that were stopped. */
  keepFailedDays?: number;
}

export interface RetentionParts {
  aged: AgedStore;
  deletions: DeletionStore;
  sweeper: Sweeper;
  /** One instance is enough, though several do no harm. */
  leads(): boolean;
  log: Log;
}

/** Deletes the executions that ended long enough ago. */
export class Retention {
  private readonly rules: { status: EndStatus; days: number }[];
  private readonly bell = new Bell();
  private watching: Promise<void> | undefined;
  private isClosed = false;

  constructor(
    private readonly parts: RetentionParts,
    { keepSucceededDays, keepFailedDays }: RetentionSettings,
  ) {
    const days = [
      ["SUCCEEDED", keepSucceededDays],
      ["FAILED", keepFailedDays],
      ["STOPPED", keepFailedDays],
    ] as const;
    this.rules = days.flatMap(([status, days]) => (days === undefined ? [] : [{ status, days }]));
  }

  start(): void {
    if (this.rules.length > 0) this.watching ??= this.watch();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.bell.ring();
    await this.watching;
  }

  private async watch(): Promise<void> {
    const { leads, log } = this.parts;
    while (!this.isClosed) {
      let delay = RETRY_MS;
      try {
        if (leads()) {
          const count = await this.prune();
          if (count > 0) log.info({ count }, "Executions past their retention were deleted.");
          delay = PERIOD_MS;
        }
      } catch (error) {
        if (!this.isClosed) log.warn(describeFault(error), "Old executions could not be deleted; trying again soon.");
      }
      await this.bell.sleep(delay);
    }
  }

  /** Gives how many it deleted. */
  private async prune(): Promise<number> {
    let count = 0;
    for (const tenant of await this.parts.aged.listTenants()) {
      for (const { status, days } of this.rules) {
        count += await this.pruneAll({ tenant, status, endedBefore: Date.now() - days * DAY_MS });
      }
    }
    return count;
  }

  private async pruneAll(query: AgedQuery): Promise<number> {
    let count = 0;
    let before: string | undefined;
    while (!this.isClosed) {
      const began = performance.now();
      const { runs, next } = await this.parts.aged.list({ ...query, before });
      count += await this.prunePage(query.tenant, runs);
      if (next === undefined) break;
      before = next;
      // It rests for as long as it has worked, so a backlog takes half of one connection's time at most.
      if (!this.isClosed) await this.bell.sleep(performance.now() - began);
    }
    return count;
  }

  private async prunePage(tenant: string, runs: AgedPage["runs"]): Promise<number> {
    let count = 0;
    for (const id of new Set(runs.map(({ workflowId }) => workflowId))) {
      const own = runs.filter(({ workflowId }) => workflowId === id).map((run) => run.id);
      count += await this.pruneOf({ tenant, id }, own);
    }
    if (count > 0) await this.parts.sweeper.sweepAll();
    return count;
  }

  /** What is held, or is overtaken by a start, waits for the next pass. */
  private async pruneOf(workflow: Ref, ids: string[]): Promise<number> {
    if (ids.length === 0 || this.isClosed) return 0;
    const verdicts = await this.parts.deletions.deleteExecutions(workflow, ids, true);
    if (verdicts === OVERTAKEN) return 0;
    const count = verdicts.filter(({ hold }) => hold === null).length;
    // A basis may have been held by one that has just gone.
    const bases = verdicts.filter(({ hold }) => hold === "BASIS").map(({ id }) => id);
    return count === 0 ? 0 : count + (await this.pruneOf(workflow, bases));
  }
}
