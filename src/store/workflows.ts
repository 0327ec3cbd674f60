import type { SQL } from "drizzle-orm";
import { batched, batchedByRef, groupRows } from "./batching.js";
import type { Database } from "./database.js";
import { and, desc, eq, getTableColumns, inArray, lt, sql } from "./drizzle.js";
import { isId, newId, type Ref } from "./ids.js";
import { type NewSchedule, replaceSchedules } from "./schedules.js";
import { versions, workflows } from "./tables/workflows.js";
import { isToken, newToken } from "./tokens.js";

export type WorkflowRow = typeof workflows.$inferSelect;
export type VersionRow = typeof versions.$inferSelect;

export interface VersionRef {
  tenant: string;
  workflowId: string;
  number: number;
}

/** What publishing a version sets going, in place of the last one's. */
export interface LiveTriggers {
  schedules: NewSchedule[];
  listens: boolean;
}

export interface NewVersion {
  name: string;
  document: string;
  publish: boolean;
  triggers: LiveTriggers;
  loadedDigest?: string;
}

export class WorkflowStore {
  readonly find: (ref: Ref) => Promise<WorkflowRow | undefined>;
  readonly findVersion: (ref: VersionRef) => Promise<VersionRow | undefined>;
  /** Of all tenants. */
  readonly findByWebhookToken: (token: string) => Promise<WorkflowRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(workflows, (where) => database.orm.select().from(workflows).where(where));
    this.findVersion = batched((refs) => this.selectVersions(refs));
    const byToken = batched(async (tokens: readonly string[]) => {
      const rows = await database.orm.select().from(workflows).where(inArray(workflows.webhookToken, tokens));
      const found = new Map(rows.map((row) => [row.webhookToken, row]));
      return tokens.map((token) => found.get(token));
    });
    this.findByWebhookToken = async (token) => (isToken(token) ? byToken(token) : undefined);
  }

  async findByKey(tenant: string, key: string): Promise<WorkflowRow | undefined> {
    const where = and(eq(workflows.tenant, tenant), eq(workflows.key, key));
    const [row] = await this.database.orm.select().from(workflows).where(where);
    return row;
  }

  /** Of all tenants. */
  listListening(): Promise<WorkflowRow[]> {
    return this.database.orm.select().from(workflows).where(sql`listens`);
  }

  /** The ids and keys of the workflows that have one of these for their id or key. */
  async findNames(tenant: string, names: string[]): Promise<Set<string | null>> {
    const keys = [...new Set(names)].filter((name) => !name.includes("\0"));
    const isNamed = sql`(${inArray(workflows.id, keys.filter(isId))} or ${inArray(workflows.key, keys)})`;
    const rows = await this.database.orm
      .select({ id: workflows.id, key: workflows.key })
      .from(workflows)
      .where(and(eq(workflows.tenant, tenant), isNamed));
    return new Set(rows.flatMap(({ id, key }) => [id, key]));
  }

  /** Newest first. */
  list(
    tenant: string,
    { limit, before, search, isPublished }: { limit: number; before?: string; search?: string; isPublished?: true },
  ): Promise<WorkflowRow[]> {
    const where = and(
      eq(workflows.tenant, tenant),
      before === undefined ? undefined : lt(workflows.id, before),
      isPublished && sql`${workflows.publishedVersion} is not null`,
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
        .values({
          ...values,
          webhookToken: newToken(),
          latestVersion: 1,
          publishedVersion: publish ? 1 : null,
          listens: publish && version.triggers.listens,
        })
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
          listens: publish ? version.triggers.listens : undefined,
        })
        .where(and(named(ref), baseVersion === undefined ? undefined : eq(workflows.latestVersion, baseVersion)))
        .returning(),
    );
  }

  /** With null, no version is published. */
  publish(
    ref: Ref,
    publishedVersion: number | null,
    { schedules, listens }: LiveTriggers,
  ): Promise<WorkflowRow | undefined> {
    return this.database.orm.transaction(async (transaction) => {
      const [row] = await transaction
        .update(workflows)
        .set({ ...changed(), publishedVersion, listens })
        .where(named(ref))
        .returning();
      if (row) await replaceSchedules(transaction, row, schedules);
      return row;
    });
  }

  async replaceWebhookToken(ref: Ref): Promise<WorkflowRow | undefined> {
    const [row] = await this.database.orm
      .update(workflows)
      .set({ revision: changed().revision, webhookToken: newToken() })
      .where(named(ref))
      .returning();
    return row;
  }

  private withVersion(
    { document, publish, triggers: { schedules } }: NewVersion,
    write: (transaction: Database["orm"]) => Promise<WorkflowRow[]>,
  ): Promise<WorkflowRow | undefined> {
    return this.database.orm.transaction(async (transaction) => {
      const [row] = await write(transaction);
      if (row === undefined) return undefined;
      const { id: workflowId, tenant, latestVersion: number, updatedAt: createdAt } = row;
      await transaction.insert(versions).values({ workflowId, tenant, number, createdAt, document });
      if (publish && (number > 1 || schedules.length > 0)) await replaceSchedules(transaction, row, schedules);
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
