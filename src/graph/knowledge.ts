import type { JsonObject } from "../values/json.js";
import type { ModelUsage } from "./models.js";

export interface KnowledgeQuery {
  /** Each by its name. */
  bases: string[];
  query: string;
  limit: number;
}

export type Passage = {
  text: string;
  score: number;
  source: { base: string; documentId: string; name: string; metadata: JsonObject };
};

/** The knowledge bases of one tenant. A search fails with a `NodeError` or the signal's reason. */
export interface Knowledge {
  /** `usage` is that of embedding the query. */
  search(query: KnowledgeQuery, signal: AbortSignal): Promise<{ passages: Passage[]; usage: ModelUsage[] }>;
}
