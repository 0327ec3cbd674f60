import { existsSync } from "node:fs";
import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { DatabaseOptions } from "../../../../src/store/database.js";
import { isTransient } from "../../../../src/store/drivers/errors.js";
import { sql } from "../../../../src/store/drizzle.js";
import { openDatabase } from "../../../../src/store/open-database.js";
import { newEmbeddedLocation, newFolder, serverUrl } from "../../../support/database.js";
import { PATIENTLY, startCommitter, WITH_DISK_SPY } from "../committer-process.js";

async function open(location: { folder: string }, options?: DatabaseOptions) {
  const database = await openDatabase(location, options);
  onTestFinished(() => database.close());
  return database;
}

function refusedWith(...parts: string[]) {
  return { name: "StepgraphError", message: expect.toSatisfy((text) => parts.every((part) => text.includes(part))) };
}

describe.skipIf(serverUrl)("the embedded database", () => {
  test("starts afresh after a kill during its first boot, in a folder that only its owner can read", async () => {
    const folder = join(await newFolder(), "deep", "data");
    const committer = startCommitter({ folder });
    // From this file on, PGlite would take the half-made directory for a database.
    await expect.poll(() => existsSync(join(folder, "database.new", "PG_VERSION")), PATIENTLY).toBe(true);
    await committer.kill();
    expect(existsSync(join(folder, "database"))).toBe(false);

    const database = await open({ folder });
    expect(await database.orm.execute(sql`select datname from pg_database`)).toEqual([{ datname: "postgres" }]);
    expect((await readdir(folder)).sort()).toEqual(["database", "lock"]);
    for (const path of [".", "lock", "database", "database/postgresql.conf"]) {
      expect((await stat(join(folder, path))).mode & 0o077, path).toBe(0);
    }
  });

  test("flushes the log before it acknowledges each commit, and the tables at a checkpoint", async () => {
    const committer = startCommitter(await newEmbeddedLocation(), 20, WITH_DISK_SPY);
    expect(await committer.ended).toBe(0);
    const output = committer.lines.join("\n");
    const stretches = output.slice(output.indexOf("\nopen\n"), output.indexOf("checkpointed")).split(/committed \d+/);
    expect(stretches.pop()).toMatch(/flushed .*base.\d+.\d+\n/);
    expect(stretches).toEqual(Array(20).fill(expect.stringMatching(/flushed .*pg_wal.[0-9A-F]{24}\n/)));
  });

  test("acknowledges no commit whose flush failed, reports it, and recovers by itself", async () => {
    const location = await newEmbeddedLocation();
    const trigger = join(location.folder, "disk-is-full");
    const committer = startCommitter(location, undefined, { ...WITH_DISK_SPY, FAIL_ONCE_IF_EXISTS: trigger });
    await committer.untilCommitted(5);
    await writeFile(trigger, "");
    await expect.poll(() => committer.lines.some((line) => line.startsWith("failed")), PATIENTLY).toBe(true);
    await committer.untilCommitted(committer.committed().length + 5);
    await committer.kill();
    expect(committer.lines).toContainEqual(expect.stringMatching(/^fault .* stopped: .*No space left on device/));

    const { orm } = await open(location);
    const last = committer.committed().length;
    expect(await orm.execute(sql`select count(*)::int from numbers where n <= ${last}`)).toEqual([{ count: last }]);
  });

  test("fails the statements in flight when its thread dies, keeps none of their work, and starts again", async () => {
    const onError = vi.fn();
    const { orm } = await open(await newEmbeddedLocation(), { onError });
    await orm.execute(sql`create table kept as select 1 as n`);
    // The JSON parser overflows the thread's stack at the second row, unseen by PostgreSQL's own check.
    const overflow = sql`
      insert into kept select json_array_length((repeat('[', n) || repeat(']', n))::json)
      from unnest(array[1, 5000000]) as n`;
    const results = await Promise.allSettled([orm.execute(overflow), orm.execute(sql`insert into kept values (2)`)]);
    expect(results.map((result) => result.status === "rejected" && isTransient(result.reason))).toEqual([true, true]);
    expect(await orm.execute(sql`select n from kept`)).toEqual([{ n: 1 }]);
    expect(onError.mock.calls[0]?.[0].message).toMatch(/stopped: .*stack/);
  });

  test("refuses a folder that this process has open, until it is closed", async () => {
    const location = await newEmbeddedLocation();
    const database = await open(location);
    await expect(open(location)).rejects.toMatchObject(refusedWith(location.folder, "is in use", "Stop that one"));
    await database.close();
    expect((await open(location)).kind).toBe("embedded");
  });

  test("refuses a folder that another process has open, even a frozen one, until that is killed", async () => {
    const location = await newEmbeddedLocation();
    const committer = startCommitter(location);
    await committer.untilCommitted(1);
    await expect(open(location)).rejects.toMatchObject(refusedWith("is in use"));
    committer.child.kill("SIGSTOP");
    await expect(open(location)).rejects.toMatchObject(refusedWith("is in use"));
    await committer.kill();
    await open(location);
    expect(await readdir(join(location.folder, "lock"))).toHaveLength(1);
  });

  test("refuses a folder that it cannot write to", async () => {
    const file = join(await newFolder(), "file");
    await writeFile(file, "");
    for (const folder of [file, join(file, "data")]) {
      await expect(open({ folder })).rejects.toMatchObject(refusedWith(`write to the data folder ${folder}`, "Choose"));
    }
  });

  test("refuses files that are of another version or incomplete, and leaves them as they are", async () => {
    const location = await newEmbeddedLocation();
    const version = join(location.folder, "database", "PG_VERSION");
    const control = () => readFile(join(location.folder, "database", "global", "pg_control"));
    const before = await control();
    await writeFile(version, "12\n");
    await expect(open(location)).rejects.toMatchObject(refusedWith(location.folder, "incompatible", "backup"));
    await rm(version);
    await expect(open(location)).rejects.toMatchObject(refusedWith(location.folder, "PG_VERSION", "backup"));
    expect(await control()).toEqual(before);
  });

  test("needs no recovery after it was closed", async () => {
    const location = await newEmbeddedLocation();
    // The state in PostgreSQL's control file: 6 is in production, 1 is shut down.
    const state = async () => (await readFile(join(location.folder, "database/global/pg_control"))).readInt32LE(16);
    const database = await open(location);
    expect(await state()).toBe(6);
    await database.close();
    expect(await state()).toBe(1);
  });

  test("ignores the environment's settings for other PostgreSQL clients", async () => {
    const env = { PGSSLMODE: "require", PGHOST: "/none", PGUSER: "x", PGCHANNELBINDING: "require", PGMAX: "5" };
    const committer = startCommitter(await newEmbeddedLocation(), 1, env);
    await committer.ended;
    expect(committer.lines).toEqual(["open", "committed 1", "checkpointed"]);
  });
});
