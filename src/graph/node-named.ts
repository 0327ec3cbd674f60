import { StepgraphError } from "../errors/stepgraph-error.js";
import { Diagnostics, quote } from "./diagnostic.js";
import type { Plan, PlanNode } from "./plan.js";

/** The node that a request names. `purpose` ends the refusal's first sentence: "to pin". */
export function nodeNamed({ nodesById }: Plan, id: string, purpose: string): PlanNode {
  const node = nodesById.get(id);
  if (node) return node;
  const hint = new Diagnostics().suggest(id, nodesById.keys());
  throw new StepgraphError("BAD_USER_INPUT", `The workflow has no node ${quote(id)} ${purpose}.${hint}`);
}
