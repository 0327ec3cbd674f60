import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { type KeyName, keyFile } from "../library/keys.js";
import type { Settings } from "../library/settings.js";
import { moveDatabase } from "../store/move.js";
import { readSettings, VARIABLES } from "./environment.js";
import { EXIT } from "./exit-code.js";
import { printLines } from "./terminal.js";

export interface MoveFlags {
  data?: string;
}

/** Says where the key is, and never what it is. */
function keyToKeep(settings: Settings, name: KeyName): string {
  const file = keyFile(settings, name);
  const isInFile = settings[name] === undefined && existsSync(file);
  return `${VARIABLES[name]} to ${isInFile ? `the text in ${file}` : "the key that the old server used"}`;
}

function nextSteps(settings: Settings): string[] {
  return [
    "Next:",
    `1. Set ${keyToKeep(settings, "secretKey")}, on every instance. No other key opens the stored secrets.`,
    `2. Set ${keyToKeep(settings, "adminKey")}, so that clients keep their key.`,
    "3. Start `stepgraph serve` with this DATABASE_URL. Unfinished executions go on there.",
    `Never serve ${resolve(settings.data)} without DATABASE_URL again: its executions and schedules would run twice.`,
    `Once all is well, delete ${resolve(settings.data, "database")}.`,
  ];
}

/** The target is taken from the environment alone, since other users of the machine can read a command line. */
export async function move({ data }: MoveFlags): Promise<number> {
  const settings = readSettings(data);
  if (!("url" in settings.database)) {
    throw new StepgraphError("BAD_USER_INPUT", "Set DATABASE_URL to the empty PostgreSQL database to move into.");
  }
  const counted = (rows: number): string => `${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
  const { place, rows } = await moveDatabase({
    folder: settings.data,
    url: settings.database.url,
    onTable: (name, count) => printLines(process.stderr, [`${name}: ${counted(count)}`]),
  });
  printLines(process.stdout, [`Copied ${counted(rows)} to ${place}.`, "", ...nextSteps(settings)]);
  return EXIT.ok;
}
