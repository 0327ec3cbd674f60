import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { join } from "node:path";
import { NodeError } from "../errors/node-error.js";
import { describeLimit, type Limits } from "../values/limits.js";

/** Hidden files, and those that Office and editors keep beside a document that is open. */
const LEFTOVER = /^\.|^~\$|~$|^(?:thumbs\.db|desktop\.ini)$/i;

/** The paths of a base's files, by their keys: the path within its folder, with forward slashes. */
type FolderFiles = Map<string, string>;

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => !LEFTOVER.test(name)).sort();
}

/** Follows links, since a mounted volume may consist of them, but none that leads back up. */
async function gather(folder: string, prefix: string, files: FolderFiles, above: string[]): Promise<void> {
  const real = await realpath(folder);
  if (above.includes(real)) return;
  for (const name of await namesIn(folder)) {
    const path = join(folder, name);
    const found = await stat(path).catch(() => undefined);
    if (found?.isDirectory()) await gather(path, `${prefix}${name}/`, files, [...above, real]);
    else if (found?.isFile()) files.set((prefix + name).normalize(), path);
  }
}

/** The folders `knowledge/NAME/` in those folders, by name. Folders of one name make one base. */
export async function findKnowledgeFolders(paths: readonly string[]): Promise<Map<string, string[]>> {
  const bases = new Map<string, string[]>();
  for (const home of paths.map((path) => join(path, "knowledge"))) {
    for (const entry of (await isFolder(home)) ? await namesIn(home) : []) {
      const [name, folder] = [entry.normalize(), join(home, entry)];
      if (await isFolder(folder)) bases.set(name, [...(bases.get(name) ?? []), folder]);
    }
  }
  return bases;
}

export async function filesIn(folders: readonly string[]): Promise<FolderFiles> {
  const files: FolderFiles = new Map();
  for (const folder of folders) await gather(folder, "", files, []);
  return files;
}

export async function readFolderFile(path: string, limits: Limits): Promise<Buffer> {
  if ((await stat(path)).size <= limits.maxValueBytes) return readFile(path);
  throw new NodeError("limit.exceeded", `The file is larger than ${describeLimit(limits, "maxValueBytes")}.`);
}
