import { type Diagnostics, listNames, quote } from "./diagnostic.js";
import { type AncestorQuestion, findCycles, findUnrelated, inheritFromAny } from "./order.js";
import { ERROR_PORT, type PlanNode } from "./plan.js";

function checkEnds(starts: PlanNode[], ends: PlanNode[], diagnostics: Diagnostics): void {
  if (starts.length !== 1) {
    const nodeIds = starts.map((node) => node.id);
    const mend = starts.length === 0 ? "Add one." : `Keep one of ${listNames(nodeIds)}.`;
    const message = `A workflow needs exactly one node of type "start", and this has ${starts.length}. ${mend}`;
    diagnostics.error("graph.start_count", { nodeIds }, message);
  }
  if (ends.length === 0) {
    diagnostics.error("graph.no_end", {}, 'A workflow needs a node of type "end", which gives its output. Add one.');
  }
}

function checkReach(nodes: PlanNode[], starts: PlanNode[], diagnostics: Diagnostics): void {
  const reached = new Set(starts);
  for (const node of reached) {
    for (const edge of node.outgoing) if (edge.starts) reached.add(edge.target);
    for (const seed of node.body?.seeds ?? []) reached.add(seed);
  }
  for (const { id } of nodes.filter((node) => !reached.has(node))) {
    const message = `Node ${quote(id)} will never run: no chain of starting edges leads to it from the start.`;
    diagnostics.warning("node.unreachable", { nodeIds: [id] }, `${message} Connect it, or remove it.`);
  }
}

function checkErrorPorts(nodes: PlanNode[], diagnostics: Diagnostics): void {
  for (const { id, written, outgoing } of nodes) {
    if (written.onError !== "port" || outgoing.some((edge) => edge.port === ERROR_PORT)) continue;
    const message = `Node ${quote(id)} sends failures to its "error" port, but nothing is wired to it.`;
    diagnostics.error("node.config", { nodeIds: [id], field: "onError" }, `${message} Wire it, or change onError.`);
  }
}

/** What a node cannot run without. Nothing starts a node without starting edges, so it needs everything. */
function inheritNeeded(node: PlanNode, sets: Int32Array): number {
  if (node.incoming.length === 0) return node.written.type === "start" || node.containers.length > 0 ? 0 : -1;
  if (node.written.join === "all") return inheritFromAny(node, sets);
  let set = -1;
  for (const edge of node.incoming) if (edge.starts) set &= sets[edge.source.index] ?? 0;
  return set;
}

/** Each is compared with every starting edge. Two that both start the node already show the problem. */
const MAX_BRANCHES_COMPARED = 32;

function checkJoins(order: PlanNode[], diagnostics: Diagnostics): void {
  const questions: (AncestorQuestion & { joining: PlanNode })[] = [];
  for (const joining of order) {
    if (!(joining.type.sideEffects || joining.type.isReply) || joining.written.join !== undefined) continue;
    const branches = new Set(joining.incoming.map((edge) => edge.source).filter((source) => source.branches));
    const starters = new Set(joining.incoming.filter((edge) => edge.starts).map((edge) => edge.source));
    for (const ancestor of [...branches].slice(0, MAX_BRANCHES_COMPARED)) {
      for (const node of starters) if (node !== ancestor) questions.push({ ancestor, node, joining });
    }
  }

  const reported = new Set<PlanNode>();
  for (const { ancestor, node, joining } of findUnrelated(order, questions, inheritNeeded)) {
    if (reported.has(joining)) continue;
    reported.add(joining);
    const { isReply } = joining.type;
    const message =
      `Node ${quote(joining.id)} ${isReply ? "speaks" : "has side effects"} and is wired to a branch of ${quote(ancestor.id)}, but the edge ` +
      `from ${quote(node.id)} would start it whichever branch is taken. Give it "join": "all" if it needs both, ` +
      'or "join": "any" if either is enough.';
    diagnostics[isReply ? "warning" : "error"](
      "node.ambiguous_join",
      { nodeIds: [joining.id], field: "join" },
      message,
    );
  }
}

/** Checks the graph's shape. Gives false if it has a cycle, where "upstream" means nothing. */
export function checkStructure(nodes: PlanNode[], order: PlanNode[], diagnostics: Diagnostics): boolean {
  const ofType = (type: string): PlanNode[] => nodes.filter((node) => node.written.type === type);
  const starts = ofType("start");
  checkEnds(starts, ofType("end"), diagnostics);
  if (starts.length > 0) checkReach(nodes, starts, diagnostics);
  checkErrorPorts(nodes, diagnostics);

  const cycles = findCycles(order);
  for (const cycle of cycles) {
    const nodeIds = cycle.map((node) => node.id);
    const message = `The edges through ${listNames(nodeIds)} form a cycle. Remove one of them.`;
    diagnostics.error("graph.cycle", { nodeIds }, `${message} To repeat steps, use a for_each or while_loop node.`);
  }
  if (cycles.length === 0) checkJoins(order, diagnostics);
  return cycles.length === 0;
}
