import type { Execution, ExecutionStore } from "../store/executions.js";
import { now, setTimerFor } from "./clock.js";
import type { Log } from "./log.js";
import { describeFault } from "./log.js";

const BATCH_SIZE = 200;

/** Looks this often in any case: for timers that another process stored, and after a fault. */
const POLL_MS = 5000;

/** The least time between two looks that found a timer which could not be woken yet. */
const PAUSE_MS = 10;

/** Wakes executions whose stored timer is due. However many wait, it holds one timer. */
export class Alarm {
  private timer: NodeJS.Timeout | undefined;
  private timerAt = Infinity;
  private ringing: Promise<void> | undefined;
  private isStopped = false;

  constructor(
    private readonly executions: ExecutionStore,
    private readonly wake: (execution: Execution) => Promise<unknown>,
    private readonly log: Log,
  ) {}

  /** Makes sure that it looks no later than then. */
  setFor(time: number): void {
    if (time >= this.timerAt || this.isStopped) return;
    this.timerAt = time;
    if (this.ringing) return;
    clearTimeout(this.timer);
    this.timer = setTimerFor(time, () => {
      this.timerAt = Infinity;
      this.ringing = this.ring();
    });
  }

  async stop(): Promise<void> {
    this.isStopped = true;
    clearTimeout(this.timer);
    await this.ringing;
  }

  private async ring(): Promise<void> {
    let next = now() + POLL_MS;
    try {
      const due = await this.executions.listDue(now(), BATCH_SIZE);
      await Promise.all(due.map(this.wake));
      const earliest = due.length === BATCH_SIZE ? 0 : now() + PAUSE_MS;
      next = Math.min(next, Math.max(await this.executions.nextWakeTime(), earliest));
    } catch (error) {
      this.log.warn(describeFault(error), "Timers could not be read; trying again soon.");
    }
    next = Math.min(next, this.timerAt);
    this.ringing = undefined;
    this.timerAt = Infinity;
    this.setFor(next);
  }
}
