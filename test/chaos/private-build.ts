import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const PROJECT = fileURLToPath(new URL("../../", import.meta.url));

const COMMIT_FILE = "dist/store/journal/commit-sql.js";

/** The conditions under which a commit is taken, each with one that always holds. */
const FENCE: [condition: RegExp, replacement: string][] = [
  [/where stored\.epoch = excluded\.epoch and stored\.position <= excluded\.position/, "where true"],
  [/select e\.epoch = batch\.epoch from/, "select true from"],
  [/and epoch = (\$\{given\("epoch", "int"\)\}) and position = (\$\{given\("from", "int"\)\})/, "and $1 + $2 >= 0"],
];

/** Copies the built product, so that a rebuild can't change it between two restarts. Gives its command. */
export function copyBuild(folder: string): string {
  for (const name of ["dist", "drizzle", "package.json"])
    cpSync(join(PROJECT, name), join(folder, name), { recursive: true });
  symlinkSync(join(PROJECT, "node_modules"), join(folder, "node_modules"));
  return join(folder, "dist/cli/main.js");
}

export function removeFence(folder: string): void {
  const path = join(folder, COMMIT_FILE);
  let source = readFileSync(path, "utf8");
  for (const [condition, replacement] of FENCE) {
    if (!condition.test(source)) throw new Error(`The fence has moved: ${COMMIT_FILE} no longer matches ${condition}.`);
    source = source.replace(condition, replacement);
  }
  writeFileSync(path, source);
}
