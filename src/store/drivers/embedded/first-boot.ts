import { chmod, mkdir, open, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createSession } from "./session.js";

/**
 * Makes a new database at `directory`. It is built beside it and then renamed, so that a kill or a power cut leaves
 * either none or a whole one. That happens in a thread of its own, which takes initdb's memory with it when it ends.
 */
export async function createDatabase(directory: string): Promise<void> {
  const draft = `${directory}.new`;
  await rm(draft, { recursive: true, force: true });
  await mkdir(draft, { mode: 0o700 });
  const { client, close } = createSession(draft);
  try {
    // Nothing could ever vacuum the templates, so in time they would stop the database for fear of wraparound.
    await client`update pg_database set datistemplate = false`;
    await client`drop database template0`;
    await client`drop database template1`;
  } finally {
    await close();
  }
  await sealTree(draft);
  await rename(draft, directory);
  await flushFolder(dirname(directory));
}

/** Makes everything in the folder private and durable. */
async function sealTree(folder: string): Promise<void> {
  const entries = await readdir(folder, { withFileTypes: true });
  // A few dozen at a time: the disk merges their flushes, and we stay far below the limit on open files.
  while (entries.length > 0) {
    await Promise.all(
      entries.splice(0, 32).map(async (entry) => {
        const path = join(folder, entry.name);
        // PGlite leaves its files writable by everyone, and a copy or a backup would keep that.
        await chmod(path, entry.isDirectory() ? 0o700 : 0o600);
        await (entry.isDirectory() ? sealTree(path) : flush(path, "r+"));
      }),
    );
  }
  await flushFolder(folder);
}

/** Makes the names in a folder durable. Windows can neither flush a folder nor needs to. */
export async function flushFolder(folder: string): Promise<void> {
  if (process.platform !== "win32") await flush(folder, "r");
}

async function flush(path: string, flags: string): Promise<void> {
  const file = await open(path, flags);
  try {
    await file.sync();
  } finally {
    await file.close();
  }
}
