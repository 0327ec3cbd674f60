import { index, integer, type PgTimestampBuilderInitial, pgSchema, text, timestamp, uuid } from "drizzle-orm/pg-core";

// Users' JSON is kept as text: jsonb refuses NUL and reorders keys.
// Fixed-width columns come first, widest first, so that rows carry no padding.

// Not exported, or drizzle-kit would create it in a migration: the migrator makes it first, for its own table.
const schema = pgSchema("stepgraph");

function instant(name: string): PgTimestampBuilderInitial<string> {
  return timestamp(name, { withTimezone: true, precision: 3 });
}

export const workflows = schema.table(
  "workflows",
  {
    id: uuid("id").primaryKey(),
    createdAt: instant("created_at").notNull(),
    updatedAt: instant("updated_at").notNull(),
    latestVersion: integer("latest_version").notNull(),
    publishedVersion: integer("published_version"),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
  },
  (table) => [index("workflows_by_tenant").on(table.tenant, table.id)],
);
