import { type Difference, firstDifference } from "../../values/difference.js";
import { getOwn, isObject, type Json } from "../../values/json.js";
import { MASK } from "./format.js";

/** Whether the value is the masked one, with anything in the place of each mask. */
export function fitsMasked(masked: Json, value: Json | undefined): boolean {
  if (masked === value) return true;
  if (typeof masked !== "string" || value === undefined) return false;
  if (masked === MASK) return true;
  const [head = "", ...parts] = masked.split(MASK);
  const tail = parts.pop();
  if (typeof value !== "string" || tail === undefined || !value.startsWith(head)) return false;
  let position = head.length;
  for (const part of parts) {
    const found = value.indexOf(part, position);
    if (found === -1) return false;
    position = found + part.length;
  }
  return value.length - tail.length >= position && value.endsWith(tail);
}

function takeFitting(masked: string, keys: Set<string>): string {
  for (const key of keys) if (fitsMasked(masked, key) && keys.delete(key)) return key;
  return masked;
}

/** The masked value, with the other's parts wherever they fit. */
function unmasked(masked: Json, other: Json | undefined): Json {
  if (fitsMasked(masked, other)) return other as Json;
  if (Array.isArray(masked) && Array.isArray(other)) return masked.map((item, index) => unmasked(item, other[index]));
  if (!isObject(masked) || !isObject(other)) return masked;
  const spareKeys = new Set(Object.keys(other).filter((key) => !Object.hasOwn(masked, key)));
  const entries = Object.entries(masked).map(([written, part]) => {
    const key = written.includes(MASK) && !Object.hasOwn(other, written) ? takeFitting(written, spareKeys) : written;
    return [key, unmasked(part, getOwn(other, key))];
  });
  return Object.fromEntries(entries);
}

/** The first difference that no mask in the recorded value explains. That value is on its left. */
export function firstMismatch(recorded: Json, actual: Json): Difference | undefined {
  return firstDifference(recorded, actual) && firstDifference(unmasked(recorded, actual), actual);
}
