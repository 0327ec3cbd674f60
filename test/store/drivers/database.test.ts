import { setTimeout as sleep } from "node:timers/promises";
import { eq, sql } from "drizzle-orm";
import { bigint, boolean, integer, pgTable, text, timestamp } from "drizzle-orm/pg-core";
import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import type { Database } from "../../../src/store/database.js";
import { isTransient, sqlStateOf } from "../../../src/store/drivers/errors.js";
import { openDatabase } from "../../../src/store/open-database.js";
import { newDatabaseLocation, serverUrl } from "../../support/database.js";

const notes = pgTable("notes", {
  id: integer().primaryKey(),
  body: text(),
  size: bigint({ mode: "number" }),
  done: boolean(),
  at: timestamp({ withTimezone: true, precision: 3 }),
  tags: text().array(),
});

const value = sql.placeholder("value");
let database: Database;
let statements: string[] = [];

beforeAll(async () => {
  database = await openDatabase(await newDatabaseLocation(), { onStatement: (text) => statements.push(text) });
  await database.orm.execute(
    sql`create table notes (id int primary key, body text, size bigint, done boolean, at timestamptz(3), tags text[])`,
  );
});
beforeEach(async () => {
  await database.orm.delete(notes);
  statements = [];
});
afterAll(() => database.close());

async function ids() {
  return (await database.orm.select({ id: notes.id }).from(notes).orderBy(notes.id)).map(({ id }) => id);
}

describe("an open database", () => {
  test("says which kind it is", () => {
    expect(database.kind).toBe(serverUrl ? "postgres" : "embedded");
  });

  test("gives back each type as it was stored", async () => {
    const at = new Date("2031-05-06T07:08:09.123Z");
    const note = { id: 1, body: `'"\\ é 😀`, size: 2 ** 50, done: true, at, tags: ["a,b", '"', ""] };
    await database.orm.insert(notes).values(note);
    expect(await database.orm.select().from(notes).where(eq(notes.at, at))).toEqual([note]);
  });

  test("reports each statement once", async () => {
    await ids();
    await database.prepare(sql`select ${value}::text`)({ value: "a" });
    expect(statements).toEqual(['select "id" from "notes" order by "notes"."id"', "select $1::text"]);
  });

  test("refuses a statement that recurses too deeply, and carries on", async () => {
    const error = await database.orm.execute(sql`select repeat('(', 100000)::tsquery`).catch((thrown) => thrown);
    expect(sqlStateOf(error)).toBe("54001");
    expect(await ids()).toEqual([]);
  });

  test("refuses statements for good once it is closed", async () => {
    const other = await openDatabase(await newDatabaseLocation());
    await Promise.all([other.close(), other.close()]);
    const error = await other.orm.execute(sql`select 1`).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Error);
    expect(isTransient(error)).toBe(false);
  });
});

