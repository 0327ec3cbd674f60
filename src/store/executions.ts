import type { SQL } from "drizzle-orm";
import {
  type BasisKind,
  END_STATUSES,
  type Ended,
  type ExecutionMode,
  type ExecutionStatus,
  type Paused,
} from "../engine/records.js";
import { batchedByRef } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, inArray, isNotNull, lte, min, ne, notInArray, sql } from "./drizzle.js";
import { type ExecutionQuery, executionLister } from "./execution-lists.js";
import { toExecution } from "./execution-row.js";
import type { Ref } from "./ids.js";
import { executions } from "./tables/executions.js";

/** The node run that waits for a child execution. */
export interface Parent {
  /** The executions above the child, outermost first. The last is the parent. */
  ancestors: string[];
  run: number;
}

/** The earlier execution from which one takes results, and why. */
export interface BasisLink {
  id: string;
  kind: BasisKind;
}

/** An execution as of one commit. Whatever is read of its journal through it stops at that commit. */
export interface Execution extends Ref {
  workflowId: string;
  version: number;
  mode: ExecutionMode;
  status: ExecutionStatus;
  /** The number of records in its journal. */
  position: number;
  lastSeq: number;
  /** In milliseconds since 1970. */
  startedAt: number;
  finishedAt: number | null;
  conversationId: string | null;
  parent: Parent | null;
  basis: BasisLink | null;
  /** Whether it has an open question, where the one who made this snapshot could tell. */
  hasQuestion?: boolean;
  /** Its last record, where the one who made this snapshot had it at hand. It saves a read. */
  last?: Ended | Paused;
}

export interface Claim {
  execution: Execution;
  epoch: number;
}

export class ExecutionStore {
  readonly find: (ref: Ref) => Promise<Execution | undefined>;
  /** Takes an unfinished execution over under a new epoch, which fences its last owner out. */
  readonly claim: (ref: Ref) => Promise<Claim | undefined>;
  /** The same, but only while it is QUEUED. */
  readonly claimQueued: (ref: Ref) => Promise<Claim | undefined>;
  /** Notes that all which follows an execution's queueing, or its end, is done. */
  readonly clearFollowUp: (execution: Execution) => Promise<unknown>;
  /** Newest first. */
  readonly list: (query: ExecutionQuery) => Promise<Execution[]>;

  constructor(
    private readonly database: Database,
    private readonly instance: string,
  ) {
    const { orm } = database;
    this.find = batchedByRef(executions, async (where) =>
      (await orm.select().from(executions).where(where)).map(toExecution),
    );
    this.claim = this.claiming(notInArray(executions.status, [...END_STATUSES]));
    this.claimQueued = this.claiming(eq(executions.status, "QUEUED"));
    this.list = executionLister(database);
    // The status is checked because an execution that has left the queue may have something else due by now.
    const clearing = (statuses: ExecutionStatus[]): ((ref: Ref) => Promise<unknown>) =>
      batchedByRef(executions, (where) =>
        orm
          .update(executions)
          .set({ wakeAt: null })
          .where(and(where, inArray(executions.status, statuses)))
          .returning(),
      );
    const [clearQueued, clearEnded] = [clearing(["QUEUED"]), clearing([...END_STATUSES])];
    this.clearFollowUp = (execution) => (execution.status === "QUEUED" ? clearQueued : clearEnded)(execution);
  }

  async findByIdempotencyKey(tenant: string, workflowId: string, key: string): Promise<Execution | undefined> {
    const where = and(
      eq(executions.workflowId, workflowId),
      eq(executions.idempotencyKey, key),
      eq(executions.tenant, tenant),
    );
    const [row] = await this.database.orm.select().from(executions).where(where);
    return row && toExecution(row);
  }

  /** Of all tenants: the executions that another process was running. */
  listOrphans(): Promise<Ref[]> {
    return this.database.orm
      .select({ tenant: executions.tenant, id: executions.id })
      .from(executions)
      .where(and(isNotNull(executions.owner), ne(executions.owner, this.instance)));
  }

  /** Of all tenants: the executions whose timer is due. */
  async listDue(now: number, limit: number): Promise<Execution[]> {
    const due = lte(executions.wakeAt, new Date(now));
    return (await this.database.orm.select().from(executions).where(due).orderBy(executions.wakeAt).limit(limit)).map(
      toExecution,
    );
  }

  /** Puts off a follow-up that is still owed, so that it holds up no timer. */
  async postponeFollowUp({ tenant, id, status }: Execution, until: number): Promise<void> {
    const where = and(
      eq(executions.tenant, tenant),
      eq(executions.id, id),
      eq(executions.status, status),
      isNotNull(executions.wakeAt),
    );
    await this.database.orm
      .update(executions)
      .set({ wakeAt: new Date(until) })
      .where(where);
  }

  listUnfinishedChildren({ tenant, id }: Ref): Promise<Ref[]> {
    const isChild = sql`ancestors is not null and ancestors[cardinality(ancestors)] = ${id}::uuid`;
    return this.database.orm
      .select({ tenant: executions.tenant, id: executions.id })
      .from(executions)
      .where(and(isChild, eq(executions.tenant, tenant), notInArray(executions.status, [...END_STATUSES])));
  }

  /** Infinity if no execution has a timer. */
  async nextWakeTime(): Promise<number> {
    const [row] = await this.database.orm.select({ at: min(executions.wakeAt) }).from(executions);
    return row?.at?.getTime() ?? Infinity;
  }

  private claiming(condition: SQL): (ref: Ref) => Promise<Claim | undefined> {
    const claimRow = batchedByRef(executions, (where) =>
      this.database.orm
        .update(executions)
        .set({ owner: this.instance, wakeAt: null, epoch: sql`${executions.epoch} + 1` })
        .where(and(where, condition))
        .returning(),
    );
    return async (ref) => {
      const row = await claimRow(ref);
      return row && { execution: toExecution(row), epoch: row.epoch };
    };
  }
}
