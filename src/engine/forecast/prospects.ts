import { isLoop } from "../../graph/compile-bodies.js";
import type { PlanNode } from "../../graph/plan.js";
import { firstDifference } from "../../values/difference.js";
import type { Recordings } from "../reuse/recordings.js";
import { hasSameShape, type ReuseRule, type Staleness } from "../reuse/rule.js";
import { nodesReadBy } from "../routes/needs.js";
import type { Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { type Doubt, either } from "./doubt.js";
import { taskInSight } from "./doubts.js";
import type { Prospect, Tally } from "./tally.js";

/** These hold whatever the node reads. */
const OWN_REASONS: (Staleness | undefined)[] = ["DESTINATION", "NOT_RUN_BEFORE", "CONFIG_CHANGED"];

/** Puts the reuse rule's verdicts into a forecast's words, minding what is unknown. */
export class Prospects {
  /** By node id, for those with a recording: whether any has the node's present shape. */
  private shapes: Map<string, boolean> | undefined;

  constructor(
    private readonly state: ExecutionState,
    private readonly rule: ReuseRule | undefined,
    private readonly recordings: Recordings | undefined,
  ) {}

  /** For a task that nothing is known to stand in for. `reach` and `reads` are the doubts about those. */
  ofTask(task: Task, reach: Doubt, reads: Doubt): Prospect {
    const { node } = task;
    const staleness = this.rule ? this.rule.stalenessOf(task) : this.inEveryRound(node);
    const reason = reads === undefined || OWN_REASONS.includes(staleness) ? staleness : undefined;
    const waitsOn = either(reads, reach);
    if (reason === undefined && !node.body) return { outcome: "MAY_RUN", reason: "UPSTREAM", waitsOn };
    return { outcome: reach ? "RUN_IF_REACHED" : "RUN", reason: reason ?? "CONTAINER", waitsOn: reach };
  }

  /** For rounds of which nothing is known. Without `waitsOn`, they were not looked at. */
  ofAnyRound(node: PlanNode, waitsOn: Doubt): Prospect {
    if (this.state.directions.pins?.[node.index]) return { outcome: "PINNED" };
    const reason = this.inEveryRound(node) ?? (node.body && "CONTAINER");
    if (reason) return { outcome: "RUN_IF_REACHED", reason, waitsOn };
    return { outcome: "MAY_RUN", reason: waitsOn ? "UPSTREAM" : "NOT_EXAMINED", waitsOn };
  }

  /** The nodes that the task reads, and whose outputs are not the recorded ones. */
  changedInputsOf({ node, scope }: Task): Doubt {
    return [...new Set(nodesReadBy(this.state.plan, node))].filter((source) => {
      const task = taskInSight(scope, source);
      if (task?.phase !== "done") return false;
      const record = this.recordings?.find(source.id, task.scope.iteration)?.ending?.record;
      return typeof record !== "function" && firstDifference(record?.output ?? null, task.output) !== undefined;
    });
  }

  /** Notes the nodes that the dry run never came to, and, if it was cut short, those that it was not done with. */
  noteTheRest(tally: Tally): void {
    const { plan, root, route, ended, directions } = this.state;
    for (const node of plan.nodes) {
      const way = [...node.containers, node];
      const isOutside = way.some((each) => route?.leavesOut(each, root));
      const isOpen = !ended && root.tasks[(way[0] as PlanNode).slot]?.phase !== "done";
      if (isOpen && !(isOutside && directions.destination !== undefined)) {
        tally.note(node, this.ofAnyRound(node, undefined), node.containers.some(isLoop));
      } else if (!tally.has(node)) tally.note(node, { outcome: isOutside ? "OUTSIDE" : "SKIPPED" }, false);
    }
  }

  /** Why no round of the node could be reused, if none could. */
  private inEveryRound(node: PlanNode): Staleness | undefined {
    const { directions, basis, plan } = this.state;
    if (node.index === directions.destination && basis?.kind !== "RETRY") return "DESTINATION";
    if (this.shapes === undefined) {
      this.shapes = new Map();
      for (const recording of this.recordings?.all() ?? []) {
        const now = plan.nodesById.get(recording.nodeId);
        if (now && !this.shapes.get(now.id)) this.shapes.set(now.id, hasSameShape(now, recording));
      }
    }
    const fits = this.shapes.get(node.id);
    if (fits === undefined) return "NOT_RUN_BEFORE";
    return fits ? undefined : "CONFIG_CHANGED";
  }
}
