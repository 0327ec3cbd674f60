import type { BuiltinName } from "../expression/scope.js";
import { type Diagnostics, quote } from "./diagnostic.js";
import type { Body, PlanEdge, PlanNode } from "./plan.js";

/** Halting a scope and restoring one go down through the containers in it. */
const MAX_NESTING = 32;

export function emptyBody(): Body {
  return { nodes: [], edges: [], seeds: [], lasts: [], standIns: [] };
}

/** The containers around a node, outermost first. None, after a report, where its `parentId` is wrong. */
function containersOf(node: PlanNode, nodesById: Map<string, PlanNode>, diagnostics: Diagnostics): PlanNode[] {
  const containers: PlanNode[] = [];
  const refuse = (problem: string): PlanNode[] => {
    diagnostics.error("node.config", { nodeIds: [node.id], field: "parentId" }, `Node ${quote(node.id)} ${problem}`);
    return [];
  };
  for (let inner = node; inner.written.parentId !== undefined; ) {
    const { parentId } = inner.written;
    const container = nodesById.get(parentId);
    if (container?.body === undefined) {
      // An outer container's wrong parent is reported on that container.
      if (inner !== node) break;
      const mend = container
        ? "Name a for_each, while_loop or parallel node."
        : diagnostics.suggest(parentId, nodesById.keys());
      return refuse(`has the parentId ${quote(parentId)}, which is not a container. ${mend.trim()}`);
    }
    if (container === node) return refuse("lies inside itself. Change a parentId.");
    if (containers.length === MAX_NESTING) return refuse(`lies inside more than ${MAX_NESTING} containers.`);
    containers.unshift(container);
    inner = container;
  }
  return containers;
}

export function isLoop(node: PlanNode): boolean {
  return node.type.container !== undefined && node.type.container.round !== "none";
}

/** Whether the container's rounds are what that name stands for. */
export function givesName({ type: { container } }: PlanNode, name: BuiltinName): boolean {
  if (container === undefined || container.ofParts) return false;
  return name === "$index" ? container.round !== "none" : name === `$${container.round}`;
}

/** Puts each node into its container's body, or the top level. */
export function placeNodes(
  nodes: PlanNode[],
  root: Body,
  nodesById: Map<string, PlanNode>,
  diagnostics: Diagnostics,
): void {
  for (const node of nodes) {
    node.containers = containersOf(node, nodesById, diagnostics);
    node.home = node.containers.at(-1)?.body ?? root;
    node.slot = node.home.nodes.push(node) - 1;

    const { type } = node.written;
    const place = { nodeIds: [node.id], field: "parentId" };
    if ((type === "start" || type === "end") && node.home !== root) {
      const mend = "A body begins at its nodes without incoming edges, and its last nodes give its result.";
      diagnostics.error(
        "node.config",
        place,
        `Node ${quote(node.id)} is of type "${type}", but in a container. ${mend}`,
      );
    }
    if (type === "break" && !node.containers.some(isLoop)) {
      diagnostics.error("node.config", place, `Node ${quote(node.id)} breaks, but is in no loop. Give it a parentId.`);
    }
  }
}

function isBreak(node: PlanNode): boolean {
  return node.written.type === "break";
}

/** Puts each edge into its nodes' body, and finds where each body begins and ends. */
export function placeEdges(nodes: PlanNode[], edges: PlanEdge[], root: Body): void {
  for (const edge of edges) edge.slot = edge.source.home.edges.push(edge) - 1;
  for (const node of nodes) {
    const { home, written, incoming, outgoing } = node;
    if (home === root ? written.type === "start" : incoming.length === 0) home.seeds.push(node);
    if (home === root ? written.type === "end" : outgoing.length === 0 && !isBreak(node)) home.lasts.push(node);
  }
  // Testing for the end of a loop must neither change the shape of a round's result nor lose it.
  const leadsOnlyToBreak = ({ outgoing }: PlanNode): boolean =>
    outgoing.length > 0 && outgoing.every(({ target }) => isBreak(target));
  const breaks = nodes.filter((node) => isBreak(node) && node.outgoing.length === 0);
  for (const node of [...breaks, ...nodes.filter(leadsOnlyToBreak)])
    if (node.home !== root) node.home.standIns.push(node);
}
