import { type Entry, forEachPosting } from "./postings.js";
import { type Admission, type Scored, Shortlist } from "./shortlist.js";
import { FULL_WEIGHT } from "./weights.js";

const BLOCK_BITS = 10;
const BLOCK_SIZE = 1 << BLOCK_BITS;

/** What a base's index holds for one question. */
export interface Matches {
  /** How many passages it has in all. */
  size: number;
  entries: Entry[];
}

/**
 * Each term's share of a full score: BM25's inverse frequency, over all the bases of a search. A term that occurs
 * nowhere keeps its share, so a question about something else scores low throughout.
 */
export function sharesOf(terms: number[], bases: Matches[]): Map<number, number> {
  const size = bases.reduce((sum, base) => sum + base.size, 0);
  const counts = new Map<number, number>();
  for (const { term, count } of bases.flatMap(({ entries }) => entries)) {
    counts.set(term, (counts.get(term) ?? 0) + count);
  }
  const rarityOf = (term: number): number => Math.log((size + 1) / ((counts.get(term) ?? 1) + 0.5) + 0.1);
  const total = terms.reduce((sum, term) => sum + rarityOf(term), 0);
  return new Map(terms.map((term) => [term, rarityOf(term) / total]));
}

/** The score, from 0 to 1, of every passage of a base that has any of the terms. */
export class TextScores {
  /** In blocks, since passages that are gone leave wide gaps among the numbers. */
  private readonly blocks = new Map<number, Float32Array>();

  constructor({ entries }: Matches, shares: Map<number, number>) {
    let key = -1;
    let block: Float32Array = new Float32Array();
    for (const entry of entries) {
      const share = (shares.get(entry.term) as number) / FULL_WEIGHT;
      forEachPosting(entry, (number, weight) => {
        if (number >>> BLOCK_BITS !== key) {
          key = number >>> BLOCK_BITS;
          block = this.blocks.get(key) ?? new Float32Array(BLOCK_SIZE);
          this.blocks.set(key, block);
        }
        const place = number % BLOCK_SIZE;
        block[place] = (block[place] as number) + share * weight;
      });
    }
  }

  of(number: number): number {
    return this.blocks.get(number >>> BLOCK_BITS)?.[number % BLOCK_SIZE] ?? 0;
  }

  best(count: number, admits?: Admission): Scored[] {
    const shortlist = new Shortlist(count, admits);
    // In order, so that ties fall the same way however the index is merged.
    for (const [key, block] of [...this.blocks].sort(([a], [b]) => a - b)) {
      for (let place = 0; place < BLOCK_SIZE; place++) {
        const score = block[place] as number;
        if (score > 0) shortlist.offer(key * BLOCK_SIZE + place, score);
      }
    }
    return shortlist.best();
  }
}
