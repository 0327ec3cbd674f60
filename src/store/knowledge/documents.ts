import type { SQL } from "drizzle-orm";
import type { JsonObject } from "../../values/json.js";
import { batched } from "../batching.js";
import type { Database } from "../database.js";
import { and, eq, sql } from "../drizzle.js";
import { newId } from "../ids.js";
import { arrayOf, rowsOf } from "../rows.js";
import { type DOCUMENT_STATUSES, knowledgeDocuments as documents } from "../tables/knowledge.js";
import { facetsOf } from "./facets.js";
import { sweepLater } from "./rows.js";

export type DocumentStatus = (typeof DOCUMENT_STATUSES)[number];

export interface IndexingError {
  code: string;
  message: string;
}

export interface KnowledgeDocument {
  id: string;
  key: string;
  name: string;
  metadata: JsonObject;
  status: DocumentStatus;
  passagesDone: number;
  /** Null until it has been split. */
  passagesTotal: number | null;
  /** Why it failed, or why it waits for another try. */
  error: IndexingError | null;
  createdAt: Date;
  updatedAt: Date;
}

export interface DocumentVersion {
  key: string;
  name: string;
  metadata: JsonObject;
  /** Of the content or the file, whichever it has. */
  digest: string;
  content: string | null;
  file: string | null;
  isLoaded: boolean;
}

const QUEUED = { status: "PENDING", dueAt: sql`now()`, lease: null, attempts: 0, error: null } as const;

/** Fences out whoever is indexing it. The passages of its draft are swept when the next draft begins. */
export const START_OVER = { ...QUEUED, done: 0, total: null, outline: null } as const;

const SHOWN = {
  id: documents.id,
  key: documents.key,
  name: documents.name,
  metadata: sql`${documents.metadata}`.mapWith((text): JsonObject => JSON.parse(text)),
  status: documents.status,
  passagesDone: documents.done,
  passagesTotal: documents.total,
  error: sql`${documents.error}`.mapWith((text): IndexingError | null => JSON.parse(text)),
  createdAt: documents.createdAt,
  updatedAt: documents.updatedAt,
};

function keyed(baseId: string, key?: string): SQL | undefined {
  return and(eq(documents.baseId, baseId), key === undefined ? undefined : eq(documents.key, key));
}

export class DocumentStore {
  readonly textOf: (id: string) => Promise<string | null>;

  constructor(private readonly database: Database) {
    this.textOf = batched(async (ids: readonly string[]) => {
      const rows = await database.orm
        .select({ id: documents.id, content: documents.content })
        .from(documents)
        .where(sql`${documents.id} = any(${arrayOf(ids, "uuid")})`);
      const found = new Map(rows.map(({ id, content }) => [id, content]));
      return ids.map((id) => found.get(id) ?? null);
    });
  }

  /** Undefined if a loaded file would replace a document that was put through the API. */
  async put(base: { id: string; tenant: string }, version: DocumentVersion): Promise<KnowledgeDocument | undefined> {
    const { orm } = this.database;
    const { key, name, digest, content, file, isLoaded } = version;
    const metadata = JSON.stringify(version.metadata);
    const facets = arrayOf(facetsOf(version.metadata), "text");
    const now = new Date();
    const labels = { name, metadata, facets, isLoaded };
    const mayReplace = isLoaded ? eq(documents.isLoaded, true) : undefined;

    // New labels never go with an older content: its metadata may be what keeps it from some readers.
    const ifServed = (value: unknown, old: unknown): SQL =>
      sql`case when ${documents.servedDigest} = ${digest} then ${value} else ${old} end`;
    const [unchanged] = await orm
      .update(documents)
      .set({
        ...labels,
        updatedAt: sql`case when name = ${name} and metadata = ${metadata} then updated_at else now() end`,
        servedName: ifServed(name, documents.servedName),
        servedMetadata: ifServed(metadata, documents.servedMetadata),
        servedFacets: ifServed(facets, documents.servedFacets),
      })
      .where(and(keyed(base.id, key), eq(documents.digest, digest), mayReplace))
      .returning(SHOWN);
    if (unchanged) return unchanged;

    const fresh = { ...labels, ...START_OVER, digest, updatedAt: now };
    const [written] = await orm
      .insert(documents)
      .values({ ...fresh, content, file, key, id: newId(), baseId: base.id, tenant: base.tenant, createdAt: now })
      .onConflictDoUpdate({
        target: [documents.baseId, documents.key],
        set: { ...fresh, file, content: sql`excluded.content` },
        setWhere: mayReplace,
      })
      .returning(SHOWN);
    return written;
  }

  async find(baseId: string, key: string): Promise<KnowledgeDocument | undefined> {
    const [row] = await this.database.orm.select(SHOWN).from(documents).where(keyed(baseId, key));
    return row;
  }

  list(baseId: string, limit: number, afterKey = "", status?: DocumentStatus): Promise<KnowledgeDocument[]> {
    const where = and(keyed(baseId), sql`${documents.key} > ${afterKey}`, status && eq(documents.status, status));
    return this.database.orm.select(SHOWN).from(documents).where(where).orderBy(documents.key).limit(limit);
  }

  async loadedKeys(baseId: string): Promise<string[]> {
    const where = and(keyed(baseId), eq(documents.isLoaded, true));
    return (await this.database.orm.select({ key: documents.key }).from(documents).where(where)).map(({ key }) => key);
  }

  /** Queues the failed ones, or the one with that key, to go on where they stopped. Gives their number. */
  async retry(baseId: string, key?: string): Promise<number> {
    const where = and(keyed(baseId, key), eq(documents.status, "FAILED"));
    return (await this.database.orm.update(documents).set(QUEUED).where(where).returning({ id: documents.id })).length;
  }

  /** Whether there was one. Its passages count no more once its row is gone. */
  async delete(baseId: string, key: string, { onlyLoaded = false } = {}): Promise<boolean> {
    const ranges = sql`
      select base_id, draft_from, draft_to from gone union all select base_id, served_from, served_to from gone`;
    const rows = await rowsOf(
      this.database.orm,
      sql`
        with gone as (
          delete from ${documents} where ${and(keyed(baseId, key), onlyLoaded ? sql`is_loaded` : undefined)}
          returning base_id, draft_from, draft_to, served_from, served_to
        ), swept as (${sweepLater(ranges)})
        select 1 from gone`,
    );
    return rows.length > 0;
  }
}
