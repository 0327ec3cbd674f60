import { NodeError } from "../errors/node-error.js";
import { Outline } from "../expression/outline.js";
import { type Diagnostics, quote } from "./diagnostic.js";
import type { PlanEdge, PlanNode } from "./plan.js";

/** Undefined where the text is wrong, which its config's check reports. */
function outlineOf({ written: { config } }: PlanNode): Outline | undefined {
  try {
    return typeof config.text === "string" ? new Outline(config.text) : undefined;
  } catch (error) {
    if (error instanceof NodeError) return undefined;
    throw error;
  }
}

/** Readies the replies that `stream` edges lead to. */
export function compileStreams(edges: PlanEdge[], diagnostics: Diagnostics): void {
  for (const { id, edgeType, condition, source, target } of edges) {
    if (edgeType !== "stream" || !target.type.isReply) continue;
    target.outline ??= outlineOf(target);
    if (condition === undefined) continue;
    const problem = `Edge ${quote(id)} has a condition, so ${quote(target.id)} says nothing until ${quote(source.id)} has ended.`;
    const place = { edgeId: id, nodeIds: [source.id, target.id], field: "condition" };
    diagnostics.warning("node.config", place, `${problem} To stream, branch before ${quote(source.id)}.`);
  }
}
