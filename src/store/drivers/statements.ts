// Both drivers reach their database through the same client, so results and errors are alike on both.

import type { SQL } from "drizzle-orm";
import type { Sql } from "postgres";
import type { Database, DatabaseOptions } from "../database.js";
import { drizzle, is, PgDialect, Placeholder } from "../drizzle.js";

/**
 * Session settings for a pool that runs only prepared statements. Left to itself, PostgreSQL plans a statement over
 * arrays anew at every call, which doubles its cost. Drizzle's statements must not get these: they need their values
 * to pick an index. A generic plan's guessed cost can set off JIT compilation, which takes longer than any of them.
 */
export const PREPARED_SETTINGS = { plan_cache_mode: "force_generic_plan", random_page_cost: "1.1", jit: "off" };

/** The same for one transaction, where the session is shared. */
const APPLY_SETTINGS = `select ${Object.entries(PREPARED_SETTINGS)
  .map(([name, value]) => `set_config('${name}', '${value}', true)`)
  .join(", ")}`;

/**
 * A plan made while a table was small scans all of it, and would be kept until the next ANALYZE however large the table
 * grew. The number is prime so that connections that take turns all get theirs.
 */
const CALLS_PER_PLAN = 251;

const TEXT_TYPE = 25;
const PREPARED = { prepare: true, simple: false };

/** `preparedClient`, if there is one, has `PREPARED_SETTINGS` in all its sessions. */
export function statementsOn(
  client: Sql,
  { onStatement }: DatabaseOptions,
  preparedClient?: Sql,
): Pick<Database, "orm" | "prepare"> {
  const pool = preparedClient ?? client;
  const setup = preparedClient ? [] : [APPLY_SETTINGS];
  let calls = 0;

  async function send(strings: TemplateStringsArray, parameters: unknown[]): Promise<(string | null)[][]> {
    const query = pool(strings, ...(parameters as never[])).values();
    const before = ++calls % CALLS_PER_PLAN === 0 ? [...setup, "discard plans"] : setup;
    if (before.length > 0) {
      // A batch is one round trip and one transaction. It settles each of its queries.
      await pool.batch([...before.map((other) => pool.unsafe(other, [], PREPARED)), query as never]);
    }
    return query;
  }

  return {
    orm: drizzle(client, { logger: onStatement ? { logQuery: (text) => onStatement(text) } : false }),
    prepare: (statement) => {
      const { text, strings, parameters } = compile(statement);
      return (values) => {
        onStatement?.(text);
        const bound = parameters.map((parameter) =>
          is(parameter, Placeholder) ? pool.typed(values[parameter.name], TEXT_TYPE) : parameter,
        );
        return send(strings, bound);
      };
    },
  };
}

/** As a tagged template, which the client knows again by its identity instead of hashing the text at every call. */
function compile(statement: SQL): { text: string; strings: TemplateStringsArray; parameters: unknown[] } {
  const dialect = new PgDialect();
  dialect.escapeParam = () => "\0";
  const { sql: marked, params: parameters } = dialect.sqlToQuery(statement);
  const pieces = marked.split("\0");
  const text = pieces.reduce((joined, piece, index) => `${joined}$${index}${piece}`);
  return { text, strings: Object.assign(pieces, { raw: pieces }), parameters };
}
