import type { PlanNode } from "./plan.js";

/** Every node after those that lead to it, as far as cycles allow. Iterative: a chain may be 20,000 long. */
export function topologicalOrder(nodes: readonly PlanNode[]): PlanNode[] {
  const finished: PlanNode[] = [];
  const seen = new Set<PlanNode>();
  for (const first of nodes) {
    if (seen.has(first)) continue;
    seen.add(first);
    const stack = [{ node: first, nextEdge: 0 }];
    for (let top = stack.at(-1); top !== undefined; top = stack.at(-1)) {
      const target = top.node.outgoing[top.nextEdge++]?.target;
      if (target === undefined) {
        finished.push(top.node);
        stack.pop();
      } else if (!seen.has(target)) {
        seen.add(target);
        stack.push({ node: target, nextEdge: 0 });
      }
    }
  }
  return finished.reverse();
}

/** The nodes on each cycle, and none that merely lead to or from one (Kosaraju's second pass over that order). */
export function findCycles(order: readonly PlanNode[]): PlanNode[][] {
  const cycles: PlanNode[][] = [];
  const seen = new Set<PlanNode>();
  for (const first of order) {
    if (seen.has(first)) continue;
    seen.add(first);
    const component = [first];
    for (const node of component) {
      for (const { source } of node.incoming) {
        if (!seen.has(source)) component.push(source);
        seen.add(source);
      }
    }
    if (component.length > 1 || first.outgoing.some((edge) => edge.target === first)) {
      cycles.push(component.sort((a, b) => a.index - b.index));
    }
  }
  return cycles;
}

/** Does `node` stand in some relation to `ancestor`? */
export interface AncestorQuestion {
  ancestor: PlanNode;
  node: PlanNode;
}

/** A node's set of ancestors as bits, from the sets of the nodes before it. */
export type Inherit = (node: PlanNode, sets: Int32Array) => number;

/**
 * The questions whose answer is no. A node counts as its own ancestor.
 * Ancestors are taken 32 at a time, a bit each, so that 20,000 of them cost 625 passes and no large table.
 */
export function findUnrelated<Question extends AncestorQuestion>(
  order: readonly PlanNode[],
  questions: readonly Question[],
  inherit: Inherit,
): Question[] {
  const byAncestor = new Map<PlanNode, Question[]>();
  for (const question of questions) {
    const group = byAncestor.get(question.ancestor) ?? [];
    byAncestor.set(question.ancestor, group);
    group.push(question);
  }
  const groups = [...byAncestor];
  const unrelated: Question[] = [];
  const sets = new Int32Array(order.length);

  for (let first = 0; first < groups.length; first += 32) {
    const block = groups.slice(first, first + 32);
    sets.fill(0);
    for (const [bit, [ancestor]] of block.entries()) sets[ancestor.index] = 1 << bit;
    for (const node of order) sets[node.index] = (sets[node.index] ?? 0) | inherit(node, sets);
    for (const [bit, [, asked]] of block.entries()) {
      for (const question of asked) {
        if (((sets[question.node.index] ?? 0) & (1 << bit)) === 0) unrelated.push(question);
      }
    }
  }
  return unrelated;
}

/** Everything that lies on some way to the node. */
export function inheritFromAny(node: PlanNode, sets: Int32Array): number {
  let set = 0;
  for (const { source } of node.incoming) set |= sets[source.index] ?? 0;
  return set;
}
