import { z } from "zod";
import { listNames, quote } from "../../graph/diagnostic.js";
import type { ChatReply } from "../../graph/models.js";
import { defineNode } from "../../graph/node-type.js";
import { isObject, type Json, type JsonObject, preview } from "../../values/json.js";
import { askModels } from "./ask-models.js";
import { callFields, MODEL_TIMEOUT_MS, modelFields } from "./chat-config.js";
import { readJsonAnswer } from "./json-answer.js";
import { remembers } from "./memory.js";
import { checkReading, findChoice, readingFields, readingMessages } from "./reading.js";

const DEFAULT_PORT = "default";

/** A word, since not every provider takes null in an `enum`. */
const NONE = "none_of_these";

const classSchema = z.strictObject({
  name: z.string().min(1).meta({ template: "literal", description: "What the model answers with." }),
  description: z.string().optional().describe("What belongs to it."),
  examples: z.array(z.string()).optional().describe("Texts that belong to it."),
  port: z.string().min(1).optional().meta({ template: "literal", description: "By default its name." }),
});

const configSchema = z.strictObject({
  ...modelFields,
  classes: z.array(classSchema).min(1).meta({ template: "literal", description: "Each is a port." }),
  ...readingFields,
  multiple: z.boolean().default(false).describe("Takes the port of every class that fits."),
  allowNone: z.boolean().default(true).describe("If false, the model must pick a class even where none fits well."),
  ...callFields,
});

type Config = z.output<typeof configSchema>;

function taskOf({ classes, multiple, allowNone }: Config): string {
  const pick = multiple
    ? "Name every class that fits the user's message."
    : "Name the class that fits the user's message best.";
  const ifNone = multiple ? "If none fits, give an empty list." : `If none fits, name "${NONE}".`;
  const listed = classes.map(({ name, description, examples }) => JSON.stringify({ name, description, examples }));
  return [`${pick} ${allowNone ? ifNone : "You must name a class."}`, "The classes:", ...listed].join("\n");
}

/** The reason comes first, so that the choice can follow from it. */
function schemaOf({ classes, multiple, allowNone }: Config): JsonObject {
  const names = classes.map(({ name }) => name);
  const choice: JsonObject = multiple
    ? { classes: { type: "array", items: { type: "string", enum: names } } }
    : { class: { type: "string", enum: allowNone ? [...names, NONE] : names } };
  const properties = { reason: { type: "string", description: "Why, in one short sentence." }, ...choice };
  return { type: "object", properties, required: Object.keys(properties), additionalProperties: false };
}

/** The classes that an answer names, and what keeps it from counting. */
function judge({ classes, multiple, allowNone }: Config, answer: Json): { chosen: string[]; problems: string[] } {
  const key = multiple ? "classes" : "class";
  const given = isObject(answer) ? answer[key] : answer;
  if (given === undefined) return { chosen: [], problems: [`${key} is required`] };

  const names = classes.map(({ name }) => name);
  const chosen = new Set<string>();
  const problems: string[] = [];
  for (const each of [given ?? []].flat()) {
    const name = typeof each === "object" ? undefined : findChoice([...names, NONE], String(each));
    if (name === undefined) problems.push(`${preview(each)} is not one of the classes ${listNames(names)}`);
    else if (name !== NONE) chosen.add(name);
  }
  if (chosen.size > 1 && !multiple) problems.push("it names several classes");
  if (chosen.size === 0 && !allowNone) problems.push("it names no class");
  return { chosen: [...chosen], problems };
}

function readVerdict(config: Config, reply: ChatReply): { chosen: string[]; reason: string } {
  // Small models often give the bare name.
  const bare = judge(config, reply.message.content);
  if (bare.problems.length === 0 && reply.finishReason !== "length") return { chosen: bare.chosen, reason: "" };
  const answer = readJsonAnswer(reply, (value) => judge(config, value).problems);
  const reason = isObject(answer) && typeof answer.reason === "string" ? answer.reason : "";
  return { chosen: judge(config, answer).chosen, reason };
}

function writtenClasses({ classes }: JsonObject): JsonObject[] {
  return Array.isArray(classes) ? classes.filter(isObject) : [];
}

function checkNames(config: JsonObject): string[] {
  const seen = new Set<string>();
  return writtenClasses(config).flatMap(({ name }) => {
    if (typeof name !== "string") return [];
    if (name === NONE) return [`${quote(NONE)} is what the model says if no class fits. Rename the class.`];
    if (seen.has(name)) return [`two classes are named ${quote(name)}.`];
    seen.add(name);
    return [];
  });
}

export const classifyNode = defineNode({
  name: "classify",
  description:
    "Has a model sort a text into a class, and takes that class's port, or `default` if none fits. " +
    "Its output is `{ class, classes, reason, model, usage }`.",
  config: configSchema,
  sideEffects: true,
  timeoutMs: MODEL_TIMEOUT_MS,
  ports(config) {
    const ports = writtenClasses(config).map(({ name, port = name }) => port);
    const branches = [...new Set([...ports.filter((port) => typeof port === "string"), DEFAULT_PORT])];
    return { branches, type: "object" };
  },
  remembers,
  check: (config, isSet) => [...checkReading(isSet), ...checkNames(config)],
  async run(context) {
    const { config } = context;
    const { value, reply, usage } = await askModels(context, config, {
      messages: readingMessages(context, taskOf(config)),
      schema: schemaOf(config),
      streams: false,
      read: (reply) => readVerdict(config, reply),
    });
    const { chosen, reason } = value;
    const ports = config.classes.filter(({ name }) => chosen.includes(name)).map(({ name, port = name }) => port);
    for (const port of new Set(ports.length > 0 ? ports : [DEFAULT_PORT])) context.take(port);
    return { class: chosen[0] ?? null, classes: chosen, reason, model: reply.usage.model, usage };
  },
});
