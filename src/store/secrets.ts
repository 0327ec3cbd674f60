import { batchedTexts, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { secrets } from "./tables/secrets.js";

export type SecretRow = typeof secrets.$inferSelect;

export type SealedSecret = Omit<SecretRow, "updatedAt">;

interface SecretRef {
  tenant: string;
  name: string;
}

const SELECT_SEALED = sql`
  select query.i::text, sealed from ${QUERIES} as query(i int, tenant text, name text),
  lateral (select sealed from ${secrets} where tenant = query.tenant and name = query.name limit 1) as secret`;

export class SecretStore {
  private readonly selectSealed: (ref: SecretRef) => Promise<string[]>;

  constructor(private readonly database: Database) {
    this.selectSealed = batchedTexts(database, SELECT_SEALED);
  }

  async find(ref: SecretRef): Promise<SealedSecret | undefined> {
    const [sealed] = await this.selectSealed(ref);
    return sealed === undefined ? undefined : { ...ref, sealed };
  }

  async put(tenant: string, name: string, sealed: string): Promise<void> {
    const updatedAt = new Date();
    await this.database.orm
      .insert(secrets)
      .values({ tenant, name, sealed, updatedAt })
      .onConflictDoUpdate({ target: [secrets.tenant, secrets.name], set: { sealed, updatedAt } });
  }

  /** Whether there was one. */
  async delete(tenant: string, name: string): Promise<boolean> {
    const where = and(eq(secrets.tenant, tenant), eq(secrets.name, name));
    const rows = await this.database.orm.delete(secrets).where(where).returning({ name: secrets.name });
    return rows.length > 0;
  }

  list(tenant: string): Promise<SecretRow[]> {
    return this.database.orm.select().from(secrets).where(eq(secrets.tenant, tenant)).orderBy(secrets.name);
  }

  /** Of all tenants: some whose key has none of these checks. */
  listSealedByOthers(checks: string[], limit: number): Promise<SecretRow[]> {
    const isOther = checks.map((check) => sql`not starts_with(${secrets.sealed}, ${check})`);
    return this.database.orm
      .select()
      .from(secrets)
      .where(and(...isOther))
      .limit(limit);
  }

  /** Of all tenants. One that has been set since it was read keeps its new value. */
  async reseal(rows: (SealedSecret & { anew: string })[]): Promise<void> {
    await this.database.orm.execute(sql`
      update ${secrets} as stored set sealed = given.anew
      from json_to_recordset(${JSON.stringify(rows)}::text::json) as given(tenant text, name text, sealed text, anew text)
      where (stored.tenant, stored.name, stored.sealed) = (given.tenant, given.name, given.sealed)`);
  }
}
