import { batchedTexts, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { modelProviders } from "./tables/model-providers.js";

export type ModelProviderRow = typeof modelProviders.$inferSelect;

interface ProviderRef {
  tenant: string;
  name: string;
}

const SELECT_CONFIG = sql`
  select query.i::text, config from ${QUERIES} as query(i int, tenant text, name text),
  lateral (select config from ${modelProviders} where tenant = query.tenant and name = query.name limit 1) as provider`;

export class ModelProviderStore {
  private readonly selectConfig: (ref: ProviderRef) => Promise<string[]>;

  constructor(private readonly database: Database) {
    this.selectConfig = batchedTexts(database, SELECT_CONFIG);
  }

  async find(ref: ProviderRef): Promise<string | undefined> {
    const [config] = await this.selectConfig(ref);
    return config;
  }

  /** Gives the time of the change. */
  async put(tenant: string, name: string, config: string): Promise<Date> {
    const updatedAt = new Date();
    await this.database.orm
      .insert(modelProviders)
      .values({ tenant, name, config, updatedAt })
      .onConflictDoUpdate({ target: [modelProviders.tenant, modelProviders.name], set: { config, updatedAt } });
    return updatedAt;
  }

  /** Whether there was one. */
  async delete(tenant: string, name: string): Promise<boolean> {
    const where = and(eq(modelProviders.tenant, tenant), eq(modelProviders.name, name));
    const rows = await this.database.orm.delete(modelProviders).where(where).returning({ name: modelProviders.name });
    return rows.length > 0;
  }

  list(tenant: string): Promise<ModelProviderRow[]> {
    const { orm } = this.database;
    return orm.select().from(modelProviders).where(eq(modelProviders.tenant, tenant)).orderBy(modelProviders.name);
  }
}
