import { LRUCache } from "lru-cache";
import { hasEnded } from "../../engine/records.js";
import type { Execution, ExecutionStore } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import { now } from "../clock.js";
import type { Commit } from "../hub.js";

/** A subscriber to a whole workflow holds a cursor for so many executions, and may be behind on as many. */
export const MAX_EXECUTIONS_BEHIND = 10_000;

const PAGE_SIZE = 1000;

/** The events of one execution that a subscriber has yet to get. */
export interface Backlog {
  seq: number;
  execution: Execution;
}

/** What a subscriber to a workflow has yet to get. News of several instances may overlap, come out of order or be lost. */
export class WorkflowBacklog {
  private readonly behind = new Map<string, Backlog>();
  /** Of each execution, the latest snapshot that it has heard of. */
  private readonly heard: LRUCache<string, Execution>;
  /** Of the executions that began after this, it knows every one that it has heard of. */
  private knownSince = Math.floor(now());

  constructor(
    private readonly workflow: Ref,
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

  hear({ execution: snapshot, from }: Commit): void {
    const { id, lastSeq, startedAt } = snapshot;
    const seq = this.heard.get(id)?.lastSeq ?? (startedAt > this.knownSince ? 0 : from.seq);
    if (lastSeq <= seq) return;
    // Without its last record, which may be large.
    this.heard.set(id, { ...snapshot, last: undefined });
    this.behind.set(id, { seq: this.behind.get(id)?.seq ?? seq, execution: snapshot });
  }

  /** After news may have been lost: reads the executions that it knows to be going, and those that are new. */
  async catchUp(): Promise<void> {
    const { tenant, id: workflowId } = this.workflow;
    const hear = (execution: Execution | undefined): void =>
      execution && this.hear({ execution, from: { seq: execution.lastSeq } });
    const going = [...this.heard.values()].filter(({ status }) => !hasEnded(status));
    for (const execution of await Promise.all(going.map((each) => this.store.find(each)))) hear(execution);

    const query = { tenant, workflowId, startedAfter: this.knownSince, limit: PAGE_SIZE };
    const found: Execution[] = [];
    for (let more = true; more && found.length <= MAX_EXECUTIONS_BEHIND * 2; ) {
      const page = await this.store.list({ ...query, before: found.at(-1)?.id });
      found.push(...page);
      more = page.length === PAGE_SIZE;
    }
    for (const execution of found.reverse()) hear(execution);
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
}
