import { customType, primaryKey, text } from "../drizzle.js";
import { instant, schema } from "../schema.js";

const bytea = customType<{ data: Uint8Array }>({ dataType: () => "bytea" });

/** The bytes of a file, once for each tenant. Its name and type travel in the references to it. */
export const files = schema.table(
  "files",
  {
    /** When it was last written. */
    storedAt: instant("stored_at").notNull(),
    tenant: text("tenant").notNull(),
    digest: text("digest").notNull(),
    bytes: bytea("bytes").notNull(),
  },
  (table) => [primaryKey({ name: "files_pkey", columns: [table.tenant, table.digest] })],
);
