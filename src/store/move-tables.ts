import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import type { Sql, TransactionSql } from "postgres";

/** The first two describe running processes, and each database keeps its own ledger. */
const LEFT_BEHIND = ["stepgraph.instances", "stepgraph.commands", "stepgraph.migrations"];

/** The embedded database builds a whole reply in memory, so one holds about this much, or else one larger row. */
const BATCH_BYTES = 4 * 1024 * 1024;

/** The rows of so many pages are sized up at a time. */
const WINDOW_PAGES = 512;

/** Its names are quoted for use in a statement. */
export interface Table {
  name: string;
  columns: string;
  /** An expression for a row's size, which does not read a large value. */
  rowBytes: string;
  /** How long its longest chain of foreign keys is. */
  depth: number;
}

/** From the catalogue, so that none can be forgotten. Each comes after those that it refers to. */
export async function listTables(client: Sql | TransactionSql): Promise<Table[]> {
  const tables = await client<Table[]>`
    with recursive chains as (
      select class.oid, relname, array[class.oid] as path
      from pg_class as class join pg_namespace as space on space.oid = relnamespace
      where nspname = 'stepgraph' and relkind = 'r'
      union all
      select chains.oid, relname, path || confrelid
      from chains join pg_constraint on contype = 'f' and conrelid = path[cardinality(path)] and confrelid <> all(path)
    )
    select format('stepgraph.%I', relname) as name, depth,
      string_agg(quote_ident(attname), ', ' order by attnum) as columns,
      string_agg(format(
        'coalesce(%s(%I), 0)::bigint',
        case when atttypid in ('text'::regtype, 'bytea'::regtype) then 'octet_length' else 'pg_column_size' end,
        attname
      ), ' + ') as "rowBytes"
    from (select oid, relname, max(cardinality(path)) as depth from chains group by oid, relname) as tables
    join pg_attribute on attrelid = tables.oid and attnum > 0 and not attisdropped and attgenerated = ''
    group by relname, depth order by depth, relname`;
  return tables.filter(({ name }) => !LEFT_BEHIND.includes(name));
}

export async function countRows(client: Sql | TransactionSql, { name }: Table): Promise<number> {
  const [{ count }] = await client.unsafe<[{ count: number }]>(`select count(*)::float8 as count from ${name}`);
  return count;
}

/** Conditions that split the table into batches, by where its rows lie on disk. Nothing may write to it meanwhile. */
async function* batchesOf(source: Sql, { name, rowBytes }: Table): AsyncGenerator<string> {
  const [{ pages }] = await source<[{ pages: number }]>`
    select (pg_relation_size(${name}::text::regclass) / current_setting('block_size')::int)::float8 as pages`;
  for (let page = 0; page < pages; page += WINDOW_PAGES) {
    const batches = await source.unsafe<{ first: string; last: string }[]>(`
      select min(place)::text as first, max(place)::text as last from (
        select ctid as place, div(sum(${rowBytes}) over (order by ctid), ${BATCH_BYTES}) as batch
        from ${name} where ctid >= '(${page},0)' and ctid < '(${page + WINDOW_PAGES},0)'
      ) as sized group by batch order by batch`);
    for (const { first, last } of batches) yield `ctid >= '${first}' and ctid <= '${last}'`;
  }
}

/** In COPY's binary format, so that no value is parsed or printed on the way. */
export async function copyRows(source: Sql, target: TransactionSql, table: Table): Promise<void> {
  const { name, columns } = table;
  for await (const batch of batchesOf(source, table)) {
    const reading = source.unsafe(`copy (select ${columns} from ${name} where ${batch}) to stdout (format binary)`);
    const bytes = await buffer(await reading.readable());
    await pipeline([bytes], await target.unsafe(`copy ${name} (${columns}) from stdin (format binary)`).writable());
  }
}

export async function copySequences(source: Sql, target: TransactionSql): Promise<void> {
  const sequences = await source<{ name: string; value: string }[]>`
    select format('stepgraph.%I', sequencename) as name, last_value::text as value
    from pg_sequences where schemaname = 'stepgraph' and last_value is not null`;
  for (const { name, value } of sequences) await target`select setval(${name}::text::regclass, ${value}::text::bigint)`;
}
