import { primaryKey, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

export const debugSessions = schema.table(
  "debug_sessions",
  {
    id: uuid("id").notNull(),
    executionId: uuid("execution_id").notNull(),
    createdAt: instant("created_at").notNull(),
    tenant: text("tenant").notNull(),
    /** As JSON. */
    breakpoints: text("breakpoints").notNull(),
  },
  (table) => [primaryKey({ name: "debug_sessions_pkey", columns: [table.tenant, table.id] })],
);
