import type { SQL } from "drizzle-orm";
import type { Database } from "./database.js";
import { sql } from "./drizzle.js";

/** The database, or a transaction on it. */
export type Session = Pick<Database["orm"], "execute">;

/** The rows of a statement that Drizzle's builder can't express. */
export async function rowsOf<Row>(session: Session, statement: SQL): Promise<Row[]> {
  return [...((await session.execute(statement)) as Iterable<Row>)];
}

/** A list as one parameter. No item may need quotes: they are numbers, ids and digests. */
export function arrayOf(items: readonly (string | number)[], type: "int" | "bigint" | "real" | "uuid" | "text"): SQL {
  return sql`${`{${items.join()}}`}::text::${sql.raw(type)}[]`;
}
