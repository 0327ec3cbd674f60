import { type Address, type Began, type Finished, hasEnded, type OutputOrigin } from "../../engine/records.js";
import type { Plan } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import type { Cursor, Entry } from "../../store/journal/codec.js";
import type { Packed } from "../../store/journal/packed.js";
import { afterSeq, type JournalReader } from "../../store/journal/reader.js";
import type { Search } from "../../store/journal/search.js";
import { originTagsOf, STATUS_TAGS } from "../../store/journal/tags.js";
import { NodeRun, type NodeRunStatus, type Unpack } from "./node-run.js";

export interface RunQuery extends Pick<Search, "nodes" | "rounds"> {
  /** `nodes` and `rounds` say where to look. This has the last word. */
  isAt(address: Address): boolean;
  status?: readonly NodeRunStatus[];
  origin?: OutputOrigin;
}

/** A node run, and the record that holds its values as they are stored. */
export interface FoundRun {
  run: NodeRun;
  record: Began<Packed> | Finished<Packed>;
}

function isFinal(status: NodeRunStatus): status is Finished["status"] {
  return status !== "RUNNING" && status !== "WAITING";
}

/** Finds the node runs of one execution, as of its snapshot. */
export class RunFinder {
  constructor(
    private readonly journal: JournalReader,
    private readonly execution: Execution,
    readonly plan: Plan,
    readonly unpack: Unpack,
  ) {}

  /** The first so many that began, or were skipped, after the event `after`; in that order. */
  async find(query: RunQuery, after: number, limit: number): Promise<FoundRun[]> {
    const search = this.searchFor(query);
    const gathering = new Gathering(this, query, after, !search.statuses && !search.origins);
    let cursor: Cursor = afterSeq(after);
    for await (const entries of this.journal.scan(this.execution, cursor, search)) {
      gathering.take(entries);
      cursor = entries.at(-1) ?? cursor;
      if (gathering.certain >= limit) break;
    }
    if (gathering.certain < limit || cursor.position === this.execution.position) return gathering.first(limit);

    // A run that belongs on this page may end much later. Where chunks were passed over, its beginning may be unseen.
    const last = gathering.closeAt(limit);
    const isComplete = (): boolean => gathering.seesEveryEnd && !gathering.hasOpenRuns;
    if (isComplete()) return gathering.first(limit);
    for await (const entries of this.journal.scan(this.execution, cursor, {
      ...search,
      continues: [after + 1, last],
    })) {
      gathering.take(entries);
      if (isComplete()) break;
    }
    return gathering.first(limit);
  }

  /** Tags tell how node runs ended, so they help only where no unfinished run is wanted. */
  private searchFor({ nodes, rounds, status, origin }: RunQuery): Search {
    if (!hasEnded(this.execution.status) && !status?.every(isFinal)) return { nodes, rounds };
    const statusTags = status?.filter(isFinal).map((each) => STATUS_TAGS[each]);
    const originTag = origin && originTagsOf(this.execution)[origin];
    return {
      nodes,
      rounds,
      statuses: statusTags?.every((tag) => tag !== undefined) ? statusTags : undefined,
      origins: originTag ? [originTag] : undefined,
    };
  }
}

/** The runs of one query, as far as the journal has been read. */
class Gathering {
  private readonly open = new Map<number, FoundRun>();
  private readonly finished: FoundRun[] = [];
  /** Runs that began after this event are of no use. */
  private last = Infinity;
  /** Whether an unfinished run is wanted however it goes on. */
  private readonly takesAnyEnd: boolean;

  constructor(
    private readonly finder: RunFinder,
    private readonly query: RunQuery,
    private readonly after: number,
    /** False where chunks are passed over by their runs' ends: a run that seems open may then have ended. */
    readonly seesEveryEnd: boolean,
  ) {
    this.takesAnyEnd = query.status === undefined && query.origin === undefined;
  }

  /** How many runs are known to be wanted. */
  get certain(): number {
    return this.finished.length + (this.takesAnyEnd ? this.open.size : 0);
  }

  get hasOpenRuns(): boolean {
    return this.open.size > 0;
  }

  take(entries: Entry[]): void {
    for (const { seq, record } of entries) {
      if (record.kind !== "began" && record.kind !== "finished") {
        if ("run" in record) this.open.get(record.run)?.run.apply(record);
        continue;
      }
      const first = (record.kind === "finished" && record.run) || seq;
      if (first <= this.after || first > this.last || !this.query.isAt(record)) continue;
      // A `finished` record holds the whole run.
      const found = { run: new NodeRun(this.finder.plan, first, record, this.finder.unpack), record };
      if (record.kind === "began") {
        this.open.set(first, found);
      } else {
        this.open.delete(first);
        if (this.isWanted(found)) this.finished.push(found);
      }
    }
  }

  /** Takes no more runs that began after the first so many certain ones. Gives the `seq` of the last of those. */
  closeAt(count: number): number {
    const certain = this.takesAnyEnd ? [...this.finished, ...this.open.values()] : this.finished;
    this.last = inOrder(certain)[count - 1]?.run.seq ?? Infinity;
    for (const seq of this.open.keys()) if (seq > this.last) this.open.delete(seq);
    return this.last;
  }

  first(count: number): FoundRun[] {
    const open = this.seesEveryEnd ? [...this.open.values()].filter((found) => this.isWanted(found)) : [];
    return inOrder([...this.finished, ...open]).slice(0, count);
  }

  private isWanted({ run }: FoundRun): boolean {
    const { status, origin } = this.query;
    return (status?.includes(run.status) ?? true) && (origin === undefined || origin === run.origin);
  }
}

function inOrder(runs: FoundRun[]): FoundRun[] {
  return runs.toSorted((a, b) => a.run.seq - b.run.seq);
}
