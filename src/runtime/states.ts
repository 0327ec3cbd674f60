import { LRUCache } from "lru-cache";
import { hasEnded } from "../engine/records.js";
import { restoreSnapshot, SNAPSHOT_FORMAT, takeSnapshot, weightOf } from "../engine/snapshot.js";
import { ExecutionState } from "../engine/state.js";
import type { Claim } from "../store/claims.js";
import type { Execution } from "../store/executions.js";
import type { Ref } from "../store/ids.js";
import type { Store } from "../store/store.js";
import { describeFault, type Log } from "./log.js";
import type { Versions } from "./services/versions.js";

/** In characters of JSON. States at rest are kept for a while, since a step, an answer or a timer often follows soon. */
const CACHE_SIZE = 64 * 1024 * 1024;
const CACHE = { max: 256, maxSize: CACHE_SIZE, ttl: 10 * 60 * 1000, ttlAutopurge: true };

/** A journal shorter than this folds in a few milliseconds. */
const MIN_RECORDS_PER_CHECKPOINT = 2048;

/** What is known of a state beside the fold itself. Both are renewed only as its journal grows by a share. */
interface Notes {
  checkpointedAt: number;
  weighedAt: number;
  weight: number;
}

function hasGrownSince(earlier: number, position: number): boolean {
  return position - earlier >= earlier / 16;
}

/** Gets the folded state of an execution by the shortest way: from memory, from a checkpoint, or from its journal. */
export class States {
  private readonly resting = new LRUCache<string, Claim & { state: ExecutionState }>(CACHE);
  private readonly notes = new WeakMap<ExecutionState, Notes>();
  private readonly writes = new Set<Promise<void>>();

  constructor(
    private readonly store: Store,
    private readonly versions: Versions,
    private readonly log: Log,
  ) {}

  /**
   * The claim under which this process let a paused session go. Going on under it saves a statement for each step, and
   * is safe: should anyone have claimed the session since, the first commit is fenced.
   */
  lastClaimOnPaused({ tenant, id }: Ref): Claim | undefined {
    const rested = this.resting.peek(id);
    return rested?.execution.status === "PAUSED" && rested.execution.tenant === tenant ? rested : undefined;
  }

  /** For the one who has claimed it. `wasAtRest` tells that this process let it go, and no other has had it since. */
  async load({ execution, epoch }: Claim): Promise<{ state: ExecutionState; wasAtRest: boolean }> {
    const rested = this.resting.get(execution.id);
    this.resting.delete(execution.id);
    if (rested?.state.position === execution.position) {
      return { state: rested.state, wasAtRest: epoch <= rested.epoch + 1 };
    }

    const { journal, values } = this.store;
    const state = await this.restore(execution);
    this.notesOf(state).checkpointedAt = state.position;
    if (state.position < execution.position) {
      for await (const entries of journal.scan(execution, { position: state.position, seq: state.seq })) {
        const packed = entries.map((entry) => entry.record);
        for (const record of await values.unpackRecords(execution, packed)) state.apply(record);
      }
    }
    return { state, wasAtRest: false };
  }

  /** Takes the state of an execution that was let go, as of its last commit. */
  release({ execution, epoch }: Pick<Claim, "execution" | "epoch">, state: ExecutionState): void {
    state.past = undefined;
    const { position, status } = execution;
    if (hasEnded(status)) {
      if (position > MIN_RECORDS_PER_CHECKPOINT && this.notes.get(state)?.checkpointedAt) {
        this.inBackground(execution, this.store.checkpoints.delete(execution));
      }
      return;
    }
    const notes = this.notesOf(state);
    if (hasGrownSince(notes.weighedAt, position)) {
      notes.weighedAt = position;
      notes.weight = weightOf(state);
    }
    this.resting.set(execution.id, { execution, epoch, state }, { size: Math.min(notes.weight + 1, CACHE_SIZE / 2) });

    // Growing by a share each time, all the checkpoints of a run cost a few times its last.
    if (position - notes.checkpointedAt < MIN_RECORDS_PER_CHECKPOINT || !hasGrownSince(notes.checkpointedAt, position))
      return;
    notes.checkpointedAt = position;
    this.inBackground(execution, this.store.checkpoints.save(execution, SNAPSHOT_FORMAT, takeSnapshot(state)));
  }

  async close(): Promise<void> {
    this.resting.clear();
    await Promise.all(this.writes);
  }

  private async restore(execution: Execution): Promise<ExecutionState> {
    const { id, workflowId, version, mode, position } = execution;
    const identity = { id, workflowId, version, mode };
    const plan = await this.versions.planOf(execution);
    const saved =
      position < MIN_RECORDS_PER_CHECKPOINT ? undefined : await this.store.checkpoints.find(execution, SNAPSHOT_FORMAT);
    if (saved === undefined) return new ExecutionState(plan, identity);
    return restoreSnapshot(plan, identity, await this.store.values.unpack(execution, saved));
  }

  private notesOf(state: ExecutionState): Notes {
    const notes = this.notes.get(state) ?? { checkpointedAt: 0, weighedAt: 0, weight: 0 };
    this.notes.set(state, notes);
    return notes;
  }

  private inBackground({ id }: Ref, write: Promise<void>): void {
    const done: Promise<void> = write
      .catch((error: unknown) =>
        this.log.warn({ executionId: id, ...describeFault(error) }, "A checkpoint could not be written."),
      )
      .finally(() => this.writes.delete(done));
    this.writes.add(done);
  }
}
