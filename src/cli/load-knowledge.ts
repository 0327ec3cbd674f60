import { setTimeout as sleep } from "node:timers/promises";
import { describeUnknownFormat, knownFormatOf } from "../adapters/text/file-text.js";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import type { Log } from "../runtime/log.js";
import type { Runtime } from "../runtime/runtime.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { isTransient } from "../store/drivers/errors.js";
import type { Base } from "../store/knowledge/bases.js";
import { filesIn, findKnowledgeFolders, readFolderFile } from "./knowledge-folders.js";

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
function skipping({ log, signal }: Loading, what: string): (error: unknown) => undefined {
  return (error) => {
    if (isTransient(error)) throw error;
    if (signal.aborted) return;
    log.warn({ reason: messageOf(error instanceof Error ? (error.cause ?? error) : error) }, `${what} was not loaded.`);
  };
}

async function loadFiles(loading: Loading, base: Base, folders: string[]): Promise<void> {
  const { runtime, signal } = loading;
  const files = await filesIn(folders);
  await runtime.knowledge.documents.unloadAllBut(base, new Set(files.keys()));
  for (const [key, path] of files) {
    if (signal.aborted) return;
    await loadFile(runtime, base, key, path).catch(skipping(loading, path));
  }
}

async function throughOutages(signal: AbortSignal, act: () => Promise<void>): Promise<void> {
  while (!signal.aborted) {
    try {
      return await act();
    } catch {
      await sleep(RETRY_MS, undefined, { signal }).catch(() => {});
    }
  }
}

/**
 * Creates the base of each `knowledge/NAME/`, so that no run misses it. The result, which never rejects, brings the
 * bases in line with their files.
 */
export async function prepareKnowledge(paths: readonly string[], loading: Loading): Promise<() => Promise<void>> {
  const { runtime, signal } = loading;
  const loads: (() => Promise<void>)[] = [];
  const found = await findKnowledgeFolders(paths).catch(skipping(loading, "The knowledge folder"));
  for (const [name, folders] of found ?? []) {
    const skip = skipping(loading, `The knowledge base ${name}`);
    const base = await ensureBase(runtime, name).catch(skip);
    if (base === undefined) continue;
    const endFilling = await runtime.knowledge.bases.beginFilling(base);
    loads.push(async () => {
      await throughOutages(signal, () => loadFiles(loading, base, folders).catch(skip));
      if (!signal.aborted) await endFilling();
    });
  }
  return async () => {
    for (const load of loads) await load();
  };
}
