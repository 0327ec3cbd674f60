import type { SQL } from "drizzle-orm";
import { sql } from "../drizzle.js";
import { knowledgeSweeps } from "../tables/knowledge.js";

export function inMs(ms: number): SQL {
  return sql`now() + ${ms}::float8 * interval '1 millisecond'`;
}

export function recordsOf(rows: readonly unknown[]): SQL {
  return sql`json_to_recordset(${JSON.stringify(rows)}::text::json)`;
}

/** Has the passages deleted later. `ranges` selects a base, a first number and the one after the last. */
export function sweepLater(ranges: SQL): SQL {
  return sql`
    insert into ${knowledgeSweeps} select * from (${ranges}) as range(base_id, first, beyond) where first < beyond
    on conflict do nothing`;
}
