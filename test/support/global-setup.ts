import { randomBytes } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import postgres from "postgres";
import type { TestProject } from "vitest/node";

declare module "vitest" {
  interface ProvidedContext {
    /** Holds every temporary folder of this test run. */
    runFolder: string;
    /** Begins the name of every database of this test run. */
    databasePrefix: string;
  }
}

export default async function setup(project: TestProject) {
  const runFolder = await mkdtemp(join(tmpdir(), "stepgraph-test-"));
  const databasePrefix = `stepgraph_test_${randomBytes(4).toString("hex")}_`;
  project.provide("runFolder", runFolder);
  project.provide("databasePrefix", databasePrefix);
  return async () => {
    await rm(runFolder, { recursive: true, force: true, maxRetries: 3 });
    // A server of .ci/with-postgres is removed whole, which is far quicker.
    const { TEST_DATABASE_URL: url, TEST_POSTGRES_CONTROL: isThrownAway } = process.env;
    if (url && !isThrownAway) await dropDatabases(url, databasePrefix);
  };
}

async function dropDatabases(url: string, prefix: string) {
  const server = postgres(url, { onnotice: false });
  const databases = await server`select datname from pg_database where starts_with(datname, ${prefix})`;
  // Together, because each drop waits for a checkpoint and they can share one.
  await Promise.all(databases.map(({ datname }) => server`drop database ${server(datname)} with (force)`));
  await server.end();
}
