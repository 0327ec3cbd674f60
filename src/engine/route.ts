import type { Plan, PlanEdge, PlanNode } from "../graph/plan.js";
import type { Directions } from "./directions.js";
import { EntryRoute } from "./routes/entry.js";
import { PartialRoute } from "./routes/partial.js";
import type { Scope, Signal, Task } from "./scope.js";

/** Which nodes take part in a run that goes only to a destination, or begins at an entry. */
export interface Route {
  /** Whether the node is outside the part that runs. */
  isOutside(node: PlanNode, scope: Scope): boolean;
  /** Whether it is skipped for that reason. */
  leavesOut(node: PlanNode, scope: Scope): boolean;
  /** A new task's fate, given the one that its edges give it. */
  decide(task: Task, byEdges: Signal): Signal;
  /** For a task that was left out: the edges that count as taken all the same. Undefined for any other. */
  assumedEdges(task: Task): ((edge: PlanEdge) => boolean) | undefined;
  /** For a container around the destination: the last node of its body that runs, which gives a round's result. */
  furthestIn(container: PlanNode): PlanNode | undefined;
  endsAfterOneRound(container: PlanNode): boolean;
}

export function routeOf(plan: Plan, { destination, entry, pins = {}, given = {} }: Directions): Route | undefined {
  if (destination !== undefined) return new PartialRoute(plan, plan.nodes[destination] as PlanNode, pins);
  return entry === undefined ? undefined : new EntryRoute(plan.nodes[entry] as PlanNode, given);
}
