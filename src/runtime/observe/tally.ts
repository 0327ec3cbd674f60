import { END_STATUSES, EXECUTION_MODES, type ExecutionMode, type Finished } from "../../engine/records.js";
import { type ModelTotal, sumUsage } from "../../engine/usage.js";
import type { PlanNode } from "../../graph/plan.js";
import type { Append } from "../../store/journal/append.js";

/** In seconds. A run takes from a millisecond to, if it waits for a person, days. */
export const DURATION_BOUNDS = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300, 1800, 3600, 21_600, 86_400];

/** Far more than any registry has. A stored document may name types that this process lacks. */
const MAX_NODE_TYPES = 500;

export class Durations {
  /** How many took no longer than each of `DURATION_BOUNDS`. */
  readonly buckets = DURATION_BOUNDS.map((bound) => ({ bound, count: 0 }));
  count = 0;
  sum = 0;

  add(seconds: number): void {
    this.count++;
    this.sum += seconds;
    for (const bucket of this.buckets) if (seconds <= bucket.bound) bucket.count++;
  }
}

export interface NodeCounts {
  runs: Record<Finished["status"], number>;
  retries: number;
}

function recordOf<Key extends string, Value>(keys: readonly Key[], make: () => Value): Record<Key, Value> {
  return Object.fromEntries(keys.map((key) => [key, make()])) as Record<Key, Value>;
}

/** Counts what this instance commits. They are plain numbers, since a labelled counter hashes its labels each time. */
export class Tally {
  commits = 0;
  records = 0;
  readonly started: Record<ExecutionMode, number> = recordOf(EXECUTION_MODES, () => 0);
  readonly ended = recordOf(EXECUTION_MODES, () => recordOf(END_STATUSES, () => new Durations()));
  readonly nodes = new Map<string, NodeCounts>();
  readonly models = { calls: 0, inputTokens: 0, outputTokens: 0, cost: 0 };

  see({ execution, records, plan, usageBefore }: Append): void {
    this.commits++;
    this.records += records.length;
    let usage: readonly ModelTotal[] | undefined;
    for (const record of records) {
      switch (record.kind) {
        case "finished":
          this.countsOf(plan.nodes[record.node] as PlanNode).runs[record.status]++;
          break;
        case "backedOff":
          this.countsOf(plan.nodes[record.node] as PlanNode).retries++;
          break;
        case "started":
        case "forked":
          this.started[execution.mode]++;
          break;
        case "ended":
          this.ended[execution.mode][record.status].add(Math.max(record.at - execution.startedAt, 0) / 1000);
          break;
        case "used":
          usage = record.totals;
          break;
      }
    }
    if (usage) this.addUsage(usageBefore, usage);
  }

  private countsOf({ written }: PlanNode): NodeCounts {
    const known = this.nodes.get(written.type);
    if (known) return known;
    const type = this.nodes.size < MAX_NODE_TYPES ? written.type : "other";
    const counts = this.nodes.get(type) ?? { runs: { SUCCEEDED: 0, FAILED: 0, STOPPED: 0, SKIPPED: 0 }, retries: 0 };
    this.nodes.set(type, counts);
    return counts;
  }

  private addUsage(earlier: readonly ModelTotal[], later: readonly ModelTotal[]): void {
    const [before, after] = [sumUsage(earlier), sumUsage(later)];
    for (const key of Object.keys(this.models) as (keyof Tally["models"])[]) {
      this.models[key] += Math.max((after[key] ?? 0) - (before[key] ?? 0), 0);
    }
  }
}
