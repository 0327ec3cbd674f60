import { getOwn, isObject, type Json } from "./json.js";
import type { Path } from "./path.js";

/** A place at which two values differ. A side is undefined where it has no such key or item. */
export interface Difference {
  path: Path;
  left: Json | undefined;
  right: Json | undefined;
}

/** Depth first: items by index, keys in the left's order and then the right's. The order of keys is no difference. */
export function firstDifference(left: Json | undefined, right: Json | undefined): Difference | undefined {
  if (left === right) return undefined;
  if (Array.isArray(left) && Array.isArray(right)) {
    for (let index = 0; index < Math.max(left.length, right.length); index++) {
      const difference = firstDifference(left[index], right[index]);
      if (difference) return under(index, difference);
    }
    return undefined;
  }
  if (!isObject(left) || !isObject(right)) return { path: [], left, right };
  for (const key of Object.keys(left)) {
    const difference = firstDifference(left[key], getOwn(right, key));
    if (difference) return under(key, difference);
  }
  const added = Object.keys(right).find((key) => !Object.hasOwn(left, key));
  return added === undefined ? undefined : { path: [added], left: undefined, right: right[added] };
}

/** The same difference, seen from the list or object that holds both values under this key. */
function under(key: string | number, difference: Difference): Difference {
  return { ...difference, path: [key, ...difference.path] };
}
