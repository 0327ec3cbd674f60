import { foreignKey, index, integer, primaryKey, text, uniqueIndex, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";
import { workflows } from "./workflows.js";

/** The schedules of published versions. The transaction that publishes one writes them. */
export const schedules = schema.table(
  "schedules",
  {
    workflowId: uuid("workflow_id").notNull(),
    lastExecutionId: uuid("last_execution_id"),
    /** Null once the pattern has no tick left. */
    nextAt: instant("next_at"),
    /** Its place among the version's schedules. */
    slot: integer("slot").notNull(),
    tenant: text("tenant").notNull(),
    cron: text("cron").notNull(),
    timezone: text("timezone").notNull(),
  },
  (table) => [
    primaryKey({ name: "schedules_pkey", columns: [table.workflowId, table.slot] }),
    index("schedules_by_time").on(table.nextAt),
    foreignKey({
      name: "schedules_workflow",
      columns: [table.tenant, table.workflowId],
      foreignColumns: [workflows.tenant, workflows.id],
    }).onDelete("cascade"),
  ],
);

/** URLs that take one request each. */
export const webhookTests = schema.table(
  "webhook_tests",
  {
    id: uuid("id").notNull(),
    workflowId: uuid("workflow_id").notNull(),
    executionId: uuid("execution_id"),
    debugSessionId: uuid("debug_session_id"),
    expiresAt: instant("expires_at").notNull(),
    tenant: text("tenant").notNull(),
    token: text("token").notNull(),
    mode: text("mode", { enum: ["MANUAL", "DEBUG"] }).notNull(),
    /** An OPEN one has expired once its time is past. */
    status: text("status", { enum: ["OPEN", "CAUGHT", "CANCELLED"] }).notNull(),
    /** Why the last request was turned away, as JSON. */
    refusal: text("refusal"),
  },
  (table) => [
    primaryKey({ name: "webhook_tests_pkey", columns: [table.tenant, table.id] }),
    uniqueIndex("webhook_tests_by_token").on(table.token),
    index("webhook_tests_by_expiry").on(table.expiresAt),
    foreignKey({
      name: "webhook_tests_workflow",
      columns: [table.tenant, table.workflowId],
      foreignColumns: [workflows.tenant, workflows.id],
    }).onDelete("cascade"),
  ],
);
