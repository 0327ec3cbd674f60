import { index, primaryKey, sql, text } from "../drizzle.js";
import { instant, schema } from "../schema.js";

/** What a bot has done already, so that neither a repeated update nor a crash makes it do so again. */
export const telegramMarks = schema.table(
  "telegram_marks",
  {
    /** When it is no longer needed; null for as long as its question may be open. */
    expiresAt: instant("expires_at"),
    tenant: text("tenant").notNull(),
    name: text("name").notNull(),
    note: text("note").notNull(),
  },
  (table) => [
    primaryKey({ name: "telegram_marks_pkey", columns: [table.tenant, table.name] }),
    index("telegram_marks_by_expiry").on(table.expiresAt).where(sql`expires_at is not null`),
  ],
);
