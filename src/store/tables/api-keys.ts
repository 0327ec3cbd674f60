import { index, text, uniqueIndex, uuid } from "../drizzle.js";
import { instant, schema } from "../schema.js";

export const apiKeys = schema.table(
  "api_keys",
  {
    id: uuid("id").primaryKey(),
    createdAt: instant("created_at").notNull(),
    expiresAt: instant("expires_at"),
    revokedAt: instant("revoked_at"),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** With a space between them. */
    scopes: text("scopes").notNull(),
    /** The secret's SHA-256. It has 192 random bits, so a slow hash would add nothing. */
    hash: text("hash").notNull(),
  },
  (table) => [uniqueIndex("api_keys_by_hash").on(table.hash), index("api_keys_by_tenant").on(table.tenant, table.id)],
);
