import { DrizzleQueryError, sql } from "drizzle-orm";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { Database } from "../../../src/store/database.js";
import { isTransient, sqlStateOf } from "../../../src/store/drivers/errors.js";
import { openDatabase } from "../../../src/store/open-database.js";
import { newDatabaseLocation } from "../../support/database.js";

let database: Database;
beforeAll(async () => {
  database = await openDatabase(await newDatabaseLocation());
});
afterAll(() => database.close());

test.each([
  ["deadlock_detected", "40P01", true],
  ["serialization_failure", "40001", true],
  ["disk_full", "53100", true],
  ["too_many_connections", "53300", true],
  ["admin_shutdown", "57P01", true],
  ["cannot_connect_now", "57P03", true],
  ["unique_violation", "23505", false],
  ["character_not_in_repertoire", "22021", false],
  ["program_limit_exceeded", "54000", false],
  ["protocol_violation", "08P01", false],
])("%s has the state %s, and being transient is %s, through Drizzle or not", async (condition, state, transient) => {
  const statement = sql.raw(`do $$ begin raise ${condition}; end $$`);
  for (const send of [() => database.orm.execute(statement), () => database.prepare(statement)({})]) {
    const error = await send().catch((thrown) => thrown);
    expect([sqlStateOf(error), isTransient(error)]).toEqual([state, transient]);
  }
});

test("a network error is transient and has no state, though its code may have five letters", () => {
  const error = new DrizzleQueryError("select 1", [], Object.assign(new Error("write EPIPE"), { code: "EPIPE" }));
  expect([sqlStateOf(error), isTransient(error)]).toEqual([undefined, true]);
});

test("a missing file is transient only if it is the server's socket", () => {
  const missing = (syscall: string) => Object.assign(new Error("missing"), { code: "ENOENT", syscall });
  expect([isTransient(missing("connect")), isTransient(missing("open"))]).toEqual([true, false]);
});

test.each([new TypeError("a bug"), "40001", { code: "40001" }, null, undefined])("%s is no database error", (error) => {
  expect([sqlStateOf(error), isTransient(error)]).toEqual([undefined, false]);
});
