import type { ExecutionStatus } from "../../engine/records.js";
import type { Execution } from "../../store/executions.js";
import type { Interaction } from "../../store/interaction.js";

/** What a subscriber to a whole tenant is told. */
export interface ExecutionChange {
  kind: "LIVE" | "STATUS" | "QUESTION";
  /** Null for LIVE. */
  execution: Execution | null;
  interaction: Interaction | null;
}

export interface ChangeFilter {
  /** Or its key. */
  workflowId?: string | null;
  /** An object of texts, all of which an execution must have. */
  labels?: unknown;
}

export const LIVE: ExecutionChange = { kind: "LIVE", execution: null, interaction: null };

/** One that waits again has gone on meanwhile, as after an answer, if only within one commit. */
export function hasChanged(before: ExecutionStatus | undefined, { status }: Execution): boolean {
  return status !== before || status === "WAITING" || status === "PAUSED";
}
