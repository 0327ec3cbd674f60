import { customType, index, integer, primaryKey, sql, text, uuid } from "../drizzle.js";
import { schema } from "../schema.js";

const multirange = customType<{ data: string }>({ dataType: () => "int4multirange" });
const jsonb = customType<{ data: unknown }>({ dataType: () => "jsonb" });

/**
 * Each row is a chunk of consecutive records. `lastSeq` and `position` are those of its last.
 * A ninth column would lengthen the header of every row by eight bytes.
 */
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
    /** The rounds that a tagged chunk's records are in, as `roundMark`s. Null if they are all at the top level. */
    rounds: multirange("rounds"),
    /** A `Span`: what the chunks before this one hold. */
    span: jsonb("span"),
  },
  (table) => [
    primaryKey({ name: "journal_pkey", columns: [table.executionId, table.lastSeq, table.position] }),
    index("journal_spans")
      .on(table.executionId, sql`((span->>'level')::int)`, table.lastSeq)
      .where(sql`span is not null`),
  ],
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
