import { AUDIT_ACTIONS, AUDIT_OUTCOMES } from "../audit-terms.js";
import { index, primaryKey, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** It names things as text and holds nothing of them, so its rows stay when those are deleted. */
export const auditEntries = schema.table(
  "audit_entries",
  {
    /** Begins with `at`, so a range of times is a range of ids. */
    id: uuid("id").notNull(),
    at: instant("at").notNull(),
    tenant: text("tenant").notNull(),
    action: text("action", { enum: AUDIT_ACTIONS }).notNull(),
    outcome: text("outcome", { enum: AUDIT_OUTCOMES }).notNull(),
    actor: text("actor").notNull(),
    keyName: text("key_name"),
    target: text("target"),
    detail: text("detail"),
    errorCode: text("error_code"),
  },
  (table) => [
    primaryKey({ name: "audit_entries_pkey", columns: [table.tenant, table.id] }),
    index("audit_entries_by_action").on(table.tenant, table.action, table.id),
    index("audit_entries_by_outcome").on(table.tenant, table.outcome, table.id),
    index("audit_entries_by_actor").on(table.tenant, table.actor, table.id),
    index("audit_entries_by_target").on(table.tenant, table.target, table.id),
  ],
);
