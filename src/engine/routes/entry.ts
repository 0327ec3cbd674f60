import { isLoop } from "../../graph/compile-bodies.js";
import type { Plan, PlanEdge, PlanNode } from "../../graph/plan.js";
import type { Directions } from "../directions.js";
import { isFirstRound } from "../records.js";
import type { Route } from "../route.js";
import { type Scope, Signal, type Task } from "../scope.js";
import { nodesNamedBy, nodesReadBy } from "./needs.js";

/** The nodes that can be reached from one by going that way, and the node itself. */
function reachedFrom(first: PlanNode, next: (node: PlanNode) => PlanNode[]): Set<PlanNode> {
  const reached = new Set([first]);
  for (const node of reached) for (const other of next(node)) reached.add(other);
  return reached;
}

/** The nodes that don't follow the entry, or a container around it, in the bodies that those are in. */
function nodesOutside(entry: PlanNode): Set<PlanNode> {
  const outside = [...entry.containers, entry].flatMap((anchor) => {
    const following = reachedFrom(anchor, ({ outgoing }) => outgoing.map(({ target }) => target));
    return anchor.home.nodes.filter((node) => !following.has(node));
  });
  return new Set(outside);
}

/** A node that is not going to run, but whose value is read by one that is. */
export interface Need {
  node: PlanNode;
  reader: PlanNode;
  /** False for a node on another branch, which may well be skipped. */
  isUpstream: boolean;
}

/** What a run that begins at the entry reads of the nodes that it passes over. Pinned nodes read nothing. */
export function needsFrom(plan: Plan, entry: PlanNode, isPinned: (node: PlanNode) => boolean): Need[] {
  const outside = nodesOutside(entry);
  const upstream = new Set(
    [...entry.containers, entry].flatMap((anchor) => [
      ...reachedFrom(anchor, ({ incoming }) => incoming.map(({ source }) => source)),
    ]),
  );
  const needs = new Map<PlanNode, Need>();
  const note = (reader: PlanNode, nodes: PlanNode[]): void => {
    for (const node of nodes) {
      if (outside.has(node) && !needs.has(node)) needs.set(node, { node, reader, isUpstream: upstream.has(node) });
    }
  };
  for (const reader of plan.nodes) {
    const around = [...reader.containers, reader];
    if (reader.containers.some(isPinned)) continue;
    const read = isPinned(reader) ? [] : nodesReadBy(plan, reader);
    const passed = around.find((node) => outside.has(node));
    if (passed === undefined) {
      const conditions = [...reader.incoming, ...reader.outgoing].flatMap(({ references }) => references);
      note(reader, [...read, ...nodesNamedBy(plan, conditions)]);
      continue;
    }
    // Only the first round passes it over. The later ones run it, on values from outside their loop.
    const loop = passed.containers.findLast(isLoop);
    if (loop)
      note(
        reader,
        read.filter((node) => !node.containers.includes(loop)),
      );
  }
  return [...needs.values()];
}

/** The route of a run that begins at an entry. Inside a loop that is in the first round; the later ones are whole. */
export class EntryRoute implements Route {
  private readonly outside: Set<PlanNode>;

  constructor(
    private readonly entry: PlanNode,
    private readonly given: NonNullable<Directions["given"]>,
  ) {
    this.outside = nodesOutside(entry);
  }

  isOutside(node: PlanNode, scope: Scope): boolean {
    return this.outside.has(node) && isFirstRound(scope.iteration);
  }

  leavesOut(node: PlanNode, scope: Scope): boolean {
    return this.isOutside(node, scope) && !(node.index in this.given);
  }

  decide(task: Task, byEdges: Signal): Signal {
    const { node, scope } = task;
    if (this.leavesOut(node, scope)) return Signal.notRun;
    const isOnTheWay = isFirstRound(scope.iteration) && (node === this.entry || this.entry.containers.includes(node));
    if (!isOnTheWay && !this.isOutside(node, scope)) return byEdges;
    if (scope.halted) return Signal.ended;
    // What leads up to the entry takes no step of its own.
    task.isReleased = node !== this.entry;
    if (isOnTheWay && byEdges !== Signal.active) takeEdgesTo(task);
    return Signal.active;
  }

  /** A node that waits for all its edges doesn't wait in vain for those that were passed over. */
  assumedEdges({ node, scope }: Task): ((edge: PlanEdge) => boolean) | undefined {
    if (!this.leavesOut(node, scope)) return undefined;
    return ({ target }) =>
      target.written.join === "all" && target.incoming.some(({ source }) => !this.outside.has(source));
  }

  furthestIn(): undefined {
    return undefined;
  }

  endsAfterOneRound(): boolean {
    return false;
  }
}

/** The entry runs even on a branch that the given values don't take, and then gets them all the same. */
function takeEdgesTo({ node, scope }: Task): void {
  for (const { source, slot } of node.incoming) {
    if (scope.tasks[source.slot]?.gaveOutput) scope.signals[slot] = Signal.active;
  }
}
