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
import { and, eq, notInArray, sql } from "./drizzle.js";
import { type ExecutionQuery, executionLister } from "./execution-lists.js";
import { toExecution } from "./execution-row.js";
import type { Ref } from "./ids.js";
import type { Labels } from "./labels.js";
import { executions, IS_IN_SIGHT } from "./tables/executions.js";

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
  labels?: Labels;
  /** Whether it has an open question, where the one who made this snapshot could tell. */
  hasQuestion?: boolean;
  /** Its last record, where the one who made this snapshot had it at hand. It saves a read. */
  last?: Ended | Paused;
}

export class ExecutionStore {
  readonly find: (ref: Ref) => Promise<Execution | undefined>;
  /** Newest first. */
  readonly list: (query: ExecutionQuery) => Promise<Execution[]>;

  constructor(private readonly database: Database) {
    const { orm } = database;
    this.find = batchedByRef(executions, async (where) =>
      (await orm.select().from(executions).where(and(where, IS_IN_SIGHT))).map(toExecution),
    );
    this.list = executionLister(database);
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

  listUnfinishedChildren({ tenant, id }: Ref): Promise<Ref[]> {
    const isChild = sql`ancestors is not null and ancestors[cardinality(ancestors)] = ${id}::uuid`;
    return this.database.orm
      .select({ tenant: executions.tenant, id: executions.id })
      .from(executions)
      .where(and(isChild, eq(executions.tenant, tenant), notInArray(executions.status, [...END_STATUSES])));
  }
}
