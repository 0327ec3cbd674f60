import { is, Placeholder, type SQL } from "drizzle-orm";
import { PgDialect } from "drizzle-orm/pg-core";
import { drizzle } from "drizzle-orm/postgres-js";
import type { Sql } from "postgres";
import type { Database, DatabaseOptions, PreparedStatement } from "../database.js";

const TEXT_TYPE = 25;
const PREPARED = { prepare: true, simple: false };

/** What both drivers share: each reaches its database through the same client, so results and errors are alike. */
export function queryThrough(client: Sql, { onStatement }: DatabaseOptions): Pick<Database, "orm" | "prepare"> {
  return {
    orm: drizzle(client, { logger: onStatement ? { logQuery: (text) => onStatement(text) } : false }),
    prepare: (statement) => prepare(client, statement, onStatement),
  };
}

function prepare(client: Sql, statement: SQL, onStatement: DatabaseOptions["onStatement"]): PreparedStatement {
  const { text, parameters } = compile(statement);
  return async (values) => {
    onStatement?.(text);
    const bound = parameters.map((parameter) =>
      is(parameter, Placeholder) ? client.typed(values[parameter.name], TEXT_TYPE) : parameter,
    );
    return client.unsafe(text, bound as never[], PREPARED).values();
  };
}

/** Gives each placeholder one number however often it is used, so that a large value is sent once. */
function compile(statement: SQL): { text: string; parameters: unknown[] } {
  const parameters: unknown[] = [];
  const dialect = new PgDialect();
  dialect.escapeParam = (_position: number, parameter?: unknown) => {
    const earlier = is(parameter, Placeholder)
      ? parameters.findIndex((other) => is(other, Placeholder) && other.name === parameter.name)
      : -1;
    return `$${earlier === -1 ? parameters.push(parameter) : earlier + 1}`;
  };
  return { text: dialect.sqlToQuery(statement).sql, parameters };
}
