import { createHash } from "node:crypto";
import { NodeError } from "../../../errors/node-error.js";
import { listNames, quote } from "../../../graph/diagnostic.js";
import { checkFields, type Field, findMisspeltFields, jsonSchemaOf } from "../../../graph/fields.js";
import type { ToolCall } from "../../../graph/models.js";
import type { ToolSpec } from "../../../graph/tools.js";
import { isObject, type Json, type JsonObject } from "../../../values/json.js";
import { parseJson } from "../../../values/parse-json.js";
import { compileSchema } from "../json-schema.js";
import { MAX_NAME_LENGTH, MAX_TOOLS, type Tool } from "./config.js";

/** What the model's part knows of one entry of `tools`. */
export type Entry = Pick<Tool, "name" | "type" | "description" | "parameters" | "only" | "except"> & {
  isWholeServer: boolean;
  /** The tools of a server that its approval names. */
  guarded?: string[];
};

/** A tool as the model is offered it. */
export type Offered = ToolSpec & {
  /** The name of its entry. */
  entry: string;
  /** Its own name on its server. */
  tool: string;
};

/** A call that the model asked for. With a `problem` it is answered with that, and nothing runs. */
export type Call = {
  id: string;
  name: string;
  entry?: string;
  type?: string;
  tool?: string;
  arguments?: JsonObject;
  problem?: string;
};

const HASH_LENGTH = 8;

/** MCP allows dots and longer names, which providers refuse. A changed name gets a hash, so that two stay apart. */
function nameFor(prefix: string, tool: string): string {
  const name = `${prefix}_${tool}`;
  if (/^[\w-]+$/.test(name) && name.length <= MAX_NAME_LENGTH) return name;
  const hash = createHash("sha256").update(name).digest("hex").slice(0, HASH_LENGTH);
  return `${name.replaceAll(/[^\w-]/g, "_").slice(0, MAX_NAME_LENGTH - HASH_LENGTH - 1)}_${hash}`;
}

function offerServer({ name: entry, only, except = [], guarded = [] }: Entry, listed: ToolSpec[]): Offered[] {
  const names = listed.map(({ name }) => name);
  // A slip in one of these lists would offer a tool that was meant to be hidden, or to need approval.
  const unknown = [...(only ?? []), ...except, ...guarded].filter((name) => !names.includes(name));
  if (unknown.length > 0) {
    const message = `The server of ${quote(entry)} has no tool ${listNames(unknown)}. It has ${listNames(names) || "none"}.`;
    throw new NodeError("agent.tools", message);
  }
  return listed
    .filter(({ name }) => (only?.includes(name) ?? true) && !except.includes(name))
    .map((spec) => ({ ...spec, name: nameFor(entry, spec.name), entry, tool: spec.name }));
}

/** `listed` is what the entry's node type says of it, if it was asked. What the entry itself says comes first. */
export function offer(entry: Entry, listed: ToolSpec[]): Offered[] {
  if (entry.isWholeServer) return offerServer(entry, listed);
  const { name, description = listed[0]?.description ?? "", parameters = listed[0]?.parameters ?? [] } = entry;
  const schema = Array.isArray(parameters) ? jsonSchemaOf(parameters) : parameters;
  return [{ name, description, parameters: schema, entry: name, tool: name }];
}

export function checkOffers(offered: Offered[]): void {
  if (offered.length > MAX_TOOLS) {
    const message = `The agent has ${offered.length} tools, and a model takes ${MAX_TOOLS}. Pick some with "only".`;
    throw new NodeError("agent.tools", message);
  }
  const twin = offered.find(({ name }, index) => offered.findIndex((other) => other.name === name) < index);
  if (twin) throw new NodeError("agent.tools", `Two tools are named ${quote(twin.name)}. Rename an entry.`);
}

/** Undefined if the text is no JSON object. */
export function parseArguments(text: string): JsonObject | undefined {
  let value: Json;
  try {
    value = parseJson(text);
  } catch {
    return undefined;
  }
  return isObject(value) ? value : undefined;
}

function checkAgainstFields(fields: Field[], given: JsonObject): { values: JsonObject; problems: string[] } {
  const { values, problems } = checkFields(fields, given);
  return { values, problems: [...problems, ...findMisspeltFields(fields, given)] };
}

/** A large integer is its digits in `values`, and must still count as a number. */
function checkAgainstSchema(
  schema: JsonObject,
  values: JsonObject,
  text: string,
): { values: JsonObject; problems: string[] } {
  try {
    return { values, problems: compileSchema(schema)(JSON.parse(text) as Json) };
  } catch (error) {
    // A written schema was checked at the save. A server whose own we can't read still judges the arguments itself.
    if (error instanceof NodeError) return { values, problems: [] };
    throw error;
  }
}

export function checkCall({ id, name, arguments: text }: ToolCall, offered: Offered[], entries: Entry[]): Call {
  const tool = offered.find((each) => each.name === name);
  if (tool === undefined) {
    const known = listNames(offered.map((each) => each.name));
    return { id, name, problem: `There is no tool ${quote(name)}. The tools are ${known}.` };
  }
  const given = parseArguments(text);
  if (given === undefined) return { id, name, problem: "The arguments are not a valid JSON object." };
  const { type, parameters } = entries.find((entry) => entry.name === tool.entry) as Entry;
  const { values, problems } = Array.isArray(parameters)
    ? checkAgainstFields(parameters, given)
    : checkAgainstSchema(tool.parameters, given, text);
  if (problems.length > 0) return { id, name, problem: `The arguments are wrong: ${problems.join("; ")}.` };
  return { id, name, entry: tool.entry, type, tool: tool.tool, arguments: values };
}
