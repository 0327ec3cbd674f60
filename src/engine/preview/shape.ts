import { isFileReference } from "../../graph/files.js";
import { getOwn, isObject, type Json, type JsonObject, setOwn } from "../../values/json.js";

export type ShapeType = "null" | "boolean" | "number" | "string" | "list" | "object" | "file";

/** A description of a value whose size does not depend on the value's. */
export interface Shape {
  type: ShapeType;
  /** A number, a boolean, the beginning of a text, or a file's name. */
  sample?: string | number | boolean;
  /** The characters of a text, the items of a list, the keys of an object, or the bytes of a file. */
  size?: number;
  /** An object's first keys. Unset below the depth that was asked for. */
  keys?: { name: string; shape: Shape }[];
  /** What a list's first items have between them. */
  item?: Shape;
}

const SAMPLE_LENGTH = 60;
const MAX_KEYS = 30;
const ITEMS_SAMPLED = 10;
/** The keys and items that one shape describes, at all depths together. */
const MAX_PARTS = 200;
/** Nobody completes a longer key. */
export const MAX_KEY_LENGTH = 256;

const manyKeys = new WeakMap<JsonObject, string[]>();

/** Listing keys takes time by their number, so a large object's are listed once. */
export function keysOf(object: JsonObject): string[] {
  const keys = manyKeys.get(object) ?? Object.keys(object);
  if (keys.length > 1000) manyKeys.set(object, keys);
  return keys;
}

function firstKeys(object: JsonObject): string[] {
  return keysOf(object)
    .slice(0, MAX_KEYS)
    .filter((key) => key.length <= MAX_KEY_LENGTH);
}

function sampleOf(text: string): string {
  if (text.length <= SAMPLE_LENGTH) return text;
  return `${text.slice(0, SAMPLE_LENGTH).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** One item to stand for a list's first few: rows often leave a key out, or null. */
function typicalItem(list: Json[]): Json {
  const items = list.slice(0, ITEMS_SAMPLED).filter((item) => item !== null);
  const [first = null] = items;
  if (!isObject(first) || isFileReference(first) || keysOf(first).length >= MAX_KEYS) return first;
  const merged: JsonObject = {};
  for (const item of items.filter(isObject)) {
    for (const key of firstKeys(item)) setOwn(merged, key, getOwn(merged, key) ?? (item[key] as Json));
  }
  return merged;
}

function outlineOf(value: Json): Shape {
  if (value === null) return { type: "null" };
  if (typeof value === "string") return { type: "string", sample: sampleOf(value), size: value.length };
  if (typeof value !== "object") return { type: typeof value === "number" ? "number" : "boolean", sample: value };
  if (Array.isArray(value)) return { type: "list", size: value.length };
  if (isFileReference(value)) return { type: "file", sample: sampleOf(value.name), size: value.size };
  return { type: "object", size: keysOf(value).length };
}

/** Goes level by level, so that a wide value loses its deepest parts and not its last keys. */
export function shapeOf(value: Json, depth: number): Shape {
  const parts = [{ value, shape: outlineOf(value), level: 0 }];
  for (const { value: part, shape, level } of parts) {
    if (level >= depth || parts.length > MAX_PARTS) break;
    const describe = (inner: Json): Shape => {
      const outline = outlineOf(inner);
      parts.push({ value: inner, shape: outline, level: level + 1 });
      return outline;
    };
    if (isObject(part)) shape.keys = firstKeys(part).map((name) => ({ name, shape: describe(part[name] as Json) }));
    else if (Array.isArray(part) && part.length > 0) shape.item = describe(typicalItem(part));
  }
  return parts[0]?.shape as Shape;
}
