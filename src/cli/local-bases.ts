import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { knownFormatOf, textOfFile } from "../adapters/text/file-text.js";
import { NodeError } from "../errors/node-error.js";
import { messageOf, StepgraphError } from "../errors/stepgraph-error.js";
import { listNames } from "../graph/diagnostic.js";
import type { Findings, Knowledge, KnowledgeQuery } from "../graph/knowledge.js";
import type { Models } from "../graph/models.js";
import type { Settings } from "../library/settings.js";
import { indexInMemory, type MemoryBase } from "../runtime/knowledge/memory-base.js";
import { checkLength } from "../runtime/knowledge/passages.js";
import { bestOf, checkQuery, Searcher } from "../runtime/knowledge/searcher.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import { createKnowledgeStore } from "../store/knowledge/knowledge-store.js";
import { borrowDatabase } from "./borrow-database.js";
import { filesIn, findKnowledgeFolders, readFolderFile } from "./knowledge-folders.js";
import { printLines } from "./terminal.js";

/** A command's bases: the folders beside its workflow file, and else the stored ones, which are opened for each search. */
export class LocalBases implements Knowledge {
  private folders: Promise<Map<string, string[]>> | undefined;
  private readonly indexed = new Map<string, Promise<MemoryBase>>();
  private readonly searcher: Searcher;

  constructor(
    private readonly settings: Settings,
    private readonly models: Models,
    private readonly home: string,
  ) {
    this.searcher = new Searcher((use) => borrowDatabase(settings.database, (open) => use(createKnowledgeStore(open))));
  }

  async search(query: KnowledgeQuery, signal: AbortSignal): Promise<Findings> {
    checkQuery(query);
    this.folders ??= findKnowledgeFolders([this.home]);
    const folders = await this.folders;
    const names = [...new Set(query.bases)];
    const { passages, usage } = await this.searchStored(
      { ...query, bases: names.filter((name) => !folders.has(name)) },
      signal,
    );
    for (const [name, paths] of folders) {
      if (!names.includes(name)) continue;
      const indexing = this.indexed.get(name) ?? this.index(name, paths);
      this.indexed.set(name, indexing);
      passages.push(...(await indexing)(query));
    }
    return { passages: bestOf(passages, query.limit), usage };
  }

  /** Like a server, it leaves out a file that can't be read. Later searches share the result, so none may abort it. */
  private async index(name: string, folders: string[]): Promise<MemoryBase> {
    const { limits } = this.settings;
    const texts = new Map<string, string>();
    for (const [key, path] of await filesIn(folders)) {
      try {
        const format = knownFormatOf({ name: key, type: "" });
        if (format === undefined) throw new Error("Its format is not known.");
        const bytes = await readFolderFile(path, limits);
        const text = await textOfFile(bytes, { format }, limits, new AbortController().signal);
        checkLength(text);
        texts.set(key, text);
      } catch (error) {
        printLines(process.stderr, [`warning: ${path} is left out. ${messageOf(error)}`]);
      }
    }
    return indexInMemory(name, texts);
  }

  private async searchStored(query: KnowledgeQuery, signal: AbortSignal): Promise<Findings> {
    if (query.bases.length === 0) return { passages: [], usage: [] };
    const location = this.settings.database;
    const lack = `${join(this.home, "knowledge")} has no folder for the knowledge base ${listNames(query.bases)}`;
    if ("folder" in location && !existsSync(resolve(location.folder, "database"))) {
      throw new NodeError("knowledge.missing", `${lack}, and ${resolve(location.folder)} holds no database.`);
    }
    return this.searcher.search(DEFAULT_TENANT, this.models, query, signal).catch((error: unknown) => {
      // A node would wait an outage out, and this database may never come back.
      if (!(error instanceof StepgraphError)) throw error;
      throw new NodeError("knowledge.missing", `${lack}, and the stored bases can't be read. ${error.message}`);
    });
  }
}
