import { expect, test } from "vitest";
import { sql } from "../../../src/store/drizzle.js";
import { openDatabase } from "../../../src/store/open-database.js";
import { newDatabaseLocation } from "../../support/database.js";
import { startCommitter } from "./committer-process.js";

test("a process that is killed while it commits loses nothing that was acknowledged, time after time", async () => {
  const location = await newDatabaseLocation();
  const acknowledged: number[] = [];
  for (const commits of [1, 40, 150]) {
    const committer = startCommitter(location);
    await committer.untilCommitted(commits);
    await committer.kill();
    acknowledged.push(...committer.committed());
  }
  const database = await openDatabase(location);
  const stored = await database.orm.execute(sql`select n from numbers order by n`);
  await database.close();
  const numbers = (stored as { n: number }[]).map(({ n }) => n);
  expect(numbers).toEqual(expect.arrayContaining(acknowledged));
  expect(new Set(acknowledged).size).toBe(acknowledged.length);
});

test("a database prints nothing, and lets the process end once it is closed", async () => {
  const location = await newDatabaseLocation();
  expect(await startCommitter(location, 1).ended).toBe(0);
  // The second time, "create table if not exists" raises a notice.
  const committer = startCommitter(location, 1);
  expect(await committer.ended).toBe(0);
  expect(committer.lines).toEqual(["open", "committed 2", "checkpointed"]);
});
