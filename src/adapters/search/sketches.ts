// A sketch is one bit for each dimension of a vector. Vectors at a small angle differ in few bits, so the sketches of
// a whole base can be compared in milliseconds, and only the nearest vectors need be read.

import { pacer } from "../text/pace.js";
import { type Admission, type Scored, Shortlist } from "./shortlist.js";

const MAX_BITS = 1024;
const LARGEST_SMALLINT = 32_767;

/** Whole numbers of 16 bits in the same direction, which is all that a cosine depends on. */
export function quantize(vector: number[]): number[] {
  const largest = vector.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
  return vector.map((value) => Math.round((value / largest) * LARGEST_SMALLINT));
}

/** The dimensions that are sketched, of the vector at length 1. */
function headOf(vector: number[]): number[] {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1;
  return vector.slice(0, MAX_BITS).map((value) => value / length);
}

/** Some models put all their vectors in one narrow cone. Measured from 0, most bits would be the same in all of them. */
export function centreOf(vectors: number[][]): number[] {
  const sums = vectors.map(headOf).reduce((sum, head) => sum.map((value, index) => value + (head[index] ?? 0)));
  return sums.map((sum) => Number((sum / vectors.length).toFixed(4)));
}

export function sketchOf(vector: number[], centre: number[]): Int32Array {
  const values = headOf(vector);
  const words = new Int32Array(Math.ceil(values.length / 32));
  for (let index = 0; index < values.length; index++) {
    const isAbove = (values[index] as number) > (centre[index] as number);
    if (isAbove) words[index >>> 5] = (words[index >>> 5] as number) | (1 << index);
  }
  return words;
}

/** As it is stored: the passage's number, and then the sketch. A segment's are joined end to end. */
export function packSketch(number: number, sketch: Int32Array): Buffer {
  return Buffer.from(Int32Array.of(number, ...sketch).buffer);
}

export function unpackSketches(bytes: Uint8Array): Int32Array {
  return new Int32Array(new Uint8Array(bytes).buffer);
}

function compare(sketches: Int32Array, wanted: Int32Array, shortlist: Shortlist): void {
  const width = wanted.length;
  for (let offset = 0; offset < sketches.length; offset += width + 1) {
    let distance = 0;
    for (let word = 0; word < width; word++) {
      // Counts the differing bits in twos, fours and eights.
      let bits = (sketches[offset + 1 + word] as number) ^ (wanted[word] as number);
      bits = (bits - ((bits >>> 1) & 0x55555555)) | 0;
      bits = (bits & 0x33333333) + ((bits >>> 2) & 0x33333333);
      distance += Math.imul((bits + (bits >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
    }
    shortlist.offer(sketches[offset] as number, -distance);
  }
}

export async function nearest(
  segments: Iterable<Int32Array>,
  wanted: Int32Array,
  count: number,
  admits?: Admission,
): Promise<Scored[]> {
  const shortlist = new Shortlist(count, admits);
  const pace = pacer();
  for (const sketches of segments) {
    compare(sketches, wanted, shortlist);
    await pace();
  }
  return shortlist.best();
}
