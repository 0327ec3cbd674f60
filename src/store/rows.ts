import type { SQL } from "drizzle-orm";
import type { Database } from "./database.js";
import { sql } from "./drizzle.js";

/** The rows of a statement that Drizzle's builder can't express. */
export async function rowsOf<Row>(orm: Database["orm"], statement: SQL): Promise<Row[]> {
  return [...((await orm.execute(statement)) as Row[])];
}

export function idArray(ids: readonly string[]): SQL {
  return sql`${`{${ids.join()}}`}::text::uuid[]`;
}
