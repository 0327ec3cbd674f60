import type { Iteration } from "../engine/records.js";
import type { Json } from "../values/json.js";

/** A question to a person. */
export interface Interaction {
  id: string;
  tenant: string;
  /** The execution that asks, which may be a child of the one on which the question shows. */
  executionId: string;
  workflowId: string;
  nodeId: string;
  iteration: Iteration;
  prompt: string;
  answerSchema: Json;
  /** Undefined if it names nobody, so that anyone may answer. */
  answerers?: string[];
  /** In milliseconds since 1970. */
  askedAt: number;
  expiresAt: number | null;
}

export function interactionIdOf(executionId: string, run: number): string {
  return `${executionId}.${run}`;
}

export function parseInteractionId(id: string): { executionId: string; run: number } | undefined {
  const [, executionId, run] = /^([0-9a-f-]{36})\.([1-9]\d{0,8})$/.exec(id) ?? [];
  return executionId === undefined ? undefined : { executionId, run: Number(run) };
}
