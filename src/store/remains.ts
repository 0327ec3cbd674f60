import type { SQL } from "drizzle-orm";
import type { PgTable } from "drizzle-orm/pg-core";
import type { Database } from "./database.js";
import { dropExecutions, fenceOut } from "./deletions.js";
import { and, eq, inArray, sql } from "./drizzle.js";
import type { Ref } from "./ids.js";
import { arrayOf, rowsOf } from "./rows.js";
import { conversations } from "./tables/conversations.js";
import { deletedExecutions, executions } from "./tables/executions.js";
import { checkpoints, journal, journalValues } from "./tables/journal.js";
import { waits } from "./tables/waits.js";
import { versions, workflows } from "./tables/workflows.js";

export const EXECUTIONS_PER_BATCH = 200;

/** The tables with an `execution_id`, and how many rows of each a statement removes. A value may have megabytes. */
const PARTS: [PgTable, number][] = [
  [journal, 500],
  [journalValues, 100],
  [checkpoints, 20],
  [waits, 500],
];

/** Removes what deletions have taken out of sight. Each step is small, and safe to repeat and on several instances. */
export class RemainsStore {
  constructor(private readonly database: Database) {}

  /** Of all tenants. False if nothing was left. */
  async removeSome(): Promise<boolean> {
    if (await this.removeJournals()) return true;
    const [workflow] = await this.database.orm
      .select({ tenant: workflows.tenant, id: workflows.id })
      .from(workflows)
      .where(sql`is_deleted`)
      .limit(1);
    if (workflow) await this.removeOf(workflow);
    return workflow !== undefined;
  }

  private async removeJournals(): Promise<boolean> {
    const { orm } = this.database;
    const noted = await orm.select().from(deletedExecutions).orderBy(deletedExecutions.id).limit(EXECUTIONS_PER_BATCH);
    if (noted.length === 0) return false;
    const ids = noted.map(({ id }) => id);
    for (const [table, limit] of PARTS) {
      if (await this.removeRows(table, sql`execution_id = any(${arrayOf(ids, "uuid")})`, limit)) return true;
    }
    await orm.delete(deletedExecutions).where(inArray(deletedExecutions.id, ids));
    return true;
  }

  private async removeOf({ tenant, id }: Ref): Promise<void> {
    const { orm } = this.database;
    const runs = await orm
      .select({ id: executions.id })
      .from(executions)
      .where(eq(executions.workflowId, id))
      .limit(EXECUTIONS_PER_BATCH);
    if (runs.length > 0) {
      const ids = runs.map((run) => run.id);
      await fenceOut(this.database, tenant, ids);
      return dropExecutions(orm, tenant, ids);
    }
    for (const table of [conversations, versions]) {
      if (await this.removeRows(table, sql`workflow_id = ${id}::uuid`, 100)) return;
    }
    // Its pins go with it.
    await orm.delete(workflows).where(and(eq(workflows.tenant, tenant), eq(workflows.id, id)));
  }

  /** Whether more may be left. It counts the rows that it picked, of which another instance may have removed some. */
  private async removeRows(table: PgTable, which: SQL, limit: number): Promise<boolean> {
    const [row] = await rowsOf<{ count: number }>(
      this.database.orm,
      sql`with picked as materialized (select ctid as place from ${table} where ${which} limit ${limit}::int),
        gone as (delete from ${table} where ctid = any(array(select place from picked)))
      select count(*)::int as count from picked`,
    );
    return row?.count === limit;
  }
}
