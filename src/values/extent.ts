import { grewFrom, MIN_GROWING_LENGTH } from "./growth.js";
import type { Json } from "./json.js";
import { describeLimit, type Limits } from "./limits.js";

/** From this size on a value is measured once and stored once, however many nodes pass it on. */
export const LARGE_VALUE_SIZE = 2048;

interface Extent {
  size: number;
  depth: number;
}

const largeExtents = new WeakMap<object, Extent>();

/** The last few large lists that were measured, oldest first. */
const recentLists: WeakRef<Json[]>[] = [];
const RECENT_LISTS = 16;

/** Takes the list that this one grew from out of the recent ones, if it is among them. */
function takeShorter(list: Json[]): Json[] | undefined {
  const index = recentLists.findLastIndex((recent) => grewFrom(list, recent.deref() ?? list));
  return index === -1 ? undefined : recentLists.splice(index, 1)[0]?.deref();
}

/** The depth of the value that `measure` saw last. Returning a pair instead would allocate for every value. */
let measuredDepth = 0;

/** Infinity where the value nests deeper than allowed, which also bounds the recursion. */
function measure(value: Json, depthAllowed: number): number {
  if (typeof value !== "object" || value === null) {
    measuredDepth = 0;
    return typeof value === "string" ? value.length + 2 : String(value).length;
  }
  const known = largeExtents.get(value);
  if (known !== undefined) {
    measuredDepth = known.depth;
    return known.depth > depthAllowed ? Infinity : known.size;
  }
  if (depthAllowed === 0) return Infinity;

  let size = 1;
  let deepest = 0;
  if (Array.isArray(value)) {
    const shorter = value.length > MIN_GROWING_LENGTH ? takeShorter(value) : undefined;
    if (shorter) {
      size = measure(shorter, depthAllowed);
      deepest = measuredDepth - 1;
    }
    for (let index = shorter?.length ?? 0; index < value.length; index++) {
      size += measure(value[index] as Json, depthAllowed - 1) + 1;
      if (size === Infinity) return size;
      deepest = Math.max(deepest, measuredDepth);
    }
  } else {
    for (const key of Object.keys(value)) {
      size += key.length + 4 + measure(value[key] as Json, depthAllowed - 1);
      if (size === Infinity) return size;
      deepest = Math.max(deepest, measuredDepth);
    }
  }
  measuredDepth = deepest + 1;
  if (size < LARGE_VALUE_SIZE) return Math.max(size, 2);
  largeExtents.set(value, { size, depth: measuredDepth });
  if (Array.isArray(value) && value.length >= MIN_GROWING_LENGTH) {
    if (recentLists.push(new WeakRef(value)) > RECENT_LISTS) recentLists.shift();
  }
  return size;
}

/** The length of a value's JSON text, not counting escapes. Only for values whose depth has been checked. */
export function sizeOf(value: Json): number {
  return measure(value, Infinity);
}

/** A wrapper, such as a config, adds a level and some keys to values that may be just within the limits. */
const WRAPPER_SIZE = 1024;

/** What is wrong with a value, as the end of a sentence about it; undefined within the limits. */
export function exceededLimit(value: Json, limits: Limits, isWrapper = false): string | undefined {
  const size = isWrapper ? measure(value, limits.maxDepth + 1) - WRAPPER_SIZE : measure(value, limits.maxDepth);
  if (size === Infinity) return `nests deeper than ${describeLimit(limits, "maxDepth")}`;
  if (size > limits.maxValueBytes) return `is larger than ${describeLimit(limits, "maxValueBytes")}`;
  return undefined;
}
