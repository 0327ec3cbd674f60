import { boolean, foreignKey, index, integer, primaryKey, sql, text, uniqueIndex, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

export const workflows = schema.table(
  "workflows",
  {
    id: uuid("id").notNull(),
    createdAt: instant("created_at").notNull(),
    updatedAt: instant("updated_at").notNull(),
    archivedAt: instant("archived_at"),
    /** Counts every change to the row. A start commits only if the revision that it saw still stands. */
    revision: integer("revision").notNull(),
    latestVersion: integer("latest_version").notNull(),
    publishedVersion: integer("published_version"),
    /** While it is archived: the version that was published, and will be again. */
    shelvedVersion: integer("shelved_version"),
    /** The revision at which a deletion closed it. See `store/closings.ts`. */
    closedSince: integer("closed_since"),
    /** The row stays, under no name, until its last execution has gone. */
    isDeleted: boolean("is_deleted").notNull().default(false),
    /** Whether its published version has a trigger that a process must keep listening for. */
    listens: boolean("listens").notNull().default(false),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** The starts that must reopen it first: those that build on an earlier execution, or all. */
    closedTo: text("closed_to", { enum: ["REUSE", "ALL"] }),
    /** A name that can stand for its id. One that was loaded from a file has that file's name. */
    key: text("key"),
    /** Of that file as it was last loaded. */
    loadedDigest: text("loaded_digest"),
    /** The end of its webhook's URL. It outlasts versions, so that no sender has to be told of a new one. */
    webhookToken: text("webhook_token").notNull(),
  },
  (table) => [
    primaryKey({ name: "workflows_pkey", columns: [table.tenant, table.id] }),
    uniqueIndex("workflows_by_key").on(table.tenant, table.key).where(sql`key is not null`),
    index("workflows_listening").on(table.id).where(sql`listens`),
    index("workflows_deleted").on(table.id).where(sql`is_deleted`),
    uniqueIndex("workflows_by_webhook_token").on(table.webhookToken),
  ],
);

export const versions = schema.table(
  "versions",
  {
    workflowId: uuid("workflow_id").notNull(),
    createdAt: instant("created_at").notNull(),
    number: integer("number").notNull(),
    tenant: text("tenant").notNull(),
    document: text("document").notNull(),
  },
  (table) => [
    primaryKey({ name: "versions_pkey", columns: [table.workflowId, table.number] }),
    foreignKey({
      name: "versions_workflow",
      columns: [table.tenant, table.workflowId],
      foreignColumns: [workflows.tenant, workflows.id],
    }).onDelete("cascade"),
  ],
);
