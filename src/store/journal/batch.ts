import type { SQL } from "drizzle-orm";
import { sql } from "../drizzle.js";

// Each column of a batch travels as one text, its cells joined by a control character. JSON text never holds one,
// so neither side has anything to escape. An empty cell is null.
const SEPARATOR = "\x1f";

export type Cells<Columns> = Record<keyof Columns, string | number | null | undefined>;

/** Rows on their way into the statement, column by column. */
export class Batch<Columns extends Record<string, string>> {
  private readonly names: string[];

  constructor(
    private readonly name: string,
    private readonly columns: Columns,
  ) {
    this.names = Object.keys(columns);
  }

  /** A subquery that gives the rows back. */
  rows(): SQL {
    const split = this.names.map(
      (column) =>
        sql`unnest(string_to_array(${sql.placeholder(this.name + column)}::text, chr(31), '')) as ${sql.identifier(column)}`,
    );
    const cast = this.names.map((column) => sql`${sql.identifier(column)}::${sql.raw(String(this.columns[column]))}`);
    return sql`(select ${sql.join(cast, sql`, `)} from (select ${sql.join(split, sql`, `)}) as cells)`;
  }

  bind(rows: Cells<Columns>[], parameters: Record<string, string>): void {
    for (const column of this.names) parameters[this.name + column] = rows.map((row) => row[column]).join(SEPARATOR);
  }
}
