import type { Database } from "./database.js";
import { and, eq, lt } from "./drizzle.js";
import { telegramMarks } from "./tables/telegram.js";

/** Telegram keeps an update for a day, and may use its id again after a quiet week. */
const LIFETIME_MS = 3 * 24 * 60 * 60 * 1000;

export class TelegramMarkStore {
  constructor(private readonly database: Database) {}

  async find(tenant: string, name: string): Promise<string | undefined> {
    const where = and(eq(telegramMarks.tenant, tenant), eq(telegramMarks.name, name));
    const [row] = await this.database.orm.select().from(telegramMarks).where(where);
    return row?.note;
  }

  /** The first note under a name stands. Gives that one. */
  async put(tenant: string, name: string, note: string, isLasting = false): Promise<string> {
    const expiresAt = isLasting ? null : new Date(Date.now() + LIFETIME_MS);
    const [row] = await this.database.orm
      .insert(telegramMarks)
      .values({ tenant, name, note, expiresAt })
      .onConflictDoUpdate({ target: [telegramMarks.tenant, telegramMarks.name], set: { tenant } })
      .returning();
    return row?.note ?? note;
  }

  /** Of all tenants. */
  async deleteExpired(): Promise<void> {
    await this.database.orm.delete(telegramMarks).where(lt(telegramMarks.expiresAt, new Date()));
  }
}
