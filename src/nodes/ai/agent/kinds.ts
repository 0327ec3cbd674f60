import { isObject, type Json, type JsonObject, toText } from "../../../values/json.js";
import type { Tool } from "./config.js";

// What an agent knows of particular node types, so that their users needn't spell it out.

interface Kind {
  /** What the entry has unless it says otherwise. */
  defaults?: Pick<Tool, "description" | "parameters"> & { config?: JsonObject };
  /** The part of its output that the model reads; all of it by default. */
  shown?(output: JsonObject): Json | undefined;
}

const text = (output: JsonObject): Json | undefined => output.text;

const KINDS = new Map<string, Kind>([
  [
    "knowledge",
    {
      defaults: {
        description: "Searches a knowledge base, and gives the passages that match best, with their sources.",
        parameters: [{ name: "query", type: "string", required: true, description: "What to look for." }],
        config: { query: "{{ $input.query }}" },
      },
      shown: (output) => output.text || "Nothing was found.",
    },
  ],
  // Headers would cost tokens, and may hold cookies.
  ["http", { shown: ({ status = null, body = null }) => (status === 200 && body ? body : { status, body }) }],
  ["tool", { shown: text }],
  ["llm", { shown: text }],
  ["agent", { shown: text }],
  ["template", { shown: text }],
]);

/** One entry that stands for all the tools of an MCP server. */
export function isWholeServer({ type, config }: Pick<Tool, "type" | "config">): boolean {
  return type === "tool" && config?.server !== undefined && config.name === undefined;
}

export function withDefaults(tool: Tool): Tool & { config: JsonObject } {
  const { defaults } = KINDS.get(tool.type) ?? {};
  return { ...defaults, ...tool, config: { ...defaults?.config, ...tool.config } };
}

export function resultText(type: string, output: Json): string {
  const shown = isObject(output) ? KINDS.get(type)?.shown?.(output) : undefined;
  return toText(shown ?? output) || "Done.";
}
