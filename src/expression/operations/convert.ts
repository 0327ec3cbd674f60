import { Refusal } from "../refusal.js";
import { charge, chargeKey, chargeNewText, chargeText } from "./budget.js";
import { type Argument, DateValue, mismatch, notFinite, type Value } from "./value.js";

const MAX_VALUE_DEPTH = 1000;

/** Keeps a walk over a value well inside the stack. */
export function checkDepth(depth: number): void {
  if (depth > MAX_VALUE_DEPTH) {
    throw new Refusal("limit", `a value nests deeper than the limit of ${MAX_VALUE_DEPTH} levels.`);
  }
}

/** JavaScript's conversion, except for lists and objects, which it would quietly turn into 0 or NaN. */
export function toNumber(value: Argument): number {
  if (typeof value === "number") return value;
  if (typeof value === "string") {
    charge(8 + value.length / 2);
    return Number(value);
  }
  if (typeof value === "boolean" || value === null) return Number(value);
  if (value instanceof DateValue) return value.time;
  throw mismatch(value, "a number", Array.isArray(value) ? "For the number of items, use .length." : "");
}

/** For a comparison, a position or a count, where NaN would quietly read as false or 0. */
export function toComparable(value: Argument): number {
  const number = toNumber(value);
  if (!Number.isNaN(number)) return number;
  throw typeof value === "number" ? notFinite(value) : mismatch(value, "a number");
}

export function toPosition(value: Argument): number | undefined {
  return value === undefined ? undefined : toComparable(value);
}

/** JavaScript's conversion, except where it would write `undefined`, `NaN`, `[object Object]` or local time. */
export function toText(value: Argument, depth = 0): string {
  if (typeof value === "string") return value;
  if (typeof value === "number") {
    chargeNumberText(value);
    return String(value);
  }
  if (typeof value === "boolean" || value === null) return String(value);
  if (Array.isArray(value)) return joinList(value, ",", depth + 1);
  throw mismatch(value, "text", value instanceof DateValue ? "Use .toISOString()." : "Use JSON.stringify().");
}

export function chargeNumberText(value: number): void {
  if (!Number.isFinite(value)) throw notFinite(value);
  charge((value | 0) === value ? 6 : 24);
}

export function toKey(value: Argument): string {
  if (typeof value === "object" && value !== null) throw mismatch(value, "text or a number as a key");
  const key = toText(value);
  charge(8);
  chargeKey(key);
  return key;
}

export function joinList(list: readonly Value[], separator: string, depth = 0): string {
  checkDepth(depth);
  charge(12 + list.length * 4);
  const texts = list.map((item) => (item === null ? "" : toText(item, depth)));
  const separators = separator.length * Math.max(0, texts.length - 1);
  chargeNewText(texts.reduce((length, text) => length + text.length, separators));
  return texts.join(separator);
}

/** Text for an operation that reads all of it. */
export function readText(value: Argument): string {
  const text = toText(value);
  chargeText(text.length);
  return text;
}
