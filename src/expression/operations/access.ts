import { setOwn } from "../../values/json.js";
import { shorten } from "../refusal.js";
import { build, charge, chargePeek } from "./budget.js";
import { toKey } from "./convert.js";
import {
  type Argument,
  describe,
  isPlainObject,
  Missing,
  mismatch,
  SetValue,
  Special,
  type Value,
  type ValueObject,
} from "./value.js";

const KEYS_SHOWN = 20;
/** From about this many keys V8 keeps an object as a hash table, which is several times dearer to list and fill. */
const LARGE_OBJECT_KEYS = 100;
const DIGIT_NINE = 0x39;
const SPARSE_INDEX = 2 ** 30 - 1;
const INDEX = /^(?:0|[1-9]\d{0,9})$/;

/** The `index`, `input` and `groups` that JavaScript hangs on the list of a match. */
export const MATCH_FIELDS = new WeakMap<Value[], ValueObject>();

/** Reads own data only. `holderSource` is how the expression spells the holder, for the message if the key is missing. */
export function readKey(holder: Value, key: string | number, holderSource: string): Value {
  const found = findKey(holder, key);
  return found === undefined ? missingKey(holder, key, holderSource) : found;
}

export function findKey(holder: Value, key: string | number): Argument {
  if (holder === null) return null;
  if (typeof holder === "string") {
    if (key === "length") return holder.length;
    chargePeek(holder);
    return isIndex(key) ? holder[Number(key)] : undefined;
  }
  if (typeof holder !== "object") return undefined;
  if (Array.isArray(holder)) {
    if (key === "length") return holder.length;
    if (isIndex(key)) return holder[Number(key)];
    const fields = MATCH_FIELDS.get(holder);
    return fields && findKey(fields, key);
  }
  if (holder instanceof Special) {
    if (holder instanceof Missing) throw mismatch(holder, "an object");
    return holder instanceof SetValue && key === "size" ? holder.members.size : undefined;
  }
  return Object.hasOwn(holder, key) ? holder[key] : undefined;
}

/** A computed key. An index stays a number, which saves making its text. */
export function toLookupKey(value: Value): string | number {
  return typeof value === "number" && value >= 0 && (value | 0) === value ? value : toKey(value);
}

function isIndex(key: string | number): boolean {
  return typeof key === "number" || INDEX.test(key);
}

function missingKey(holder: Value, key: string | number, holderSource: string): Missing {
  charge(30);
  return new Missing(() => {
    const absent = `${shorten(holderSource)} has no key ${describe(key)}.`;
    return `${absent} ${describeKeys(holder)} Check the spelling, or give a default with ??.`;
  });
}

function describeKeys(holder: Value): string {
  if (Array.isArray(holder)) return `It is a list of length ${holder.length}.`;
  if (!isPlainObject(holder)) return `It is ${describe(holder)}.`;
  const keys = Object.keys(holder);
  if (keys.length === 0) return "It has no keys.";
  const more = keys.length > KEYS_SHOWN ? ` and ${keys.length - KEYS_SHOWN} more` : "";
  return `Its keys are ${keys.slice(0, KEYS_SHOWN).map(describe).join(", ")}${more}.`;
}

/** Charges for listing the keys and for reading each one's value. Their number cannot be known any sooner. */
export function keysOf(object: ValueObject): string[] {
  const keys = Object.keys(object);
  charge(4 + keys.length * (keys.length > LARGE_OBJECT_KEYS ? 50 : 5));
  return keys;
}

/** Visits what `Object.entries` would list. */
export function eachEntry(value: Argument, visit: (key: string, item: Value) => void): void {
  if (isPlainObject(value)) {
    for (const key of keysOf(value)) visit(key, value[key] as Value);
  } else if (typeof value === "string" || Array.isArray(value)) {
    charge(value.length * 20);
    for (let index = 0; index < value.length; index++) visit(String(index), value[index] as Value);
  } else if (typeof value !== "number" && typeof value !== "boolean") {
    throw mismatch(value, "an object");
  }
}

/** `{ ...source }`. */
export function copyEntries(target: ValueObject, source: Value): void {
  if (source === null) return;
  eachEntry(source, (key, item) => {
    charge(6);
    putEntry(target, key, item);
  });
}

/** Sets a key that was computed, and so may be one of very many. */
export function addEntry(target: ValueObject, key: Argument, value: Value): void {
  charge(30);
  putEntry(target, toKey(key), value);
}

/** Sets a key of an object under construction. */
export function putEntry(target: ValueObject, key: string, value: Value): void {
  // For `{ 1000: 1 }` V8 would set aside a thousand places, unless the object has held an index too large for that.
  if (key.length > 1 && key.charCodeAt(0) <= DIGIT_NINE && INDEX.test(key)) {
    charge(40);
    if (!Object.hasOwn(target, SPARSE_INDEX)) {
      target[SPARSE_INDEX] = null;
      delete target[SPARSE_INDEX];
    }
  }
  setOwn(target, key, value);
}

/** What `...value` gives. A list is not copied. */
export function itemsOf(value: Argument): Value[] {
  if (Array.isArray(value)) return value;
  if (typeof value === "string") {
    charge(value.length * 8);
    return [...value];
  }
  if (value instanceof SetValue) {
    charge(value.members.size * 2);
    return [...value.members];
  }
  throw mismatch(value, "a list", value === null ? "Give a default with ?? []." : "");
}

export function appendItems(target: Value[], items: readonly Value[]): void {
  charge(items.length * 2);
  for (const item of items) target.push(item);
}

export function copyList(list: readonly Value[]): Value[] {
  charge(list.length);
  return build(list.slice());
}
