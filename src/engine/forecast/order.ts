import type { Plan, PlanNode } from "../../graph/plan.js";

/** A set of nodes, with a bit at each one's index. */
export type NodeSet = bigint;

export function setOf(nodes: Iterable<PlanNode>): NodeSet {
  let set = 0n;
  for (const { index } of nodes) set |= 1n << BigInt(index);
  return set;
}

/** Each node comes after those that lead to it. */
function sorted({ nodes }: Plan): PlanNode[] {
  const missing = nodes.map(({ incoming }) => incoming.length);
  const order = nodes.filter(({ incoming }) => incoming.length === 0);
  for (const node of order) {
    for (const { target } of node.outgoing) if (--(missing[target.index] as number) === 0) order.push(target);
  }
  return order;
}

/** Which nodes can be under way at the same time, because no edges put one before the other. */
export class Order {
  /** By node: it and all that is in it. */
  private readonly wholes: NodeSet[];
  /** By node: what comes before or after it in its own body. */
  private readonly inLine: NodeSet[];

  constructor(plan: Plan) {
    this.wholes = plan.nodes.map((node) => setOf([node]));
    for (const node of plan.nodes) {
      for (const container of node.containers) this.wholes[container.index] = this.whole(container) | setOf([node]);
    }
    const order = sorted(plan);
    const before = this.gather(order, ({ incoming }) => incoming.map(({ source }) => source));
    const after = this.gather(order.reverse(), ({ outgoing }) => outgoing.map(({ target }) => target));
    this.inLine = before.map((set, index) => set | (after[index] as NodeSet));
  }

  /** `overlapping` is the outermost loop around the node that has several rounds open at once. */
  mayRace(node: PlanNode, others: NodeSet, overlapping?: PlanNode): boolean {
    if (overlapping && (others & this.whole(overlapping)) !== 0n) return true;
    let ordered = this.whole(node) | setOf(node.containers);
    for (const { index } of [...node.containers, node]) ordered |= this.inLine[index] as NodeSet;
    return (others & ~ordered) !== 0n;
  }

  private whole({ index }: PlanNode): NodeSet {
    return this.wholes[index] as NodeSet;
  }

  private gather(order: PlanNode[], neighbours: (node: PlanNode) => PlanNode[]): NodeSet[] {
    const sets = this.wholes.map(() => 0n);
    for (const node of order) {
      sets[node.index] = neighbours(node).reduce(
        (set, other) => set | (sets[other.index] as NodeSet) | this.whole(other),
        0n,
      );
    }
    return sets;
  }
}
