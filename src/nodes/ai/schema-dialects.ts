import { unescape as unescapeUrl } from "node:querystring";
import { NodeError } from "../../errors/node-error.js";
import { getOwn, isObject, type Json, type JsonObject, preview, setOwn } from "../../values/json.js";
import { formatPath, type Path, valueAt } from "../../values/path.js";

/** Compiling holds up the process, for about a millisecond a part at worst. */
const MAX_PARTS = 1000;
const MAX_DEPTH = 64;

const TYPES = ["string", "number", "integer", "boolean", "object", "array", "null"];
const NUMBERS = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const COUNTS = ["Length", "Items", "Properties", "Contains"].flatMap((what) => [`min${what}`, `max${what}`]);
const ONE_SCHEMA = [
  ...["items", "additionalItems", "unevaluatedItems", "contains", "not", "if", "then", "else"],
  ...["additionalProperties", "unevaluatedProperties", "propertyNames"],
];
const SCHEMA_LISTS = ["allOf", "anyOf", "oneOf", "prefixItems", "items"];
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies"];

export function wrongSchema(problem: string): NodeError {
  return new NodeError("schema.invalid", `The JSON Schema is wrong: ${problem}.`);
}

function refuse(path: Path, wanted: string, found: Json): NodeError {
  return wrongSchema(`${formatPath(path)} must be ${wanted}, not ${preview(found)}`);
}

/**
 * Rewrites a schema of draft 4, 7 or 2020-12, or of OpenAPI, as 2020-12. Only keywords that constrain a value are kept,
 * each checked, so the validator never sees an id, a foreign reference or an extension of its own such as `$async`.
 */
export function normalizeSchema(root: JsonObject): JsonObject {
  return new Rewriter(root).rewriteAll();
}

class Rewriter {
  /** What references lead to. Each becomes the definition with its index as a name. */
  private readonly targets: { schema: Json; path: Path }[];
  private parts = 0;

  constructor(private readonly root: JsonObject) {
    this.targets = [{ schema: root, path: [] }];
  }

  rewriteAll(): JsonObject {
    const $defs: JsonObject = {};
    for (const [index, { schema, path }] of this.targets.entries()) $defs[index] = this.rewrite(schema, path, 0);
    return { $ref: "#/$defs/0", $defs };
  }

  private count(parts: number): void {
    this.parts += parts;
    if (this.parts > MAX_PARTS) throw wrongSchema(`it has more than ${MAX_PARTS} parts`);
  }

  private rewrite(schema: Json, path: Path, depth: number): Json {
    this.count(1);
    if (depth > MAX_DEPTH) throw wrongSchema(`it nests deeper than ${MAX_DEPTH} levels`);
    if (typeof schema === "boolean") return schema;
    if (!isObject(schema)) throw refuse(path, "a schema", schema);

    const kept: JsonObject = {};
    for (const [keyword, value] of Object.entries(schema)) {
      // Generators in other languages write null for a keyword that isn't set.
      if (value === null && keyword !== "const") continue;
      const rewritten = this.rewriteKeyword(keyword, value, [...path, keyword], depth + 1);
      if (rewritten !== undefined) kept[keyword === "$dynamicRef" ? "$ref" : keyword] = rewritten;
    }
    return modernize(kept, schema);
  }

  private rewriteKeyword(keyword: string, value: Json, path: Path, depth: number): Json | undefined {
    if (keyword === "$ref" || keyword === "$dynamicRef") return `#/$defs/${this.follow(value, path)}`;
    if (SCHEMA_LISTS.includes(keyword) && Array.isArray(value)) {
      return value.map((item, index) => this.rewrite(item, [...path, index], depth));
    }
    if (ONE_SCHEMA.includes(keyword)) return this.rewrite(value, path, depth);
    if (SCHEMA_LISTS.includes(keyword)) throw refuse(path, "a list of schemas", value);
    if (!SCHEMA_MAPS.includes(keyword)) return checkConstraint(keyword, value, path);

    if (!isObject(value)) throw refuse(path, "an object", value);
    const map: JsonObject = {};
    for (const [name, part] of Object.entries(value)) {
      const at = [...path, name];
      if (keyword === "patternProperties") checkConstraint("pattern", name, at);
      const isNames = keyword === "dependentRequired" || (keyword === "dependencies" && Array.isArray(part));
      if (isNames && Array.isArray(part)) this.count(part.length);
      setOwn(map, name, isNames ? checkNames(part, at) : this.rewrite(part, at, depth));
    }
    return map;
  }

