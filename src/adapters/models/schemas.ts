import { isObject, type Json, type JsonObject } from "../../values/json.js";

const CHOICES = ["anyOf", "oneOf", "allOf"];
const HOLD_SCHEMAS = [...CHOICES, "items", "prefixItems", "additionalProperties"];
const NAME_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

/** The schemas within a schema, at any depth. */
export function subschemasOf(schema: JsonObject): JsonObject[] {
  const named = NAME_SCHEMAS.map((keyword) => schema[keyword]).filter(isObject);
  const held = HOLD_SCHEMAS.flatMap((keyword) => schema[keyword] ?? []);
  const parts = [...held, ...named.flatMap((each) => Object.values(each))].filter(isObject);
  return parts.flatMap((part) => [part, ...subschemasOf(part)]);
}

export function hasType({ type }: JsonObject, name: string): boolean {
  return [type].flat().includes(name);
}

function propertiesOf(schema: Json): [string, Json][] {
  return isObject(schema) && isObject(schema.properties) ? Object.entries(schema.properties) : [];
}

/**
 * A tool's parameters as every provider takes them: OpenAI refuses a list without `items`, and both it and Anthropic a
 * choice at the top. The arguments are still checked against the schema as it was written.
 */
export function toolSchemaOf(parameters: JsonObject): JsonObject {
  const schema = structuredClone(parameters);
  for (const part of subschemasOf(schema)) if (hasType(part, "array")) part.items ??= {};
  const alternatives = CHOICES.flatMap((keyword) => schema[keyword] ?? []);
  for (const keyword of CHOICES) delete schema[keyword];

  const properties = new Map<string, Json>();
  for (const [name, part] of alternatives.flatMap(propertiesOf)) {
    const other = properties.get(name);
    properties.set(name, other === undefined ? part : { anyOf: [other, part] });
  }
  return { type: "object", ...schema, properties: Object.fromEntries([...properties, ...propertiesOf(schema)]) };
}
