// Runs before each test file. Files share a process and its modules, so this undoes what one may leave to the next.

import { appendFileSync, readFileSync } from "node:fs";
import { afterAll, type RunnerTask, vi } from "vitest";
import { currentFile } from "./current-file.js";
import { reloadUuid } from "./uuid.js";

reloadUuid();
currentFile.hasDatabase = false;

// biome-ignore lint/correctness/noEmptyPattern: Vitest reads the fixtures that a hook wants from this pattern
afterAll(async ({}, { file }) => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  await Promise.all([...currentFile.commands].map((command) => command.kill()));

  // .ci/run does not repeat the files in this list on PostgreSQL.
  const list = process.env.TEST_LIST_WITHOUT_DATABASE;
  if (list && !mayDependOnDatabase(file)) appendFileSync(list, `${file.name}\n`);
});

function mayDependOnDatabase(file: RunnerTask["file"]): boolean {
  const asksWhich = /serverUrl|TEST_DATABASE_URL/.test(readFileSync(file.filepath, "utf8"));
  return currentFile.hasDatabase || asksWhich || !hasPassedWhole(file);
}

/** A test that was skipped might have asked for a database. */
function hasPassedWhole(task: RunnerTask): boolean {
  return task.type === "suite" ? task.tasks.every(hasPassedWhole) : task.result?.state === "pass";
}
