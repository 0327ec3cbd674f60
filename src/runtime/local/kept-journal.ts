import { Approach } from "../../engine/preview/approach.js";
import { checkDepth, spotAt } from "../../engine/preview/spot.js";
import type { Stage } from "../../engine/preview/stage.js";
import { stageAt } from "../../engine/preview.js";
import type { Began, Finished, Iteration, JournalRecord } from "../../engine/records.js";
import { Recorder } from "../../engine/reuse/recorder.js";
import type { Recordings } from "../../engine/reuse/recordings.js";
import { ExecutionState } from "../../engine/state.js";
import type { PlanNode } from "../../graph/plan.js";

/** The records of an execution in memory, for looking back and for reuse. */
export class KeptJournal {
  constructor(
    /** The execution's own, which its runner changes. */
    readonly state: ExecutionState,
    /** The results that it builds on. */
    private readonly earlier?: Recordings,
    readonly records: JournalRecord[] = [],
  ) {}

  add(records: readonly JournalRecord[]): void {
    for (const record of records) this.records.push(record);
  }

  /** Its results, and those that it builds on. */
  recordings(): Recordings {
    const recorder = new Recorder(this.emptyState());
    for (const record of this.records) recorder.apply(record);
    return recorder.onto(this.earlier);
  }

  /** The last record that begins or ends a run of the node: in that round, or in any. */
  lastRunOf({ index }: PlanNode, iteration?: Iteration): Began | Finished | undefined {
    const round = iteration?.join();
    return this.records.findLast(
      (record): record is Began | Finished =>
        (record.kind === "began" || record.kind === "finished") &&
        record.node === index &&
        (round === undefined || round === record.iteration.join()),
    );
  }

  /** What a node can read in that round or, once it has begun, what it could read then. */
  stageAt(nodeId: string, iteration: Iteration): Stage {
    const spot = spotAt(this.state.plan, nodeId);
    checkDepth(spot, iteration);
    if (!new Approach(this.state, spot, iteration).isPast()) return stageAt(this.state, nodeId, iteration);

    const state = this.emptyState();
    const approach = new Approach(state, spot, iteration);
    for (const record of this.records) {
      if (approach.stopsBefore(record)) break;
      state.apply(record);
      if (approach.isReached()) break;
    }
    return stageAt(state, nodeId, iteration);
  }

  private emptyState(): ExecutionState {
    return new ExecutionState(this.state.plan, this.state.identity);
  }
}
