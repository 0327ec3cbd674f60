import type { SQL } from "drizzle-orm";
import type { Database } from "../database.js";
import { eq, sql } from "../drizzle.js";
import { newId } from "../ids.js";
import { arrayOf, rowsOf } from "../rows.js";
import {
  knowledgeBases as bases,
  knowledgePages,
  knowledgePassages as passages,
  knowledgeSegments as segments,
  knowledgeSweeps as sweeps,
  knowledgeVectors as vectors,
} from "../tables/knowledge.js";
import { recordsOf } from "./rows.js";

/** So many passages are deleted in one statement. */
const SWEEP_SIZE = 1000;

export interface NewSegment {
  space: number;
  members: number[];
  sketches: Buffer;
  pages: { lastTerm: number; bytes: Buffer }[];
}

export interface Segment {
  id: string;
  space: number;
  size: number;
  isStale: boolean;
}

/** What the index holds of a passage. */
export interface Member {
  number: number;
  weights: Buffer;
  sketch: Buffer;
}

/** The end of a `with` list, in which `owner` gives the `base_id`, or no row if nothing is to be written. */
export function insertSegment({ space, members, sketches, pages }: NewSegment): SQL {
  const encoded = pages.map(({ lastTerm, bytes }) => ({ term: lastTerm, bytes: bytes.toString("hex") }));
  return sql`
    segment as (
      insert into ${segments} (id, base_id, space, size, members, sketches)
      select ${newId()}::uuid, base_id, ${space}::int, ${members.length}::int, ${arrayOf(members, "int")},
        decode(${sketches.toString("hex")}, 'hex')
      from owner returning id
    ), pages as (
      insert into ${knowledgePages} (segment_id, last_term, bytes)
      select id, term, decode(bytes, 'hex') from segment, ${recordsOf(encoded)} as page(term bigint, bytes text)
    )`;
}

/** The upkeep of the index. Any number of processes may do it at once. */
export class SegmentStore {
  constructor(private readonly database: Database) {}

  /** Oldest first. */
  list(baseId: string): Promise<Segment[]> {
    const { id, space, size, isStale } = segments;
    const where = eq(segments.baseId, baseId);
    return this.database.orm.select({ id, space, size, isStale }).from(segments).where(where).orderBy(id);
  }

  /** Those that have not been deleted. */
  membersOf(segmentId: string): Promise<Member[]> {
    return rowsOf(
      this.database.orm,
      sql`
        select passage.* from ${segments} as segment, unnest(members) as member, lateral (
          select number, weights, sketch from ${passages} where base_id = segment.base_id and number = member limit 1
        ) as passage
        where segment.id = ${segmentId}`,
    );
  }

  /** Does nothing, and gives false, if another process is merging one of them or has done so. */
  async replace(baseId: string, ids: string[], merged: NewSegment): Promise<boolean> {
    const rows = await rowsOf(
      this.database.orm,
      sql`
        with base as (select id from ${bases} where id = ${baseId} for key share),
        taken as (
          select id from ${segments} where id = any(${arrayOf(ids, "uuid")}) and exists (select from base)
          for update skip locked
        ), whole as (select id as base_id from base where (select count(*) from taken) = ${ids.length}),
        gone as (delete from ${segments} where id in (select id from taken) and exists (select from whole)),
        owner as (select base_id from whole where ${merged.members.length}::int > 0), ${insertSegment(merged)}
        select 1 from whole`,
    );
    return rows.length > 0;
  }

  /** Deletes some passages that no longer count. Undefined if there are none to take. */
  async sweep(): Promise<{ baseId: string; count: number } | undefined> {
    const ofBase = sql`base_id = (select base_id from sweep)`;
    const [row] = await rowsOf<{ baseId: string; count: number }>(
      this.database.orm,
      sql`
        with sweep as (select * from ${sweeps} limit 1 for update skip locked),
        batch as (
          select array(
            select number from ${passages}
            where ${ofBase} and number >= (select first from sweep) and number < (select beyond from sweep)
            order by number limit ${SWEEP_SIZE}
          ) as numbers
        ),
        passages as (delete from ${passages} where ${ofBase} and number = any((select numbers from batch)::int[])),
        vectors as (delete from ${vectors} where ${ofBase} and number = any((select numbers from batch)::int[])),
        ended as (
          delete from ${sweeps} where (base_id, first, beyond) = (select * from sweep)
            and (select cardinality(numbers) from batch) < ${SWEEP_SIZE}
        )
        select base_id as "baseId", cardinality(numbers) as count from sweep, batch`,
    );
    return row;
  }

  /** Once a tenth of a base has been removed, marks the segments that have lost as much. So the cost is in proportion. */
  async noteRemoved(baseId: string, count: number): Promise<void> {
    const indexed = sql`(select coalesce(sum(size), 0) from ${segments} where base_id = ${baseId})`;
    const [base] = await rowsOf<{ removed: number }>(
      this.database.orm,
      sql`
        update ${bases} set removed = case when removed + ${count} > ${indexed} / 10 then 0 else removed + ${count} end
        where id = ${baseId} returning removed`,
    );
    if (base?.removed !== 0) return;
    await this.database.orm.execute(sql`
      update ${segments} set is_stale = true where id in (
        select id from ${segments} as segment
        where base_id = ${baseId} and not is_stale and size * 0.9 >= (
          select count(*) from ${passages} where base_id = segment.base_id and number = any(segment.members))
        for update skip locked)`);
  }
}
