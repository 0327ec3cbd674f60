import { z } from "zod";
import { convert, KIND_NAMES } from "../values/convert.js";
import { getOwn, isObject, type Json, type JsonObject, preview, setOwn } from "../values/json.js";
import { DATA_TYPES, type DataType } from "./data-type.js";
import { nearestName, quote } from "./diagnostic.js";
import { isFileReference } from "./files.js";
import { jsonField } from "./node-type.js";

const fieldSchema = z.strictObject({
  name: z.string().min(1).meta({ template: "literal", description: "The field's key." }),
  type: z.enum(DATA_TYPES).default("any").meta({ template: "literal", description: "What its value is converted to." }),
  required: z.boolean().default(false).meta({ template: "literal", description: "Refuses an absent or null value." }),
  default: jsonField().optional().describe("Stands in for an absent value."),
  label: z.string().optional().describe("Shown in forms."),
  description: z.string().optional().describe("Shown in forms."),
});

/** Declared fields: a workflow's inputs, or a node's outputs. */
export const fieldsSchema = z.array(fieldSchema).superRefine((fields, context) => {
  const names = new Set<string>();
  for (const [index, { name }] of fields.entries()) {
    if (names.has(name))
      context.addIssue({ code: "custom", path: [index, "name"], message: "two fields have one name" });
    names.add(name);
  }
});

export type Field = z.output<typeof fieldSchema>;

export interface CheckedFields {
  /** The declared fields, converted, in the order of their declaration. */
  values: JsonObject;
  problems: string[];
}

const TYPE_NAMES: Record<DataType, string> = {
  ...KIND_NAMES,
  any: "any JSON",
  file: "a file",
  table: "a list of objects",
};

function convertTo(type: DataType, value: Json): Json | undefined {
  if (type === "any") return value;
  if (type === "file") return isFileReference(value) ? value : undefined;
  if (type !== "table") return convert(value, type);
  const rows = convert(value, "array");
  return Array.isArray(rows) && rows.every(isObject) ? rows : undefined;
}

/** Applies defaults and conversions. No value at all counts as an object with no fields. */
export function checkFields(fields: readonly Field[], value: Json): CheckedFields {
  const values: JsonObject = {};
  const given = value === null ? {} : convert(value, "object");
  if (!isObject(given)) return { values, problems: [`it must be an object, not ${preview(value)}`] };

  const problems: string[] = [];
  for (const field of fields) {
    const own = getOwn(given, field.name);
    const found = own === undefined ? (field.default ?? null) : own;
    const converted = found === null ? null : convertTo(field.type, found);
    if (converted === undefined) {
      problems.push(`${quote(field.name)} must be ${TYPE_NAMES[field.type]}, not ${preview(found)}`);
    } else if (converted === null && field.required) {
      problems.push(`${quote(field.name)} is required`);
    }
    setOwn(values, field.name, converted ?? null);
  }
  return { values, problems };
}

/** Undeclared keys are ignored, but not one that looks like a slip for a field that was left out. */
export function findMisspeltFields(fields: readonly Field[], given: Json): string[] {
  const value = convert(given, "object");
  if (!isObject(value)) return [];
  const absent = fields.map((field) => field.name).filter((name) => !Object.hasOwn(value, name));
  if (absent.length === 0) return [];
  const declared = new Set(fields.map((field) => field.name));
  return Object.keys(value).flatMap((key) => {
    const meant = declared.has(key) ? undefined : nearestName(key, absent);
    return meant === undefined ? [] : [`${quote(key)} is not an input (did you mean ${quote(meant)}?)`];
  });
}

const JSON_SCHEMAS: Record<DataType, JsonObject> = {
  any: {},
  string: { type: "string" },
  number: { type: "number" },
  boolean: { type: "boolean" },
  object: { type: "object" },
  array: { type: "array" },
  file: { type: "object", format: "file" },
  table: { type: "array", items: { type: "object" } },
};

/** The JSON Schema of an object with these fields, from which a client draws a form. */
export function jsonSchemaOf(fields: readonly Field[]): JsonObject {
  const properties: JsonObject = {};
  for (const { name, type, label: title, description, default: fallback } of fields) {
    const notes = Object.entries({ title, description, default: fallback }).filter(([, note]) => note !== undefined);
    setOwn(properties, name, { ...JSON_SCHEMAS[type], ...(Object.fromEntries(notes) as JsonObject) });
  }
  const required = fields.filter((field) => field.required && field.default === undefined).map(({ name }) => name);
  return { type: "object", properties, required };
}
