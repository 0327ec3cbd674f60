import { getOwn, isObject, type Json, setOwn } from "./json.js";

/** The way to a part of a value. */
export type Path = readonly (string | number)[];

export function childOf(value: Json | undefined, key: string | number): Json | undefined {
  if (Array.isArray(value)) return String(Number(key)) === String(key) ? value[Number(key)] : undefined;
  return isObject(value) ? getOwn(value, String(key)) : undefined;
}

export function valueAt(value: Json | undefined, path: Path): Json | undefined {
  return path.reduce(childOf, value);
}

/** A copy of the value with one part replaced; undefined takes a key out. */
export function replaceAt(value: Json, path: Path, part: Json | undefined): Json | undefined {
  const [key, ...rest] = path;
  if (key === undefined) return part;
  const child = replaceAt(childOf(value, key) ?? null, rest, part);
  if (Array.isArray(value)) return value.with(Number(key), child ?? null);
  const copy = isObject(value) ? { ...value } : {};
  if (child === undefined) delete copy[key];
  else setOwn(copy, String(key), child);
  return copy;
}

/** As a user would write it: `cases[0].port`. */
export function formatPath(path: Path): string {
  return path.map((key, index) => (typeof key === "number" ? `[${key}]` : index === 0 ? key : `.${key}`)).join("");
}
