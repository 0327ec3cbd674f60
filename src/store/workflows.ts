import type { SQL } from "drizzle-orm";
import type { PgUpdateSetSource } from "drizzle-orm/pg-core";
import { batched, batchedByRef, groupRows } from "./batching.js";
import type { Database } from "./database.js";
import { and, desc, eq, getTableColumns, inArray, isNotNull, isNull, lt, not, sql } from "./drizzle.js";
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

export const NO_TRIGGERS: LiveTriggers = { schedules: [], listens: false };

export interface NewVersion {
  name: string;
  document: string;
  publish: boolean;
  triggers: LiveTriggers;
  loadedDigest?: string;
}

export interface WorkflowQuery {
  limit: number;
  before?: string;
  search?: string;
  isPublished?: true;
  /** The archived ones in place of the others. */
  isArchived?: boolean;
}

interface KeyRef {
  tenant: string;
  key: string;
}

const EXISTS = not(workflows.isDeleted);
const IS_IN_USE = isNull(workflows.archivedAt);

export class WorkflowStore {
  readonly find: (ref: Ref) => Promise<WorkflowRow | undefined>;
  readonly findVersion: (ref: VersionRef) => Promise<VersionRow | undefined>;
  private readonly selectByKey: (name: KeyRef) => Promise<WorkflowRow | undefined>;
  /** Of all tenants. */
  readonly findByWebhookToken: (token: string) => Promise<WorkflowRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(workflows, (where) => database.orm.select().from(workflows).where(and(where, EXISTS)));
    this.findVersion = batched((refs) => this.selectVersions(refs));
    this.selectByKey = batched((names) => this.selectByKeys(names));
    const byToken = batched(async (tokens: readonly string[]) => {
      const rows = await database.orm.select().from(workflows).where(inArray(workflows.webhookToken, tokens));
      const found = new Map(rows.map((row) => [row.webhookToken, row]));
      return tokens.map((token) => found.get(token));
    });
    this.findByWebhookToken = async (token) => (isToken(token) ? byToken(token) : undefined);
  }

  findByKey(tenant: string, key: string): Promise<WorkflowRow | undefined> {
    return this.selectByKey({ tenant, key });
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
      .where(and(eq(workflows.tenant, tenant), isNamed, EXISTS));
    return new Set(rows.flatMap(({ id, key }) => [id, key]));
  }

  /** Newest first. */
  list(tenant: string, { limit, before, search, isPublished, isArchived }: WorkflowQuery): Promise<WorkflowRow[]> {
    const where = and(
      eq(workflows.tenant, tenant),
      EXISTS,
      isArchived ? not(IS_IN_USE) : IS_IN_USE,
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

  /** Undefined if there is no such workflow, it is archived, or `baseVersion` is not its latest. */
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
        .where(
          and(named(ref), IS_IN_USE, baseVersion === undefined ? undefined : eq(workflows.latestVersion, baseVersion)),
        )
        .returning(),
    );
  }

  /** Undefined if it is archived. */
  publish(ref: Ref, publishedVersion: number, triggers: LiveTriggers): Promise<WorkflowRow | undefined> {
    return this.setLive(and(named(ref), IS_IN_USE), { publishedVersion }, triggers);
  }

  unpublish(ref: Ref): Promise<WorkflowRow | undefined> {
    return this.setLive(named(ref), { publishedVersion: null, shelvedVersion: null }, NO_TRIGGERS);
  }

  /** Undefined if it is archived already. */
  archive(ref: Ref): Promise<WorkflowRow | undefined> {
    const change = { archivedAt: new Date(), publishedVersion: null, shelvedVersion: sql`published_version` };
    return this.setLive(and(named(ref), IS_IN_USE), change, NO_TRIGGERS);
  }

  /** Undefined if it has changed since it was read. */
  unarchive(
    seen: WorkflowRow,
    publishedVersion: number | null,
    triggers: LiveTriggers,
  ): Promise<WorkflowRow | undefined> {
    const isAsSeen = and(named(seen), isNotNull(workflows.archivedAt), eq(workflows.revision, seen.revision));
    return this.setLive(isAsSeen, { archivedAt: null, shelvedVersion: null, publishedVersion }, triggers);
  }

  /** Calls off the deletions that have closed it and are not through yet. */
  async reopen(ref: Ref): Promise<void> {
    await this.database.orm
      .update(workflows)
      .set({ revision: changed().revision, closedTo: null, closedSince: null })
      .where(and(named(ref), isNotNull(workflows.closedTo)));
  }

  /** The new revision refuses the starts that still know it by its old key. Throws a duplicate key if that is taken. */
  async setKey(ref: Ref, key: string | null): Promise<WorkflowRow | undefined> {
    const [row] = await this.database.orm
      .update(workflows)
      .set({ revision: changed().revision, key })
      .where(named(ref))
      .returning();
    return row;
  }

  async replaceWebhookToken(ref: Ref): Promise<WorkflowRow | undefined> {
    const [row] = await this.database.orm
      .update(workflows)
      .set({ revision: changed().revision, webhookToken: newToken() })
      .where(named(ref))
      .returning();
    return row;
  }

  private setLive(
    where: SQL | undefined,
    change: PgUpdateSetSource<typeof workflows>,
    { schedules, listens }: LiveTriggers,
  ): Promise<WorkflowRow | undefined> {
    return this.database.orm.transaction(async (transaction) => {
      const [row] = await transaction
        .update(workflows)
        .set({ ...changed(), ...change, listens })
        .where(where)
        .returning();
      if (row) await replaceSchedules(transaction, row, schedules);
      return row;
    });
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

  private async selectByKeys(names: readonly KeyRef[]): Promise<(WorkflowRow | undefined)[]> {
    const wanted = JSON.stringify(names.map(({ tenant, key }, i) => ({ i, t: tenant, k: key })));
    const rows = await this.database.orm
      .select({ index: sql<number>`wanted.i`, workflow: getTableColumns(workflows) })
      .from(workflows)
      .innerJoin(
        sql`json_to_recordset(${wanted}::text::json) as wanted(i int, t text, k text)`,
        sql`(${workflows.tenant}, ${workflows.key}) = (wanted.t, wanted.k)`,
      );
    return groupRows(names, rows, (row) => row.index).map(([row]) => row?.workflow);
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
  return and(eq(workflows.tenant, tenant), eq(workflows.id, id), EXISTS);
}

function changed(): { updatedAt: Date; revision: SQL } {
  return { updatedAt: new Date(), revision: sql`${workflows.revision} + 1` };
}
