import { access, constants, mkdir, writeFile } from "node:fs/promises";
import { extname, join } from "node:path";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import { type FileReference, type Files, isFileReference } from "../graph/files.js";
import { isObject, type Json } from "../values/json.js";
import { printLines } from "./terminal.js";

export const DEFAULT_OUT_FOLDER = "output";

/** File systems take 255 bytes, and a number may be added. */
const MAX_STEM_BYTES = 200;
const MAX_EXTENSION_LENGTH = 12;
const UNSAFE = /[\p{Cc}\p{Cf}\p{Cs}<>:"|?*]/gu;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

/** A workflow's data chooses the name. It must stay in the folder, and be neither hidden, a flag nor a device. */
export function safeName(given: string): { stem: string; extension: string } {
  const base = (given.split(/[/\\]/).at(-1) as string).replace(UNSAFE, "_");
  const name = base.replace(/^[-.\s]+/, "").replace(/[.\s]$/, "_") || "file";
  const extension = extname(name).length <= MAX_EXTENSION_LENGTH ? extname(name) : "";
  const stem = (WINDOWS_DEVICE.test(name) ? "_" : "") + name.slice(0, name.length - extension.length);
  const { read } = new TextEncoder().encodeInto(stem, new Uint8Array(MAX_STEM_BYTES));
  return { stem: stem.slice(0, read), extension };
}

/** Finds out before the run, which can't be had again, that its files will have a place. */
export async function prepareFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new StepgraphError("BAD_USER_INPUT", `--out must name a folder that can be written (${messageOf(error)}).`);
  }
}

/** Writes the files of a run's output into a folder. Nothing that is there is replaced. */
export class OutputFolder {
  /** Whether a file could not be written. */
  isIncomplete = false;
  /** By content and name: a file that the output holds twice is written once. */
  private readonly paths = new Map<string, string | null>();
  private readonly lastNumbers = new Map<string, number>();

  constructor(
    private readonly folder: string,
    private readonly files: Files,
  ) {}

  /** The value, with each file's `path` added to its reference. */
  async save(value: Json): Promise<Json> {
    if (isFileReference(value)) return { ...value, path: await this.pathOf(value) };
    if (!isObject(value) && !Array.isArray(value)) return value;
    const entries = Object.entries(value);
    for (const entry of entries) if (typeof entry[1] === "object") entry[1] = await this.save(entry[1]);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }

  private async pathOf(file: FileReference): Promise<string | null> {
    const key = `${file.$file}/${file.name}`;
    if (this.paths.has(key)) return this.paths.get(key) as string | null;
    const path = await this.write(file).catch((error: unknown) => {
      printLines(process.stderr, [`error: Cannot write the file ${quote(file.name)}: ${messageOf(error)}`]);
      this.isIncomplete = true;
      return null;
    });
    this.paths.set(key, path);
    return path;
  }

  private async write(file: FileReference): Promise<string> {
    const bytes = await this.files.read(file);
    await mkdir(this.folder, { recursive: true });
    const { stem, extension } = safeName(file.name);
    const name = stem + extension;
    for (let number = (this.lastNumbers.get(name) ?? 0) + 1; ; number++) {
      const path = join(this.folder, number === 1 ? name : `${stem}-${number}${extension}`);
      try {
        await writeFile(path, bytes, { flag: "wx" });
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "EEXIST") continue;
        throw error;
      }
      this.lastNumbers.set(name, number);
      printLines(process.stderr, [`Wrote ${path}${number === 1 ? "" : `, since ${name} exists`}.`]);
      return path;
    }
  }
}
