import { convert, type JsonKind, KIND_NAMES } from "../../values/convert.js";
import { getOwn, isObject, type Json, type JsonObject, setOwn } from "../../values/json.js";
import { formatPath, type Path, valueAt } from "../../values/path.js";
import { findChoice } from "./reading.js";
import { locate } from "./schema-dialects.js";

// A model that is held to a schema makes up whatever that requires. So it may answer null for any property, and what
// is required or has a default is settled afterwards. Both follow `properties` and `items`.

const MAX_INLINED = 100;

export function propertiesOf(schema: Json | undefined): [name: string, schema: Json][] {
  return isObject(schema) && isObject(schema.properties) ? Object.entries(schema.properties) : [];
}

/** Generators such as Pydantic put each nested object behind a reference, and an optional one behind `anyOf` too. */
export function inlineReferences(root: JsonObject): JsonObject {
  let left = MAX_INLINED;
  const inline = (schema: Json, followed: Json[]): Json => {
    if (!isObject(schema)) return schema;
    const { $ref, ...beside } = schema;
    const path = typeof $ref === "string" ? locate(root, $ref) : undefined;
    const target = path && valueAt(root, path);
    if (isObject(target) && !followed.includes(target) && !clash(target, beside) && left-- > 0) {
      return inline({ ...target, ...beside }, [...followed, target]);
    }
    const { anyOf, ...others } = schema;
    const [only, ...more] = Array.isArray(anyOf) ? anyOf.filter((each) => !isObject(each) || each.type !== "null") : [];
    if (isObject(only) && more.length === 0 && !clash(only, others)) {
      return inline({ ...only, ...others, ...(admitsNull(schema) && { nullable: true }) }, followed);
    }
    const inlined = { ...schema };
    if (isObject(schema.items)) inlined.items = inline(schema.items, followed);
    const properties = propertiesOf(schema).map(([name, part]) => [name, inline(part, followed)]);
    if (properties.length > 0) inlined.properties = Object.fromEntries(properties);
    return inlined;
  };
  return inline(root, [root]) as JsonObject;
}

/** Whether merging two schemas would lose a constraint of one. */
function clash(one: JsonObject, other: JsonObject): boolean {
  return Object.keys(one).some((key) => key !== "title" && key !== "description" && Object.hasOwn(other, key));
}

function admitsNull(schema: Json): boolean {
  if (!isObject(schema)) return false;
  const alternatives = [schema.anyOf ?? [], schema.oneOf ?? []].flat();
  return schema.nullable === true || [schema.type].flat().includes("null") || alternatives.some(admitsNull);
}

function orNull(schema: Json): Json {
  if (!isObject(schema)) return schema;
  // Shown a default, a model would give it as if it had read it.
  const { default: _default, nullable: _nullable, ...rest } = schema;
  if (admitsNull(rest)) return rest;
  const isPlain = rest.type !== undefined && !["const", "$ref", "allOf", "anyOf", "oneOf"].some((key) => key in rest);
  if (!isPlain) return { anyOf: [rest, { type: "null" }] };
  return {
    ...rest,
    type: [rest.type ?? [], "null"].flat(),
    ...(Array.isArray(rest.enum) && { enum: [...rest.enum, null] }),
  };
}

/** The schema that the model gets: every property is there, and may be null. */
export function withNulls(schema: Json): Json {
  if (!isObject(schema)) return schema;
  const open = { ...schema };
  if (isObject(schema.items)) open.items = withNulls(schema.items);
  const properties = propertiesOf(schema);
  if (properties.length > 0) {
    open.properties = Object.fromEntries(properties.map(([name, part]) => [name, orNull(withNulls(part))]));
    open.required = properties.map(([name]) => name);
  }
  return open;
}

/** Mends what leaves no doubt: `"12"` for 12, `"High"` for `"high"`, and an empty text or no key for null. */
export function tidy(schema: Json | undefined, given: Json): Json {
  if (!isObject(schema) || given === null) return given;
  const kind = kindOf(schema);
  const value = (kind && convert(given, kind)) ?? given;
  if (typeof value === "string" && Array.isArray(schema.enum)) {
    const choices = schema.enum.filter((choice) => typeof choice === "string");
    return findChoice(choices, value) ?? value;
  }
  if (Array.isArray(value)) return value.map((item) => tidy(schema.items, item));
  const properties = propertiesOf(schema);
  if (!isObject(value) || properties.length === 0) return value;

  // Beside a key that nobody asked for, one that is absent may be misspelt or nested, and is left for the check.
  const declared = new Set(properties.map(([name]) => name));
  const hasOthers = Object.keys(value).some((key) => !declared.has(key));
  const tidied: JsonObject = {};
  for (const [name, part] of properties) {
    const found = getOwn(value, name);
    const isBlank = typeof found === "string" && found.trim() === "";
    if (found !== undefined || !hasOthers) setOwn(tidied, name, isBlank ? null : tidy(part, found ?? null));
  }
  if (schema.additionalProperties || schema.patternProperties) {
    for (const [key, other] of Object.entries(value)) if (!declared.has(key)) setOwn(tidied, key, other);
  }
  return tidied;
}

/** The one kind of value that a schema takes, null aside. */
export function kindOf(schema: Json): JsonKind | undefined {
  const types = isObject(schema) ? [schema.type].flat().filter((type) => type !== "null") : [];
  const type = types[0] === "integer" ? "number" : String(types[0]);
  return types.length === 1 && Object.hasOwn(KIND_NAMES, type) ? (type as JsonKind) : undefined;
}

/** Puts defaults in place of nulls, and adds the paths of the required ones that have none to `missing`. */
export function settle(schema: Json | undefined, value: Json, missing: string[], path: Path = []): Json {
  if (!isObject(schema)) return value;
  if (Array.isArray(value)) return value.map((item, index) => settle(schema.items, item, missing, [...path, index]));
  if (!isObject(value)) return value;

  const settled = { ...value };
  for (const [name, part] of propertiesOf(schema)) {
    const { default: fallback = null, required } = isObject(part) ? part : ({} as JsonObject);
    const found = settle(part, getOwn(value, name) ?? null, missing, [...path, name]) ?? tidy(part, fallback);
    const isRequired = required === true || (Array.isArray(schema.required) && schema.required.includes(name));
    if (found === null && isRequired && !admitsNull(part)) missing.push(formatPath([...path, name]));
    setOwn(settled, name, found);
  }
  return settled;
}
