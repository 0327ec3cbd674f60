import type { SQL } from "drizzle-orm";
import type { Iteration } from "../../engine/records.js";
import { QUERIES } from "../batching.js";
import { sql } from "../drizzle.js";
import { journal } from "../tables/journal.js";
import { rangesOf, toMultirange } from "./ranges.js";
import { SPAN_LEVELS } from "./spans.js";
import { nodeTag, RUN_TAG, roundMark, TOP_LEVEL_MARK } from "./tags.js";

/** The chunks that a reader needs: those that meet every condition given. It may get others too. */
export interface Search {
  /** It has a record of one of these nodes. */
  nodes?: readonly number[];
  /** It has a record in or under one of these rounds, which are all of one depth. `[]` is the top level alone. */
  rounds?: readonly Iteration[];
  /** It has one of these tags of statuses. */
  statuses?: string[];
  origins?: string[];
  /** It goes on with a node run that began in an earlier chunk, with a `seq` from the first to the second. */
  continues?: [number, number];
}

/** Comparing two lists of tags costs the product of their lengths. For more nodes, only spans are passed over. */
const MAX_NODE_TAGS = 32;

/** For each depth, the marks of which a chunk must have one. */
function marksOf(rounds: readonly Iteration[]): number[][] {
  const [first = []] = rounds;
  if (first.length === 0) return [[TOP_LEVEL_MARK]];
  return first.map((_, depth) => rounds.map((round) => roundMark(round[depth] as number, depth)));
}

/** The search as `SELECT_MATCHES` takes it; undefined if it asks for every chunk. */
export function toConditions({ nodes, rounds, statuses, origins, continues }: Search): object | undefined {
  if (!(nodes ?? rounds ?? statuses ?? origins ?? continues)) return undefined;
  return {
    nodes: nodes && toMultirange(rangesOf(nodes)),
    node_tags: nodes && nodes.length <= MAX_NODE_TAGS ? nodes.map(nodeTag) : undefined,
    rounds: rounds && marksOf(rounds).map((marks) => toMultirange(rangesOf(marks))),
    statuses,
    origins,
    first_run: continues?.[0],
    last_run: continues?.[1],
  };
}

const SPAN_MATCHES = sql`(query.nodes is null or (span->>'nodes')::int4multirange && query.nodes)
  and (query.rounds is null or (span->>'rounds')::int4multirange && all(query.rounds))
  and (query.statuses is null or span->'fates' ?| query.statuses)
  and (query.origins is null or span->'fates' ?| query.origins)
  and (query.last_run is null or (span->>'oldestRun')::int <= query.last_run)`;

const CHUNK_MATCHES = sql`(query.node_tags is null or tags && query.node_tags)
  and (query.rounds is null or coalesce(chunk.rounds, ${sql.raw(`'${toMultirange(rangesOf([TOP_LEVEL_MARK]))}'`)})
    && all(query.rounds))
  and (query.statuses is null or tags && query.statuses)
  and (query.origins is null or tags && query.origins)
  and (query.last_run is null or exists (
    select from unnest(tags) as tag
    where case when starts_with(tag, ${sql.raw(`'${RUN_TAG}'`)})
      then substr(tag, 2)::int between query.first_run and query.last_run end
  ))`;

/** The ranges of `last_seq` that are left once the spans of this level and above that don't match are taken out. */
function candidates(level: number): SQL {
  if (level > SPAN_LEVELS) return sql`int4multirange(int4range(query.seq, query.last_seq + 1))`;
  // `offset 0` has the ranges worked out once, and their spans looked up by index.
  return sql`(
    select wider.ranges - coalesce((
      select range_agg(passed) from unnest(wider.ranges) as part, lateral (
        select int4range((span->>'from')::int, last_seq) as passed from ${journal}
        where execution_id = query.id and span is not null and (span->>'level')::int = ${sql.raw(String(level))}
          and last_seq > lower(part) and last_seq <= upper(part) and (${SPAN_MATCHES}) is not true
        offset 0
      ) as spans
    ), '{}')
    from (select ${candidates(level + 1)} as ranges offset 0) as wider
  )`;
}

/** A page of the chunks after a cursor that match, for each query of a batch. */
export const SELECT_MATCHES = sql`
  select query.i::text, found.records
  from ${QUERIES} as query(i int, id uuid, tenant text, seq int, position int, last_seq int, chunks int,
    nodes int4multirange, node_tags text[], rounds int4multirange[], statuses text[], origins text[],
    first_run int, last_run int),
  lateral (
    select position, records from unnest(${candidates(1)}) with ordinality as parts(part, place), lateral (
      select position, records from ${journal} as chunk
      where execution_id = query.id and tenant = query.tenant and last_seq >= lower(part) and last_seq < upper(part)
        and (last_seq > query.seq or position > query.position) and (tags is null or ${CHUNK_MATCHES})
      order by last_seq, position
      limit query.chunks
    ) as chunks
    order by place, position
    limit query.chunks
  ) as found
  order by found.position`;
