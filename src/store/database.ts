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

/** A connection straight to PostgreSQL, past any pooler, by which instances hear of each other. */
export interface Line extends Pick<Database, "prepare" | "close"> {
  /** The same for all instances on one database, and for no other database. */
  readonly databaseId: string;
  /** Sends texts of under 8,000 bytes to every instance, this one included. */
  notify(texts: string[]): Promise<void>;
  /** Texts that are sent between `onLost` and the next `onListening` are missed. */
  listen(handlers: { onText(text: string): void; onListening(): void; onLost(): void }): Promise<void>;
}
