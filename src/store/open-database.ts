import type { Database, DatabaseOptions } from "./database.js";

/** A PostgreSQL URL, or the data folder that holds the embedded database. */
export type DatabaseLocation = { url: string } | { folder: string };

/** Opens the database and brings its tables up to date. What the operator can mend is thrown as a `StepgraphError`. */
export async function openDatabase(location: DatabaseLocation, options: DatabaseOptions = {}): Promise<Database> {
  if ("url" in location) {
    const { openPostgres } = await import("./drivers/postgres.js");
    return openPostgres(location.url, options);
  }
  const { openEmbedded } = await import("./drivers/embedded/open.js");
  return openEmbedded(location.folder, options);
}
