import { LRUCache } from "lru-cache";
import { Approach } from "../../engine/preview/approach.js";
import type { Spot } from "../../engine/preview/spot.js";
import type { Iteration, JournalRecord } from "../../engine/records.js";
import type { Task } from "../../engine/scope.js";
import { weightOf } from "../../engine/snapshot.js";
import { ExecutionState } from "../../engine/state.js";
import { OUTPUT_PORT, type Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Store } from "../../store/store.js";
import { sizeOf } from "../../values/extent.js";

/** In characters of JSON. */
const CACHE_SIZE = 64 * 1024 * 1024;
const CACHE = { max: 8, maxSize: CACHE_SIZE, ttl: 10 * 60 * 1000, ttlAutopurge: true };

/** A journal, folded part of the way. No runner ever has its state. */
export interface Fold {
  state: ExecutionState;
  /** The ports that finished tasks took, where that was not `output` alone. */
  ports: WeakMap<Task, string[]>;
}

export interface Moment {
  state: ExecutionState;
  /** When the spot was reached, or left behind. Undefined if the journal ends before that. */
  at: number | undefined;
  portsOf(task: Task): readonly string[];
}

function apply({ state, ports }: Fold, record: JournalRecord): void {
  if (record.kind === "finished" && record.ports) ports.set(state.taskAt(record), record.ports);
  state.apply(record);
}

/** Folds journals up to a spot. The last few folds are kept, so that a later spot costs only the records between. */
export class PreviewFolds {
  private readonly kept = new LRUCache<Fold, Fold>(CACHE);

  constructor(private readonly store: Pick<Store, "journal" | "values">) {}

  /** The state is `look`'s alone until that ends, and not to be kept. */
  async visit<Result>(
    execution: Execution,
    plan: Plan,
    [spot, iteration]: [Spot, Iteration],
    look: (moment: Moment) => Promise<Result>,
  ): Promise<Result> {
    const fold = this.take(execution, plan, spot, iteration);
    const { state, ports } = fold;
    const at = await this.advance(execution, fold, new Approach(state, spot, iteration));
    try {
      return await look({ state, at, portsOf: (task) => ports.get(task) ?? [OUTPUT_PORT] });
    } finally {
      this.kept.set(fold, fold, { size: Math.min(weightOf(state) + sizeOf(state.input), CACHE_SIZE / 2) });
    }
  }

  private take(execution: Execution, plan: Plan, spot: Spot, iteration: Iteration): Fold {
    const { id, workflowId, version, mode, position } = execution;
    const [furthest] = [...this.kept.values()]
      .filter(({ state }) => state.identity.id === id && state.plan === plan && state.position <= position)
      .filter(({ state }) => !new Approach(state, spot, iteration).isPast())
      .sort((a, b) => b.state.position - a.state.position);
    if (furthest) this.kept.delete(furthest);
    return furthest ?? { state: new ExecutionState(plan, { id, workflowId, version, mode }), ports: new WeakMap() };
  }

  private async advance(execution: Execution, fold: Fold, approach: Approach): Promise<number | undefined> {
    const { journal, values } = this.store;
    const { position, seq } = fold.state;
    if (position === execution.position) return undefined;
    for await (const entries of journal.scan(execution, { position, seq })) {
      const packed = entries.map((entry) => entry.record);
      for (const record of await values.unpackRecords(execution, packed)) {
        if (approach.stopsBefore(record)) return record.at;
        apply(fold, record);
        if (approach.isReached()) return record.at;
      }
    }
    return undefined;
  }
}
