import type { SQL } from "drizzle-orm";
import { and, sql } from "../drizzle.js";
import { arrayOf, rowsOf, type Session } from "../rows.js";
import {
  knowledgeDocuments as documents,
  knowledgePages,
  knowledgePassages,
  knowledgeSegments,
  knowledgeVectors,
} from "../tables/knowledge.js";
import type { Base } from "./bases.js";

export interface SegmentReading {
  id: string;
  size: number;
  space: number;
  /** The pages that hold the terms, if any does, joined end to end. */
  pages: Buffer | null;
  sketches: Buffer | null;
}

export interface StoredPassage {
  number: number;
  index: number;
  start: number;
  heading: string;
  text: string;
  documentId: string;
  key: string;
  name: string;
  metadata: string;
}

function hasFacets(groups: string[][]): SQL {
  return and(...groups.map((group) => sql`served_facets && ${arrayOf(group, "text")}`)) ?? sql`true`;
}

/**
 * The reads of a search. Each row is looked up by its key, in a subquery with a limit, so that no plan depends on
 * statistics, which are stale just after a large import.
 */
export class Lookups {
  constructor(private readonly session: Session) {}

  /** All of a base's segments. With `knownIds`, also the sketches of the others in its space. */
  segments(base: Base, terms: number[], knownIds?: string[]): Promise<SegmentReading[]> {
    const isWanted = knownIds ? sql`space = ${base.space} and id <> all(${arrayOf(knownIds, "uuid")})` : sql`false`;
    return rowsOf(
      this.session,
      sql`
        select id, size, space, case when ${isWanted} then sketches end as sketches, (
          select string_agg(bytes, '') from (
            select distinct on (last_term) bytes from unnest(${arrayOf(terms, "bigint")}) as term, lateral (
              select last_term, bytes from ${knowledgePages} where segment_id = segment.id and last_term >= term
              order by last_term limit 1
            ) as page
          ) as pages
        ) as pages
        from ${knowledgeSegments} as segment where base_id = ${base.id}`,
    );
  }

  /** The bounds of the ranges of passages that are served under that filter, ascending. */
  async servedRanges(base: Base, facetGroups: string[][]): Promise<number[]> {
    const [row] = await rowsOf<{ ranges: string | null }>(
      this.session,
      sql`
        select range_agg(int4range(served_from, served_to))::text as ranges
        from ${documents} where base_id = ${base.id} and ${hasFacets(facetGroups)}`,
    );
    return row?.ranges?.match(/\d+/g)?.map(Number) ?? [];
  }

  /** The cosines of those passages that have a vector in the base's space. `schema` is pgvector's. */
  async similarities(base: Base, numbers: number[], vector: number[], schema: string): Promise<Map<number, number>> {
    const pgvector = sql.identifier(schema);
    const wanted = sql`(select ${arrayOf(vector, "real")}::${pgvector}.vector)`;
    const rows = await rowsOf<{ number: number; distance: number }>(
      this.session,
      sql`
        select number, distance from unnest(${arrayOf(numbers, "int")}) as candidate, lateral (
          select number, ${pgvector}.cosine_distance(vector::int[]::${pgvector}.vector, ${wanted}) as distance
          from ${knowledgeVectors} where base_id = ${base.id} and number = candidate and space = ${base.space} limit 1
        ) as found`,
    );
    // A vector of zeros has no direction, and its distance is NaN.
    return new Map(rows.map(({ number, distance }) => [number, 1 - distance || 0]));
  }

  /** Those that are served. Whatever the index holds, nothing else is ever cited. */
  passages(base: Base, numbers: number[], facetGroups: string[][]): Promise<StoredPassage[]> {
    return rowsOf(
      this.session,
      sql`
        select number, number - served_from as index, start, heading, text, document_id as "documentId", key,
          served_name as name, served_metadata as metadata
        from unnest(${arrayOf(numbers, "int")}) as candidate, lateral (
          select number, start, heading, text, document_id from ${knowledgePassages}
          where base_id = ${base.id} and number = candidate limit 1
        ) as passage, lateral (
          select key, served_from, served_to, served_name, served_metadata, served_facets from ${documents}
          where id = document_id limit 1
        ) as document
        where number >= served_from and number < served_to and ${hasFacets(facetGroups)}`,
    );
  }
}
