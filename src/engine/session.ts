import type { Breakpoint, JournalRecord, PauseCause } from "./records.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

function liveTasksOf(state: ExecutionState): Task[] {
  const next = state.last?.kind === "paused" ? state.last.next : [];
  return next.filter(({ isLive }) => isLive).map((address) => state.taskAt(address));
}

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
  /** The side effects that the pause before its last step announced. It matters only until that step's nodes begin. */
  shownAsLive = new Set<Task>();

  /** Whether a task that is to run waits for a step first. */
  holds(task: Task): boolean {
    if (task.isReleased) return false;
    if (this.breakpoints) this.decided.push(task);
    return this.breakpoints === undefined;
  }

  /** `before` is the state just before the record. */
  see(record: JournalRecord, before: ExecutionState): void {
    if (record.kind === "delta" || record.kind === "used") return;
    if (this.decided.length > 0) this.decided = [];
    switch (record.kind) {
      case "stepped":
        this.lastStep = { position: before.position, seq: before.seq };
        this.cause = undefined;
        this.shownAsLive = new Set(liveTasksOf(before));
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
