import { z } from "zod";
import { addUsage, NO_USAGE } from "../../../engine/usage.js";
import { NodeError } from "../../../errors/node-error.js";
import type { AssistantMessage, ToolMessage, Usage } from "../../../graph/models.js";
import { jsonField } from "../../../graph/node-type.js";
import { isObject, type Json } from "../../../values/json.js";
import type { CallResult } from "./calls.js";
import { parseArguments } from "./toolbox.js";

/** The state that an agent carries from round to round. */
export type Progress = {
  /** Its config for the model. */
  request: Json;
  maxRounds: number;
  concurrency: number;
  maxResultCharacters: number;
  /** Null until the first round has found them out. */
  tools: Json;
  steps: (AssistantMessage | ToolMessage)[];
  usage: Usage;
  answer: { text: string; object: Json; reasoning: string; finishReason: string; model: string | null } | null;
};

/** A forecast may not know the state, and a partial run that ends inside the agent leaves a part's output there. */
export function isProgress(state: Json): state is Progress {
  return isObject(state) && Array.isArray(state.steps) && isObject(state.request) && isObject(state.usage);
}

// A pin may stand in for a part, so what the parts gave is checked.
const toolCall = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
const modelOutput = z.object({
  text: z.string().default(""),
  object: jsonField().default(null),
  reasoning: z.string().default(""),
  finishReason: z.string().default("stop"),
  model: z.string().nullable().default(null),
  usage: z.custom<Usage>((usage) => typeof usage === "object" && usage !== null).default(NO_USAGE),
  message: z.looseObject({ toolCalls: z.array(toolCall).optional() }).default({}),
  tools: jsonField().optional(),
});
const results = z.array(z.looseObject({ toolCallId: z.string(), name: z.string(), content: z.string() }));

function check<Value>(schema: z.ZodType<Value>, output: Json, part: string): Value {
  const { data, error } = schema.safeParse(output);
  if (error) throw new NodeError("node.output", `What stands in for the agent's ${part} is not as it would give it.`);
  return data;
}

/** `called` is undefined where the model has answered, and so called nothing. */
export function advance(before: Progress, asked: Json, called: Json | undefined): Progress {
  const { message, usage, tools = before.tools, ...answer } = check(modelOutput, asked ?? {}, "model");
  const after = { ...before, tools, usage: addUsage(before.usage, { ...NO_USAGE, ...usage }) };
  if (called === undefined) return { ...after, answer };
  const answers = check(results, called ?? [], "calls") as ToolMessage[];
  return { ...after, steps: [...before.steps, message as AssistantMessage, ...answers] };
}

export function conclude({ answer, usage, steps }: Progress, rounds: number): Json {
  const toolCalls: Json[] = [];
  let asked: AssistantMessage["toolCalls"];
  for (const step of steps) {
    if (step.role !== "tool") asked = step.toolCalls;
    else {
      const text = asked?.find(({ id }) => id === step.toolCallId)?.arguments ?? "";
      const { name, content: result, isError = false, answeredBy } = step as CallResult;
      toolCalls.push({
        name,
        arguments: parseArguments(text) ?? text,
        result,
        isError,
        ...(answeredBy && { answeredBy }),
      });
    }
  }
  return { ...answer, usage, rounds, toolCalls };
}
