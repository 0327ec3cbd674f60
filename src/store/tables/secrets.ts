import { primaryKey, text } from "../drizzle.js";
import { instant, schema } from "../schema.js";

export const secrets = schema.table(
  "secrets",
  {
    updatedAt: instant("updated_at").notNull(),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** The check of its key and a colon; then nonce, tag and ciphertext, in base64. */
    sealed: text("sealed").notNull(),
  },
  (table) => [primaryKey({ name: "secrets_pkey", columns: [table.tenant, table.name] })],
);
