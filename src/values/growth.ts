import type { Json } from "./json.js";

// A loop that appends to a list makes a new, longer list in each round. Noticing that keeps the cost of measuring and
// storing them all close to that of the last one.

/** Shorter lists aren't worth looking at. */
export const MIN_GROWING_LENGTH = 16;

/** Whether the list holds the very same items as the shorter one, and then more. */
export function grewFrom(list: readonly Json[], shorter: readonly Json[]): boolean {
  if (shorter.length >= list.length) return false;
  // From the end, where lists that merely begin alike differ first.
  for (let index = shorter.length - 1; index >= 0; index--) if (list[index] !== shorter[index]) return false;
  return true;
}
