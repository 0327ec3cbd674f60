import type { Iteration, PAUSE_REASONS, Paused } from "../../engine/records.js";
import type { Plan, PlanNode } from "../../graph/plan.js";

export interface Position {
  nodeId: string;
  iteration: Iteration;
}

export interface NextNode extends Position {
  /** It has side effects, and no pin or recording stands in for it. */
  isLive: boolean;
}

export type PauseReason = (typeof PAUSE_REASONS)[number];

/** Where a debug session is at rest, and why. */
export interface Pause {
  nextNodes: NextNode[];
  reason: PauseReason;
  /** The node with the breakpoint, or without a recording. */
  at: Position | null;
  /** Why a breakpoint's condition could not be evaluated. */
  problem: string | null;
}

export function pauseOf({ next, cause }: Paused, plan: Plan): Pause {
  const idOf = (index: number): string => (plan.nodes[index] as PlanNode).id;
  return {
    nextNodes: next.map(({ node, iteration, isLive = false }) => ({ nodeId: idOf(node), iteration, isLive })),
    reason: cause?.reason ?? "STEP",
    at: cause?.at ? { nodeId: idOf(cause.at.node), iteration: cause.at.iteration } : null,
    problem: cause?.problem ?? null,
  };
}
