import type { Scored } from "../../adapters/search/shortlist.js";
import { sketchOf } from "../../adapters/search/sketches.js";
import { sharesOf } from "../../adapters/search/text-scores.js";
import { hashesOfQuery } from "../../adapters/search/weights.js";
import { cleanText } from "../../adapters/text/split.js";
import { type Findings, KNOWLEDGE_LIMITS, type KnowledgeQuery, type Passage } from "../../graph/knowledge.js";
import type { Models, ModelUsage } from "../../graph/models.js";
import type { Base } from "../../store/knowledge/bases.js";
import { facetGroupsOf } from "../../store/knowledge/facets.js";
import type { KnowledgeStore } from "../../store/knowledge/knowledge-store.js";
import type { Lookups } from "../../store/knowledge/lookups.js";
import { BaseIndexes } from "./base-index.js";
import { isBaseName } from "./bases.js";
import { choiceOf, embed } from "./embedder.js";
import { untilFilled } from "./filling.js";
import { candidatesOf, fuse, type Meaning } from "./ranking.js";
import { missingBase, tooMany } from "./refusals.js";

/** Read beyond the limit, since the index also holds passages that are removed, or not yet served. */
const SPARE_PASSAGES = 10;

/** Lends the store. A command keeps its database closed while it calls a model, whose provider may be stored there. */
export type WithStore = <Result>(use: (store: KnowledgeStore) => Promise<Result>) => Promise<Result>;

interface Search extends KnowledgeQuery {
  terms: number[];
  facetGroups: string[][];
  /** By base. */
  meanings: Map<Base, Meaning>;
}

export function checkQuery({ bases, query, limit }: KnowledgeQuery): void {
  const { queryLength, basesPerSearch, passagesPerSearch } = KNOWLEDGE_LIMITS;
  if (query.length > queryLength) throw tooMany("A query", queryLength, "characters");
  if (bases.length > basesPerSearch) throw tooMany("A search", basesPerSearch, "bases");
  if (limit > passagesPerSearch) throw tooMany("A search's result", passagesPerSearch, "passages");
}

export function bestOf(passages: Passage[], limit: number): Passage[] {
  return passages.toSorted((a, b) => b.score - a.score).slice(0, limit);
}

async function findBases(store: KnowledgeStore, tenant: string, names: string[]): Promise<Base[]> {
  const found = await store.bases.named(tenant, names.filter(isBaseName));
  return [...new Set(names)].map((name) => {
    const base = found.find((each) => each.name === name);
    if (base === undefined) throw missingBase(name);
    return base;
  });
}

/** Bases with the same model share one call. */
async function embedQuery(
  models: Models,
  bases: Base[],
  { query, schema }: { query: string; schema: string },
  signal: AbortSignal,
): Promise<{ meanings: Map<Base, Meaning>; usage: ModelUsage[] }> {
  const calls = new Map<string, ReturnType<typeof embed>>();
  const request = { texts: [cleanText(query)], purpose: "query" as const };
  const meanings = new Map<Base, Meaning>();
  await Promise.all(
    bases.map(async (base) => {
      const { name, embedding } = base;
      if (embedding === null) return;
      const key = JSON.stringify([choiceOf(embedding), embedding.probes.query]);
      const call = calls.get(key) ?? embed(models, { name, embedding }, request, signal);
      calls.set(key, call);
      const vector = (await call).vectors[0] as number[];
      meanings.set(base, { vector, sketch: sketchOf(vector, embedding.centre), schema });
    }),
  );
  return { meanings, usage: (await Promise.all(calls.values())).map(({ usage }) => usage) };
}

/** Those of the ranked passages that are served. `isShort` if others that are not may have kept some out. */
async function readPassages(
  lookups: Lookups,
  base: Base,
  ranked: Scored[],
  { limit, minScore = 0, facetGroups }: Search,
): Promise<{ passages: Passage[]; isShort: boolean }> {
  const wanted = ranked.filter(({ score }) => score > 0 && score >= minScore).slice(0, 2 * limit + SPARE_PASSAGES);
  const numbers = wanted.map(({ number }) => number);
  const rows = numbers.length > 0 ? await lookups.passages(base, numbers, facetGroups) : [];
  const served = new Map(rows.map((row) => [row.number, row]));
  const passages = wanted.flatMap(({ number, score }): Passage[] => {
    const row = served.get(number);
    if (row === undefined) return [];
    const { text, heading, index, start, documentId, key, name } = row;
    const source = { base: base.name, documentId, key, name, metadata: JSON.parse(row.metadata) };
    return [{ text, score, heading, index, start, end: start + text.length, source }];
  });
  return { passages, isShort: passages.length < Math.max(Math.min(limit, wanted.length), wanted.length / 2) };
}

export class Searcher {
  private readonly indexes = new BaseIndexes();

  constructor(private readonly withStore: WithStore) {}

  async search(tenant: string, models: Models, given: KnowledgeQuery, signal: AbortSignal): Promise<Findings> {
    checkQuery(given);
    const { query } = given;
    const { bases, support } = await this.withStore(async (store) => {
      const bases = await findBases(store, tenant, given.bases);
      return { bases, support: bases.some(({ embedding }) => embedding) ? await store.pgvector.recent() : undefined };
    });
    if (query.trim() === "") return { passages: [], usage: [] };
    for (const base of bases.filter(({ fillingUntil }) => fillingUntil !== null)) {
      await untilFilled(base, () => this.withStore(({ filling }) => filling.settle(base.id)), signal);
    }

    // A base that was moved to a server without pgvector is searched by its words.
    const { meanings, usage } =
      support && "schema" in support
        ? await embedQuery(models, bases, { query, ...support }, signal)
        : { meanings: new Map(), usage: [] };
    const search = { ...given, meanings, terms: hashesOfQuery(query), facetGroups: facetGroupsOf(given.filter) };
    const isFiltered = search.facetGroups.length > 0;
    const { passages } = await this.withStore((store) =>
      store.lookUp(async (lookups) => {
        signal.throwIfAborted();
        const found = await this.pass(lookups, bases, search, isFiltered);
        return found.isShort && !isFiltered ? this.pass(lookups, bases, search, true) : found;
      }),
    );
    return { passages, usage };
  }

  /** Unless it `isStrict`, it ranks all that the index holds, and trusts that enough of the best are served. */
  private async pass(
    lookups: Lookups,
    bases: Base[],
    search: Search,
    isStrict: boolean,
  ): Promise<{ passages: Passage[]; isShort: boolean }> {
    const { terms, meanings, limit } = search;
    const facetGroups = isStrict ? search.facetGroups : undefined;
    const indexes = await Promise.all(
      bases.map((base) => this.indexes.read(lookups, base, { terms, facetGroups, withSketches: meanings.has(base) })),
    );
    const shares = sharesOf(terms, indexes);
    const count = 2 * limit + SPARE_PASSAGES;
    const shortlists = await Promise.all(
      indexes.map((index) => candidatesOf(lookups, index, { shares, count, meaning: meanings.get(index.base) })),
    );
    const found = await Promise.all(
      fuse(shortlists.map(({ candidates }) => candidates)).map((ranked, place) =>
        readPassages(lookups, bases[place] as Base, ranked, search),
      ),
    );
    const passages = found.flatMap((each) => each.passages);
    return { passages: bestOf(passages, limit), isShort: [...shortlists, ...found].some(({ isShort }) => isShort) };
  }
}
