import { loopsOf, type Spot } from "../../engine/preview/spot.js";
import type { Iteration } from "../../engine/records.js";
import { isLoop } from "../../graph/compile-bodies.js";
import type { Plan, PlanNode } from "../../graph/plan.js";
import type { Execution } from "../../store/executions.js";
import { afterSeq, type JournalReader } from "../../store/journal/reader.js";
import { NODE_TAG } from "../../store/journal/tags.js";
import type { History } from "./history.js";

function isLater(a: Iteration, b: Iteration): boolean {
  const place = a.findIndex((index, depth) => index !== b[depth]);
  return place !== -1 && (a[place] as number) > (b[place] ?? -1);
}

/** Picks the round that someone who names none would look at. */
export class RoundChooser {
  constructor(
    private readonly history: History,
    private readonly journal: JournalReader,
  ) {}

  /** The one that the session is paused in, else the one that failed, else the last. */
  async choose(execution: Execution, plan: Plan, spot: Spot): Promise<Iteration> {
    const all = loopsOf(spot);
    const loops = all.flatMap(({ ran }) => ran ?? []);
    let chosen = loops.length === 0 ? [] : await this.standstill(execution, plan, spot, loops);
    if (chosen.length < loops.length) chosen = await this.search(execution, plan, spot, loops, chosen);
    let depth = 0;
    return all.map(({ ran }) => (ran ? (chosen[depth++] ?? 0) : 0));
  }

  /** Where the execution is paused or has failed, as far as that is in the same loops. */
  private async standstill(execution: Execution, plan: Plan, spot: Spot, loops: PlanNode[]): Promise<Iteration> {
    const [pause, error] = await Promise.all([this.history.pause(execution), this.history.error(execution)]);
    const next = pause?.nextNodes ?? [];
    const places = error?.nodeId ? [{ nodeId: error.nodeId, iteration: error.iteration ?? [] }] : next;
    const own = places.find(({ nodeId }) => nodeId === spot.site.node.id);
    let longest: Iteration = [];
    for (const { nodeId, iteration } of own ? [own, ...places] : places) {
      const node = plan.nodesById.get(nodeId) as PlanNode;
      // A container's own failure in a round names that round.
      const around = [...node.containers, node].filter(isLoop);
      const shared = iteration.filter((_, depth) => around[depth] === loops[depth]);
      if (shared.length > longest.length) longest = shared;
    }
    return longest;
  }

  /** The first round within `outer` in which the node failed, else the last that it was in. */
  private async search(
    execution: Execution,
    plan: Plan,
    spot: Spot,
    loops: PlanNode[],
    outer: Iteration,
  ): Promise<Iteration> {
    const body = plan.nodes.filter(({ containers }) => containers.includes(loops.at(-1) as PlanNode));
    const own = body.find(({ id }) => id === spot.site.node.id);
    const witnesses = new Set((own ? [own] : body).map(({ index }) => index));
    // A running execution has moved on by the next keystroke, so only its latest records are read.
    const chunks =
      execution.status === "RUNNING"
        ? [await this.journal.latest(execution, NODE_TAG)]
        : this.journal.scan(execution, afterSeq(0), { nodes: [...witnesses] });

    let last = outer;
    for await (const entries of chunks) {
      for (const { record } of entries) {
        if ((record.kind !== "began" && record.kind !== "finished") || !witnesses.has(record.node)) continue;
        if (outer.some((index, depth) => index !== record.iteration[depth])) continue;
        const round = record.iteration.slice(0, loops.length);
        if (record.kind === "finished" && record.status === "FAILED") return round;
        if (isLater(round, last)) last = round;
      }
    }
    return last;
  }
}
