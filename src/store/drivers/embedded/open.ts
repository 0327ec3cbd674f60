import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { messageOf, StepgraphError } from "../../../errors/stepgraph-error.js";
import type { Database, DatabaseOptions } from "../../database.js";
import { migrate, readMigrations } from "../migrate.js";
import { statementsOn } from "../statements.js";
import { createDatabase, flushFolder } from "./first-boot.js";
import { lockFolder, type Unlock } from "./folder-lock.js";
import { startMaintenance } from "./maintenance.js";
import { createSession } from "./session.js";

export async function openEmbedded(dataFolder: string, options: DatabaseOptions): Promise<Database> {
  const folder = resolve(dataFolder);
  const directory = join(folder, "database");
  const place = `the embedded database in ${directory}`;
  const unlock = await claim(folder);
  const session = createSession(directory, options.onError);
  const release = (): Promise<void> => session.close().finally(unlock);
  try {
    if (!existsSync(directory)) await createDatabase(directory);
    // PGlite would make a new database over whatever is there.
    if (!existsSync(join(directory, "PG_VERSION"))) throw new Error("it has no PG_VERSION file");
    await migrate(session.client, await readMigrations(), place);
  } catch (error) {
    await release();
    if (error instanceof StepgraphError) throw error;
    throw new StepgraphError(
      "UNAVAILABLE",
      `Cannot open ${place}: ${messageOf(error)}. Check that the disk has room and that this user owns the files. ` +
        "If they are damaged, restore them from a backup, or move them away to start afresh.",
      { cause: error },
    );
  }
  const stopMaintenance = startMaintenance(session.client, options.onError);
  let closing: Promise<void> | undefined;
  return {
    kind: "embedded",
    ...statementsOn(session.client, options),
    close(): Promise<void> {
      stopMaintenance();
      closing ??= release();
      return closing;
    },
  };
}

async function claim(folder: string): Promise<Unlock> {
  let unlock: Unlock | undefined;
  try {
    await createFolder(folder);
    unlock = await lockFolder(folder);
  } catch (error) {
    throw new StepgraphError(
      "UNAVAILABLE",
      `Cannot write to the data folder ${folder} (${messageOf(error)}). ` +
        "Choose a folder on a local disk that this user may write to.",
      { cause: error },
    );
  }
  if (unlock === undefined) {
    throw new StepgraphError(
      "CONFLICT",
      `The data folder ${folder} is in use by another Stepgraph. Stop that one, or choose another folder.`,
    );
  }
  return unlock;
}

async function createFolder(folder: string): Promise<void> {
  const outermost = await mkdir(folder, { recursive: true, mode: 0o700 });
  if (outermost === undefined) return;
  for (let created = folder; created.length >= outermost.length; created = dirname(created)) {
    await flushFolder(dirname(created));
  }
}
