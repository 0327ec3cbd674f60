import type { SQL } from "drizzle-orm";
import type { Database } from "./database.js";
import { and, eq } from "./drizzle.js";
import { files } from "./tables/files.js";

function named(tenant: string, digest: string): SQL | undefined {
  return and(eq(files.tenant, tenant), eq(files.digest, digest));
}

export class FileStore {
  constructor(private readonly database: Database) {}

  async find(tenant: string, digest: string): Promise<Uint8Array | undefined> {
    const [row] = await this.database.orm.select({ bytes: files.bytes }).from(files).where(named(tenant, digest));
    return row?.bytes;
  }

  /** Bytes that are there already aren't sent again. */
  async put(tenant: string, digest: string, bytes: Uint8Array): Promise<void> {
    const { orm } = this.database;
    const storedAt = new Date();
    const renewed = await orm
      .update(files)
      .set({ storedAt })
      .where(named(tenant, digest))
      .returning({ digest: files.digest });
    if (renewed.length === 0) await orm.insert(files).values({ tenant, digest, bytes, storedAt }).onConflictDoNothing();
  }
}
