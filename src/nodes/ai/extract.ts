import { z } from "zod";
import { NodeError } from "../../errors/node-error.js";
import { listNames, quote } from "../../graph/diagnostic.js";
import { fieldsSchema, jsonSchemaOf } from "../../graph/fields.js";
import { defineNode, type OutputField } from "../../graph/node-type.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import { askModels } from "./ask-models.js";
import { callFields, MODEL_TIMEOUT_MS, modelFields, objectField } from "./chat-config.js";
import { inlineReferences, kindOf, propertiesOf, settle, tidy, withNulls } from "./extraction.js";
import { readJsonAnswer } from "./json-answer.js";
import { checkWrittenSchema, compileSchema } from "./json-schema.js";
import { remembers } from "./memory.js";
import { checkReading, readingFields, readingMessages } from "./reading.js";

const TASK =
  "Extract the fields of the schema from the user's message. " +
  "Give null for each that it doesn't state. Never guess a value or make one up.";

const NO_PROPERTIES = "config.schema must describe an object by its `properties`.";

const typeSchema = fieldsSchema.element.shape.type.unwrap().exclude(["file"]);

const fieldSchema = fieldsSchema.element.extend({
  type: typeSchema.default("any").meta({ template: "literal", description: "What its value is converted to." }),
  description: z.string().optional().describe("Tells the model what to look for."),
  items: z
    .enum(["string", "number", "boolean", "object"])
    .optional()
    .describe("For an `array`: the type of its items."),
  choices: z
    .array(z.union([z.string(), z.number()]))
    .min(1)
    .optional()
    .describe("The values that it, or each of its items, may have."),
});

function schemaOfFields(fields: z.output<typeof fieldSchema>[]): JsonObject {
  const schema = jsonSchemaOf(fields);
  const written = new Map(propertiesOf(schema));
  const properties = fields.map(({ name, type, items, choices }) => {
    const allowed = choices && { enum: choices };
    const narrowed = type === "array" ? { items: { ...(items && { type: items }), ...allowed } } : allowed;
    return [name, { ...(written.get(name) as JsonObject), ...narrowed }];
  });
  return { ...schema, properties: Object.fromEntries(properties), additionalProperties: false };
}

/** Undefined where a template or a wire hides them. */
function outputFields({ fields, schema }: JsonObject): OutputField[] | undefined {
  if (Array.isArray(fields)) {
    return fields
      .filter(isObject)
      .map(({ name, type }) => ({ name: String(name), type: typeSchema.safeParse(type).data ?? "any" }));
  }
  const properties = propertiesOf(schema);
  return properties.length > 0 ? properties.map(([name, part]) => ({ name, type: kindOf(part) ?? "any" })) : undefined;
}

function checkWrittenFields(fields: Json | undefined): string[] {
  const seen = new Set<string>();
  return (Array.isArray(fields) ? fields.filter(isObject) : []).flatMap(({ name, type = "any", items, choices }) => {
    if (typeof name !== "string") return [];
    if (seen.has(name)) return [`two fields are named ${quote(name)}.`];
    seen.add(name);
    if (items !== undefined && type !== "array")
      return [`the field ${quote(name)} has items, so its type must be "array".`];
    const kind = (type === "array" ? items : type) ?? "any";
    const fit = !Array.isArray(choices) || kind === "any" || choices.every((choice) => typeof choice === kind);
    return fit ? [] : [`the choices of the field ${quote(name)} must be of its type.`];
  });
}

export const extractNode = defineNode({
  name: "extract",
  description:
    "Has a model fill fields from a text. Its output is the fields by name; one that the text doesn't state is its " +
    "default, or null.",
  config: z.strictObject({
    ...modelFields,
    fields: z.array(fieldSchema).min(1).optional().meta({ template: "literal", description: "Each is a port." }),
    schema: objectField("In place of `fields`: the JSON Schema of an object."),
    ...readingFields,
    ...callFields,
  }),
  sideEffects: true,
  timeoutMs: MODEL_TIMEOUT_MS,
  ports: (config) => ({ type: "object", fields: outputFields(config) }),
  remembers,
  check: (config, isSet) => [
    ...(isSet("fields") === isSet("schema") ? ["it needs either config.fields or config.schema."] : []),
    ...(isObject(config.schema) && config.schema.properties === undefined ? [NO_PROPERTIES] : []),
    ...checkWrittenFields(config.fields),
    ...checkWrittenSchema(config.schema),
    ...checkReading(isSet),
  ],
  async run(context) {
    const { config } = context;
    const written = config.schema ?? schemaOfFields(config.fields ?? []);
    // A wrong or oversized schema is refused as it was written, before anything walks it.
    compileSchema(written);
    const schema: JsonObject = { ...inlineReferences(written), type: "object" };
    if (propertiesOf(schema).length === 0) throw new NodeError("node.config", NO_PROPERTIES);
    const asked = withNulls(schema) as JsonObject;
    const check = compileSchema(asked);
    const { value } = await askModels(context, config, {
      messages: readingMessages(context, TASK),
      schema: asked,
      streams: false,
      read: (reply) => readJsonAnswer(reply, (answer) => check(tidy(schema, answer))),
    });

    const missing: string[] = [];
    const values = settle(schema, tidy(schema, value), missing);
    if (missing.length === 0) return values;
    throw new NodeError("extract.missing", `The text doesn't state ${listNames(missing)}.`, {
      details: { missing, values },
    });
  },
});
