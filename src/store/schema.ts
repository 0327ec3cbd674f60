import type { PgTimestampBuilderInitial } from "drizzle-orm/pg-core";
import { pgSchema, timestamp } from "./drizzle.js";

// Users' JSON is kept as text: jsonb refuses NUL and reorders keys.
// The tables that runs write have no foreign keys, which would cost a lookup and a row lock each.

/** Kept out of tables/, or drizzle-kit would create it in a migration: the migrator makes it first, for its own table. */
export const schema = pgSchema("stepgraph");

export function instant(name: string): PgTimestampBuilderInitial<string> {
  return timestamp(name, { withTimezone: true, precision: 3 });
}
