import type { Moment, Occasion, Past } from "../../engine/past.js";
import { keyOf } from "../../engine/reuse/recordings.js";
import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import { NodeError } from "../../errors/node-error.js";
import type { Difference } from "../../values/difference.js";
import { firstMismatch } from "./compare.js";
import type { RecordedRun, RecordedTest } from "./format.js";
import { type Request, requestOf } from "./request.js";

/** How many runs of nodes that are gone are tried for a node that is new. */
const MAX_CANDIDATES = 16;

export function requestMismatch({ node }: Task, run: RecordedRun, request: Request): Difference | undefined {
  const { type, input = null, reads } = run;
  const actual = { type: node.written.type, ...request };
  return firstMismatch({ type, input, ...(reads && { reads }) }, actual);
}

/** Pairs the tasks of a test with the recorded runs, and tells them the time that those saw. */
export class Script implements Past {
  /** The last recorded time so far, which is `$now` where none was recorded. */
  now: number;
  private readonly byPlace = new Map<string, RecordedRun>();
  /** The runs of nodes that the workflow no longer has, by type and round. */
  private readonly orphans = new Map<string, RecordedRun[]>();
  private readonly paired = new WeakMap<Task, RecordedRun>();

  constructor(
    private readonly state: ExecutionState,
    private readonly test: RecordedTest,
  ) {
    this.now = Date.parse(test.startedAt);
    for (const run of test.runs) {
      const { node, type, iteration = [] } = run;
      if (state.plan.nodesById.has(node)) this.byPlace.set(keyOf(node, iteration), run);
      else if (run.status !== "SKIPPED") {
        const group = this.orphans.get(keyOf(type, iteration)) ?? [];
        this.orphans.set(keyOf(type, iteration), group);
        group.push(run);
      }
    }
  }

  runOf(task: Task): RecordedRun | undefined {
    return this.paired.get(task) ?? this.byPlace.get(keyOf(task.node.id, task.scope.iteration));
  }

  /** For a task that has become ready. A node under a new id takes the run of a vanished one with its request. */
  pair(task: Task): RecordedRun | undefined {
    const own = this.runOf(task);
    if (own) return own;
    const orphans = this.orphans.get(keyOf(task.node.written.type, task.scope.iteration)) ?? [];
    for (const [index, run] of orphans.slice(0, MAX_CANDIDATES).entries()) {
      this.paired.set(task, run);
      const request = requestOf(this.state, task);
      const isSame = !(request instanceof NodeError) && requestMismatch(task, run, request) === undefined;
      if (isSame || (run.call && orphans.length === 1)) return orphans.splice(index, 1)[0];
    }
    this.paired.delete(task);
    return undefined;
  }

  momentOf(task: Task, occasion: Occasion): Moment {
    const moment = this.runOf(task)?.moments?.[occasion];
    if (moment) this.now = Date.parse(moment.now);
    return { at: this.now, identity: moment?.execution ?? this.test.execution };
  }

  // The playback gives the answers itself, since it must compare each request first.
  standInFor(): undefined {}

  keyOf(): undefined {}

  childBasisOf(): undefined {}
}
