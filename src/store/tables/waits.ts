import { boolean, index, integer, primaryKey, sql, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** What node runs wait for at the moment. The commits that begin and end a wait keep it up to date. */
export const waits = schema.table(
  "waits",
  {
    executionId: uuid("execution_id").notNull(),
    workflowId: uuid("workflow_id").notNull(),
    since: instant("since").notNull(),
    expiresAt: instant("expires_at"),
    run: integer("run").notNull(),
    tenant: text("tenant").notNull(),
    kind: text("kind", { enum: ["question", "event", "child"] }).notNull(),
    /** The execution, after those above it. A question shows on all of them. */
    lineage: uuid("lineage").array().notNull(),
    /** The digest of an event's key. */
    eventKey: text("event_key"),
    /** What a question shows, as JSON. */
    question: text("question"),
    /** For a question: the digests of its execution's labels. */
    labels: text("labels").array(),
  },
  (table) => [
    primaryKey({ name: "waits_pkey", columns: [table.executionId, table.run] }),
    index("waits_for_events").on(table.tenant, table.eventKey).where(sql`kind = 'event'`),
    index("questions_by_age").on(table.tenant, table.since, table.executionId, table.run).where(sql`kind = 'question'`),
    index("questions_by_label").using("gin", table.labels).with({ fastupdate: "off" }).where(sql`labels is not null`),
    index("questions_by_root").on(sql`(lineage[1])`).where(sql`kind = 'question'`),
  ],
);

/** The first payload that was sent under each key. */
export const events = schema.table(
  "events",
  {
    sentAt: instant("sent_at").notNull(),
    /** Whether those who were waiting when it came have it. Whoever waits later looks for it. */
    delivered: boolean("delivered").notNull(),
    tenant: text("tenant").notNull(),
    /** A digest. */
    key: text("key").notNull(),
    payload: text("payload").notNull(),
  },
  (table) => [
    primaryKey({ name: "events_pkey", columns: [table.tenant, table.key] }),
    index("events_undelivered").on(table.sentAt).where(sql`not delivered`),
  ],
);
