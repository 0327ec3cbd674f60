import type { Json } from "./json.js";

// A loop that appends to a list makes a new, longer list in each round. Noticing that keeps the cost of measuring and
// storing them all close to that of the last one.

/** Shorter lists aren't worth looking at. */
export const MIN_GROWING_LENGTH = 16;

/** Whether the two have the same JSON text. The last items of a list that was read back are copies, unlike the rest. */
export function isAlike(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a) || Array.isArray(b)) {
    return Array.isArray(a) && Array.isArray(b) && a.length === b.length && a.every((item, at) => isAlike(item, b[at]));
  }
  const [keys, otherKeys] = [Object.keys(a), Object.keys(b)];
  return keys.length === otherKeys.length && keys.every((key, at) => key === otherKeys[at] && isAlike(a[key], b[key]));
}

/** Whether the list holds the same items as the shorter one, and then more. */
export function grewFrom(list: readonly Json[], shorter: readonly Json[]): boolean {
  if (shorter.length >= list.length) return false;
  // From the end, where lists that merely begin alike differ first.
  for (let index = shorter.length - 1; index >= 0; index--) {
    if (list[index] !== shorter[index] && !isAlike(list[index], shorter[index])) return false;
  }
  return true;
}
