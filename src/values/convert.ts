import { isObject, type Json } from "./json.js";
import { tryParseJson } from "./parse-json.js";

export type JsonKind = "string" | "number" | "boolean" | "object" | "array";

const DECIMAL = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;

/** Undefined unless the value is a number, or text that spells one which can be held without losing digits. */
export function toNumber(value: Json | undefined): number | undefined {
  if (typeof value === "number") return value;
  if (typeof value !== "string" || !DECIMAL.test(value.trim())) return undefined;
  const number = Number(value);
  const losesDigits = /^[+-]?\d+$/.test(value.trim()) && !Number.isSafeInteger(number);
  return Number.isFinite(number) && !losesDigits ? number : undefined;
}

function toBoolean(value: Json): boolean | undefined {
  if (typeof value === "boolean") return value;
  const text = typeof value === "string" ? value.trim().toLowerCase() : undefined;
  return text === "true" || text === "false" ? text === "true" : undefined;
}

function parseIfText(value: Json): Json | undefined {
  return typeof value === "string" ? tryParseJson(value) : value;
}

/** The lenient conversion that applies at run time; undefined where there is none. */
export function convert(value: Json, kind: JsonKind): Json | undefined {
  switch (kind) {
    case "string":
      return typeof value === "object" ? undefined : String(value);
    case "number":
      return toNumber(value);
    case "boolean":
      return toBoolean(value);
    case "object": {
      const parsed = parseIfText(value);
      return isObject(parsed) ? parsed : undefined;
    }
    case "array": {
      const parsed = parseIfText(value);
      return Array.isArray(parsed) ? parsed : undefined;
    }
  }
}

export const KIND_NAMES: Record<JsonKind, string> = {
  string: "text",
  number: "a number",
  boolean: "true or false",
  object: "an object",
  array: "a list",
};
