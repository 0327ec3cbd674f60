import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import { rowsOf } from "../rows.js";
import { knowledgeBases as bases, knowledgeDocuments as documents } from "../tables/knowledge.js";
import { inMs } from "./rows.js";

/** Marks the bases that a folder is filling for the first time, so that every instance's searches know. */
export class FillingStore {
  constructor(private readonly database: Database) {}

  /** False if a folder has filled it before: it then answers from what it holds. */
  async begin(baseId: string, ms: number): Promise<boolean> {
    const rows = await rowsOf(
      this.database.orm,
      sql`
        update ${bases} set filling_until = ${inMs(ms)}
        where id = ${baseId} and (
          filling_until is not null or not exists (select from ${documents} where base_id = ${baseId} and is_loaded))
        returning 1`,
    );
    return rows.length > 0;
  }

  /** Says that more files may come for that long. */
  async expect(baseId: string, ms: number): Promise<void> {
    await this.database.orm.execute(
      sql`update ${bases} set filling_until = ${inMs(ms)} where id = ${baseId} and filling_until is not null`,
    );
  }

  /** Takes the mark off if no more files come and all are indexed. Whether it is off. */
  async settle(baseId: string): Promise<boolean> {
    const unfinished = await rowsOf(
      this.database.orm,
      sql`
        with settled as (
          update ${bases} set filling_until = null
          where id = ${baseId} and filling_until <= now()
            and not exists (select from ${documents} where base_id = ${baseId} and is_loaded and due_at is not null)
          returning id
        )
        select 1 from ${bases} where id = ${baseId} and filling_until is not null and not exists (select from settled)`,
    );
    return unfinished.length === 0;
  }
}
