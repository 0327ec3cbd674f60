import { setTimeout as sleep } from "node:timers/promises";
import { describeUnknownFormat, knownFormatOf } from "../adapters/text/file-text.js";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { Log } from "../runtime/log.js";
import type { Runtime } from "../runtime/runtime.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { isTransient } from "../store/drivers/errors.js";
import type { Base } from "../store/knowledge/bases.js";
import { type FolderFiles, findKnowledgeFolders, readFolderFile } from "./knowledge-folders.js";

const RETRY_MS = 5000;

interface Loading {
  runtime: Runtime;
  log: Log;
  signal: AbortSignal;
}

/** Another instance may be loading the same folder. */
async function ensureBase({ knowledge: { bases } }: Runtime, name: string): Promise<Base> {
  try {
    return (await bases.find(DEFAULT_TENANT, name)) ?? (await bases.create(DEFAULT_TENANT, { name }));
  } catch (error) {
    if (error instanceof StepgraphError && error.code === "CONFLICT") return bases.get(DEFAULT_TENANT, name);
    throw error;
  }
}

async function loadFile(runtime: Runtime, base: Base, key: string, path: string): Promise<void> {
  const details = { name: key, type: "application/octet-stream" };
  if (knownFormatOf(details) === undefined) throw new Error(describeUnknownFormat(details));
  const file = await runtime.filesOf(DEFAULT_TENANT).write(await readFolderFile(path, runtime.limits), details);
  await runtime.knowledge.documents.load(base, { file });
}

/** What is wrong with one file or base is no reason to leave out the others. */
function skipping({ log, signal }: Loading, what: string): (error: unknown) => void {
  return (error) => {
    if (isTransient(error) || signal.aborted) throw error;
    log.warn({ reason: messageOf(error instanceof Error ? (error.cause ?? error) : error) }, `${what} was not loaded.`);
  };
}

async function loadBase(loading: Loading, name: string, files: FolderFiles): Promise<void> {
  const { runtime, signal } = loading;
  const base = await ensureBase(runtime, name);
  await runtime.knowledge.documents.unloadAllBut(base, new Set(files.keys()));
  for (const [key, path] of files) {
    signal.throwIfAborted();
    await loadFile(runtime, base, key, path).catch(skipping(loading, path));
  }
}

/** Brings the base of each `knowledge/NAME/` in line with its files, waiting out an outage. It never rejects. */
export async function loadKnowledge(paths: readonly string[], loading: Loading): Promise<void> {
  const { log, signal } = loading;
  while (!signal.aborted) {
    try {
      for (const [name, files] of await findKnowledgeFolders(paths)) {
        await loadBase(loading, name, files).catch(skipping(loading, `The knowledge base ${name}`));
      }
      return;
    } catch (error) {
      if (signal.aborted) return;
      if (!isTransient(error)) return log.warn({ reason: messageOf(error) }, "The knowledge folders were not loaded.");
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }
}