  private follow(reference: Json, at: Path): number {
    const path = typeof reference === "string" ? locate(this.root, reference) : undefined;
    const schema = path && valueAt(this.root, path);
    if (!path || schema === undefined) throw refuse(at, "a place within this schema", reference);
    const known = this.targets.findIndex((target) => target.schema === schema);
    return known === -1 ? this.targets.push({ schema, path }) - 1 : known;
  }
}

/** By a JSON pointer, or by the id or anchor of the root or of one of its definitions. */
export function locate(root: JsonObject, reference: string): Path | undefined {
  const local = typeof root.$id === "string" ? reference.replace(`${root.$id.replace(/#$/, "")}#`, "#") : reference;
  if (local === "#" || local.startsWith("#/")) {
    const keys = unescapeUrl(local).split("/").slice(1);
    return keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  }
  return namedPlacesOf(root).get(local);
}

/** A schema may have tens of thousands of definitions, which are not gone through for each reference. */
const namedPlaces = new WeakMap<JsonObject, Map<string, Path>>();

function namedPlacesOf(root: JsonObject): Map<string, Path> {
  const known = namedPlaces.get(root);
  if (known) return known;
  const definitions = ["$defs", "definitions"].flatMap((place) =>
    Object.keys(isObject(root[place]) ? root[place] : {}).map((name) => [place, name]),
  );
  const places = new Map<string, Path>();
  // Backwards, so that the first of two with one name stands.
  for (const path of [[], ...definitions].reverse()) {
    const part = valueAt(root, path);
    if (!isObject(part)) continue;
    const anchor = part.$anchor ?? part.$dynamicAnchor;
    if (typeof anchor === "string") places.set(`#${anchor}`, path);
    if (typeof part.$id === "string") places.set(part.$id, path);
  }
  namedPlaces.set(root, places);
  return places;
}

function checkNames(value: Json, path: Path): Json {
  const areNames = Array.isArray(value) && value.every((name) => typeof name === "string");
  if (!areNames) throw refuse(path, "a list of names", value);
  return value;
}

/** Undefined for a keyword that constrains nothing. */
function checkConstraint(keyword: string, value: Json, path: Path): Json | undefined {
  const demand = (isRight: boolean, wanted: string): Json => {
    if (!isRight) throw refuse(path, wanted, value);
    return value;
  };
  // The flags of older drafts, which `modernize` reads.
  if (typeof value === "boolean" && /^(exclusiveM|required$)/.test(keyword)) return undefined;
  if (NUMBERS.includes(keyword)) return demand(typeof value === "number", "a number");
  if (COUNTS.includes(keyword)) return demand(Number.isInteger(value) && Number(value) >= 0, "a count");
  switch (keyword) {
    case "type": {
      const types = [value].flat();
      const isRight = types.length > 0 && types.every((type) => TYPES.includes(type as string));
      return demand(isRight, `one of ${TYPES.join(", ")}`);
    }
    case "required":
      return checkNames(value, path);
    case "enum":
      return demand(Array.isArray(value), "a list");
    case "const":
      return value;
    case "uniqueItems":
      return demand(typeof value === "boolean", "true or false");
    case "format":
      return demand(typeof value === "string", "text");
    case "pattern":
      return demand(typeof value === "string" && toRegExp(value) !== undefined, "a regular expression");
    default:
      return undefined;
  }
}

/** Patterns are meant to be read with the `u` flag, but many hold an escape such as `\_`, which that refuses. */
export function toRegExp(pattern: string): RegExp | undefined {
  for (const flags of ["u", ""]) {
    try {
      return new RegExp(pattern, flags);
    } catch {}
  }
  return undefined;
}

function modernize(kept: JsonObject, written: JsonObject): JsonObject {
  const { additionalItems, ...schema } = kept;
  if (Array.isArray(schema.items)) {
    schema.prefixItems = schema.items;
    schema.items = additionalItems ?? true;
  }
  for (const [flag, bound] of [
    ["exclusiveMinimum", "minimum"],
    ["exclusiveMaximum", "maximum"],
  ] as const) {
    if (written[flag] === true && schema[bound] !== undefined) schema[flag] = schema[bound];
  }
  if (written.nullable === true && schema.type !== undefined) schema.type = [...new Set([schema.type, "null"].flat())];

  const properties = Object.entries(isObject(written.properties) ? written.properties : {});
  const flagged = properties.filter(([, part]) => isObject(part) && part.required === true).map(([name]) => name);
  if (flagged.length > 0) schema.required = [schema.required ?? [], flagged].flat();

  // Ajv passes over a property of this name, but not over a pattern that matches it.
  const proto = isObject(schema.properties) ? getOwn(schema.properties, "__proto__") : undefined;
  if (proto !== undefined) {
    schema.patternProperties = { ...(schema.patternProperties as JsonObject | undefined), "^__proto__$": proto };
  }
  return schema;
}
