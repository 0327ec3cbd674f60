// PGlite has no checkpointer and no autovacuum. This does their work between other statements.

import type { Sql } from "postgres";

const ROUND_MS = 1000;
/** These bound the write-ahead log on disk, and with it the time that recovery from a crash takes. */
const CHECKPOINT_BYTES = 32 * 1024 * 1024;
const CHECKPOINT_MS = 60_000;

/** Returns the function that ends the rounds. */
export function startMaintenance(client: Sql, onError?: (error: unknown) => void): () => void {
  let stopped = false;
  let lastPosition: string | undefined;
  /** Where the log ended after our last checkpoint. */
  let checkpointed = { position: "", time: performance.now() };

  async function round(): Promise<void> {
    const { position, bytes } = await logState(client);
    if (position !== lastPosition) await vacuumChangedTables(client, lastPosition === undefined);
    lastPosition = position;
    const isOverdue = position !== checkpointed.position && performance.now() - checkpointed.time > CHECKPOINT_MS;
    if (bytes > CHECKPOINT_BYTES || isOverdue) {
      await client`checkpoint`;
      checkpointed = { position: (await logState(client)).position, time: performance.now() };
    }
  }

  const timer = setTimeout(async () => {
    try {
      await round();
    } catch (error) {
      if (!stopped) onError?.(error);
    }
    if (!stopped) timer.refresh();
  }, ROUND_MS).unref();

  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

interface LogState {
  position: string;
  /** Written since the last checkpoint. */
  bytes: number;
}

async function logState(client: Sql): Promise<LogState> {
  // The flush brings up to date the counts of changed rows, which are read next.
  const [state] = await client<[LogState]>`
    select pg_current_wal_insert_lsn()::text as position,
           (pg_current_wal_insert_lsn() - redo_lsn)::float8 as bytes,
           pg_stat_force_next_flush()
    from pg_control_checkpoint()`;
  return state;
}

/**
 * A table is due when a fifth of it has changed, so the cost stays in proportion, or before transaction ids wrap around.
 * PGlite forgets its counts of changed rows when it stops, so the first round goes by how far the files have grown.
 */
async function vacuumChangedTables(client: Sql, isFirstRound: boolean): Promise<void> {
  const tables = await client<{ name: string }[]>`
    select oid::regclass::text as name
    from pg_class
    where relkind in ('r', 't')
      and (
        greatest(pg_stat_get_mod_since_analyze(oid), pg_stat_get_dead_tuples(oid)) > 500 + reltuples / 5
        or (${isFirstRound} and pg_relation_size(oid) / 8192 > 16 + relpages * 1.2)
        or age(relfrozenxid) > current_setting('vacuum_freeze_table_age')::int
      )`;
  for (const { name } of tables) await client.unsafe(`vacuum (analyze) ${name}`);
}
