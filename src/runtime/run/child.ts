import type { EndStatus, ExecutionFailure } from "../../engine/records.js";
import { NodeError } from "../../errors/node-error.js";
import { isRefusal, StepgraphError } from "../../errors/stepgraph-error.js";
import type { ChildOutcome } from "../../graph/wait.js";
import type { Parent } from "../../store/executions.js";
import type { Json } from "../../values/json.js";
import { describeLimit, type Limits } from "../../values/limits.js";

// What holds for a child execution, whether it is stored or runs in memory.

export function checkChildDepth({ ancestors }: Parent, limits: Limits): void {
  if (ancestors.length <= limits.maxChildDepth) return;
  throw new StepgraphError(
    "LIMIT_EXCEEDED",
    `Sub-workflows nest deeper than ${describeLimit(limits, "maxChildDepth")}.`,
  );
}

/** Turns the refusal of a start into the failure of the node that asked for it. */
export function refusalOfChild(error: unknown): never {
  if (!isRefusal(error)) throw error;
  const code = error.code === "LIMIT_EXCEEDED" ? "limit.exceeded" : "subworkflow.start";
  throw new NodeError(code, `The sub-workflow could not be started. ${error.message}`);
}

export function childOutcome(
  executionId: string,
  status: EndStatus,
  output: Json,
  failure: ExecutionFailure | null,
): ChildOutcome {
  const error = failure && { code: failure.code, message: failure.message, nodeId: failure.nodeId };
  return { executionId, status, output, error };
}
