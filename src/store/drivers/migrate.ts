import { createHash } from "node:crypto";
import { readdir, readFile } from "node:fs/promises";
import type { Sql, TransactionSql } from "postgres";
import { StepgraphError } from "../../errors/stepgraph-error.js";

// Drizzle's own migrator takes no lock, records no names, and needs the right to create schemas at every start.

export interface Migration {
  name: string;
  hash: string;
  text: string;
}

type AppliedMigration = Omit<Migration, "text">;

const MIGRATIONS_FOLDER = new URL("../../../drizzle/", import.meta.url);

/** The migrations that drizzle-kit generated, oldest first. */
export async function readMigrations(): Promise<Migration[]> {
  const files = (await readdir(MIGRATIONS_FOLDER)).filter((file) => file.endsWith(".sql")).sort();
  return Promise.all(
    files.map(async (file) => {
      // Git may check the files out with Windows line ends, which must not change their hashes.
      const text = (await readFile(new URL(file, MIGRATIONS_FOLDER), "utf8")).replaceAll("\r\n", "\n");
      return { name: file.slice(0, -".sql".length), hash: createHash("sha256").update(text).digest("hex"), text };
    }),
  );
}

/** Applies the migrations that the database lacks, all or none. `place` names the database in messages. */
export async function migrate(client: Sql, migrations: Migration[], place: string): Promise<void> {
  // Under a stricter default isolation, whoever waited for the lock would not see what its holder committed.
  await client.begin("isolation level read committed", async (transaction) => {
    await transaction.unsafe(`
      set local statement_timeout = 0;
      set local lock_timeout = 0;
      select pg_advisory_xact_lock(hashtextextended('stepgraph.migrations', 0))`);
    const applied = await appliedMigrations(transaction);
    refuseUnknown(applied, migrations, place);
    for (const { name, hash, text } of migrations) {
      if (applied.some((migration) => migration.name === name)) continue;
      await transaction.unsafe(text);
      await transaction`insert into stepgraph.migrations (name, hash) values (${name}, ${hash})`;
    }
  });
}

async function appliedMigrations(transaction: TransactionSql): Promise<AppliedMigration[]> {
  // "if not exists" would demand the right to create, even from a role that has nothing to create.
  const [found] = await transaction<{ schema: boolean; table: boolean }[]>`
    select exists (select from pg_namespace where nspname = 'stepgraph') as schema,
           exists (select from pg_tables where schemaname = 'stepgraph' and tablename = 'migrations') as table`;
  if (!found?.schema) await transaction`create schema stepgraph`;
  if (!found?.table) {
    await transaction`
      create table stepgraph.migrations (
        name text primary key,
        hash text not null,
        applied_at timestamptz not null default now()
      )`;
  }
  return transaction<AppliedMigration[]>`select name, hash from stepgraph.migrations order by name desc`;
}

function refuseUnknown(applied: AppliedMigration[], migrations: Migration[], place: string): void {
  for (const { name, hash } of applied) {
    const known = migrations.find((migration) => migration.name === name);
    if (known === undefined) {
      throw new StepgraphError(
        "CONFLICT",
        `A newer Stepgraph has applied the migration ${name} to ${place}. Upgrade Stepgraph, or use another database.`,
      );
    }
    if (known.hash !== hash) {
      throw new StepgraphError(
        "CONFLICT",
        `The migration ${name} that was applied to ${place} differs from this Stepgraph's. ` +
          "Run the version that made the database, or use another database.",
      );
    }
  }
}
