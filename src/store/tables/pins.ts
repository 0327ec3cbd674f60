import { foreignKey, primaryKey, text, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";
import { workflows } from "./workflows.js";

/** A node's fixed output, kept beside the workflow's versions. */
export const pins = schema.table(
  "pins",
  {
    workflowId: uuid("workflow_id").notNull(),
    pinnedAt: instant("pinned_at").notNull(),
    tenant: text("tenant").notNull(),
    /** A digest of the node's id, which may be any text. */
    node: text("node").notNull(),
    /** The node's id, the output and the ports, as JSON. */
    pin: text("pin").notNull(),
  },
  (table) => [
    primaryKey({ name: "pins_pkey", columns: [table.workflowId, table.node] }),
    foreignKey({
      name: "pins_workflow",
      columns: [table.tenant, table.workflowId],
      foreignColumns: [workflows.tenant, workflows.id],
    }).onDelete("cascade"),
  ],
);
