import type { DueStore } from "../../store/due.js";
import type { Execution } from "../../store/executions.js";
import { now, setTimerFor } from "../clock.js";
import { FOLLOW_UP_MS } from "../commit/journal-writer.js";
import { describeFault, type Log } from "../log.js";

const FOLLOW_UPS_AT_ONCE = 200;

/** Looks this often in any case: for timers that another process stored, for lost jobs, and after a fault. */
const SWEEP_MS = 5000;

/** The least time between two looks. */
const PAUSE_MS = 10;

export interface AlarmOptions {
  due: DueStore;
  /** The tenant has executions that need a worker. */
  wake(tenant: string): Promise<unknown>;
  /** Not waited for: a slow service must hold up no timer. */
  followUp(execution: Execution): unknown;
  /** Called at least every few seconds. */
  sweep(): Promise<unknown>;
  log: Log;
}

/** Finds what is due. However many executions wait, it holds one timer. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private ringing: Promise<void> | undefined;
  private sweptAt = 0;
  private isStopped = false;

  constructor(private readonly options: AlarmOptions) {}

  /** Makes sure that it looks no later than then. */
  setFor(time: number): void {
    if (time >= this.timerAt || this.isStopped) return;
    this.timerAt = time;
    if (this.ringing) return;
    clearTimeout(this.timer);
    this.timer = setTimerFor(time, () => this.ring());
  }

  /** Looks now, or right after the look that is under way. */
  ring(): Promise<void> {
    if (this.ringing || this.isStopped) {
      this.setFor(now());
      return this.ringing ?? Promise.resolve();
    }
    clearTimeout(this.timer);
    this.timerAt = Infinity;
    this.ringing = this.look();
    return this.ringing;
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.ringing;
  }

  private async look(): Promise<void> {
    const { due, wake, followUp, sweep, log } = this.options;
    const at = now();
    let next = at + SWEEP_MS;
    try {
      for (const tenant of await due.listTenants(at)) void wake(tenant);
      let earliest = await due.nextTime(at);
      if (earliest <= at) {
        for (const execution of await due.takeFollowUps(at, at + FOLLOW_UP_MS, FOLLOW_UPS_AT_ONCE)) followUp(execution);
        earliest = await due.nextTime(at);
      }
      next = Math.min(next, earliest);
      if (at - this.sweptAt >= SWEEP_MS / 2) {
        this.sweptAt = at;
        await sweep();
      }
    } catch (error) {
      if (!this.isStopped) log.warn(describeFault(error), "Timers could not be read; trying again soon.");
    }
    next = Math.max(Math.min(next, this.timerAt), now() + PAUSE_MS);
    this.ringing = undefined;
    this.timerAt = Infinity;
    this.setFor(next);
  }
}
