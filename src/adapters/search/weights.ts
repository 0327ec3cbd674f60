// A passage's terms as it is stored: for each a hash of six bytes, and a byte for how much the term counts there.

import { termsOfPassage, termsOfQuery } from "../text/terms.js";

export const HASH_BYTES = 6;
export const WEIGHT_BYTES = HASH_BYTES + 1;
export const FULL_WEIGHT = 255;

/** A longer question is searched by its first terms. */
const MAX_QUERY_TERMS = 128;

/** BM25's k1: how slowly repeats of a term stop counting. */
const SATURATION = 1.2;
/** BM25's b. It is low, since passages differ little in length, and a very short one is seldom the better answer. */
const LENGTH_SHARE = 0.4;

/** With 48 bits, a word is taken for another once in 280 million searches of a million different words. */
function hashOf(term: string): number {
  let low = 0x811c9dc5;
  let high = 0x9e3779b9;
  for (let index = 0; index < term.length; index++) {
    const unit = term.charCodeAt(index);
    low = Math.imul(low ^ unit, 0x01000193);
    low ^= low >>> 15;
    high = Math.imul(((high << 13) | (high >>> 19)) ^ unit, 0x85ebca6b);
  }
  return (high >>> 16) * 2 ** 32 + (low >>> 0);
}

/** Its length is measured against the base's passage size, so that no weight depends on other passages. */
export function weigh(text: string, passageSize: number): Buffer {
  const counts = new Map<string, number>();
  for (const term of termsOfPassage(text)) counts.set(term, (counts.get(term) ?? 0) + 1);
  const damping = SATURATION * (1 - LENGTH_SHARE + (LENGTH_SHARE * text.length) / passageSize);
  const bytes = Buffer.alloc(counts.size * WEIGHT_BYTES);
  let offset = 0;
  for (const [term, count] of counts) {
    offset = bytes.writeUIntLE(hashOf(term), offset, HASH_BYTES);
    bytes[offset++] = Math.ceil((FULL_WEIGHT * count) / (count + damping));
  }
  return bytes;
}

export function hashesOfQuery(query: string): number[] {
  return termsOfQuery(query).slice(0, MAX_QUERY_TERMS).map(hashOf);
}
