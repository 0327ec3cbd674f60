import type { PgTimestampBuilderInitial } from "drizzle-orm/pg-core";
import { EXECUTION_MODES, EXECUTION_STATUSES } from "../engine/records.js";
import {
  foreignKey,
  index,
  integer,
  pgSchema,
  primaryKey,
  sql,
  text,
  timestamp,
  uniqueIndex,
  uuid,
} from "./drizzle.js";

// Users' JSON is kept as text: jsonb refuses NUL and reorders keys.
// The tables that every run writes have no foreign keys, which would cost a lookup and a row lock each.

// Not exported, or drizzle-kit would create it in a migration: the migrator makes it first, for its own table.
const schema = pgSchema("stepgraph");

function instant(name: string): PgTimestampBuilderInitial<string> {
  return timestamp(name, { withTimezone: true, precision: 3 });
}

export const workflows = schema.table(
  "workflows",
  {
    id: uuid("id").notNull(),
    createdAt: instant("created_at").notNull(),
    updatedAt: instant("updated_at").notNull(),
    /** Counts every change to the row. A start commits only if the revision that it saw still stands. */
    revision: integer("revision").notNull(),
    latestVersion: integer("latest_version").notNull(),
    publishedVersion: integer("published_version"),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** Names a workflow that was loaded from a file. */
    key: text("key"),
    /** Of that file as it was last loaded. */
    loadedDigest: text("loaded_digest"),
  },
  (table) => [
    primaryKey({ name: "workflows_pkey", columns: [table.tenant, table.id] }),
    uniqueIndex("workflows_by_key").on(table.tenant, table.key).where(sql`key is not null`),
  ],
);

export const versions = schema.table(
  "versions",
  {
    workflowId: uuid("workflow_id").notNull(),
    createdAt: instant("created_at").notNull(),
    number: integer("number").notNull(),
    tenant: text("tenant").notNull(),
    document: text("document").notNull(),
  },
  (table) => [
    primaryKey({ name: "versions_pkey", columns: [table.workflowId, table.number] }),
    foreignKey({
      name: "versions_workflow",
      columns: [table.tenant, table.workflowId],
      foreignColumns: [workflows.tenant, workflows.id],
    }).onDelete("cascade"),
  ],
);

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
    /** When its next timer falls due, if it has no owner. */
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
  },
  (table) => [
    primaryKey({ name: "executions_pkey", columns: [table.tenant, table.id] }),
    index("executions_by_workflow").on(table.workflowId, table.id),
    index("executions_by_status").on(table.tenant, table.status, table.id).where(sql`status <> 'SUCCEEDED'`),
    index("executions_by_owner").on(table.owner).where(sql`owner is not null`),
    index("executions_by_wake_time").on(table.wakeAt).where(sql`wake_at is not null`),
    uniqueIndex("executions_by_idempotency_key")
      .on(table.workflowId, table.idempotencyKey)
      .where(sql`idempotency_key is not null`),
  ],
);

/** Each row is a chunk of consecutive records. `lastSeq` and `position` are those of its last. */
export const journal = schema.table(
  "journal",
  {
    executionId: uuid("execution_id").notNull(),
    lastSeq: integer("last_seq").notNull(),
    position: integer("position").notNull(),
    tenant: text("tenant").notNull(),
    /** What the chunk holds, so that a reader can pass it over. Null in the first chunks, which are always read. */
    tags: text("tags").array(),
    records: text("records").notNull(),
  },
  (table) => [primaryKey({ name: "journal_pkey", columns: [table.executionId, table.lastSeq, table.position] })],
);

/** Large values, stored once for each execution under a digest of their text. */
export const journalValues = schema.table(
  "journal_values",
  {
    executionId: uuid("execution_id").notNull(),
    digest: text("digest").notNull(),
    tenant: text("tenant").notNull(),
    value: text("value").notNull(),
  },
  (table) => [primaryKey({ name: "journal_values_pkey", columns: [table.executionId, table.digest] })],
);

export const debugSessions = schema.table(
  "debug_sessions",
  {
    id: uuid("id").notNull(),
    executionId: uuid("execution_id").notNull(),
    createdAt: instant("created_at").notNull(),
    tenant: text("tenant").notNull(),
  },
  (table) => [primaryKey({ name: "debug_sessions_pkey", columns: [table.tenant, table.id] })],
);

export const secrets = schema.table(
  "secrets",
  {
    updatedAt: instant("updated_at").notNull(),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** Nonce, tag and ciphertext, in base64. */
    sealed: text("sealed").notNull(),
  },
  (table) => [primaryKey({ name: "secrets_pkey", columns: [table.tenant, table.name] })],
);
