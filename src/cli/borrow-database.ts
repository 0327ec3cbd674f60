import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Database } from "../store/database.js";
import { type DatabaseLocation, openDatabase } from "../store/open-database.js";

let opening: Promise<Database> | undefined;
let closing: Promise<unknown> = Promise.resolve();
let borrowers = 0;

/** Whether the failure is that a server has the embedded database open. */
export function isInUse(error: unknown): boolean {
  return error instanceof StepgraphError && error.code === "CONFLICT" && error.message.includes("in use");
}

/**
 * Opens the command's database for as long as `use` takes. Uses that overlap share it, since the embedded one opens
 * only once at a time.
 */
export async function borrowDatabase<Result>(
  location: DatabaseLocation,
  use: (database: Database) => Promise<Result>,
): Promise<Result> {
  opening ??= closing.then(() => openDatabase(location));
  const opened = opening;
  borrowers++;
  try {
    return await use(await opened);
  } finally {
    if (--borrowers === 0) {
      opening = undefined;
      closing = Promise.allSettled([opened.then((database) => database.close())]);
      await closing;
    }
  }
}
