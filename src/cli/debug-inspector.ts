import type { NamesRequest, ScopeName } from "../engine/preview/names.js";
import { evaluateAt, namesAt, type PreviewContext } from "../engine/preview.js";
import type { Iteration } from "../engine/records.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { isLoop } from "../graph/compile-bodies.js";
import { quote } from "../graph/diagnostic.js";
import { nodeNamed } from "../graph/node-named.js";
import type { PlanNode } from "../graph/plan.js";
import { now } from "../runtime/clock.js";
import type { Position } from "../runtime/debug/pauses.js";
import type { LocalSession } from "../runtime/local/local-session.js";
import { describeRun, describeValue, labelOf } from "./debug-display.js";
import { formatRounds } from "./progress.js";

/** An expression is tried at so many of the next nodes, each of which sees other names. */
const MAX_PLACES = 20;

/** Reads `NODE`, or `NODE[4][0]` with a round for each loop around it. */
export function readPlace(text: string): { nodeId: string; iteration?: Iteration } {
  const [, nodeId, rounds] = /^([^[]+)((?:\[\d+\])+)$/.exec(text) ?? [];
  return nodeId && rounds ? { nodeId, iteration: rounds.slice(1, -1).split("][").map(Number) } : { nodeId: text };
}

/** Looks at a session's values, and changes nothing. */
export class Inspector {
  constructor(
    private readonly session: LocalSession,
    private readonly context: Omit<PreviewContext, "now">,
  ) {}

  /** Evaluates at that node, or else at the first of the present ones at which the expression has a value. */
  print(expression: string, place?: string): string[] {
    const template = expression.includes("{{") ? expression : `{{ ${expression} }}`;
    const places = this.placesFor(place);
    let firstError: string | undefined;
    for (const at of places) {
      const stage = this.session.journal.stageAt(at.nodeId, at.iteration);
      const { value, error } = evaluateAt(stage, template, "text", { ...this.context, now: now() });
      const isObvious = places.length === 1 && (place === undefined || place === labelOf(at));
      if (error === null) return describeValue(value, isObvious ? undefined : `at ${labelOf(at)}`);
      firstError ??= error;
    }
    throw new StepgraphError("BAD_USER_INPUT", firstError ?? "No node is next. Name one: print@NODE EXPRESSION.");
  }

  names(request: NamesRequest, place?: string): ScopeName[] {
    return this.placesFor(place).flatMap(({ nodeId, iteration }) => {
      const stage = this.session.journal.stageAt(nodeId, iteration);
      return namesAt(stage, request, { ...this.context, now: now() }).names;
    });
  }

  /** What the node got and gave, in that round or in its last. */
  show(place: string): string[] {
    const { nodeId, iteration } = readPlace(place);
    const { journal, state } = this.session;
    const run = journal.lastRunOf(nodeNamed(state.plan, nodeId, "to show"), iteration);
    if (run) return describeRun(nodeId, run);
    const round = iteration ? ` in round ${formatRounds(iteration)}` : "";
    throw new StepgraphError("BAD_USER_INPUT", `Node ${quote(nodeId)} has not run${round}.`);
  }

  private placesFor(place: string | undefined): Position[] {
    if (place === undefined) return this.presentPlaces().slice(0, MAX_PLACES);
    const { nodeId, iteration } = readPlace(place);
    const node = nodeNamed(this.session.state.plan, nodeId, "to print at");
    return [{ nodeId, iteration: iteration ?? this.roundOf(node) }];
  }

  /** The next nodes, with a breakpoint's first. Without any, the node that failed, or else the last that began. */
  private presentPlaces(): Position[] {
    const { pause, state, journal } = this.session;
    if (pause) {
      const { at, nextNodes } = pause;
      return at ? [at, ...nextNodes.filter((next) => labelOf(next) !== labelOf(at))] : nextNodes;
    }
    const { nodeId, iteration = [] } = state.ended?.error ?? {};
    if (nodeId) {
      // A container's own failure names one of its rounds too.
      return [{ nodeId, iteration: iteration.slice(0, this.loopsAround(nodeId).length) }];
    }
    const last = journal.records.findLast((record) => record.kind === "began");
    return last ? [{ nodeId: (state.plan.nodes[last.node] as PlanNode).id, iteration: last.iteration }] : [];
  }

  /** The round that the session is in, if the node is in those loops; else its last, or its first. */
  private roundOf(node: PlanNode): Iteration {
    const loops = this.loopsAround(node.id);
    const places = this.presentPlaces();
    const present =
      places.find(({ nodeId }) => nodeId === node.id) ??
      places.find(({ nodeId }) => this.loopsAround(nodeId)[loops.length - 1] === loops.at(-1));
    const known = present ?? this.session.journal.lastRunOf(node);
    return loops.map((_, depth) => known?.iteration[depth] ?? 0);
  }

  private loopsAround(nodeId: string): PlanNode[] {
    return (this.session.state.plan.nodesById.get(nodeId) as PlanNode).containers.filter(isLoop);
  }
}
