import type { SQL } from "drizzle-orm";
import type { PgDatabase, PgQueryResultHKT } from "drizzle-orm/pg-core";

/** A hot statement, parsed and planned once per connection. Its `sql.placeholder`s take text, and it gives text. */
export type PreparedStatement = (values: Record<string, string>) => Promise<(string | null)[][]>;

/** An open, migrated database: PostgreSQL or the embedded one. */
export interface Database {
  readonly kind: "postgres" | "embedded";
  readonly orm: PgDatabase<PgQueryResultHKT>;
  /** Cast every placeholder from text and every result column to text: that is all the two drivers agree on. */
  prepare(statement: SQL): PreparedStatement;
  close(): Promise<void>;
}

export interface DatabaseOptions {
  /** Called with the text of each statement sent. */
  onStatement?: (text: string) => void;
  /** Called for a fault in background work, such as a checkpoint. */
  onError?: (error: unknown) => void;
}
