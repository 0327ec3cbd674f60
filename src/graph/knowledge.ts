import { z } from "zod";
import type { JsonObject } from "../values/json.js";
import type { ModelUsage } from "./models.js";

export const KNOWLEDGE_LIMITS = {
  /** Of a document's text, in characters. */
  documentLength: 10_000_000,
  passagesPerDocument: 200_000,
  metadataBytes: 16_384,
  queryLength: 10_000,
  basesPerSearch: 20,
  passagesPerSearch: 100,
  filterKeys: 20,
  filterValues: 1000,
} as const;

export const DEFAULT_PASSAGES = 5;

export type FilterValue = string | number | boolean;

/** Every key must match. A list, here or in a document's metadata, matches by any of its items. */
export type MetadataFilter = Record<string, FilterValue | FilterValue[]>;

const filterValue = z.union([z.string(), z.number(), z.boolean()]);

export const filterSchema: z.ZodType<MetadataFilter> = z
  .record(
    z.string(),
    z.union([filterValue, z.array(filterValue).max(KNOWLEDGE_LIMITS.filterValues)], {
      error: "it must be text, a number, true or false, or a list of those",
    }),
  )
  .refine(
    (filter) => Object.keys(filter).length <= KNOWLEDGE_LIMITS.filterKeys,
    `it may have ${KNOWLEDGE_LIMITS.filterKeys} keys at most`,
  );

export interface KnowledgeQuery {
  /** Each by its name. */
  bases: string[];
  query: string;
  limit: number;
  minScore?: number;
  filter?: MetadataFilter;
}

export type Passage = {
  text: string;
  /** From 0 to 1. */
  score: number;
  /** The headings that it stands under, as in "Returns > Refunds". */
  heading: string;
  /** Its place among the document's passages, from 0. */
  index: number;
  /** Where it lies in the document's text, in UTF-16 code units. */
  start: number;
  end: number;
  source: { base: string; documentId: string; key: string; name: string; metadata: JsonObject };
};

export interface Findings {
  passages: Passage[];
  /** That of embedding the query. */
  usage: ModelUsage[];
}

/** The knowledge bases of one tenant. A search fails with a `NodeError` or the signal's reason. */
export interface Knowledge {
  search(query: KnowledgeQuery, signal: AbortSignal): Promise<Findings>;
}
