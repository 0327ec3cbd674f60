import type { CallToolResult, Tool } from "@modelcontextprotocol/server";
import { hasEnded } from "../engine/records.js";
import { quote } from "../graph/diagnostic.js";
import { RESULT_TOOL } from "../runtime/mcp/tool-names.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Execution } from "../store/executions.js";
import type { JsonObject } from "../values/json.js";

const MAX_QUESTIONS = 10;

export const RESULT_TOOL_DEFINITION: Tool = {
  name: RESULT_TOOL,
  title: "Get a run's result",
  description:
    "Gives the result of a workflow's run that had not finished when its tool answered. " +
    "It waits a while for the run, and starts nothing.",
  inputSchema: {
    type: "object",
    properties: { executionId: { type: "string", description: "The id that the workflow's tool gave." } },
    required: ["executionId"],
  },
  annotations: { readOnlyHint: true },
};

export function errorResult(text: string, structuredContent?: JsonObject): CallToolResult {
  return { isError: true, content: [{ type: "text", text }], structuredContent };
}

export function askLater(executionId: string): string {
  return (
    `For its result, call ${RESULT_TOOL} with {"executionId":"${executionId}"}. ` +
    "Calling the workflow's tool again would start a second run."
  );
}

/** Only a run that has succeeded gives a result without `isError`. */
export async function resultOf({ history, questions }: Runtime, execution: Execution): Promise<CallToolResult> {
  const { id: executionId, status } = execution;
  if (status === "SUCCEEDED") {
    const output = await history.output(execution);
    const text = typeof output === "string" ? output : JSON.stringify(output);
    return { content: [{ type: "text", text }], structuredContent: { executionId, status, output } };
  }
  if (hasEnded(status)) {
    const failure = await history.error(execution);
    const error = failure && { code: failure.code, message: failure.message, nodeId: failure.nodeId };
    const place = error?.nodeId ? ` at the node ${quote(error.nodeId)}` : "";
    const end = status === "FAILED" && error ? `failed${place} (${error.code}): ${error.message}` : "was stopped.";
    return errorResult(`The run ${executionId} ${end}`, { executionId, status, error });
  }
  const open = (await questions.of(execution)).slice(0, MAX_QUESTIONS).map(({ id, prompt }) => ({ id, prompt }));
  const asked = open.map(({ prompt }) => JSON.stringify(prompt)).join(", ");
  const state = open.length > 0 ? `it waits for a person to answer ${asked}` : "it is still going on";
  const text = `The run has not finished: ${state}. ${askLater(executionId)}`;
  return errorResult(text, { executionId, status, questions: open });
}
