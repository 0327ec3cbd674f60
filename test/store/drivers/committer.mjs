// A process that commits numbered rows, one at a time, and prints what became of each. It stops after `count`.
import { writeSync } from "node:fs";
import { isTransient } from "../../../dist/store/drivers/errors.js";
import { sql } from "../../../dist/store/drizzle.js";
import { openDatabase } from "../../../dist/store/open-database.js";

const { location, count } = JSON.parse(process.argv[2]);
const say = (line) => writeSync(1, `${line}\n`);

const database = await openDatabase(location, { onError: (error) => say(`fault ${error.message}`) });
await database.orm.execute(sql`create table if not exists numbers (n int primary key, filler text)`);
const insert = database.prepare(
  sql`insert into numbers values (${sql.placeholder("n")}::int, repeat('x', 1000)) on conflict do nothing`,
);
const [{ last }] = await database.orm.execute(sql`select coalesce(max(n), 0) as last from numbers`);
say("open");
for (let n = last + 1; n <= last + count; ) {
  try {
    await insert({ n: String(n) });
    say(`committed ${n++}`);
  } catch (error) {
    if (!isTransient(error)) throw error;
    say(`failed ${n}`);
  }
}
await database.orm.execute(sql`checkpoint`);
say("checkpointed");
await database.close();
