import type { Sql } from "postgres";
import { expect, onTestFinished, test } from "vitest";
import { sqlStateOf } from "../../../src/store/drivers/errors.js";
import { migrate, readMigrations } from "../../../src/store/drivers/migrate.js";
import { sql } from "../../../src/store/drizzle.js";
import { type DatabaseLocation, openDatabase } from "../../../src/store/open-database.js";
import { newDatabaseLocation, newServerLocation, serverUrl } from "../../support/database.js";

async function open(location: DatabaseLocation) {
  const database = await openDatabase(location);
  onTestFinished(() => database.close());
  return { ...database, client: (database.orm as unknown as { $client: Sql }).$client };
}

async function appliedNames(client: Sql) {
  return (await client`select name from stepgraph.migrations order by name`).map(({ name }) => name);
}

const generated = await readMigrations();
const generatedNames = generated.map(({ name }) => name);

test("a new database gets every generated migration, and nothing outside our schema", async () => {
  const { client } = await open(await newDatabaseLocation());
  expect(await appliedNames(client)).toEqual(generatedNames);
  const schemas = await client`select schemaname, count(*)::int from pg_stat_user_tables group by 1`;
  expect(schemas.map(({ schemaname }) => schemaname)).toEqual(["stepgraph"]);
  expect(schemas[0]?.count).toBeGreaterThan(1);
});

test("later migrations are applied once, and all or none", async () => {
  const { client } = await open(await newDatabaseLocation());
  const good = {
    name: "9000_good",
    hash: "a",
    text: "create table stepgraph.a (n int); create index on stepgraph.a (n)",
  };
  const bad = { name: "9001_bad", hash: "b", text: "select 1 / 0" };
  expect(sqlStateOf(await migrate(client, [...generated, good, bad], "here").catch((error) => error))).toBe("22012");
  expect(await appliedNames(client)).toEqual(generatedNames);
  await migrate(client, [...generated, good], "here");
  await migrate(client, [...generated, good], "here");
  expect(await appliedNames(client)).toEqual([...generatedNames, "9000_good"]);
});

test.each([
  ["a newer migration", "insert into stepgraph.migrations values ('9999_future', '')", "9999_future"],
  ["a migration of other content", "update stepgraph.migrations set hash = ''", generatedNames.at(-1)],
])("a database with %s is refused by that migration's name, and is not left locked", async (_, change, name) => {
  const location = await newDatabaseLocation();
  const database = await open(location);
  await database.orm.execute(sql.raw(change));
  await database.close();
  const refusal = { name: "StepgraphError", message: expect.stringContaining(`migration ${name} `) };
  await expect(openDatabase(location)).rejects.toMatchObject(refusal);
  await expect(openDatabase(location)).rejects.toMatchObject(refusal);
});

test.runIf(serverUrl)("instances that start together migrate once, whatever the default isolation", async () => {
  const { url } = await newServerLocation();
  const strict = new URL(url);
  strict.searchParams.set("default_transaction_isolation", "serializable");
  const databases = await Promise.all(Array.from({ length: 6 }, () => open({ url: strict.href })));
  for (const { client } of databases) expect(await appliedNames(client)).toEqual(generatedNames);
});
