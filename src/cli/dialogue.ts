import { NodeError } from "../errors/node-error.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { DataType } from "../graph/data-type.js";
import { checkFields, type Field } from "../graph/fields.js";
import type { FileReference } from "../graph/files.js";
import { isObject, type Json, type JsonObject, setOwn, toText } from "../values/json.js";
import { readJsonText } from "./read-json.js";

export interface Line {
  say(lines: string[]): void;
  read(prompt: string): Promise<string>;
  /** Stores the file at a path. */
  attach(path: string): Promise<FileReference>;
}

const HINTS: Record<DataType, string> = {
  any: "text or JSON",
  string: "text",
  number: "a number",
  boolean: "yes or no",
  object: "a JSON object",
  array: "a JSON list",
  table: "a JSON list of objects",
  file: "a file's path",
};

/** Tries until the answer is not refused, and says each time why it was. */
export async function insist<Value>(line: Line, attempt: () => Promise<Value>): Promise<Value> {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof NodeError || error instanceof StepgraphError)) throw error;
      line.say([error.message]);
    }
  }
}

/** What looks like an object or a list must be one: a slip in it would else pass as text. */
function readAnything(text: string): Promise<Json> {
  const parsing = readJsonText(text, "answer");
  return /^\s*[[{]/.test(text) ? parsing : parsing.catch(() => text);
}

/** A choice may be given in any letter case, or by its number, unless that could mean another. */
async function readChoice(line: Line, choices: Json[]): Promise<Json> {
  const names = choices.map(toText);
  const isNumbered = !names.some((name) => /^\d+$/.test(name));
  line.say(names.map((name, index) => `  ${isNumbered ? `${index + 1})` : "-"} ${name}`));
  const text = (await line.read("> ")).trim();
  const alike = names.filter((name) => name.trim().toLowerCase() === text.toLowerCase());
  const index = names.indexOf(alike.length === 1 ? (alike[0] as string) : text);
  if (index >= 0) return choices[index] as Json;
  return (isNumbered && /^\d+$/.test(text) ? choices[Number(text) - 1] : undefined) ?? text;
}

function typeOf({ type, format, items }: JsonObject): DataType {
  if (format === "file") return "file";
  if (isObject(items) && items.type === "object") return "table";
  if (type === "integer") return "number";
  return typeof type === "string" && Object.hasOwn(HINTS, type) ? (type as DataType) : "any";
}

function readValue(line: Line, type: DataType, text: string): Json | Promise<Json> {
  if (type === "any") return readAnything(text);
  if (type === "file") return line.attach(text.trim());
  const isYesOrNo = type === "boolean" && /^\s*(y|yes|n|no)\s*$/i.test(text);
  return isYesOrNo ? /y/i.test(text) : text;
}

/** Undefined for an empty line, which leaves the field out. */
function readField(line: Line, field: Field): Promise<Json | undefined> {
  const { name, type, required, label = name, description } = field;
  const absent = field.default === undefined ? "optional" : `default ${JSON.stringify(field.default)}`;
  if (description !== undefined) line.say([`  ${description}`]);
  return insist(line, async () => {
    const text = await line.read(`${label} (${HINTS[type]}${required ? "" : `, ${absent}`}): `);
    if (text === "" && !required) return undefined;
    const given = text === "" ? null : await readValue(line, type, text);
    const { values, problems } = checkFields([field], { [name]: given });
    if (problems.length > 0) throw new StepgraphError("BAD_USER_INPUT", `${problems.join("; ")}.`);
    return values[name];
  });
}

async function readForm(line: Line, properties: JsonObject, required: Json[]): Promise<Json> {
  const answer: JsonObject = {};
  for (const [name, property] of Object.entries(properties)) {
    const schema = isObject(property) ? property : {};
    const { title: label, description } = schema as { title?: string; description?: string };
    const field = { name, type: typeOf(schema), required: required.includes(name), label, description };
    const value = await readField(line, { ...field, default: schema.default });
    if (value !== undefined) setOwn(answer, name, value);
  }
  return answer;
}

/** Reads one answer in the shape that its JSON Schema gives: a choice, a form field by field, or a single value. */
export async function readAnswer(line: Line, schema: JsonObject): Promise<Json> {
  const { enum: choices, properties, required } = schema;
  if (Array.isArray(choices)) return readChoice(line, choices);
  if (!isObject(properties))
    return (await readField(line, { name: "answer", type: typeOf(schema), required: true })) ?? null;
  // A form without fields still waits for its person.
  if (Object.keys(properties).length === 0) await line.read("Press Enter to go on. ");
  return readForm(line, properties, Array.isArray(required) ? required : []);
}

/** An empty line is null. */
export async function readPayload(line: Line): Promise<Json> {
  return readJsonText((await line.read("payload (JSON): ")).trim() || "null", "payload");
}
