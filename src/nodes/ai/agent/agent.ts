import { NO_USAGE } from "../../../engine/usage.js";
import { quote } from "../../../graph/diagnostic.js";
import { defineNode } from "../../../graph/node-type.js";
import type { Json, JsonObject } from "../../../values/json.js";
import { checkChat, remembers } from "../chat-config.js";
import { checkWrittenSchema } from "../json-schema.js";
import { ANSWER_FIELDS } from "../turn.js";
import { agentConfig, type Tool, toolSchema } from "./config.js";
import { CALLS, expandAgent, MODEL } from "./expand.js";
import { isWholeServer } from "./kinds.js";
import { advance, conclude, isProgress, type Progress } from "./progress.js";

function checkTool(tool: Tool): string[] {
  const { only, except, approval, description, parameters } = tool;
  const picks = only ?? except ?? (typeof approval === "object" ? approval.tools : undefined);
  if (isWholeServer(tool)) {
    return (description ?? parameters) ? ["a whole server describes its own tools. Give config.name to pick one."] : [];
  }
  return [
    ...(picks ? ["only, except and approval.tools are for a whole MCP server: a `tool` without config.name."] : []),
    ...checkWrittenSchema(parameters as Json).map((problem) => problem.replace("config.schema", "parameters")),
  ];
}

function checkTools({ tools }: JsonObject): string[] {
  const names = new Set<string>();
  return (Array.isArray(tools) ? tools : []).flatMap((written) => {
    const tool = toolSchema.safeParse(written).data;
    if (tool === undefined) return [];
    const problems = names.has(tool.name) ? ["another has the same name."] : checkTool(tool);
    names.add(tool.name);
    return problems.map((problem) => `its tool ${quote(tool.name)}: ${problem}`);
  });
}

export const agentNode = defineNode({
  name: "agent",
  description:
    "Lets a model call tools until it has an answer. Each call of the model and of a tool is a node run of its own, " +
    "and a tool can need a person's approval. Its output is `{ text, object, usage, rounds, toolCalls }`.",
  config: agentConfig,
  sideEffects: true,
  secrets: false,
  container: {
    round: "state",
    ofParts: {
      result: ({ state }, outputs) =>
        isProgress(state) ? advance(state, outputs.get(MODEL) ?? null, outputs.get(CALLS)) : null,
      goesOn: (state) => isProgress(state) && state.answer === null,
    },
    output: ({ state, rounds }) => (isProgress(state) ? conclude(state, rounds) : null),
  },
  expand: expandAgent,
  ports: () => ({
    type: "object",
    fields: [...ANSWER_FIELDS, { name: "rounds", type: "number" }, { name: "toolCalls", type: "array" }],
  }),
  remembers,
  check: (config, isSet) => [...checkChat(config, isSet), ...checkTools(config)],
  run(context) {
    const { tools: _tools, maxRounds, concurrency, maxResultCharacters, ...request } = context.config;
    const state: Progress = {
      request: request as Json,
      maxRounds,
      concurrency,
      maxResultCharacters,
      tools: null,
      steps: [],
      usage: NO_USAGE,
      answer: null,
    };
    context.enter({ state, maxRounds });
    return null;
  },
});
