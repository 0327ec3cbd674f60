import type { Finished, JournalRecord } from "../../engine/records.js";
import type { Recordings } from "../../engine/reuse/recordings.js";
import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import { NodeError } from "../../errors/node-error.js";
import type { PlanNode } from "../../graph/plan.js";
import { LARGE_VALUE_SIZE, sizeOf } from "../../values/extent.js";
import type { Json, JsonObject } from "../../values/json.js";
import type { RecordedRun } from "./format.js";
import { isAnswerable, readsBesideConfig } from "./request.js";
import type { SharedValues } from "./shared-values.js";

/** A pure node's values only explain a difference. A variable that grows in each round would fill any file. */
const MAX_LARGE_RUNS = 5;

/** What a run takes in the file beside its values, roughly. */
const RUN_SIZE = 100;

/** The end of the message of a node whose `onError` failed in turn. */
const WHILE_HANDLING = / \(While handling ([\w.]+): (.*)\)$/s;

/** Folds a journal into the runs of a recording. */
export class Transcript {
  readonly runs: RecordedRun[] = [];
  /** The variables that it began with, beyond those of its document. */
  takenOver: Json | undefined;
  private readonly open = new Map<Task, RecordedRun>();
  private readonly largeRuns = new Map<PlanNode, number>();
  private order = 0;

  constructor(
    readonly state: ExecutionState,
    private readonly values: SharedValues,
    /** They know which `$now` and `$execution` a reused run saw. */
    private readonly recordings: Recordings | undefined,
  ) {}

  apply(record: JournalRecord): void {
    const task = "node" in record ? this.state.taskAt(record) : undefined;
    if (task && record.kind === "began") this.begin(task);
    else if (task && record.kind === "roundEnded") this.endRound(task, record.index);
    else if (task && record.kind === "finished") {
      if (record.run !== 0) this.finish(task, record);
      else if (record.skipReason === "EXECUTION_ENDED") this.add(task);
    }
    if (record.kind === "started" || record.kind === "admitted") this.takenOver = record.assigned ?? this.takenOver;
    this.state.apply(record);
  }

  private add({ node, scope: { iteration } }: Task): RecordedRun {
    const order = this.order++;
    const run: RecordedRun = {
      node: node.id,
      type: node.written.type,
      iteration: iteration.length > 0 ? [...iteration] : undefined,
      order: [order, order],
      status: "SKIPPED",
      // These hold their places, so that every run lists its fields in one order.
      call: undefined,
      pinned: undefined,
      input: undefined,
    };
    this.values.charge(RUN_SIZE);
    this.runs.push(run);
    return run;
  }

  private begin(task: Task): void {
    const run = this.add(task);
    this.open.set(task, run);
    try {
      const reads = isAnswerable(task.node) ? readsBesideConfig(this.state, task) : undefined;
      if (reads) run.reads = this.values.pack(reads) as JsonObject;
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
    }
  }

  private endRound(task: Task, index: number): void {
    const run = this.open.get(task) as RecordedRun;
    run.roundEnds ??= [];
    run.roundEnds[index] = this.order++;
  }

  private finish(task: Task, record: Finished): void {
    const { node } = task;
    const { status, input, output, assigned, error, details } = record;
    const run = this.open.get(task) as RecordedRun;
    this.open.delete(task);
    run.order[1] = this.order++;
    run.status = status;
    if (record.origin === "PINNED") run.pinned = true;
    else if (node.sideEffects && input !== null) run.call = true;

    const isAnswer = run.pinned || isAnswerable(node);
    const keepsLarge = isAnswer || this.mayKeep(node, [input, output, assigned ?? null]);
    const pack = (value: Json | undefined): Json | undefined =>
      value !== undefined && (keepsLarge || sizeOf(value) < LARGE_VALUE_SIZE) ? this.values.pack(value) : undefined;
    run.input = pack(input);
    run.output = pack(output);
    run.ports = record.ports;
    run.assigned = pack(assigned) as JsonObject | undefined;
    run.breaks = record.breaks;
    if (error) {
      // A test handles the node's own failure anew.
      const [, code = error.code, message = error.message] = (isAnswer && WHILE_HANDLING.exec(error.message)) || [];
      run.error = { code, message: this.values.pack(message) as string, details: pack(details) };
    }
    run.moments = this.momentsOf(task);
  }

  private mayKeep(node: PlanNode, values: Json[]): boolean {
    if (values.every((value) => sizeOf(value) < LARGE_VALUE_SIZE)) return true;
    const count = (this.largeRuns.get(node) ?? 0) + 1;
    this.largeRuns.set(node, count);
    return count <= MAX_LARGE_RUNS;
  }

  private momentsOf({ node, scope }: Task): RecordedRun["moments"] {
    const moments = this.recordings?.find(node.id, scope.iteration)?.moments;
    if (moments === undefined) return undefined;
    const entries = [...moments].map(([occasion, { at, identity }]) => [
      occasion,
      { now: new Date(at).toISOString(), execution: identity.id === this.state.identity.id ? undefined : identity },
    ]);
    return Object.fromEntries(entries);
  }
}
