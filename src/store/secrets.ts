import { batchedTexts, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { secrets } from "./tables/secrets.js";

export type SecretRow = typeof secrets.$inferSelect;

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

  async find(ref: SecretRef): Promise<Omit<SecretRow, "updatedAt"> | undefined> {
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

  /** Any tenant's, to try a key on. */
  async findAny(): Promise<SecretRow | undefined> {
    const [row] = await this.database.orm.select().from(secrets).limit(1);
    return row;
  }
}
