import type { Breakpoint, JournalRecord, PauseCause } from "./records.js";
import type { Task } from "./scope.js";

/** What a debug session adds to the fold of its journal. */
export class Session {
  /** Set while it runs on by itself. */
  breakpoints: Breakpoint[] | undefined;
  /** Why it stopped running on. */
  cause: PauseCause | undefined;
  /** When its user last did something. */
  touchedAt = 0;
  /** The place just before its last step or continue, which is where a step back leads. */
  lastStep: { position: number; seq: number } | undefined;
  /** The tasks that the last record set going while it ran on. */
  decided: Task[] = [];

  /** Whether a task that is to run waits for a step first. */
  holds(task: Task): boolean {
    if (task.isReleased) return false;
    if (this.breakpoints) this.decided.push(task);
    return this.breakpoints === undefined;
  }

  /** `before` is the place in the journal just before the record. */
  see(record: JournalRecord, before: { position: number; seq: number }): void {
    if (this.decided.length > 0) this.decided = [];
    switch (record.kind) {
      case "stepped":
        this.lastStep = { position: before.position, seq: before.seq };
        this.cause = undefined;
        break;
      case "continued":
        this.breakpoints = record.breakpoints;
        break;
      case "caught":
        this.breakpoints = undefined;
        this.cause = record.cause;
        break;
      case "started":
      case "assigned":
      case "forked":
        break;
      default:
        return;
    }
    this.touchedAt = record.at;
  }
}
