import { randomBytes } from "node:crypto";
import { link, mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { flushFolder } from "../store/drivers/embedded/first-boot.js";
import { codeOf } from "../store/drivers/errors.js";
import { checkAdminKey, checkSecretKey, type Settings } from "./settings.js";

export type KeyName = "adminKey" | "secretKey";

const KEYS = {
  adminKey: { file: "admin.key", check: checkAdminKey },
  secretKey: { file: "secret.key", check: checkSecretKey },
};

export function keyFile({ data }: Settings, name: KeyName): string {
  return resolve(data, KEYS[name].file);
}

function unusable(action: string, file: string, error: unknown): StepgraphError {
  const mend = "Choose a data folder on a local disk that this user may read and write.";
  return new StepgraphError("UNAVAILABLE", `Cannot ${action} ${file} (${messageOf(error)}). ${mend}`, { cause: error });
}

/** The key that was given, or else the one in the data folder; undefined if there is neither. */
export async function findKey(settings: Settings, name: KeyName): Promise<string | undefined> {
  if (settings[name] !== undefined) return settings[name];
  const file = keyFile(settings, name);
  let key: string;
  try {
    key = (await readFile(file, "utf8")).trim();
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw unusable("read", file, error);
  }
  KEYS[name].check(key, `The key in ${file}`);
  return key;
}

/** As `findKey`, but makes a missing one. It is on disk before it is used: a lost secret key loses the secrets. */
export async function ensureKey(settings: Settings, name: KeyName): Promise<string> {
  const found = await findKey(settings, name);
  if (found !== undefined) return found;
  const file = keyFile(settings, name);
  try {
    await createOnce(file, `${randomBytes(32).toString("hex")}\n`);
  } catch (error) {
    throw unusable("write", file, error);
  }
  return ensureKey(settings, name);
}

/** The file appears whole or not at all. Unlike a rename, a link never replaces the key of a process that was first. */
async function createOnce(file: string, text: string): Promise<void> {
  const folder = dirname(file);
  const outermost = await mkdir(folder, { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomBytes(6).toString("hex")}.new`;
  try {
    await writeFile(draft, text, { mode: 0o600, flag: "wx", flush: true });
    await link(draft, file);
  } catch (error) {
    // A link to nowhere is no key, and would be found missing for ever.
    if (codeOf(error) === "EEXIST") await readFile(file);
    else throw error;
  } finally {
    await rm(draft, { force: true });
  }
  for (let entry = file; entry.length >= (outermost ?? file).length; entry = dirname(entry)) {
    await flushFolder(dirname(entry));
  }
}
