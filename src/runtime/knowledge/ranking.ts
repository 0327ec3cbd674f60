import type { Scored } from "../../adapters/search/shortlist.js";
import { nearest } from "../../adapters/search/sketches.js";
import { TextScores } from "../../adapters/search/text-scores.js";
import type { Lookups } from "../../store/knowledge/lookups.js";
import type { BaseIndex } from "./base-index.js";

/** The sketches pick so many passages beyond those that are wanted, for their vectors to decide among. */
const SPARE_NEIGHBOURS = 200;
/** A passage that is only fair by its words may yet be the best by words and meaning together. */
const SPARE_MATCHES = 40;

export interface Meaning {
  /** The query's. */
  vector: number[];
  sketch: Int32Array;
  /** pgvector's. */
  schema: string;
}

export interface Candidate {
  number: number;
  byWords: number;
  /** Undefined without a vector. */
  byMeaning?: number;
}

/** The passages of one base among which its best `count` are. `isShort` if removed ones have crowded others out. */
export async function candidatesOf(
  lookups: Lookups,
  index: BaseIndex,
  { shares, count, meaning }: { shares: Map<number, number>; count: number; meaning?: Meaning },
): Promise<{ candidates: Candidate[]; isShort: boolean }> {
  const words = new TextScores(index, shares);
  const matches = words.best(meaning ? count + SPARE_MATCHES : count, index.admits);
  if (!meaning) return { candidates: matches.map(({ number, score }) => ({ number, byWords: score })), isShort: false };

  const neighbours = await nearest(index.sketches.values(), meaning.sketch, count + SPARE_NEIGHBOURS, index.admits);
  const numbers = [...new Set([...matches, ...neighbours].map(({ number }) => number))];
  const cosines = await lookups.similarities(index.base, numbers, meaning.vector, meaning.schema);
  return {
    candidates: numbers.map((number) => ({ number, byWords: words.of(number), byMeaning: cosines.get(number) })),
    isShort: neighbours.filter(({ number }) => !cosines.has(number)).length > SPARE_NEIGHBOURS / 2,
  };
}

/**
 * Each base's candidates with one score, the best first. What is left of 1 by words is multiplied by what is left by
 * meaning. Unlike a fusion of ranks, that gives a score which a threshold can be set on, and the order is the same
 * whether a model spreads its cosines widely or keeps them all above 0.7.
 */
export function fuse(bases: Candidate[][]): Scored[][] {
  // A passage without a vector counts as the farthest with one, and not as the query's opposite.
  const cosines = bases.flat().flatMap(({ byMeaning }) => byMeaning ?? []);
  const farthest = cosines.length > 0 ? Math.min(...cosines) : 0;
  return bases.map((candidates) =>
    candidates
      .map(({ number, byWords, byMeaning }) => {
        const cosine = byMeaning ?? (byWords > 0 ? farthest : 0);
        return { number, score: rounded(1 - (1 - byWords) * (1 - Math.max(cosine, 0))) };
      })
      .sort((a, b) => b.score - a.score || a.number - b.number),
  );
}

export function rounded(score: number): number {
  return Math.round(score * 10_000) / 10_000;
}
