import { batched } from "../batching.js";
import type { Database } from "../database.js";
import { and, eq, inArray, sql } from "../drizzle.js";
import { newId } from "../ids.js";
import { arrayOf, rowsOf } from "../rows.js";
import { knowledgeBases as bases, knowledgeDocuments as documents } from "../tables/knowledge.js";
import { START_OVER } from "./documents.js";
import { sweepLater } from "./rows.js";

export interface Embedding {
  provider: string;
  model: string;
  dimensions: number;
  /** Whether the dimensions are asked of the model, and are not just its own. */
  isShortened: boolean;
  /** What the model made of a fixed text, by which it is known again. */
  probes: Record<"query" | "document", number[]>;
  /** The middle of its vectors, from which sketches are measured. It stays the same within a space. */
  centre: number[];
}

type Row = typeof bases.$inferSelect;

export type Base = Omit<Row, "embedding"> & { embedding: Embedding | null };
export type BaseSettings = Pick<Base, "name" | "description" | "passageSize" | "passageOverlap" | "embedding">;

export interface BaseChange extends BaseSettings {
  /** Whether every document must be indexed anew. */
  reindexes: boolean;
  /** Whether the vectors so far are of another model. */
  changesSpace: boolean;
}

export interface BaseCounts {
  documents: number;
  unfinished: number;
  failed: number;
  passages: number;
}

const EMPTY: BaseCounts = { documents: 0, unfinished: 0, failed: 0, passages: 0 };

function toBase(row: Row): Base {
  return { ...row, embedding: JSON.parse(row.embedding ?? "null") };
}

function toRow(settings: BaseSettings): Pick<Row, keyof BaseSettings> {
  const { name, description, passageSize, passageOverlap, embedding } = settings;
  return { name, description, passageSize, passageOverlap, embedding: embedding && JSON.stringify(embedding) };
}

/** Whatever locks both a base and its documents takes the base first, so that nothing deadlocks. */
export class BaseStore {
  readonly countsOf: (id: string) => Promise<BaseCounts>;

  constructor(private readonly database: Database) {
    this.countsOf = batched(async (ids: readonly string[]) => {
      const rows = await rowsOf<BaseCounts & { id: string }>(
        database.orm,
        sql`
          select base_id as id, count(*)::int as documents, count(due_at)::int as unfinished,
            (count(*) filter (where status = 'FAILED'))::int as failed, sum(served_to - served_from)::int as passages
          from ${documents} where base_id = any(${arrayOf(ids, "uuid")}) group by base_id`,
      );
      const found = new Map(rows.map(({ id, ...counts }) => [id, counts]));
      return ids.map((id) => found.get(id) ?? EMPTY);
    });
  }

  /** Undefined if the name is taken. */
  async create(tenant: string, settings: BaseSettings): Promise<Base | undefined> {
    const now = new Date();
    const [row] = await this.database.orm
      .insert(bases)
      .values({ ...toRow(settings), id: newId(), tenant, createdAt: now, updatedAt: now })
      .onConflictDoNothing()
      .returning();
    return row && toBase(row);
  }

  async get(id: string): Promise<Base | undefined> {
    const [row] = await this.database.orm.select().from(bases).where(eq(bases.id, id));
    return row && toBase(row);
  }

  async named(tenant: string, names: string[]): Promise<Base[]> {
    const where = and(eq(bases.tenant, tenant), inArray(bases.name, names));
    return (await this.database.orm.select().from(bases).where(where)).map(toBase);
  }

  async list(tenant: string, limit: number, afterName = ""): Promise<Base[]> {
    const where = and(eq(bases.tenant, tenant), sql`${bases.name} > ${afterName}`);
    return (await this.database.orm.select().from(bases).where(where).orderBy(bases.name).limit(limit)).map(toBase);
  }

  /** Undefined if the base has changed since it was read. */
  change(base: Base, change: BaseChange): Promise<Base | undefined> {
    return this.database.orm.transaction(async (transaction) => {
      const [row] = await transaction
        .update(bases)
        .set({
          ...toRow(change),
          updatedAt: new Date(Math.max(Date.now(), base.updatedAt.getTime() + 1)),
          generation: base.generation + Number(change.reindexes),
          space: base.space + Number(change.changesSpace),
        })
        .where(and(eq(bases.id, base.id), eq(bases.updatedAt, base.updatedAt)))
        .returning();
      if (row && change.reindexes) {
        await transaction.update(documents).set(START_OVER).where(eq(documents.baseId, base.id));
      }
      return row && toBase(row);
    });
  }

  /** The first of so many new passage numbers. Undefined if the settings have changed since the base was read. */
  async allot({ id, generation }: Base, count: number): Promise<number | undefined> {
    const [row] = await this.database.orm
      .update(bases)
      .set({ nextPassage: sql`${bases.nextPassage} + ${count}` })
      .where(and(eq(bases.id, id), eq(bases.generation, generation)))
      .returning({ next: bases.nextPassage });
    return row && row.next - count;
  }

  async delete(id: string): Promise<void> {
    await this.database.orm.execute(sql`
      with gone as (delete from ${bases} where id = ${id} returning id, next_passage)
      ${sweepLater(sql`select id, 0, next_passage from gone`)}`);
  }
}
