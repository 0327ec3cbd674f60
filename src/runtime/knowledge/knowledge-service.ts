import type { Files } from "../../graph/files.js";
import type { Knowledge } from "../../graph/knowledge.js";
import type { Database } from "../../store/database.js";
import type { Limits } from "../../values/limits.js";
import type { Log } from "../log.js";
import type { ModelService } from "../models/model-service.js";

export interface KnowledgeServiceParts {
  database: Database;
  models: ModelService;
  filesOf(tenant: string): Files;
  limits: Limits;
  log: Log;
  /** Whether other processes may use this database. */
  isShared: boolean;
}

export interface KnowledgeService {
  of(tenant: string): Knowledge;
  /** Begins to index. An instance that only serves the API never does. */
  start(): void;
  close(): Promise<void>;
}

export function createKnowledgeService(_parts: KnowledgeServiceParts): KnowledgeService {
  return { of: () => ({ search: () => Promise.reject(new Error("Not built yet.")) }), start() {}, async close() {} };
}
