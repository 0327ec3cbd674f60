import type { Reference } from "../../expression/scope.js";
import { INPUT_PORT, type Plan, type PlanNode } from "../../graph/plan.js";

export function nodesNamedBy(plan: Plan, references: readonly Reference[]): PlanNode[] {
  return references.flatMap(({ kind, name }) => (kind === "node" && plan.nodesById.get(name)) || []);
}

/** Whether the node may read what arrives at its `input`. */
function readsArrivals({ reads, config, laterReferences }: PlanNode): boolean {
  const isArrival = ({ name }: Reference): boolean => name === "$input" || name === "$inputs";
  return reads.input === true || config.references.some(isArrival) || laterReferences.some(isArrival);
}

/** The nodes whose values a node may read as it runs, by name or by wire. */
export function nodesReadBy(plan: Plan, node: PlanNode): PlanNode[] {
  const takesInput = readsArrivals(node);
  const wires = node.incoming.filter(
    ({ carries, targetHandle }) => carries !== "nothing" && (takesInput || targetHandle !== INPUT_PORT),
  );
  return [
    ...wires.map(({ source }) => source),
    ...nodesNamedBy(plan, node.config.references),
    ...nodesNamedBy(plan, node.laterReferences),
  ];
}
