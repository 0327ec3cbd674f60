import { batchedTexts, QUERIES } from "../batching.js";
import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import type { Execution } from "../executions.js";
import type { Ref } from "../ids.js";
import { journal } from "../tables/journal.js";
import { type Cursor, decodeChunk, type Entry } from "./codec.js";
import { SELECT_MATCHES, type Search, toConditions } from "./search.js";
import { UNTAGGED_RECORDS } from "./tags.js";

/** The part of an execution that says which journal to read, and how far. */
export type JournalBounds = Pick<Execution, "tenant" | "id" | "position" | "lastSeq">;

const LAST_POSITION = 2 ** 31 - 1;

/** The place just before the event that follows `seq`. */
export function afterSeq(seq: number): Cursor {
  return { seq, position: LAST_POSITION };
}

/** A read starts with a few chunks, and takes more at a time for as long as they turn out to be small. */
const FIRST_PAGE_CHUNKS = 32;
/** A search for a round finds few chunks, but for the untagged first ones, which should not cost a second statement. */
const FIRST_ROUND_PAGE_CHUNKS = 128;
const MAX_PAGE_CHUNKS = 1024;
const PAGE_SIZE = 512 * 1024;

interface PageQuery {
  id: string;
  tenant: string;
  seq: number;
  position: number;
  last_seq?: number;
  chunks: number;
}

interface LatestQuery {
  id: string;
  tenant: string;
  upto: number;
  prefix: string;
}

const SELECT_PAGES = sql`
  select query.i::text, chunk.records
  from ${QUERIES} as query(i int, id uuid, tenant text, seq int, position int, chunks int),
  lateral (
    select position, records from ${journal}
    where execution_id = query.id and tenant = query.tenant and (last_seq, position) > (query.seq, query.position)
    order by last_seq, position
    limit query.chunks
  ) as chunk
  order by chunk.position`;

// As an array the inner query runs once for each journal. Under `in` it would run once for each chunk.
const SELECT_LATEST = sql`
  select query.i::text, chunk.records
  from ${QUERIES} as query(i int, id uuid, tenant text, upto int, prefix text),
  lateral (
    select position, records from ${journal}
    where execution_id = query.id and tenant = query.tenant and (tags is null or position = any(array(
      select max(position) from ${journal}, unnest(tags) as tag
      where execution_id = query.id and position <= query.upto and starts_with(tag, query.prefix)
      group by tag
    )))
  ) as chunk
  order by chunk.position`;

function isAfter(entry: Entry, cursor: Cursor): boolean {
  return entry.seq > cursor.seq || (entry.seq === cursor.seq && entry.position > cursor.position);
}

/** Reads journals a page at a time. Reads of any number of journals in one tick share a statement. */
export class JournalReader {
  private readonly selectPage: (query: PageQuery) => Promise<string[]>;
  private readonly selectMatches: (query: PageQuery) => Promise<string[]>;
  private readonly selectLatest: (query: LatestQuery) => Promise<string[]>;

  constructor(database: Database) {
    this.selectPage = batchedTexts(database, SELECT_PAGES);
    this.selectMatches = batchedTexts(database, SELECT_MATCHES);
    this.selectLatest = batchedTexts(database, SELECT_LATEST);
  }

  /** The entries after a cursor, a chunk's worth at a time. Chunks that don't match a search may be left out. */
  async *scan(bounds: JournalBounds, after: Cursor, search?: Search): AsyncGenerator<Entry[]> {
    if (after.seq > bounds.lastSeq) return;
    const { id, tenant } = bounds;
    const conditions = search && bounds.position > UNTAGGED_RECORDS ? toConditions(search) : undefined;
    const select = conditions ? this.selectMatches : this.selectPage;
    const query = { ...conditions, id, tenant, last_seq: bounds.lastSeq };
    let cursor = after;
    let chunks = search?.rounds?.[0]?.length ? FIRST_ROUND_PAGE_CHUNKS : FIRST_PAGE_CHUNKS;
    for (;;) {
      const texts = await select({ ...query, seq: cursor.seq, position: cursor.position, chunks });
      let size = 0;
      for (const text of texts) {
        const entries = decodeChunk(text);
        yield entries.filter((entry) => isAfter(entry, cursor) && entry.position <= bounds.position);
        cursor = entries.at(-1) ?? cursor;
        if (cursor.position >= bounds.position) return;
        size += text.length;
      }
      if (texts.length < chunks) return;
      chunks = Math.min(Math.ceil((chunks * PAGE_SIZE) / size), MAX_PAGE_CHUNKS);
    }
  }

  /** One record. `place` is the cursor just after it. */
  async at({ id, tenant }: Ref, place: Cursor): Promise<Entry | undefined> {
    const [text] = await this.selectPage({
      id,
      tenant,
      seq: place.seq,
      position: place.position - 1,
      chunks: 1,
    });
    return text === undefined ? undefined : decodeChunk(text).find((entry) => entry.position === place.position);
  }

  /** In order, entries that include the last record for every tag with this prefix. */
  async latest({ id, tenant, position }: JournalBounds, prefix: string): Promise<Entry[]> {
    const texts = await this.selectLatest({ id, tenant, upto: position, prefix });
    return texts.flatMap(decodeChunk).filter((entry) => entry.position <= position);
  }
}
