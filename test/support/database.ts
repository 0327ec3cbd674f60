import { randomBytes } from "node:crypto";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import postgres from "postgres";
import { inject } from "vitest";
import { lockFolder } from "../../src/store/drivers/embedded/folder-lock.js";
import { type DatabaseLocation, openDatabase } from "../../src/store/open-database.js";
import { currentFile } from "./current-file.js";

/** The PostgreSQL server that the tests run on. Without one they run on the embedded database. */
export const serverUrl = process.env.TEST_DATABASE_URL || undefined;

/** With this, the instances of the cluster tests keep their queue in Redis. */
export const redisUrl = process.env.TEST_REDIS_URL || undefined;

/** An empty folder that is removed when the test run ends. */
export function newFolder(): Promise<string> {
  return mkdtemp(join(inject("runFolder"), "folder-"));
}

/** A database with no rows, which is removed when the test run ends. */
export function newDatabaseLocation(): Promise<DatabaseLocation> {
  return serverUrl ? newServerLocation() : newEmbeddedLocation();
}

/** A database on `TEST_DATABASE_URL`'s server. `clauses` follow its name in CREATE DATABASE. */
export async function newServerLocation(clauses = ""): Promise<{ url: string }> {
  if (!serverUrl) throw new Error("TEST_DATABASE_URL is not set.");
  currentFile.hasDatabase = true;
  const name = inject("databasePrefix") + randomBytes(6).toString("hex");
  const server = postgres(serverUrl, { onnotice: false });
  try {
    await server.unsafe(`create database ${name} ${clauses}`);
  } finally {
    await server.end();
  }
  const url = new URL(serverUrl);
  url.pathname = name;
  return { url: url.href };
}

/** A data folder that is past its first boot, whatever `TEST_DATABASE_URL` says. */
export async function newEmbeddedLocation(): Promise<{ folder: string }> {
  currentFile.hasDatabase = true;
  keepPgliteCompiled();
  const folder = await newFolder();
  cpSync(await template(), join(folder, "database"), { recursive: true });
  return { folder };
}

/** Made by the first test that needs it, so that a run of tests that need none does not wait for a first boot. */
async function template(): Promise<string> {
  const home = join(inject("runFolder"), "template");
  const folder = join(home, "data");
  await mkdir(home, { recursive: true });
  let unlock = await lockFolder(home);
  while (!unlock) unlock = await sleep(50).then(() => lockFolder(home));
  try {
    if (!existsSync(join(folder, "database"))) await (await openDatabase({ folder })).close();
  } finally {
    await unlock();
  }
  return join(folder, "database");
}

const compiled: WebAssembly.Module[] = [];

/** V8 shares a module's machine code among threads while any holds it, so only the first database compiles it. */
function keepPgliteCompiled(): void {
  if (compiled.length > 0) return;
  const folder = dirname(createRequire(import.meta.url).resolve("@electric-sql/pglite"));
  compiled.push(new WebAssembly.Module(readFileSync(join(folder, "pglite.wasm"))));
}
