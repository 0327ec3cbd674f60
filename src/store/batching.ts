import DataLoader from "dataloader";
import type { Column, SQL } from "drizzle-orm";
import type { Database } from "./database.js";
import { sql } from "./drizzle.js";
import { isId, type Ref } from "./ids.js";

const MAX_BATCH_SIZE = 1000;

/** Gathers the reads of one tick, whoever makes them, into one statement. It remembers nothing. */
export function batched<Key, Value>(load: (keys: readonly Key[]) => Promise<Value[]>): (key: Key) => Promise<Value> {
  const loader = new DataLoader(load, { cache: false, maxBatchSize: MAX_BATCH_SIZE });
  return (key) => loader.load(key);
}

/** Gives `select` the queries of one tick that differ only in the values of `ownerKeys`, as one group. */
export function batchedAlike<Query, Row>(
  ownerKeys: readonly (keyof Query & string)[],
  select: (queries: Query[]) => Promise<Row[][]>,
): (query: Query) => Promise<Row[]> {
  const varying = new Set<string>(ownerKeys);
  const load = batched(async (queries: readonly Query[]) => {
    const groups = new Map<string, { queries: Query[]; lists?: Promise<Row[][]> }>();
    const places = queries.map((query) => {
      const shape = JSON.stringify(query, (key, value) => (varying.has(key) ? typeof value : value));
      const group = groups.get(shape) ?? { queries: [] };
      groups.set(shape, group);
      return { group, index: group.queries.push(query) - 1 };
    });
    // Each gets a promise of its own, so that a statement that fails takes no other with it.
    return places.map(({ group, index }) => {
      group.lists ??= select(group.queries);
      return group.lists.then((lists) => lists[index] ?? []);
    });
  });
  return async (query) => load(query);
}

/** Reads rows by tenant and id in batches. A malformed id finds nothing. */
export function batchedByRef<Row extends Ref>(
  table: { tenant: Column; id: Column },
  select: (where: SQL) => Promise<Row[]>,
): (ref: Ref) => Promise<Row | undefined> {
  const load = batched(async (refs: readonly Ref[]) => {
    const wanted = JSON.stringify(refs.map(({ tenant, id }) => ({ tenant, id })));
    const pairs = sql`select tenant, id from json_to_recordset(${wanted}::text::json) as wanted(tenant text, id uuid)`;
    const rows = await select(sql`(${table.tenant}, ${table.id}) in (${pairs})`);
    const found = new Map(rows.map((row) => [row.id + row.tenant, row]));
    return refs.map((ref) => found.get(ref.id + ref.tenant));
  });
  return async (ref) => (isId(ref.id) ? load(ref) : undefined);
}

/** Deals rows out to the keys that they answer. `indexOf` gives the place of a row's key. */
export function groupRows<Row>(keys: readonly unknown[], rows: Row[], indexOf: (row: Row) => number): Row[][] {
  const groups = keys.map((): Row[] => []);
  for (const row of rows) groups[indexOf(row)]?.push(row);
  return groups;
}

/** The queries of a batch as rows, for `batchedTexts`. Each has its place in the batch as `i`. */
export const QUERIES = sql`json_to_recordset(${sql.placeholder("queries")}::text::json)`;

/** A prepared statement over `QUERIES` that selects `i` and a text. Each query gets its own texts, in order. */
export function batchedTexts<Query>(database: Database, statement: SQL): (query: Query) => Promise<string[]> {
  const select = database.prepare(statement);
  return batched(async (queries: readonly Query[]) => {
    const rows = await select({ queries: JSON.stringify(queries.map((query, i) => ({ ...query, i }))) });
    return groupRows(queries, rows, ([index]) => Number(index)).map((group) => group.map(([, text]) => text as string));
  });
}

/** A parameter of a prepared statement, cast from the text that it travels as. */
export function given(name: string, type: string): SQL {
  return sql`${sql.placeholder(name)}::text::${sql.raw(type)}`;
}
