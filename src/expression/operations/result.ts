import { type Json, setOwn } from "../../values/json.js";
import { native } from "../refusal.js";
import { keysOf } from "./access.js";
import { builtContainers, charge, chargeNewText, chargeText } from "./budget.js";
import { chargeNumberText, checkDepth, toText } from "./convert.js";
import { DateValue, isTruthy, mismatch, notFinite, SetValue, Special, type Value } from "./value.js";

/** What `JSON.stringify` writes as six characters. */
const LONG_ESCAPE = /[^\b\t\n\f\r -\u{d7ff}\u{e000}-\u{10ffff}]/u;

/** Makes JSON of an expression's value. What came from the scope is JSON already, and is not looked into. */
export function toResult(value: Value): Json {
  if (typeof value !== "object" || value === null || value instanceof Special) return toScalar(value);
  const built = builtContainers();
  if (built.length === 0) return value as Json;
  charge(built.length * 12);
  return settle(value, new Set(built), 0) as Json;
}

export function toVerdict(value: Value): boolean {
  if (typeof value === "number" && !Number.isFinite(value)) throw notFinite(value);
  return isTruthy(value);
}

/** How a value reads inside a template's text: null as nothing, objects and lists as JSON. */
export function toInsertedText(value: Value): string {
  if (value === null) return "";
  if (typeof value !== "object") return toText(value);
  return value instanceof DateValue ? value.toJSON() : stringify(value, "");
}

export function stringify(value: Value, indent: string): string {
  chargeNewText(measure(value, indent.length, 0));
  return native(() => JSON.stringify(value, null, indent));
}

function toScalar(value: null | boolean | number | string | Special): Json {
  if (typeof value === "number") {
    if (!Number.isFinite(value)) throw notFinite(value);
    return value === 0 ? 0 : value;
  }
  if (typeof value !== "object" || value === null) return value;
  if (!(value instanceof DateValue)) {
    throw mismatch(value, "a JSON value", value instanceof SetValue ? "Make a list of it: [...set]." : "");
  }
  charge(100);
  return value.toJSON();
}

/**
 * Changes the containers that the expression built in place, as nobody else has them yet. One that is held twice is
 * walked twice on purpose: whoever stores the result would do the same, so the budget has to cover it.
 */
function settle(value: Value, built: ReadonlySet<object>, depth: number): Value {
  if (typeof value === "string") chargeText(value.length);
  if (typeof value !== "object" || value === null || value instanceof Special) return toScalar(value);
  charge(4);
  if (!built.has(value)) return value;
  checkDepth(depth);
  if (Array.isArray(value)) {
    charge(value.length * 2);
    for (let index = 0; index < value.length; index++) value[index] = settle(value[index] as Value, built, depth + 1);
  } else {
    for (const key of keysOf(value)) {
      chargeText(key.length);
      const item = value[key] as Value;
      const settled = settle(item, built, depth + 1);
      if (!Object.is(settled, item)) setOwn(value, key, settled);
    }
  }
  return value;
}

/** About how long a value's JSON is. It charges as it goes, and refuses what `JSON.stringify` would drop or blank. */
function measure(value: Value, indent: number, depth: number): number {
  if (typeof value === "string") return measureText(value);
  if (typeof value === "number") chargeNumberText(value);
  if (typeof value !== "object" || value === null) return 4;
  if (value instanceof Special) return String(toScalar(value)).length;
  checkDepth(depth);
  // JSON.stringify looks for a cycle by searching all the containers around each one.
  charge(12 + depth / 8);
  const perItem = 1 + indent * depth;
  let length = 2;
  if (Array.isArray(value)) {
    charge(value.length * 3);
    for (const item of value) length += perItem + measure(item, indent, depth + 1);
  } else {
    for (const key of keysOf(value)) {
      length += perItem + measureText(key) + measure(value[key] as Value, indent, depth + 1);
    }
  }
  return length;
}

function measureText(text: string): number {
  charge(1 + text.length / 2);
  if (text.length > 64 && LONG_ESCAPE.test(text)) charge(text.length * 2);
  return text.length + 2;
}