describe("a prepared statement", () => {
  test("takes text and gives rows of text and nulls", async () => {
    const statement = database.prepare(sql`
      select n::text, nullif(n, ${sql.placeholder("hidden")}::int)::text, ${"fixed"}::text
      from unnest(${value}::int[]) as n`);
    expect(await statement({ value: "{1,2}", hidden: "2" })).toEqual([
      ["1", "1", "fixed"],
      ["2", null, "fixed"],
    ]);
    expect(await statement({ value: "{}", hidden: "2" })).toEqual([]);
  });

  test("carries megabytes both ways", async () => {
    const large = `é😀"\\\n`.repeat(500_000);
    const [row] = await database.prepare(sql`select ${value}::text`)({ value: large });
    expect(row?.[0] === large).toBe(true);
  });

  test("takes a placeholder that is used twice", async () => {
    const statement = database.prepare(sql`select ${value}::text, ${sql.placeholder("value")}::int::text`);
    expect(await statement({ value: "07" })).toEqual([["07", "7"]]);
  });

  test("is parsed once, on one connection, however many the pool has", async () => {
    await Promise.all(Array.from({ length: 5 }, () => database.orm.execute(sql`select pg_sleep(0.02)`)));
    const statement = database.prepare(sql`
      select pg_backend_pid()::text, (generic_plans + custom_plans)::text
      from pg_prepared_statements where statement like ${value} -- counts itself`);
    const rows = [];
    for (let call = 0; call < 20; call++) rows.push(...(await statement({ value: "%counts itself" })));
    expect(new Set(rows.map(([backend]) => backend)).size).toBe(1);
    expect(rows.at(-1)?.[1]).toBe("20");
  });

  test("keeps one plan for all values, unlike the statements around it", async () => {
    const mode = sql`select current_setting('plan_cache_mode') as mode`;
    expect(await database.prepare(mode)({})).toEqual([["force_generic_plan"]]);
    expect(await database.orm.execute(mode)).toEqual([{ mode: "auto" }]);
  });

  test("stops scanning a table that has grown since it was planned", async () => {
    await database.orm.execute(sql`create table growing (id int primary key) with (autovacuum_enabled = off)`);
    await database.orm.execute(sql`insert into growing values (0)`);
    await database.orm.execute(sql`analyze growing`);
    // The subquery runs first, and the count of scans is read at once, before the session can hand it in.
    const scans = sql`pg_stat_get_xact_numscans('growing_pkey'::regclass)::text`;
    const find = database.prepare(sql`select (select id::text from growing where id = ${value}::int), ${scans}`);
    expect(await find({ value: "0" })).toEqual([["0", "0"]]);
    await database.orm.execute(sql`insert into growing select generate_series(1, 5000)`);
    for (let call = 0; call < 260; call++) await find({ value: "0" });
    expect(Number((await find({ value: "0" }))[0]?.[1])).toBeGreaterThan(0);
  });

  test("rejects when a value is missing", async () => {
    await expect(database.prepare(sql`select ${value}::text`)({})).rejects.toThrow(/value/i);
  });

  test("fails alone among the calls around it", async () => {
    const insert = database.prepare(sql`insert into notes (id) values (${value}::int)`);
    await insert({ value: "1" });
    const results = await Promise.allSettled(["2", "1", "x", "3"].map((id) => insert({ value: id })));
    const outcomes = results.map((result) => (result.status === "rejected" ? sqlStateOf(result.reason) : "stored"));
    expect(outcomes).toEqual(["stored", "23505", "22P02", "stored"]);
    expect(await ids()).toEqual([1, 2, 3]);
  });
});

describe("a transaction", () => {
  test("commits, apart from a nested one that failed", async () => {
    await database.orm.transaction(async (transaction) => {
      await transaction.insert(notes).values({ id: 1 });
      const nested = transaction.transaction(async (inner) => {
        await inner.insert(notes).values({ id: 2 });
        await inner.insert(notes).values({ id: 1 });
      });
      expect(sqlStateOf(await nested.catch((error) => error))).toBe("23505");
    });
    expect(await ids()).toEqual([1]);
  });

  test("neither shows its rows to statements from outside nor takes theirs with it when it rolls back", async () => {
    const insert = database.prepare(sql`insert into notes (id) values (${value}::int)`);
    let outside: Promise<[number[], unknown]> | undefined;
    const failing = database.orm.transaction(async (transaction) => {
      await transaction.insert(notes).values({ id: 1 });
      outside = Promise.all([ids(), insert({ value: "2" })]);
      await sleep(100);
      throw new Error("changed my mind");
    });
    await expect(failing).rejects.toThrow("changed my mind");
    expect((await outside)?.[0]).not.toContain(1);
    expect(await ids()).toEqual([2]);
  });

  test("keeps its lock against many others at once", async () => {
    await database.orm.insert(notes).values({ id: 1, size: 0 });
    const increment = () =>
      database.orm.transaction(async (transaction) => {
        const [note] = await transaction.select().from(notes).for("update");
        await transaction.update(notes).set({ size: (note?.size ?? 0) + 1 });
      });
    await Promise.all(Array.from({ length: 30 }, increment));
    expect(await database.orm.select({ size: notes.size }).from(notes)).toEqual([{ size: 30 }]);
  });
});
