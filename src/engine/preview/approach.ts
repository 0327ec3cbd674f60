import type { PlanNode } from "../../graph/plan.js";
import type { Iteration, JournalRecord } from "../records.js";
import type { ExecutionState } from "../state.js";
import { findTask, type Level, levelsOf, nodesInSight, type Spot } from "./spot.js";

/** Tells how far to fold a journal so that the state is what a spot saw, or would have seen. */
export class Approach {
  /** In another version a node may depend on nodes that finished only after it began. Nearest first. */
  private readonly awaited: PlanNode[];
  /** Whether the node ran in the rounds that it stands in now. */
  private readonly hasOwnRun: boolean;

  constructor(
    private readonly state: ExecutionState,
    private readonly spot: Spot,
    private readonly iteration: Iteration,
  ) {
    const { plan } = state;
    const bodies = new Set([plan.root, ...spot.enclosures.map(({ ran }) => ran?.body)]);
    const around = new Set(spot.enclosures.map(({ container }) => container.id));
    const isThere = ({ id }: PlanNode): boolean => {
      const ran = plan.nodesById.get(id);
      return ran !== undefined && bodies.has(ran.home) && !around.has(id);
    };
    this.awaited = spot.plan === plan ? [] : nodesInSight(spot).filter(isThere);
    this.hasOwnRun = isThere(spot.site.node);
  }

  /** Whether the state may have moved on from that moment, so that only a new fold can show it. */
  isPast(): boolean {
    const hasEnded = ({ task, scope, index }: Level): boolean =>
      task?.phase === "done" || (scope === undefined && index < (task?.loop?.opened ?? 0));
    return this.levels().some(hasEnded) || this.isReached();
  }

  isReached(): boolean {
    const levels = this.levels();
    if (this.spot.site.round === "after" || !this.isReady(levels)) return false;
    if (!this.hasOwnRun) return true;
    const task = findTask(this.state, levels, this.spot.site.node.id);
    return task !== undefined && (task.run > 0 || task.phase === "done");
  }

  /** Whether that record would drop a round that the spot is in, or end its node without its having begun. */
  stopsBefore(record: JournalRecord): boolean {
    if (record.kind !== "finished" && record.kind !== "roundEnded") return false;
    const { id, body } = this.state.plan.nodes[record.node] as PlanNode;
    const isOwn = id === this.spot.site.node.id && this.hasOwnRun && record.kind === "finished";
    if (!isOwn && body === undefined) return false;
    const levels = this.levels();
    const task = this.state.taskAt(record);
    if (isOwn) return task === findTask(this.state, levels, id) && this.isReady(levels);
    return levels.some((level) => level.task === task && (record.kind === "finished" || record.index === level.index));
  }

  private levels(): Level[] {
    return levelsOf(this.state, this.spot, this.iteration);
  }

  private isReady(levels: Level[]): boolean {
    const { state, awaited } = this;
    if (state.position === 0 || state.isQueued || levels.some(({ ran, scope }) => ran && !scope)) return false;
    for (let node = awaited.at(-1); node !== undefined; node = awaited.at(-1)) {
      if (findTask(state, levels, node.id)?.phase !== "done") return false;
      awaited.pop();
    }
    return true;
  }
}
