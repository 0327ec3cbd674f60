import { mkdir, readdir, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lockFolder } from "../../../../src/store/drivers/embedded/folder-lock.js";
import { newFolder } from "../../../support/database.js";

test.each([
  ["a short", "data"],
  ["a very long", "é".repeat(100)],
])("a folder with %s path has one holder at a time, under any name", async (_, name) => {
  const parent = await newFolder();
  const folder = join(parent, name);
  await mkdir(folder);
  await symlink(folder, join(parent, "alias"));
  const unlock = await lockFolder(folder);
  expect(unlock).toBeDefined();
  expect(await lockFolder(folder)).toBeUndefined();
  expect(await lockFolder(join(parent, "alias"))).toBeUndefined();
  await unlock?.();
  expect(await readdir(join(folder, "lock"))).toEqual([]);
  const next = await lockFolder(folder);
  expect(next).toBeDefined();
  await next?.();
});

test("of many that contend at once, exactly one wins", async () => {
  const contest = async () => {
    const folder = await newFolder();
    const winners = (await Promise.all([1, 2, 3, 4].map(() => lockFolder(folder)))).filter((won) => won !== undefined);
    for (const unlock of winners) await unlock();
    return winners.length;
  };
  for (let round = 0; round < 5; round++) expect(await contest()).toBe(1);
});

test("a plain file that a backup made of a lock does not hold the folder", async () => {
  const folder = await newFolder();
  await mkdir(join(folder, "lock"));
  await writeFile(join(folder, "lock", "0123456789ab"), "");
  const unlock = await lockFolder(folder);
  expect(unlock).toBeDefined();
  await unlock?.();
});
