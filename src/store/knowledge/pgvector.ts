import type { Database } from "../database.js";
import { isTransient, sqlStateOf } from "../drivers/errors.js";
import { sql } from "../drizzle.js";
import { rowsOf } from "../rows.js";

/** Where the extension is, or why it can't be used. */
export type VectorSupport = { schema: string } | { problem: string };

/** A search asks again after this long whether the extension has been installed. */
const RECHECK_MS = 60_000;

const NOT_INSTALLED = "this PostgreSQL server does not have the pgvector extension. Install it on the server";
const NO_RIGHT =
  "the database's user may not create the pgvector extension. Have an administrator run CREATE EXTENSION vector in " +
  "this database";

/** The extension is created only when a base first needs it. */
export class Pgvector {
  private last: { support: VectorSupport; at: number } | undefined;

  constructor(private readonly database: Database) {}

  async recent(): Promise<VectorSupport> {
    const { last } = this;
    return last && performance.now() - last.at < RECHECK_MS ? last.support : this.check();
  }

  async check(): Promise<VectorSupport> {
    const support = (await this.find()) ?? (await this.create());
    this.last = { support, at: performance.now() };
    return support;
  }

  /** Undefined if it could be created. */
  private async find(): Promise<VectorSupport | undefined> {
    const [found] = await rowsOf<{ schema: string | null; mayUse: boolean | null }>(
      this.database.orm,
      sql`
        select nspname::text as schema, has_schema_privilege(space.oid, 'usage') as "mayUse"
        from pg_available_extensions
        left join pg_extension on extname = name left join pg_namespace as space on space.oid = extnamespace
        where name = 'vector'`,
    );
    if (found === undefined) return { problem: NOT_INSTALLED };
    const { schema, mayUse } = found;
    if (schema === null) return undefined;
    if (mayUse) return { schema };
    return { problem: `the database's user may not use the schema "${schema}", which holds pgvector. Grant it USAGE` };
  }

  private async create(): Promise<VectorSupport> {
    try {
      await this.database.orm.execute(sql`create extension if not exists vector`);
    } catch (error) {
      // Any other refusal is a lack of rights, or a race that another process won.
      if (isTransient(error) || sqlStateOf(error) === undefined) throw error;
    }
    return (await this.find()) ?? { problem: NO_RIGHT };
  }
}
