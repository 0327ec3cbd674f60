import { belongsTo } from "../../graph/parts.js";
import { type PlanNode, TIMEOUT_PORT } from "../../graph/plan.js";
import type { Moment, Occasion, Past, StandIn } from "../past.js";
import type { Basis, BasisKind } from "../records.js";
import type { Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { isMomentary, readsOf, shapeOf } from "./fingerprint.js";
import type { Ending, RecordedChild, Recording, Recordings } from "./recordings.js";

/** Why a node runs although there is an earlier execution. */
export type Staleness =
  "DESTINATION" | "NOT_RUN_BEFORE" | "CONFIG_CHANGED" | "INPUT_CHANGED" | "CHILD_CHANGED" | "DID_NOT_SUCCEED";

/** Whether the node could give something else a second time. */
export function mayDiffer({ sideEffects, type, config }: PlanNode): boolean {
  return sideEffects || type.varies === true || config.references.some(isMomentary);
}

/** Whether the node runs again even where its earlier result would serve. It still reads the earlier time. */
export function runsAnew(node: PlanNode, kind: BasisKind | undefined): boolean {
  return (kind === "REPLAY" || kind === "STEP_BACK") && !mayDiffer(node);
}

/** An output that was converted to declared outputs serves only under the same ones. */
export function hasSameShape(node: PlanNode, { shape, outputs }: Recording): boolean {
  return shape === shapeOf(node) && (!outputs || JSON.stringify(outputs) === JSON.stringify(node.written.outputs));
}

export function isReusable(node: PlanNode, { status, ports, failedAfterwards }: Ending, kind: BasisKind): boolean {
  if (status === "FAILED") {
    // What followed a handled failure was built on it.
    return kind !== "REUSE" && ports !== undefined && !failedAfterwards && node.written.onError !== "fail";
  }
  const hasExpired = node.expires && ports?.[0] === TIMEOUT_PORT;
  return status === "SUCCEEDED" && (!hasExpired || node.outgoing.some(({ port }) => port === TIMEOUT_PORT));
}

interface Verdict {
  /** The earlier run with the same fingerprint, a child's version aside. */
  same: Recording | undefined;
  /** Undefined if that run's result serves. */
  staleness: Staleness | undefined;
}

/** The one reuse rule: a node run with an earlier one's place and fingerprint takes that one's result. */
export class ReuseRule implements Past {
  private readonly verdicts = new WeakMap<Task, Verdict & { variables: object }>();

  constructor(
    private readonly state: ExecutionState,
    private readonly kind: BasisKind,
    private readonly recordings: Recordings,
    /** Whether another version of the child's workflow is published by now, or its key has moved. */
    private readonly isOutdated: (child: RecordedChild) => boolean = () => false,
  ) {}

  /** Undefined if the earlier result serves. */
  stalenessOf(task: Task): Staleness | undefined {
    return this.verdictOn(task).staleness;
  }

  standInFor(task: Task): StandIn | undefined {
    const { node } = task;
    if (node.body || runsAnew(node, this.kind)) return undefined;
    const { same, staleness } = this.verdictOn(task);
    return same?.ending && !staleness
      ? { origin: "REUSED", outcome: same.ending.record, order: same.order }
      : undefined;
  }

  momentOf(task: Task, occasion: Occasion): Moment | undefined {
    const { same, staleness } = this.verdictOn(task);
    // Under its earlier key, a call must be the same request.
    const repeats = task.node.body || !staleness || (occasion === "began" && this.keyOf(task) !== undefined);
    return repeats ? same?.moments?.get(occasion) : undefined;
  }

  keyOf(task: Task): string | undefined {
    return this.triesAgain && task.node.sideEffects ? this.verdictOn(task).same?.idempotencyKey : undefined;
  }

  childBasisOf(task: Task): Pick<Basis, "kind" | "id"> | undefined {
    const child = this.verdictOn(task).same?.child;
    return child && { kind: this.triesAgain ? "RETRY" : "REUSE", id: child.id };
  }

  /** Whether a call that did not succeed is the same one again. It may have taken effect all the same. */
  private get triesAgain(): boolean {
    return this.kind === "RETRY" || this.kind === "STEP_BACK";
  }

  /** Until a task begins, the variables that it would read can change. */
  private verdictOn(task: Task): Verdict {
    const variables = task.variables ?? this.state.variables;
    const known = this.verdicts.get(task);
    if (known?.variables === variables) return known;
    const verdict = { ...this.judge(task), variables };
    this.verdicts.set(task, verdict);
    return verdict;
  }

  private judge(task: Task): Verdict {
    const { node, scope } = task;
    const stale = (staleness: Staleness, same?: Recording): Verdict => ({ same, staleness });
    if (this.kind === "REUSE" && belongsTo(node, this.state.directions.destination)) return stale("DESTINATION");
    const earlier = this.recordings.find(node.id, scope.iteration);
    if (earlier === undefined || earlier.ending?.isPinned) return stale("NOT_RUN_BEFORE");
    if (!hasSameShape(node, earlier)) return stale("CONFIG_CHANGED");
    if (earlier.reads !== readsOf(this.state, task)) return stale("INPUT_CHANGED");
    if (!earlier.ending || !isReusable(node, earlier.ending, this.kind)) return stale("DID_NOT_SUCCEED", earlier);
    if (earlier.child && this.isOutdated(earlier.child)) return stale("CHILD_CHANGED", earlier);
    return { same: earlier, staleness: undefined };
  }
}
