import { isLoop } from "../../graph/compile-bodies.js";
import type { Plan, PlanEdge, PlanNode } from "../../graph/plan.js";
import type { FixedOutput } from "../directions.js";
import { decide } from "../join.js";
import type { Route } from "../route.js";
import { Signal, type Task } from "../scope.js";
import { nodesNamedBy } from "./needs.js";

/** The destination and its ancestors, as far back as a pin. A node that one of them names takes part in any case. */
export function membersUpTo(plan: Plan, destination: PlanNode, pins: Record<number, FixedOutput>): Set<PlanNode> {
  const frames = new Set(destination.containers);
  const members = new Set([destination, ...frames]);
  const add = (nodes: PlanNode[]): void => {
    for (const node of nodes) members.add(node);
  };
  // Conditions may name more nodes, whose edges may have more conditions.
  for (let size = 0; size < members.size; ) {
    const known = size;
    let place = 0;
    for (const node of members) {
      if (place++ < known || pins[node.index]) continue;
      add(node.incoming.map(({ source }) => source));
      add(nodesNamedBy(plan, node.config.references));
      // The body of a container around the destination runs only in part.
      add(nodesNamedBy(plan, node.laterReferences).filter(({ home }) => !frames.has(node) || home !== node.body));
      if (!frames.has(node)) add(node.body?.nodes ?? []);
    }
    size = members.size;
    for (const { source, target, references } of plan.edges) {
      if (references.length > 0 && members.has(source) && members.has(target)) add(nodesNamedBy(plan, references));
    }
  }
  return members;
}

function hasBreak({ body }: PlanNode): boolean {
  return (body?.nodes ?? []).some((node) => node.written.type === "break" || (!isLoop(node) && hasBreak(node)));
}

const EVERY_EDGE = (): boolean => true;

/** The route of a run that goes no further than a destination. */
export class PartialRoute implements Route {
  private readonly members: Set<PlanNode>;
  /** The containers around the destination, each with the next of them, or the destination. */
  private readonly furthest = new Map<PlanNode, PlanNode>();
  /** Those whose later rounds depend on the part of their body that doesn't run. */
  private readonly cutShort: PlanNode[];

  constructor(plan: Plan, destination: PlanNode, pins: Record<number, FixedOutput>) {
    const { containers } = destination;
    this.members = membersUpTo(plan, destination, pins);
    for (const [depth, container] of containers.entries()) {
      this.furthest.set(container, containers[depth + 1] ?? destination);
    }
    this.cutShort = containers.filter((each) => each.type.container?.round === "state" || hasBreak(each));
  }

  isOutside(node: PlanNode): boolean {
    return !this.members.has(node);
  }

  leavesOut(node: PlanNode): boolean {
    return this.isOutside(node);
  }

  decide({ node }: Task, byEdges: Signal): Signal {
    return byEdges === Signal.active && this.isOutside(node) ? Signal.notRun : byEdges;
  }

  /** A node that would have run still sets the pin behind it going. One on a branch that was not taken doesn't. */
  assumedEdges({ node, scope, cause }: Task): ((edge: PlanEdge) => boolean) | undefined {
    if (cause !== Signal.notRun || !this.isOutside(node) || node.written.disabled) return undefined;
    const wouldRun = node.incoming.length > 0 ? decide(scope, node) === Signal.active : node.home.seeds.includes(node);
    return wouldRun ? EVERY_EDGE : undefined;
  }

  furthestIn(container: PlanNode): PlanNode | undefined {
    return this.furthest.get(container);
  }

  endsAfterOneRound(container: PlanNode): boolean {
    return this.cutShort.includes(container);
  }
}
