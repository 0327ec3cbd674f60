import { boolean, index, integer, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** The processes that share this database. One that has no row here owns nothing. */
export const instances = schema.table("instances", {
  id: uuid("id").primaryKey(),
  /** By the database's clock. Each heartbeat puts it off; once it has passed, the instance counts as dead. */
  expiresAt: instant("expires_at").notNull(),
  /** Whether it runs executions. */
  isWorker: boolean("is_worker").notNull(),
  /** Tells whether two instances have the same secret key, and nothing else of it. */
  keyCheck: text("key_check").notNull(),
});

/** A command for an execution that another instance runs, from its sending until its sender has read the outcome. */
export const commands = schema.table(
  "commands",
  {
    id: uuid("id").primaryKey(),
    executionId: uuid("execution_id").notNull(),
    /** It holds only for this owner, under this epoch. */
    owner: uuid("owner").notNull(),
    sentAt: instant("sent_at").notNull(),
    epoch: integer("epoch").notNull(),
    tenant: text("tenant").notNull(),
    body: text("body").notNull(),
    /** Null until the owner has dealt with it. */
    outcome: text("outcome"),
  },
  (table) => [index("commands_by_owner").on(table.owner)],
);
