import { LRUCache } from "lru-cache";
import { EXECUTION_STATUSES, type ExecutionStatus, hasEnded } from "../../engine/records.js";
import type { ExecutionQuery } from "../../store/execution-lists.js";
import type { Execution, ExecutionStore } from "../../store/executions.js";
import { hasLabels } from "../../store/labels.js";
import { now } from "../clock.js";
import type { Commit } from "../hub.js";

/** A subscriber to a whole workflow or tenant holds a cursor for so many executions, and may be behind on as many. */
export const MAX_EXECUTIONS_BEHIND = 10_000;

const PAGE_SIZE = 1000;

const UNFINISHED = EXECUTION_STATUSES.filter((status) => !hasEnded(status));

/** The events of one execution that a subscriber has yet to get. */
export interface Backlog {
  seq: number;
  execution: Execution;
  /** The status that it last got, where that is known. */
  status?: ExecutionStatus;
}

/** The executions that a subscriber follows. */
export type Followed = Pick<ExecutionQuery, "tenant" | "workflowId" | "labels">;

/** What a subscriber to many executions has yet to get. News of several instances may overlap, come out of order or be lost. */
export class WorkflowBacklog {
  private readonly behind = new Map<string, Backlog>();
  /** Of each execution, the latest snapshot that it has heard of. */
  private readonly heard: LRUCache<string, Execution>;
  /** Of the executions that began after this, it knows every one that it has heard of. */
  private knownSince = Math.floor(now());

  constructor(
    private readonly followed: Followed,
    private readonly store: ExecutionStore,
  ) {
    this.heard = new LRUCache({
      maxSize: MAX_EXECUTIONS_BEHIND,
      sizeCalculation: () => 1,
      dispose: ({ startedAt }, _id, reason) => {
        if (reason === "evict") this.knownSince = Math.max(this.knownSince, startedAt);
      },
    });
  }

  get size(): number {
    return this.behind.size;
  }

  /** Notes how far the unfinished executions are, or it could not tell what it has missed of one that began earlier. */
  async takeStock(): Promise<void> {
    for (const execution of await this.list({ status: UNFINISHED }, MAX_EXECUTIONS_BEHIND)) {
      if (execution.startedAt <= this.knownSince && !this.heard.has(execution.id))
        this.heard.set(execution.id, execution);
    }
  }

  hear({ execution: snapshot, from }: Commit): void {
    const { id, position, startedAt } = snapshot;
    const known = this.heard.get(id);
    if (known ? position <= known.position : !this.follows(snapshot)) return;
    const seq = known?.lastSeq ?? (startedAt > this.knownSince ? 0 : from.seq);
    // Without its last record, which may be large.
    this.heard.set(id, { ...snapshot, last: undefined });
    this.behind.set(id, { seq, status: known?.status, ...this.behind.get(id), execution: snapshot });
  }

  /** After news may have been lost: reads the executions that it knows to be going, and those that are new. */
  async catchUp(): Promise<void> {
    const hear = (execution: Execution | undefined): void =>
      execution && this.hear({ execution, from: { seq: execution.lastSeq } });
    const going = [...this.heard.values()].filter(({ status }) => !hasEnded(status));
    for (const execution of await Promise.all(going.map((each) => this.store.find(each)))) hear(execution);

    for (const execution of await this.list({ startedAfter: this.knownSince }, MAX_EXECUTIONS_BEHIND * 2))
      hear(execution);
  }

  take(count: number): Backlog[] {
    const taken: Backlog[] = [];
    for (const [id, backlog] of this.behind) {
      if (taken.length === count) break;
      taken.push(backlog);
      this.behind.delete(id);
    }
    return taken;
  }

  clear(): void {
    this.behind.clear();
  }

  private follows(execution: Execution): boolean {
    const { workflowId = execution.workflowId, labels } = this.followed;
    return execution.workflowId === workflowId && (labels === undefined || hasLabels(execution.labels, labels));
  }

  /** The newest so many, oldest first. */
  private async list(filter: Pick<ExecutionQuery, "status" | "startedAfter">, most: number): Promise<Execution[]> {
    const found: Execution[] = [];
    for (let more = true; more && found.length < most; ) {
      const page = await this.store.list({ ...filter, ...this.followed, limit: PAGE_SIZE, before: found.at(-1)?.id });
      found.push(...page);
      more = page.length === PAGE_SIZE;
    }
    return found.reverse();
  }
}
