import { EXECUTION_MODES } from "../../engine/records.js";
import { integer, primaryKey, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** Manual runs have conversations of their own, so that trying a workflow changes nothing for its users. */
export const conversations = schema.table(
  "conversations",
  {
    workflowId: uuid("workflow_id").notNull(),
    /** The execution whose turn it is. */
    current: uuid("current"),
    updatedAt: instant("updated_at").notNull(),
    /** Counts the changes of `current`. Each is made only if the count that it was based on still stands. */
    turn: integer("turn").notNull(),
    tenant: text("tenant").notNull(),
    id: text("id").notNull(),
    mode: text("mode", { enum: EXECUTION_MODES }).notNull(),
    /** As its last successful run left them. */
    variables: text("variables").notNull(),
  },
  (table) => [primaryKey({ name: "conversations_pkey", columns: [table.workflowId, table.mode, table.id] })],
);
