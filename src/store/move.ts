import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Sql, TransactionSql } from "postgres";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { lockFolder } from "./drivers/embedded/folder-lock.js";
import { createSession } from "./drivers/embedded/session.js";
import { readMigrations } from "./drivers/migrate.js";
import { createClient, describe, explain, openPostgres, THROUGH_POOLER } from "./drivers/postgres.js";
import { copyRows, copySequences, countRows, listTables, type Table } from "./move-tables.js";

export interface MoveOptions {
  /** The data folder that holds the embedded database. */
  folder: string;
  url: string;
  /** Called once a table is copied and counted, which is before anything is committed. */
  onTable?(name: string, rows: number): void;
}

export interface Moved {
  /** Names the target, without its password. */
  place: string;
  rows: number;
}

/** Opens it without migrating or vacuuming it, as `openDatabase` would. */
async function withSource<Result>(folder: string, use: (source: Sql) => Promise<Result>): Promise<Result> {
  const directory = join(folder, "database");
  if (!existsSync(join(directory, "PG_VERSION"))) {
    const mend = "Give --data the folder that `stepgraph serve` used.";
    throw new StepgraphError("BAD_USER_INPUT", `${folder} holds no embedded database. ${mend}`);
  }
  const unreadable = (error: unknown): never => {
    const message = `Cannot open the embedded database in ${directory}: ${messageOf(error)}.`;
    throw new StepgraphError("UNAVAILABLE", `${message} Check that this user owns the files.`, { cause: error });
  };
  const unlock = await lockFolder(folder).catch(unreadable);
  if (unlock === undefined) {
    throw new StepgraphError("CONFLICT", `The data folder ${folder} is in use by another Stepgraph. Stop that first.`);
  }
  const { client, close } = createSession(directory);
  try {
    const applied = await client`select hash from stepgraph.migrations order by name`.catch(unreadable);
    if (applied.map(({ hash }) => hash).join() !== (await readMigrations()).map(({ hash }) => hash).join()) {
      const mend = "Move it with the version that last served it, and upgrade afterwards.";
      throw new StepgraphError("CONFLICT", `The tables in ${directory} are of another version of Stepgraph. ${mend}`);
    }
    // Stale statistics must not make each batch scan its whole table.
    await client`set enable_seqscan = off`;
    return await use(client);
  } finally {
    await close().finally(unlock);
  }
}

async function refuseUsed(target: Sql | TransactionSql, place: string): Promise<void> {
  const tables = await listTables(target);
  const hasRow = async (from: string): Promise<boolean> =>
    (await target.unsafe(`select 1 from ${from} limit 1`)).length > 0;
  for (const { name } of tables) {
    if (!(await hasRow(name))) continue;
    const mend = "Nothing is merged or replaced: point DATABASE_URL at an empty database.";
    throw new StepgraphError("CONFLICT", `Cannot move into ${place}: it holds data, in ${name}. ${mend}`);
  }
  if (tables.length > 0 && (await hasRow("stepgraph.instances where expires_at > now()"))) {
    throw new StepgraphError("CONFLICT", `Cannot move into ${place}: a Stepgraph is running on it. Stop that first.`);
  }
}

async function copyTable(source: Sql, target: TransactionSql, table: Table): Promise<number> {
  await copyRows(source, target, table);
  const [expected, found] = await Promise.all([countRows(source, table), countRows(target, table)]);
  if (found !== expected) throw new Error(`${table.name} has ${expected} rows, but ${found} arrived`);
  // Or the first statements would be planned for an empty table.
  if (found > 0) await target.unsafe(`analyze ${table.name}`);
  return found;
}

async function copyAll(source: Sql, client: Sql, { onTable }: MoveOptions): Promise<number> {
  const tables = await listTables(source);
  return client.begin("isolation level read committed", async (target) => {
    await target.unsafe(`
      set local statement_timeout = 0;
      set local idle_in_transaction_session_timeout = 0;
      set local synchronous_commit = on;
      lock table stepgraph.instances, ${tables.map(({ name }) => name).join(", ")} in exclusive mode`);
    // Another move, or a server, may have come since the first look.
    await refuseUsed(target, describe(client));
    let total = 0;
    for (const table of tables) {
      const rows = await copyTable(source, target, table);
      onTable?.(table.name, rows);
      total += rows;
    }
    await copySequences(source, target);
    return total;
  });
}

/** Copies the embedded database into a PostgreSQL database that holds no data of Stepgraph's: all of it, or nothing. */
export async function moveDatabase(options: MoveOptions): Promise<Moved> {
  const url = options.url.trim();
  // Its session is set up within the transaction, so a pooler may stand in between.
  const client = createClient(url, { max: 1, query_timeout: 0, ...THROUGH_POOLER });
  const place = describe(client);
  try {
    return await withSource(resolve(options.folder), async (source) => {
      // Before the tables are made or migrated, so that a refusal changes nothing.
      await refuseUsed(client, place).catch((error: unknown) => {
        if (error instanceof StepgraphError) throw error;
        throw new StepgraphError("UNAVAILABLE", `Cannot use ${place}: ${explain(error, client)}`, { cause: error });
      });
      await (await openPostgres(url, {})).close();
      return { place, rows: await copyAll(source, client, options) };
    });
  } catch (error) {
    if (error instanceof StepgraphError) throw error;
    const mend = "It copies all or nothing, so mend the cause and run it again.";
    throw new StepgraphError("UNAVAILABLE", `The move to ${place} failed: ${messageOf(error)}. ${mend}`, {
      cause: error,
    });
  } finally {
    await client.end({ timeout: 0 });
  }
}
