import { LRUCache } from "lru-cache";
import { findEntries } from "../../adapters/search/postings.js";
import { type Admission, withinRanges } from "../../adapters/search/shortlist.js";
import { unpackSketches } from "../../adapters/search/sketches.js";
import type { Matches } from "../../adapters/search/text-scores.js";
import type { Base } from "../../store/knowledge/bases.js";
import type { Lookups } from "../../store/knowledge/lookups.js";

/** Holds the sketches of a million passages. */
const CACHE_BYTES = 128 * 1024 * 1024;
const CACHE_IDLE_MS = 3_600_000;

/** By segment. */
type Sketches = Map<string, Int32Array>;

/** What a search needs of one base's index. */
export interface BaseIndex extends Matches {
  base: Base;
  sketches: Sketches;
  admits?: Admission;
}

export interface IndexRequest {
  terms: number[];
  withSketches: boolean;
  /** If given, only the passages that are served under this filter are admitted. That reads a row of each document. */
  facetGroups?: string[][];
}

export class BaseIndexes {
  /** A segment never changes, and each search lists the current ones, so nothing here can be out of date. */
  private readonly cache = new LRUCache<string, Sketches>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (sketches) => [...sketches.values()].reduce((sum, { byteLength }) => sum + byteLength, 1),
    ttl: CACHE_IDLE_MS,
    ttlAutopurge: true,
  });

  async read(lookups: Lookups, base: Base, { terms, withSketches, facetGroups }: IndexRequest): Promise<BaseIndex> {
    const key = `${base.id} ${base.space}`;
    const known = withSketches ? (this.cache.get(key) ?? new Map<string, Int32Array>()) : undefined;
    const ranges = facetGroups && (await lookups.servedRanges(base, facetGroups));
    const segments = await lookups.segments(base, terms, known && [...known.keys()]);

    const sketches: Sketches = new Map();
    for (const segment of segments) {
      const own = segment.sketches ? unpackSketches(segment.sketches) : known?.get(segment.id);
      if (own) sketches.set(segment.id, own);
    }
    if (withSketches) this.cache.set(key, sketches);
    const wanted = new Set(terms);
    return {
      base,
      size: segments.reduce((sum, { size }) => sum + size, 0),
      entries: segments.flatMap(({ pages }) => (pages ? findEntries(pages, wanted) : [])),
      sketches,
      admits: ranges && withinRanges(ranges),
    };
  }
}
