import { isObject, type Json } from "../../../values/json.js";
import type { EntriesOf, Value } from "./python-text.js";

function signatureOf(keys: Iterable<Value>): string {
  return JSON.stringify(Array.from(keys, String).sort());
}

/**
 * MiniJinja sorts a dict's keys, where Python keeps them as written. This gives a dict the order of the first object
 * in the inputs that has the same keys.
 */
export function orderOfKeys(inputs: Json): EntriesOf {
  let orders: Map<string, string[]> | undefined;
  const collect = (value: Json, found: Map<string, string[]>): Map<string, string[]> => {
    if (isObject(value)) {
      const keys = Object.keys(value);
      const signature = signatureOf(keys);
      if (!found.has(signature)) found.set(signature, keys);
    }
    if (typeof value === "object" && value !== null) for (const part of Object.values(value)) collect(part, found);
    return found;
  };
  return (dict) => {
    orders ??= collect(inputs, new Map());
    const keys = orders.get(signatureOf(dict.keys()));
    return keys?.every((key) => dict.has(key)) ? keys.map((key) => [key, dict.get(key)]) : [...dict];
  };
}
