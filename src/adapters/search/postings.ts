// An inverted index as pages of entries, in the order of their terms' hashes. An entry is a hash, the number of its
// passages and the length of what follows (four bytes each), and for each passage the step from the last one's number,
// seven bits to a byte, and a weight.

import { pacer } from "../text/pace.js";
import { HASH_BYTES, WEIGHT_BYTES } from "./weights.js";

/** A search reads a whole page for each term. An entry that is longer has a page of its own. */
const PAGE_BYTES = 1500;
const HEAD_BYTES = HASH_BYTES + 8;
const MAX_POSTING_BYTES = 6;

export interface WeighedPassage {
  number: number;
  weights: Buffer;
}

export interface IndexPage {
  lastTerm: number;
  bytes: Buffer;
}

export interface Entry {
  term: number;
  count: number;
  postings: Buffer;
}

/** A chain of postings for each term. They are in flat arrays, since a merge handles millions. */
interface Chains {
  firstOf: Map<number, number>;
  next: Int32Array;
  numbers: Int32Array;
  weights: Uint8Array;
}

async function invert(passages: WeighedPassage[]): Promise<Chains> {
  const total = passages.reduce((sum, { weights }) => sum + weights.length / WEIGHT_BYTES, 0);
  const [next, numbers, weights] = [new Int32Array(total), new Int32Array(total), new Uint8Array(total)];
  const firstOf = new Map<number, number>();
  const pace = pacer();
  let place = 0;
  // Each posting goes to the front of its chain, so the chains come out ascending.
  for (const passage of passages.toSorted((a, b) => b.number - a.number)) {
    for (let offset = 0; offset < passage.weights.length; offset += WEIGHT_BYTES) {
      const term = passage.weights.readUIntLE(offset, HASH_BYTES);
      next[place] = firstOf.get(term) ?? -1;
      numbers[place] = passage.number;
      weights[place] = passage.weights[offset + HASH_BYTES] as number;
      firstOf.set(term, place++);
    }
    await pace();
  }
  return { firstOf, next, numbers, weights };
}

/** Gives the offset after it. */
function writeEntry(bytes: Buffer, start: number, term: number, { firstOf, next, numbers, weights }: Chains): number {
  let offset = start + HEAD_BYTES;
  let count = 0;
  let last = 0;
  for (let place = firstOf.get(term) as number; place !== -1; place = next[place] as number) {
    let step = (numbers[place] as number) - last;
    last += step;
    for (; step >= 0x80; step >>>= 7) bytes[offset++] = step | 0x80;
    bytes[offset++] = step;
    bytes[offset++] = weights[place] as number;
    count++;
  }
  bytes.writeUIntLE(term, start, HASH_BYTES);
  bytes.writeUInt32LE(count, start + HASH_BYTES);
  bytes.writeUInt32LE(offset - start - HEAD_BYTES, start + HASH_BYTES + 4);
  return offset;
}

export async function buildPages(passages: WeighedPassage[]): Promise<IndexPage[]> {
  const chains = await invert(passages);
  const bytes = Buffer.alloc(chains.firstOf.size * HEAD_BYTES + chains.next.length * MAX_POSTING_BYTES);
  const pace = pacer();
  const pages: IndexPage[] = [];
  let [start, end, lastTerm] = [0, 0, 0];
  for (const term of Float64Array.from(chains.firstOf.keys()).sort()) {
    const after = writeEntry(bytes, end, term, chains);
    if (after - start > PAGE_BYTES && end > start) {
      pages.push({ lastTerm, bytes: bytes.subarray(start, end) });
      start = end;
      await pace();
    }
    end = after;
    lastTerm = term;
  }
  if (end > start) pages.push({ lastTerm, bytes: bytes.subarray(start, end) });
  return pages;
}

/** The entries of those terms, in pages that were joined end to end. */
export function findEntries(pages: Buffer, terms: ReadonlySet<number>): Entry[] {
  const entries: Entry[] = [];
  for (let offset = 0; offset < pages.length; ) {
    const term = pages.readUIntLE(offset, HASH_BYTES);
    const end = offset + HEAD_BYTES + pages.readUInt32LE(offset + HASH_BYTES + 4);
    if (terms.has(term)) {
      const count = pages.readUInt32LE(offset + HASH_BYTES);
      entries.push({ term, count, postings: pages.subarray(offset + HEAD_BYTES, end) });
    }
    offset = end;
  }
  return entries;
}

export function forEachPosting({ postings }: Entry, visit: (number: number, weight: number) => void): void {
  let number = 0;
  for (let offset = 0; offset < postings.length; ) {
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = postings[offset++] as number;
      number += (byte & 0x7f) << shift;
    }
    visit(number, postings[offset++] as number);
  }
}
