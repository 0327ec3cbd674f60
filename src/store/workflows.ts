import type { SQL } from "drizzle-orm";
import { batched, batchedByRef, groupRows } from "./batching.js";
import type { Database } from "./database.js";
import { and, desc, eq, getTableColumns, lt, sql } from "./drizzle.js";
import { newId, type Ref } from "./ids.js";
import { versions, workflows } from "./tables/workflows.js";

export type WorkflowRow = typeof workflows.$inferSelect;
export type VersionRow = typeof versions.$inferSelect;

export interface VersionRef {
  tenant: string;
  workflowId: string;
  number: number;
}

export interface NewVersion {
  name: string;
  document: string;
  publish: boolean;
  loadedDigest?: string;
}

export class WorkflowStore {
  readonly find: (ref: Ref) => Promise<WorkflowRow | undefined>;
  readonly findVersion: (ref: VersionRef) => Promise<VersionRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(workflows, (where) => database.orm.select().from(workflows).where(where));
    this.findVersion = batched((refs) => this.selectVersions(refs));
  }

  async findByKey(tenant: string, key: string): Promise<WorkflowRow | undefined> {
    const where = and(eq(workflows.tenant, tenant), eq(workflows.key, key));
    const [row] = await this.database.orm.select().from(workflows).where(where);
    return row;
  }

  /** Newest first. */
  list(
    tenant: string,
    { limit, before, search }: { limit: number; before?: string; search?: string },
  ): Promise<WorkflowRow[]> {
    const where = and(
      eq(workflows.tenant, tenant),
      before === undefined ? undefined : lt(workflows.id, before),
      search === undefined ? undefined : sql`strpos(lower(${workflows.name}), lower(${search}::text)) > 0`,
    );
    return this.database.orm.select().from(workflows).where(where).orderBy(desc(workflows.id)).limit(limit);
  }

  /** Undefined if the key is taken. */
  create(tenant: string, version: NewVersion, key?: string): Promise<WorkflowRow | undefined> {
    const now = new Date();
    const { name, publish, loadedDigest } = version;
    const values = { id: newId(), tenant, name, key, loadedDigest, createdAt: now, updatedAt: now, revision: 1 };
    return this.withVersion(version, (transaction) =>
      transaction
        .insert(workflows)
        .values({ ...values, latestVersion: 1, publishedVersion: publish ? 1 : null })
        .onConflictDoNothing()
        .returning(),
    );
  }

  /** Undefined if there is no such workflow, or `baseVersion` is not its latest. */
  addVersion(ref: Ref, version: NewVersion, baseVersion?: number): Promise<WorkflowRow | undefined> {
    const { name, publish, loadedDigest } = version;
    const number = sql`${workflows.latestVersion} + 1`;
    return this.withVersion(version, (transaction) =>
      transaction
        .update(workflows)
        .set({
          ...changed(),
          name,
          loadedDigest,
          latestVersion: number,
          publishedVersion: publish ? number : undefined,
        })
        .where(and(named(ref), baseVersion === undefined ? undefined : eq(workflows.latestVersion, baseVersion)))
        .returning(),
    );
  }

  async publish(ref: Ref, publishedVersion: number): Promise<WorkflowRow | undefined> {
    const [row] = await this.database.orm
      .update(workflows)
      .set({ ...changed(), publishedVersion })
      .where(named(ref))
      .returning();
    return row;
  }

  private withVersion(
    { document }: NewVersion,
    write: (transaction: Database["orm"]) => Promise<WorkflowRow[]>,
  ): Promise<WorkflowRow | undefined> {
    return this.database.orm.transaction(async (transaction) => {
      const [row] = await write(transaction);
      if (row === undefined) return undefined;
      const { id: workflowId, tenant, latestVersion: number, updatedAt: createdAt } = row;
      await transaction.insert(versions).values({ workflowId, tenant, number, createdAt, document });
      return row;
    });
  }

  private async selectVersions(refs: readonly VersionRef[]): Promise<(VersionRow | undefined)[]> {
    const wanted = JSON.stringify(
      refs.map(({ tenant, workflowId, number }, i) => ({ i, t: tenant, w: workflowId, n: number })),
    );
    const rows = await this.database.orm
      .select({ index: sql<number>`wanted.i`, version: getTableColumns(versions) })
      .from(versions)
      .innerJoin(
        sql`json_to_recordset(${wanted}::text::json) as wanted(i int, t text, w uuid, n int)`,
        sql`(${versions.workflowId}, ${versions.number}, ${versions.tenant}) = (wanted.w, wanted.n, wanted.t)`,
      );
    return groupRows(refs, rows, (row) => row.index).map(([row]) => row?.version);
  }
}

function named({ tenant, id }: Ref): SQL | undefined {
  return and(eq(workflows.tenant, tenant), eq(workflows.id, id));
}

function changed(): { updatedAt: Date; revision: SQL } {
  return { updatedAt: new Date(), revision: sql`${workflows.revision} + 1` };
}
