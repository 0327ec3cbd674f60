import type { SQL } from "drizzle-orm";
import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import { knowledgeSweeps } from "../tables/knowledge.js";

/** The database, or a transaction on it. */
export type Session = Pick<Database["orm"], "execute">;

export async function rowsOf<Row>(session: Session, statement: SQL): Promise<Row[]> {
  return [...((await session.execute(statement)) as Iterable<Row>)];
}

/** A list as one parameter. No item may need quotes: they are numbers, ids and digests. */
export function arrayOf(items: readonly (string | number)[], type: "int" | "bigint" | "real" | "uuid" | "text"): SQL {
  return sql`${`{${items.join()}}`}::text::${sql.raw(type)}[]`;
}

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
