import { primaryKey, text } from "../drizzle.js";
import { instant, schema } from "../schema.js";

export const modelProviders = schema.table(
  "model_providers",
  {
    updatedAt: instant("updated_at").notNull(),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    /** JSON. It names its secrets, and holds no key. */
    config: text("config").notNull(),
  },
  (table) => [primaryKey({ name: "model_providers_pkey", columns: [table.tenant, table.name] })],
);
