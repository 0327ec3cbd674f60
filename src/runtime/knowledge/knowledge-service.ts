import { z } from "zod";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Files } from "../../graph/files.js";
import {
  DEFAULT_PASSAGES,
  filterSchema,
  type Knowledge,
  type MetadataFilter,
  type Passage,
} from "../../graph/knowledge.js";
import type { Models } from "../../graph/models.js";
import type { Database } from "../../store/database.js";
import { createKnowledgeStore } from "../../store/knowledge/knowledge-store.js";
import type { Limits } from "../../values/limits.js";
import type { Log } from "../log.js";
import type { ModelService } from "../models/model-service.js";
import { Bases } from "./bases.js";
import { Documents } from "./documents.js";
import { Indexer } from "./indexer.js";
import { parseInput, refuse } from "./refusals.js";
import { Searcher } from "./searcher.js";

const SEARCH_TIMEOUT_MS = 60_000;

export interface KnowledgeServiceParts {
  database: Database;
  models: ModelService;
  filesOf(tenant: string): Files;
  limits: Limits;
  log: Log;
  /** Whether other processes may use this database. */
  isShared: boolean;
}

export interface SearchInput {
  /** Each by its name. */
  bases: string[];
  query: string;
  limit?: number;
  minScore?: number;
  filter?: MetadataFilter;
}

export interface KnowledgeService {
  bases: Bases;
  documents: Documents;
  /** For nodes. */
  of(tenant: string): Knowledge;
  /** For a caller of the API. */
  search(tenant: string, input: SearchInput): Promise<Passage[]>;
  /** Begins to index. An instance that only serves the API never does. */
  start(): void;
  close(): Promise<void>;
}

const searchSchema = z.strictObject({
  bases: z.array(z.string()).min(1),
  query: z.string(),
  limit: z.int().min(1).default(DEFAULT_PASSAGES),
  minScore: z.number().min(0).max(1).optional(),
  filter: filterSchema.optional(),
});

export function createKnowledgeService(parts: KnowledgeServiceParts): KnowledgeService {
  const store = createKnowledgeStore(parts.database);
  const modelsOf = (tenant: string): Models => parts.models.of(tenant);
  const indexer = new Indexer({ ...parts, store, modelsOf });
  const searcher = new Searcher((use) => use(store));
  return {
    bases: new Bases(store, modelsOf, indexer.wake),
    documents: new Documents({ ...parts, store: store.documents, onWork: indexer.wake }),
    of: (tenant) => ({ search: (query, signal) => searcher.search(tenant, modelsOf(tenant), query, signal) }),
    async search(tenant, input): Promise<Passage[]> {
      const query = parseInput(searchSchema, input);
      const signal = AbortSignal.timeout(SEARCH_TIMEOUT_MS);
      try {
        return (await searcher.search(tenant, modelsOf(tenant), query, signal)).passages;
      } catch (error) {
        refuse(signal.aborted ? new StepgraphError("UNAVAILABLE", "The search did not end in time.") : error);
      }
    },
    start: () => indexer.start(),
    close: () => indexer.close(),
  };
}
