import { integer, primaryKey, text, uuid } from "../drizzle.js";
import { schema } from "../schema.js";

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

/** The folded state of a long execution that is at rest. It only saves time, and may be deleted at any moment. */
export const checkpoints = schema.table("checkpoints", {
  executionId: uuid("execution_id").primaryKey(),
  position: integer("position").notNull(),
  format: integer("format").notNull(),
  tenant: text("tenant").notNull(),
  snapshot: text("snapshot").notNull(),
});
