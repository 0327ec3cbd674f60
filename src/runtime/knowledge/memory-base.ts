import { buildPages, findEntries } from "../../adapters/search/postings.js";
import { sharesOf, TextScores } from "../../adapters/search/text-scores.js";
import { hashesOfQuery } from "../../adapters/search/weights.js";
import type { KnowledgeQuery, Passage } from "../../graph/knowledge.js";
import { cutOut, DEFAULT_SIZES, outlineOf, weighAll } from "./passages.js";
import { rounded } from "./ranking.js";

export type MemoryBase = (query: KnowledgeQuery) => Passage[];

/** Searches texts, given by key, as a stored base with the default settings would. They have no metadata. */
export async function indexInMemory(base: string, texts: Map<string, string>): Promise<MemoryBase> {
  const passages: Omit<Passage, "score">[] = [];
  for (const [key, text] of texts) {
    const source = { base, documentId: key, key, name: key, metadata: {} };
    for (const [index, stretch] of (await outlineOf(text, DEFAULT_SIZES)).entries()) {
      passages.push({ ...cutOut(text, stretch), end: stretch.end, index, source });
    }
  }
  const weighed = (await weighAll(passages, DEFAULT_SIZES)).map(({ weights }, number) => ({ number, weights }));
  const pages = Buffer.concat((await buildPages(weighed)).map(({ bytes }) => bytes));

  return ({ query, limit, minScore = 0, filter = {} }) => {
    if (Object.keys(filter).length > 0) return [];
    const terms = hashesOfQuery(query);
    const matches = { size: passages.length, entries: findEntries(pages, new Set(terms)) };
    return new TextScores(matches, sharesOf(terms, [matches]))
      .best(limit)
      .map(({ number, score }) => ({ ...(passages[number] as Omit<Passage, "score">), score: rounded(score) }))
      .filter(({ score }) => score >= minScore);
  };
}
