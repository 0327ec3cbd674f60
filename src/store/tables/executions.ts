import { BASIS_KINDS, EXECUTION_MODES, EXECUTION_STATUSES } from "../../engine/records.js";
import { boolean, index, integer, primaryKey, sql, text, timestamp, uniqueIndex, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";
import { workflows } from "./workflows.js";

/** What a QUEUED execution may wait for before a worker: its turn in its conversation, then a slot of its workflow. */
const GATES = ["TURN", "LIMIT"] as const;
export type Gate = (typeof GATES)[number];

/** The two meanings of `wake_at`. A query must repeat the condition to use its indexes. */
export const WANTS_WORKER = sql`wake_at is not null and gate is null and finished_at is null`;
export const OWES_FOLLOW_UP = sql`wake_at is not null and (gate is not null or finished_at is not null)`;

/** The executions of a deleted workflow are removed in batches, and are out of sight meanwhile. */
export const IS_IN_SIGHT = sql`workflow_id <> all(array(select gone.id from ${workflows} as gone where gone.is_deleted))`;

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
    /** When it needs a worker, if it has no owner. At a gate or after its end: when its follow-up is overdue. */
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
    /** As JSON. */
    labels: text("labels"),
    /** For a child: the executions above it, outermost first, and the node run of the last that waits for it. */
    ancestors: uuid("ancestors").array(),
    parentRun: integer("parent_run"),
    /** The earlier execution from which it takes results, and why. */
    basisId: uuid("basis_id"),
    basisKind: text("basis_kind", { enum: BASIS_KINDS }),
    /** A digest of the id of the node that its error names. */
    failedNode: text("failed_node"),
    gate: text("gate", { enum: GATES }),
    /** When it came to a gate, by the database's clock, so that the order holds across instances. */
    queuedAt: timestamp("queued_at", { withTimezone: true }),
    /** Its place among the runs that its workflow allows at once. */
    slot: integer("slot"),
    /** How many of its owners have died while its last event was `crashedSeq`. */
    crashes: integer("crashes"),
    crashedSeq: integer("crashed_seq"),
    /** True while it waits to be tried apart from others, in case it is what kills them. */
    isSuspect: boolean("is_suspect"),
  },
  (table) => [
    primaryKey({ name: "executions_pkey", columns: [table.tenant, table.id] }),
    index("executions_by_workflow").on(table.workflowId, table.id),
    index("executions_by_status").on(table.tenant, table.status, table.id).where(sql`status <> 'SUCCEEDED'`),
    index("executions_by_mode").on(table.tenant, table.mode, table.id).where(sql`mode <> 'PRODUCTION'`),
    index("executions_by_owner").on(table.owner).where(sql`owner is not null`),
    index("executions_by_wake_time").on(table.wakeAt).where(WANTS_WORKER),
    index("executions_in_lanes").on(table.tenant, table.workflowId, table.wakeAt).where(WANTS_WORKER),
    index("executions_by_follow_up").on(table.wakeAt).where(OWES_FOLLOW_UP),
    index("executions_on_trial").on(table.crashes, table.id).where(sql`is_suspect`),
    index("executions_by_conversation")
      .on(table.workflowId, table.conversationId, table.id)
      .where(sql`conversation_id is not null`),
    index("executions_before_turn")
      .on(table.workflowId, table.conversationId, table.queuedAt, table.id)
      .where(sql`gate = 'TURN' and status = 'QUEUED'`),
    index("executions_before_limit")
      .on(table.workflowId, table.queuedAt, table.id)
      .where(sql`gate = 'LIMIT' and status = 'QUEUED'`),
    uniqueIndex("executions_by_slot")
      .on(table.workflowId, table.slot)
      .where(sql`slot is not null and finished_at is null`),
    index("executions_by_parent")
      .on(sql`(ancestors[cardinality(ancestors)])`, table.id)
      .where(sql`ancestors is not null`),
    index("executions_by_basis").on(table.basisId, table.id).where(sql`basis_id is not null`),
    index("executions_by_failed_node").on(table.failedNode, table.id).where(sql`failed_node is not null`),
    uniqueIndex("executions_by_idempotency_key")
      .on(table.workflowId, table.idempotencyKey)
      .where(sql`idempotency_key is not null`),
  ],
);

/** Finds executions by label, in the order of their ids. */
export const executionLabels = schema.table(
  "execution_labels",
  {
    executionId: uuid("execution_id").notNull(),
    /** Of the tenant, the key and the value. */
    digest: text("digest").notNull(),
  },
  (table) => [
    primaryKey({ name: "execution_labels_pkey", columns: [table.executionId, table.digest] }),
    index("executions_by_label").on(table.digest, table.executionId),
  ],
);

/** Executions whose row has gone, and whose journal is still to go. */
export const deletedExecutions = schema.table("deleted_executions", { id: uuid("id").primaryKey() });
