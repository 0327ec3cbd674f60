import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import postgres, { type Sql } from "postgres";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createSession } from "../../src/store/drivers/embedded/session.js";
import { moveDatabase } from "../../src/store/move.js";
import { openDatabase } from "../../src/store/open-database.js";
import { newEmbeddedLocation, newFolder, newServerLocation, serverUrl } from "../support/database.js";

/** Tables that a later version might add. The one that refers to the other comes first in the alphabet. */
const LATER_TABLES = `
  create table stepgraph.zoo (id int generated always as identity primary key, "Odd name" text);
  create table stepgraph.animals (zoo int references stepgraph.zoo, twice int generated always as (zoo * 2) stored)`;

// The journal spans several windows of pages, with gaps, and the files several batches within one page.
const ROWS = String.raw`
  insert into stepgraph.zoo ("Odd name") values (E'tab\t, line\n, \\N, \\. and é😀'), (''), (null);
  insert into stepgraph.animals values (3);
  insert into stepgraph.journal
    select md5(n::text)::uuid, n, n, 'default', array['a,b', null, '"'], repeat(md5(n::text), 20), '{[1,3),[7,9)}', '{"level": 1}'
    from generate_series(1, 12000) as n;
  delete from stepgraph.journal where last_seq % 7 = 0;
  insert into stepgraph.files
    select '2026-03-29 01:02:03.456+02', 'default', n, decode(repeat('00ff5c0a', n * 500000), 'hex') from generate_series(0, 3) as n;
  insert into stepgraph.rate_slots values (0.1::float8 + 0.2::float8, 0, 'default', 'api');
  insert into stepgraph.instances values (gen_random_uuid(), now() + interval '1 hour', true, 'check')`;

const FILLED = ["animals", "files", "journal", "rate_slots", "zoo"];

async function digests(client: Sql) {
  await client`set timezone = 'UTC'`;
  const digest = (name: string) =>
    client.unsafe(`select count(*)::int, md5(string_agg(hash, '' order by hash collate "C"))
      from (select md5(whole::text) as hash from stepgraph.${name} as whole) as hashes`);
  return (await Promise.all(FILLED.map(digest))).map(([row]) => ({ ...row }));
}

async function inFolder<Result>(folder: string, use: (client: Sql) => Promise<Result>) {
  const { client, close } = createSession(join(folder, "database"));
  return use(client).finally(close);
}

test("a folder without a database is refused by name, and left empty", async () => {
  const folder = await newFolder();
  for (const given of [folder, join(folder, "missing")]) {
    await expect(moveDatabase({ folder: given, url: "postgres://unused/unused" })).rejects.toMatchObject({
      code: "BAD_USER_INPUT",
      message: expect.stringContaining(`${given} holds no embedded database`),
    });
  }
  expect(readdirSync(folder)).toEqual([]);
  expect(existsSync(join(folder, "missing"))).toBe(false);
});

describe.skipIf(!serverUrl)("into PostgreSQL", () => {
  let folder: string;
  let url: string;
  let target: Sql;
  let original: Awaited<ReturnType<typeof digests>>;
  const counts = async () => (await digests(target)).map(({ count }) => count);

  beforeAll(async () => {
    [{ folder }, { url }] = await Promise.all([newEmbeddedLocation(), newServerLocation()]);
    original = await inFolder(folder, (client) => client.unsafe(`${LATER_TABLES};${ROWS}`).then(() => digests(client)));
    await (await openDatabase({ url })).close();
    target = postgres(url, { max: 1, onnotice: false });
    await target.unsafe(LATER_TABLES);
  });
  afterAll(() => target.end());

  // These go in order, on one target.
  test("a database on which an instance runs is refused", async () => {
    await target`insert into stepgraph.instances values (gen_random_uuid(), now() + interval '1 hour', true, '')`;
    await expect(moveDatabase({ folder, url })).rejects.toThrow("a Stepgraph is running on it");
    await target`delete from stepgraph.instances`;
  });

  test("a row that the target refuses undoes the whole move", async () => {
    await target`alter table stepgraph.rate_slots add constraint none check (false)`;
    await expect(moveDatabase({ folder, url })).rejects.toThrow(/failed: .*check constraint "none".*run it again/);
    await target`alter table stepgraph.rate_slots drop constraint none`;
    expect(await counts()).toEqual([0, 0, 0, 0, 0]);
  });

  test("so does a row that goes missing", async () => {
    await target.unsafe(`
      create function swallow() returns trigger language plpgsql as 'begin return null; end';
      create trigger swallow before insert on stepgraph.files for each row when (new.digest = '2') execute function swallow()`);
    await expect(moveDatabase({ folder, url })).rejects.toThrow("stepgraph.files has 4 rows, but 3 arrived");
    await target`drop function swallow cascade`;
    expect(await counts()).toEqual([0, 0, 0, 0, 0]);
  });

  test("every row arrives as it was, also in tables that the move has never heard of", async () => {
    expect((await moveDatabase({ folder, url })).rows).toBe(10_295);
    expect(await digests(target)).toEqual(original);
    expect(await target`select from stepgraph.instances`).toHaveLength(0);
    expect(await target`insert into stepgraph.zoo default values returning id`).toEqual([{ id: 4 }]);
  });

  test("a target that holds data is refused by name, and keeps it", async () => {
    const before = await digests(target);
    await expect(moveDatabase({ folder, url })).rejects.toMatchObject({
      code: "CONFLICT",
      message: expect.stringMatching(/"stepgraph_test_\w+" at .*: it holds data, in stepgraph\.files/),
    });
    expect(await digests(target)).toEqual(before);
  });

  test("the source keeps its rows, and is refused if it is of another version", async () => {
    await inFolder(folder, async (client) => {
      expect(await digests(client)).toEqual(original);
      await client`insert into stepgraph.migrations (name, hash) values ('9999_later', 'hash')`;
    });
    await expect(moveDatabase({ folder, url })).rejects.toThrow("another version of Stepgraph");
  });
});
