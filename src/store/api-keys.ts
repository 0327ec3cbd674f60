import type { Column, SQL } from "drizzle-orm";
import type { Database } from "./database.js";
import { and, desc, eq, isNull, lt, sql } from "./drizzle.js";
import { apiKeys } from "./tables/api-keys.js";

export type ApiKeyRow = typeof apiKeys.$inferSelect;

/** Whose keys a query is about. Only the operator reaches those of all tenants. */
export type Owners = { tenant: string } | "all";

function ownedBy(owners: Owners): SQL | undefined {
  return owners === "all" ? undefined : eq(apiKeys.tenant, owners.tenant);
}

/** One parameter, however many values there are. */
function isAmong(column: Column, values: readonly string[], type: "text" | "uuid"): SQL {
  return sql`${column} in (select json_array_elements_text(${JSON.stringify(values)}::text::json)::${sql.raw(type)})`;
}

export class ApiKeyStore {
  constructor(private readonly database: Database) {}

  async insert(row: ApiKeyRow): Promise<void> {
    await this.database.orm.insert(apiKeys).values(row);
  }

  /** Of any tenant, since the key is what tells the tenant. */
  findUnrevoked(hashes: readonly string[]): Promise<ApiKeyRow[]> {
    const where = and(isAmong(apiKeys.hash, hashes, "text"), isNull(apiKeys.revokedAt));
    return this.database.orm.select().from(apiKeys).where(where);
  }

  /** Those of the ids whose keys are there and not revoked. */
  async unrevokedAmong(ids: readonly string[]): Promise<Set<string>> {
    const where = and(isAmong(apiKeys.id, ids, "uuid"), isNull(apiKeys.revokedAt));
    const rows = await this.database.orm.select({ id: apiKeys.id }).from(apiKeys).where(where);
    return new Set(rows.map(({ id }) => id));
  }

  /** Newest first. */
  list(owners: Owners, limit: number, before: string | undefined): Promise<ApiKeyRow[]> {
    const where = and(ownedBy(owners), before === undefined ? undefined : lt(apiKeys.id, before));
    return this.database.orm.select().from(apiKeys).where(where).orderBy(desc(apiKeys.id)).limit(limit);
  }

  /** False if it was revoked before, and undefined if there is no such key. */
  async revoke(owners: Owners, id: string): Promise<boolean | undefined> {
    const { orm } = this.database;
    const named = and(ownedBy(owners), eq(apiKeys.id, id));
    const revoked = await orm
      .update(apiKeys)
      .set({ revokedAt: new Date() })
      .where(and(named, isNull(apiKeys.revokedAt)))
      .returning({ id: apiKeys.id });
    if (revoked.length > 0) return true;
    const found = await orm.select({ id: apiKeys.id }).from(apiKeys).where(named);
    return found.length > 0 ? false : undefined;
  }
}
