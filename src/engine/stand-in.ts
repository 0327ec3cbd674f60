import { NodeError } from "../errors/node-error.js";
import type { Limits } from "../values/limits.js";
import { Conclusion, finishedRecord } from "./conclusion.js";
import type { FixedOutput } from "./directions.js";
import type { Outcome, StandIn } from "./past.js";
import type { JournalRecord } from "./records.js";
import type { Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

function fixed(origin: StandIn["origin"], { output, ports }: FixedOutput): StandIn {
  const rest = { assigned: undefined, breaks: undefined, error: undefined, details: undefined, logs: undefined };
  return { origin, outcome: { status: "SUCCEEDED", output, ports, ...rest } };
}

/** What gives the task's result if the node is not to run: a pin, a value from before the entry, or a recording. */
export function standInFor({ directions, route, past }: ExecutionState, task: Task): StandIn | undefined {
  const pin = directions.pins?.[task.node.index];
  if (pin) return fixed("PINNED", pin);
  const given = directions.given?.[task.node.index];
  return given && route?.isOutside(task.node, task.scope) ? fixed("REUSED", given) : past?.standInFor(task);
}

/** The task's next record. The outcome meets this version's `outputs`, `onError` and edges, as a new one would. */
export function recordOfStandIn(
  state: ExecutionState,
  task: Task,
  { origin, outcome }: { origin: StandIn["origin"]; outcome: Outcome },
  limits: Limits,
  at: number,
): JournalRecord {
  const { status, error, details, logs } = outcome;
  const conclusion = new Conclusion(state, task, limits, at, logs, origin);
  if (status === "SUCCEEDED") return conclusion.ofResult(outcome);
  if (error) return conclusion.ofFailure(new NodeError(error.code, error.message, { details }));
  return { ...finishedRecord(task, "STOPPED", at), origin };
}
