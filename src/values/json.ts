/** Values are shared between nodes, records and caches, so nothing ever changes one in place. */
export type Json = null | boolean | number | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Reads a key without ever reaching the prototype. */
export function getOwn(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** Writes a key of an object under construction; `__proto__` becomes a key like any other. */
export function setOwn<Value>(object: Record<string, Value>, key: string, value: Value): void {
  if (key === "__proto__") {
    Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
  } else {
    object[key] = value;
  }
}

/** How a value reads inside text: null as nothing, objects and lists as JSON. */
export function toText(value: Json): string {
  if (typeof value === "string") return value;
  return value === null ? "" : JSON.stringify(value);
}

const PREVIEW_LENGTH = 60;

/** A short rendering of a value for an error message. */
export function preview(value: Json): string {
  if (Array.isArray(value)) return "a list";
  if (isObject(value)) return "an object";
  if (typeof value === "string" && value.length > PREVIEW_LENGTH) {
    return JSON.stringify(`${value.slice(0, PREVIEW_LENGTH)}…`);
  }
  return JSON.stringify(value);
}
