import { BASIS_KINDS, EXECUTION_MODES, EXECUTION_STATUSES } from "../../engine/records.js";
import { index, integer, primaryKey, sql, text, uniqueIndex, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** What lists and workers need of a run. Everything else is in its journal. */
export const executions = schema.table(
  "executions",
  {
    id: uuid("id").notNull(),
    workflowId: uuid("workflow_id").notNull(),
    /** The instance that runs it; null while it waits, and once it has ended. */
    owner: uuid("owner"),
    startedAt: instant("started_at").notNull(),
    finishedAt: instant("finished_at"),
    /** When to look at it again, if it has no owner: for a timer, or in case what follows its queueing or end was lost. */
    wakeAt: instant("wake_at"),
    version: integer("version").notNull(),
    /** Rises with each new owner. An append under an older epoch is refused. */
    epoch: integer("epoch").notNull(),
    /** The number of records in its journal. */
    position: integer("position").notNull(),
    lastSeq: integer("last_seq").notNull(),
    tenant: text("tenant").notNull(),
    mode: text("mode", { enum: EXECUTION_MODES }).notNull(),
    status: text("status", { enum: EXECUTION_STATUSES }).notNull(),
    /** A digest of the caller's key. */
    idempotencyKey: text("idempotency_key"),
    conversationId: text("conversation_id"),
    /** For a child: the executions above it, outermost first, and the node run of the last that waits for it. */
    ancestors: uuid("ancestors").array(),
    parentRun: integer("parent_run"),
    /** The earlier execution from which it takes results, and why. */
    basisId: uuid("basis_id"),
    basisKind: text("basis_kind", { enum: BASIS_KINDS }),
    /** A digest of the id of the node that its error names. */
    failedNode: text("failed_node"),
  },
  (table) => [
    primaryKey({ name: "executions_pkey", columns: [table.tenant, table.id] }),
    index("executions_by_workflow").on(table.workflowId, table.id),
    index("executions_by_status").on(table.tenant, table.status, table.id).where(sql`status <> 'SUCCEEDED'`),
    index("executions_by_mode").on(table.tenant, table.mode, table.id).where(sql`mode <> 'PRODUCTION'`),
    index("executions_by_owner").on(table.owner).where(sql`owner is not null`),
    index("executions_by_wake_time").on(table.wakeAt).where(sql`wake_at is not null`),
    index("executions_by_conversation")
      .on(table.workflowId, table.conversationId, table.id)
      .where(sql`conversation_id is not null`),
    index("executions_in_queue").on(table.workflowId, table.conversationId, table.id).where(sql`status = 'QUEUED'`),
    index("executions_by_parent")
      .on(sql`(ancestors[cardinality(ancestors)])`, table.id)
      .where(sql`ancestors is not null`),
    index("executions_by_retried").on(table.basisId, table.id).where(sql`basis_kind = 'RETRY'`),
    index("executions_by_failed_node").on(table.failedNode, table.id).where(sql`failed_node is not null`),
    uniqueIndex("executions_by_idempotency_key")
      .on(table.workflowId, table.idempotencyKey)
      .where(sql`idempotency_key is not null`),
  ],
);
