import { belongsTo } from "../../graph/parts.js";
import type { PlanNode } from "../../graph/plan.js";
import type { Wait } from "../../graph/wait.js";
import { sizeOf } from "../../values/extent.js";
import type { JsonObject } from "../../values/json.js";
import type { Occasion } from "../past.js";
import { assignedBy, type Began, type Finished, isFirstRound, type JournalRecord } from "../records.js";
import { Signal, type Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { isMomentary, readsOf, shapeOf } from "./fingerprint.js";
import { type Ending, keyOf, type Recording, Recordings, type Summary } from "./recordings.js";
import { hasSameShape, isReusable, runsAnew } from "./rule.js";

/** In characters of JSON. Beyond this, large results are read again when they are reused. */
const MAX_WEIGHT_AT_HAND = 64 * 1024 * 1024;
const RECORDING_WEIGHT = 400;

/** Reads a record again. */
export type Reload = () => Promise<JournalRecord>;

export function readsMoment({ config, laterReferences, outgoing }: PlanNode): boolean {
  return (
    config.references.some(isMomentary) ||
    laterReferences.some(isMomentary) ||
    outgoing.some(({ references }) => references.some(isMomentary))
  );
}

function failedAfterwards({ outgoing }: PlanNode, { error }: Finished): boolean {
  if (error?.code === "node.output") return true;
  return error?.code.startsWith("expression.") === true && outgoing.some(({ condition }) => condition !== undefined);
}

/** Folds a journal, and notes each node run's fingerprint and outcome on the way. */
export class Recorder {
  /** Roughly how much memory the recordings hold. */
  weight = 0;
  private readonly runs = new Map<string, Recording>();
  private readonly open = new Map<Task, Recording>();
  /** The runs that stand for the basis's at their place, if their fingerprints agree. */
  private readonly heirs = new Set<Recording>();
  private readonly passedBy = new Set<string>();
  /** The nodes outside its route, of which the basis knows better whether its branches led past them. */
  private readonly leftOut = new Set<string>();
  private takenOver: JsonObject | undefined;

  constructor(readonly state: ExecutionState) {}

  /** With `reload`, it need not keep the record's values. */
  apply(record: JournalRecord, reload?: Reload): void {
    const { state } = this;
    const isAtOnce = record.kind === "finished" && state.last?.kind === "began" && record.run === state.seq;
    const task = "node" in record ? state.taskAt(record) : undefined;
    state.apply(record);
    if (record.kind === "started" || record.kind === "admitted") {
      this.takenOver = (assignedBy(record) as JsonObject | undefined) ?? this.takenOver;
    } else if (record.kind === "forked") {
      for (const run of this.runs.values()) this.heirs.add(run);
    }
    if (task && record.kind === "began") this.begin(task, record);
    else if (task && record.kind === "finished" && record.run === 0) this.noteSkip(task);
    const run = task && this.open.get(task);
    if (!task || !run) return;

    if (record.kind === "finished") this.finish(task, run, record, isAtOnce, reload);
    else if (record.kind === "entered") this.noteMoment(run, "entered", record.at);
    else if (record.kind === "roundEnded" && !record.error) this.noteMoment(run, record.index, record.at);
    else if (record.kind === "asked") run.wasAsked = true;
    else if (record.kind === "awaited") this.noteWait(run, record.wait as Wait);
  }

  /** Its runs, and those of its basis at the places where it has none. Call it once, after the last record. */
  onto(basis: Recordings | undefined): Recordings {
    const runs = new Map(basis?.entries());
    const firstOrder = basis?.nextOrder ?? 0;
    for (const [key, run] of this.runs) {
      const earlier = runs.get(key);
      if (run.order !== undefined) run.order += firstOrder;
      const isSame = earlier?.shape === run.shape && earlier.reads === run.reads;
      if (earlier && isSame && this.wasCutOffReusing(run, earlier)) continue;
      runs.set(key, earlier && isSame && this.heirs.has(run) ? inherit(run, earlier) : run);
    }
    for (const id of basis?.summary.passedBy ?? []) if (this.leftOut.has(id)) this.passedBy.add(id);
    return new Recordings(runs, firstOrder + this.state.position + 1, this.summary());
  }

  /** Whether the run never got to give the earlier one's result, which therefore keeps its place. */
  private wasCutOffReusing({ nodeId, ending, child }: Recording, earlier: Recording): boolean {
    const { plan, basis, directions } = this.state;
    if ((ending && ending.status !== "STOPPED") || child || !basis || !earlier.ending) return false;
    const node = plan.nodesById.get(nodeId) as PlanNode;
    if (node.body || belongsTo(node, directions.destination) || earlier.ending.isPinned) return false;
    return hasSameShape(node, earlier) && isReusable(node, earlier.ending, basis.kind);
  }

  private summary(): Summary {
    const { input, trigger, variables, session, directions, plan } = this.state;
    const [destinationId, entryId] = [directions.destination, directions.entry].map((index) =>
      index === undefined ? undefined : plan.nodes[index]?.id,
    );
    const { takenOver, passedBy } = this;
    return { input, trigger, takenOver, passedBy, variables, lastStep: session?.lastStep, destinationId, entryId };
  }

  private begin(task: Task, { at, iteration, key }: Began): void {
    const { state } = this;
    const { node } = task;
    // What was given before an entry came from no run of this node as it is now. The basis's run keeps the place.
    if (state.route?.isOutside(node, task.scope) && state.directions.given?.[node.index]) return;
    const { id } = state.identity;
    const run: Recording = {
      nodeId: node.id,
      iteration,
      executionId: id,
      shape: shapeOf(node),
      reads: readsOf(state, task),
      outputs: node.written.outputs,
      idempotencyKey: key ?? `${id}-${task.run}`,
      moments: readsMoment(node) ? new Map() : undefined,
      variables: isFirstRound(iteration) ? state.variables : undefined,
      child: undefined,
      wasAsked: false,
      ending: undefined,
      position: state.position,
      order: undefined,
    };
    this.noteMoment(run, "began", at);
    this.runs.set(keyOf(node.id, iteration), run);
    this.open.set(task, run);
    this.weight += RECORDING_WEIGHT;
    if (key !== undefined || (node.body && !belongsTo(node, state.directions.destination))) this.heirs.add(run);
    if (run.moments && runsAnew(node, state.basis?.kind)) this.heirs.add(run);
  }

  private finish(task: Task, run: Recording, record: Finished, isAtOnce: boolean, reload?: Reload): void {
    const { status, ports, error, origin, input, output, assigned = null, details = null } = record;
    const weight = sizeOf(input) + sizeOf(output) + sizeOf(assigned) + sizeOf(details);
    const isKept = reload === undefined || this.weight + weight <= MAX_WEIGHT_AT_HAND;
    if (isKept) this.weight += weight;
    run.ending = {
      status,
      ports,
      code: error?.code,
      failedAfterwards: failedAfterwards(task.node, record),
      isPinned: origin === "PINNED",
      record: isKept ? record : (reload as Ending["record"]),
    };
    run.position = this.state.position;
    run.order = isAtOnce ? undefined : run.position;
    if (status === "SUCCEEDED" || ports) this.noteMoment(run, "ended", record.at);
    if (origin === "REUSED") this.heirs.add(run);
    if (origin === "REUSED" && status === "FAILED") run.ending.failedAfterwards = true;
    this.open.delete(task);
  }

  private noteSkip({ node, scope, cause }: Task): void {
    if (!isFirstRound(scope.iteration)) return;
    if (this.state.route?.isOutside(node, scope)) this.leftOut.add(node.id);
    else if (cause < Signal.ended) this.passedBy.add(node.id);
  }

  private noteMoment({ moments }: Recording, occasion: Occasion, at: number): void {
    moments?.set(occasion, { at, identity: this.state.identity });
  }

  private noteWait(run: Recording, wait: Wait): void {
    if (wait.kind === "child") run.child = { id: wait.executionId, named: wait.named };
  }
}

/** A run that repeats an earlier one has that one's time, key and child. A result that it reused stays reusable. */
function inherit(run: Recording, earlier: Recording): Recording {
  const isSpoilt = run.ending === undefined || run.ending.failedAfterwards;
  return {
    ...run,
    idempotencyKey: earlier.idempotencyKey,
    moments: run.moments && new Map([...run.moments, ...(earlier.moments ?? [])]),
    child: run.child ?? earlier.child,
    wasAsked: run.wasAsked || earlier.wasAsked,
    ...(isSpoilt && earlier.ending && { ending: earlier.ending, outputs: earlier.outputs }),
  };
}
