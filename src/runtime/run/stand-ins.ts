import TinyQueue from "tinyqueue";
import type { StandIn } from "../../engine/past.js";
import type { JournalRecord } from "../../engine/records.js";
import type { Task } from "../../engine/scope.js";
import { recordOfStandIn } from "../../engine/stand-in.js";
import type { ExecutionState } from "../../engine/state.js";
import type { Limits } from "../../values/limits.js";

const AT_ONCE = -1;

interface Entry extends StandIn {
  task: Task;
  order: number;
}

/** A record to write, or a wait for an outcome to be read, after which to ask again. */
type Next = JournalRecord | Promise<void> | undefined;

/** The tasks that have begun, and for which a pin or a recording stands in. */
export class StandIns {
  private readonly queue = new TinyQueue<Entry>([], (a, b) => a.order - b.order);

  constructor(
    private readonly state: ExecutionState,
    private readonly limits: Limits,
  ) {}

  add(task: Task, { origin, outcome, order = AT_ONCE }: StandIn): void {
    this.queue.push({ task, origin, outcome, order });
  }

  /** For one that ends before anything else happens. */
  nextAtOnce(at: number): Next {
    return this.first()?.order === AT_ONCE ? this.nextInOrder(at) : undefined;
  }

  nextInOrder(at: number): Next {
    const entry = this.first();
    if (entry === undefined) return undefined;
    const { task, origin, outcome } = entry;
    if (typeof outcome === "function") {
      return outcome().then((read) => {
        entry.outcome = read;
      });
    }
    this.queue.pop();
    return recordOfStandIn(this.state, task, { origin, outcome }, this.limits, at);
  }

  /** Those that were stopped meanwhile are dropped. */
  private first(): Entry | undefined {
    while (this.queue.length > 0 && this.queue.peek()?.task.phase !== "running") this.queue.pop();
    return this.queue.peek();
  }
}
