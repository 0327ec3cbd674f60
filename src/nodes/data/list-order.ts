import { NodeError } from "../../errors/node-error.js";
import { toNumber } from "../../values/convert.js";
import { isObject, type Json, preview } from "../../values/json.js";
import type { FieldReader } from "./list-fields.js";

/** What a value is ordered by. Null is a blank. */
export type SortKey = number | bigint | string | null;

export interface SortRule {
  read: FieldReader;
  isDescending: boolean;
}

let collator: Intl.Collator | undefined;

/** Numeric text counts as its number, also where it has more digits than a double holds. */
export function sortKeyOf(value: Json): SortKey {
  if (value === null || typeof value === "number") return value;
  if (typeof value === "boolean") return Number(value);
  if (typeof value !== "string") {
    throw new NodeError("list.invalid", `Cannot order ${preview(value)}. Name a field that holds text or a number.`);
  }
  if (value.trim() === "") return null;
  return toNumber(value) ?? (/^-?\d{16,1000}$/.test(value) ? BigInt(value) : value);
}

/** Numbers come before text, and text is in dictionary order with "item 2" before "item 10". */
export function compareKeys(left: NonNullable<SortKey>, right: NonNullable<SortKey>): number {
  if (left === right) return 0;
  if (typeof left === "string" && typeof right === "string") {
    // A fixed locale, so that the order is the same on every machine.
    collator ??= new Intl.Collator("en", { numeric: true });
    return collator.compare(left, right);
  }
  if (typeof left === "string") return 1;
  if (typeof right === "string") return -1;
  return left < right ? -1 : Number(left > right);
}

/** Stable, with blanks last in either direction. */
export function sortItems(items: Json[], rules: SortRule[]): Json[] {
  const keyed = items.map((item) => ({ item, keys: rules.map(({ read }) => sortKeyOf(read(item))) }));
  keyed.sort((first, second) => {
    for (let index = 0; index < rules.length; index++) {
      const left = first.keys[index] ?? null;
      const right = second.keys[index] ?? null;
      if (left === right) continue;
      if (left === null || right === null) return left === null ? 1 : -1;
      const order = compareKeys(left, right);
      if (order !== 0) return rules[index]?.isDescending ? -order : order;
    }
    return 0;
  });
  return keyed.map(({ item }) => item);
}

/** The same for values that count as one: 7 and "7" but not "007", and objects whatever the order of their keys. */
export function identityOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return `[${value.map(identityOf)}]`;
  if (!isObject(value)) return JSON.stringify(String(value));
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => JSON.stringify(key) + identityOf(value[key] as Json))}}`;
}
