import { OUTPUT_PORT, type PlanEdge, type PlanNode } from "../graph/plan.js";
import type { Finished, SkipReason } from "./records.js";
import { type Scope, Signal } from "./scope.js";

/** The fate of a node none of whose incoming edges is WAITING: `active` to run it, else the cause of its skip. */
export function decide(scope: Pick<Scope, "signals" | "halted">, node: PlanNode): Signal {
  let canStart = false;
  let started = false;
  let worst: Signal = Signal.active;
  for (const edge of node.incoming) {
    const signal = scope.signals[edge.slot] as Signal;
    canStart ||= edge.starts;
    started ||= edge.starts && signal === Signal.active;
    if (signal > worst) worst = signal;
  }
  if (node.written.disabled || !canStart) return Signal.notRun;

  const runs = node.written.join === "all" ? worst === Signal.active : started;
  if (!runs || worst >= Signal.ended) return worst;
  return scope.halted ? Signal.ended : Signal.active;
}

export function skipReasonOf(cause: Signal): SkipReason {
  if (cause === Signal.notTaken) return "BRANCH_NOT_TAKEN";
  if (cause === Signal.ended) return "EXECUTION_ENDED";
  return cause === Signal.notRun ? "UPSTREAM_NOT_RUN" : "UPSTREAM_FAILED";
}

type Outcome = Pick<Finished<unknown>, "status" | "ports" | "closed">;

export function isFatal({ status, ports }: Outcome): boolean {
  return status === "FAILED" && ports === undefined;
}

export function takesPort(edge: PlanEdge, { status, ports }: Omit<Outcome, "closed">): boolean {
  return ports === undefined ? status === "SUCCEEDED" && edge.port === OUTPUT_PORT : ports.includes(edge.port);
}

/** Tells which of a finished node's outgoing edges are ACTIVE. */
export function activeEdgeTest(outcome: Outcome): (edge: PlanEdge) => boolean {
  const closed = outcome.closed && new Set(outcome.closed);
  return (edge) => takesPort(edge, outcome) && !closed?.has(edge.index);
}

/** What a finished node sends along its other edges. `cause` is that of its own skip. */
export function skipSignalOf(outcome: Outcome, cause: Signal): Signal {
  switch (outcome.status) {
    case "SUCCEEDED":
      return Signal.notTaken;
    case "FAILED":
      return isFatal(outcome) ? Signal.fatalFailure : Signal.handledFailure;
    case "STOPPED":
      return Signal.ended;
    case "SKIPPED":
      return cause === Signal.notTaken ? Signal.notRun : cause;
  }
}
