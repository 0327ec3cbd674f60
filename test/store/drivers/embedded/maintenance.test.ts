import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { type SQL, sql } from "drizzle-orm";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import type { Database } from "../../../../src/store/database.js";
import { openDatabase } from "../../../../src/store/open-database.js";
import { newEmbeddedLocation, serverUrl } from "../../../support/database.js";

describe.skipIf(serverUrl)("the embedded database, by itself,", () => {
  const onError = vi.fn();
  const slowly = { timeout: 30_000, interval: 100 };
  let database: Database;
  let folder: string;

  beforeAll(async () => {
    ({ folder } = await newEmbeddedLocation());
    database = await openDatabase({ folder }, { onError });
  });
  afterAll(async () => {
    await database.close();
    expect(onError).not.toHaveBeenCalled();
  });

  async function numberOf(query: SQL) {
    return Number((await database.prepare(sql`select (${query})::text`)({}))[0]?.[0]);
  }
  const bytesToReplay = () => numberOf(sql`select pg_current_wal_insert_lsn() - redo_lsn from pg_control_checkpoint()`);

  test("vacuums and analyzes the tables that have changed much, and no others", async () => {
    await database.orm.execute(sql`
      create table calm as select generate_series(1, 10) as n;
      create table "Busy one" as select generate_series(1, 5000) as n;
      delete from "Busy one" where n > 1000`);
    const statistic = (column: string, table: string) =>
      numberOf(sql`select ${sql.identifier(column)} from pg_stat_user_tables where relname = ${table}`);
    await expect.poll(() => statistic("vacuum_count", "Busy one"), slowly).toBe(1);
    expect(await statistic("n_dead_tup", "Busy one")).toBe(0);
    expect(await numberOf(sql`select reltuples from pg_class where relname = 'Busy one'`)).toBe(1000);
    expect(await statistic("vacuum_count", "calm")).toBe(0);
  });

  test("vacuums a table that grew before the last restart", async () => {
    await database.orm.execute(sql`create table earlier as select generate_series(1, 20000) as n`);
    await database.close();
    database = await openDatabase({ folder }, { onError });
    const rows = () => numberOf(sql`select reltuples from pg_class where relname = 'earlier'`);
    await expect.poll(rows, slowly).toBe(20000);
  });

  test("checkpoints by volume, so that the log stays bounded", async () => {
    await database.orm.execute(sql`create table bulk (body text storage external)`);
    const segments = async () => (await readdir(join(folder, "database", "pg_wal"))).length;
    const counts = [];
    for (let burst = 0; burst < 3; burst++) {
      await database.orm.execute(sql`insert into bulk select repeat('x', 1000000) from generate_series(1, 34)`);
      await expect.poll(bytesToReplay, slowly).toBeLessThan(8_000_000);
      counts.push(await segments());
    }
    // Each burst fills nine segments.
    expect((counts[2] ?? 0) - (counts[0] ?? 0)).toBeLessThan(9);
  });

  test("checkpoints a little work once a minute has passed", async () => {
    await database.orm.execute(sql`insert into bulk values (repeat('x', 100000))`);
    expect(await bytesToReplay()).toBeGreaterThan(100_000);
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 61_000);
    await expect.poll(bytesToReplay, slowly).toBeLessThan(50_000);
    clock.mockRestore();
  });

  test("freezes every table, its own catalogs too, before transaction ids wrap around", async () => {
    const age = () => numberOf(sql`select age(datfrozenxid) from pg_database`);
    expect(await age()).toBeGreaterThan(5);
    await database.orm.execute(sql`set vacuum_freeze_min_age = 0; set vacuum_freeze_table_age = 500`);
    await database.orm.execute(sql`
      do $$ begin for i in 1..1000 loop perform pg_current_xact_id(); commit; end loop; end $$`);
    await expect.poll(age, slowly).toBeLessThan(500);
  });
});
