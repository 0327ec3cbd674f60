import { z } from "zod";
import { NodeError } from "../../../errors/node-error.js";
import { listNames } from "../../../graph/diagnostic.js";
import type { ToolMessage } from "../../../graph/models.js";
import { deferredCondition, defineNode, jsonField, listField } from "../../../graph/node-type.js";
import { ANSWERED_BY } from "../../../graph/wait.js";
import { isObject, type Json, toText } from "../../../values/json.js";
import { addressed, answererFields } from "../../flow/answerers.js";
import { askToChoose, humanInputNode } from "../../flow/human-input.js";
import { resultText } from "./kinds.js";
import type { Call } from "./toolbox.js";

// The parts that carry out one round's tool calls.

export const APPROVE = "approve";
const REJECT = "reject";

/** The port of a call that must not run. Those of the entries have a colon, so none is named like it. */
const REFUSED = "refused";

/** The one key of the output of a tool, or an approval, that has failed. */
export const FAILED = "$failed";

export const toolPart = (entry: string): string => `tool/${entry}`;
export const approvalPart = (entry: string): string => `approval/${entry}`;
export const portOf = (entry: string): string => `tool:${entry}`;

function describeFailure(output: Json | undefined): string | undefined {
  const failure = isObject(output) ? output[FAILED] : undefined;
  if (!isObject(failure)) return undefined;
  const body = isObject(failure.details) ? failure.details.body : undefined;
  return [failure.message, body]
    .map((part) => toText(part ?? null))
    .join(" ")
    .trim();
}

/** What the model is told of one call, from what the parts of its round gave. */
function answerTo(call: Call, outputs: ReadonlyMap<string, Json>): ToolMessage {
  const { id: toolCallId, name, entry = "", type = "", problem } = call;
  const refuse = (content: string): ToolMessage => ({ role: "tool", toolCallId, name, content, isError: true });
  if (problem !== undefined) return refuse(`The tool was not run. ${problem}`);
  const output = outputs.get(toolPart(entry));
  if (output === undefined) {
    const failure = describeFailure(outputs.get(approvalPart(entry)));
    return refuse(
      `The tool was not run. ${failure ? `It was not approved: ${failure}` : "A person rejected the call."}`,
    );
  }
  const failure = describeFailure(output);
  if (failure !== undefined) return refuse(`The tool failed: ${failure}`);
  return { role: "tool", toolCallId, name, content: resultText(type, output) };
}

type Item = Call & { maxResultCharacters: number };

/** `answeredBy` is for the agent's output. The model is not told of it. */
export type CallResult = ToolMessage & { answeredBy?: string };

function resultOf(item: Item, outputs: ReadonlyMap<string, Json>): CallResult {
  const approval = outputs.get(approvalPart(item.entry ?? ""));
  const answeredBy = isObject(approval) ? approval[ANSWERED_BY] : undefined;
  const message = { ...answerTo(item, outputs), ...(typeof answeredBy === "string" && { answeredBy }) };
  const { content } = message;
  if (content.length <= item.maxResultCharacters) return message;
  const note = `[Cut off here: the whole result has ${content.length} characters.]`;
  return { ...message, content: `${content.slice(0, item.maxResultCharacters).toWellFormed()}\n${note}` };
}

export const callsPart = defineNode({
  name: "agent.calls",
  description: "The tool calls of one of an agent's rounds.",
  config: z.strictObject({
    calls: listField(),
    round: z.int(),
    maxRounds: z.int(),
    concurrency: z.int(),
    maxResultCharacters: z.int(),
  }),
  container: {
    round: "item",
    ofParts: { result: ({ item }, outputs) => resultOf((item ?? {}) as Item, outputs) },
    output: ({ results }) => results,
  },
  run(context) {
    const { calls, round, maxRounds, concurrency, maxResultCharacters } = context.config;
    // Before the tools run: their results could reach no one.
    if (round + 1 >= maxRounds) {
      const wanted = listNames(calls.map((call) => String((call as Call | null)?.name)));
      const message = `After ${maxRounds} rounds the model has no answer, and wants to call ${wanted}. Raise config.maxRounds.`;
      throw new NodeError("agent.out_of_rounds", message);
    }
    const items = calls.map((call) => ({ ...(call as Call), maxResultCharacters }));
    context.enter({ items, concurrency, keepsResults: true });
    return null;
  },
});

export const routePart = defineNode({
  name: "agent.route",
  description: "Hands one call's arguments to its tool, unless they are wrong.",
  config: z.strictObject({ call: jsonField(), entries: z.array(z.string()) }),
  ports: ({ entries }) => ({ branches: [...(entries as string[]).map(portOf), REFUSED] }),
  run(context) {
    const { entry, arguments: values, problem = null } = context.config.call as Call;
    context.take(entry === undefined ? REFUSED : portOf(entry));
    return values ?? { problem };
  },
});

export const approvalType = defineNode({
  name: "agent.approval",
  description: "Asks a person whether one tool call may run.",
  config: z.strictObject({
    tool: z.string(),
    arguments: jsonField(),
    prompt: z.string().optional(),
    when: deferredCondition("Whether this call needs approval.").optional(),
    tools: z.array(z.string().meta({ template: "literal" })).optional(),
    ...answererFields,
    expiresMs: z.number().optional(),
  }),
  sideEffects: true,
  secrets: false,
  run(context) {
    const { tool, arguments: values, prompt, when, tools, expiresMs } = context.config;
    const isNeeded = (tools?.includes(tool) ?? true) && (when === undefined || context.evaluate("when"));
    if (!isNeeded) return { choice: APPROVE, wasAsked: false };
    const question = askToChoose(prompt ?? `Allow ${tool} with ${JSON.stringify(values)}?`, [APPROVE, REJECT]);
    context.waitFor(addressed(question, context), expiresMs);
    return null;
  },
  resume: (wait, answer) => ({ output: humanInputNode.resume?.(wait, answer).output ?? null }),
});
