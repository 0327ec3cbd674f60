import type { Plan, PlanNode } from "../graph/plan.js";
import type { Json, JsonObject } from "../values/json.js";
import { Agenda } from "./agenda.js";
import { activeEdgeTest, decide, isFatal, skipSignalOf } from "./join.js";
import {
  type Aborted,
  type Address,
  type BackedOff,
  type Began,
  type Ended,
  type ExecutionMode,
  type ExecutionStatus,
  type Finished,
  isEvent,
  type JournalRecord,
  type Slept,
  type Started,
  type Stepped,
  TOP_LEVEL,
} from "./records.js";
import { Scope, Signal, Task } from "./scope.js";

export interface ExecutionIdentity {
  id: string;
  workflowId: string;
  version: number;
  mode: ExecutionMode;
}

/** The fold of a journal. It changes only in `apply`, whether the record is new or read back. */
export class ExecutionState {
  readonly root: Scope;
  readonly agenda: Agenda;
  input: Json = null;
  trigger: Json = null;
  /** Replaced on each assignment, never changed in place. */
  variables: JsonObject;
  /** The number of records applied. */
  position = 0;
  /** The number of events among them. */
  seq = 0;
  last: JournalRecord | undefined;
  aborted: Aborted | undefined;
  ended: Ended | undefined;
  /** The time spent RUNNING up to the last record; kept only where the workflow has a timeout. */
  runningMs = 0;

  constructor(
    readonly plan: Plan,
    readonly identity: ExecutionIdentity,
  ) {
    this.root = new Scope(plan.root, TOP_LEVEL);
    this.agenda = new Agenda(plan.document.settings.maxConcurrency);
    this.variables = plan.document.variables;
  }

  get status(): ExecutionStatus {
    if (this.ended) return this.ended.status;
    if (this.agenda.isBusy) return "RUNNING";
    // A session is at rest only once the record that says what comes next is written.
    if (this.identity.mode === "DEBUG" && this.last?.kind !== "paused") return "RUNNING";
    if (this.agenda.waiting > 0) return "WAITING";
    return this.agenda.held.first() ? "PAUSED" : "RUNNING";
  }

  apply(record: JournalRecord): void {
    if (this.plan.document.settings.timeoutMs !== undefined) this.countRunningTime(record);
    this.position++;
    if (isEvent(record)) this.seq++;
    this.last = record;
    this.change(record);
  }

  taskAt({ node }: Address): Task {
    const task = this.root.tasks[(this.plan.nodes[node] as PlanNode).slot];
    if (task === undefined) throw new Error(`The journal names node ${node} before it was decided.`);
    return task;
  }

  private change(record: JournalRecord): void {
    switch (record.kind) {
      case "finished":
        this.finish(record);
        break;
      case "began":
        this.begin(record);
        break;
      case "started":
        this.start(record);
        break;
      case "ended":
        this.ended = record;
        break;
      case "attempted":
        this.attempt(this.taskAt(record));
        break;
      case "slept":
      case "backedOff":
        this.suspend(record);
        break;
      case "woke":
        this.agenda.admit(this.taskAt(record));
        break;
      case "aborted":
        this.aborted = record;
        this.halt(this.root, true);
        break;
      case "stepped":
        this.step(record);
        break;
      case "recovered":
        for (const task of this.root.tasks) if (task?.phase === "running") this.agenda.admit(task);
        break;
      case "paused":
        break;
    }
  }

  private countRunningTime(record: JournalRecord): void {
    // The gap before a recovery is the time that no process was there.
    if (this.last && record.kind !== "recovered" && this.status === "RUNNING") {
      this.runningMs += record.at - this.last.at;
    }
  }

  private start({ input, trigger }: Started): void {
    this.input = input;
    this.trigger = trigger;
    const { root } = this;
    for (const node of root.body.nodes) {
      if (node.incoming.length > 0) continue;
      const isSeed = root.body.seeds.includes(node) && !node.written.disabled;
      this.schedule(root, node, isSeed ? Signal.active : Signal.notRun);
    }
  }

  private schedule(scope: Scope, node: PlanNode, fate: Signal): void {
    const task = new Task(scope, node);
    scope.tasks[node.slot] = task;
    if (fate !== Signal.active) this.skip(task, fate);
    else if (this.identity.mode === "DEBUG") this.agenda.move(task, "held");
    else this.agenda.admit(task);
  }

  private skip(task: Task, cause: Signal): void {
    task.cause = cause;
    this.agenda.move(task, "skipping");
  }

  private step({ only }: Stepped): void {
    for (const task of only ? [this.taskAt(only)] : this.agenda.held.all()) this.agenda.admit(task);
  }

  private begin(record: Began): void {
    const task = this.taskAt(record);
    task.run = this.seq;
    task.startedAt = record.at;
    task.input = record.input;
    task.variables = this.variables;
    this.attempt(task);
  }

  private attempt(task: Task): void {
    task.attempts++;
    this.agenda.move(task, "running");
  }

  private suspend(record: Slept | BackedOff): void {
    const task = this.taskAt(record);
    task.wakeAt = record.until;
    task.logs = record.logs;
    task.result = record.kind === "slept" ? record : undefined;
    if (record.kind === "backedOff") task.failures++;
    this.agenda.move(task, task.scope.halted ? "stopping" : "waiting");
  }

  private finish(record: Finished): void {
    const task = this.taskAt(record);
    const { scope, node } = task;
    task.output = record.output;
    task.gaveOutput = record.status === "SUCCEEDED" || record.ports !== undefined;
    task.input = null;
    task.variables = undefined;
    task.result = undefined;
    if (record.assigned !== undefined) this.variables = { ...this.variables, ...(record.assigned as JsonObject) };

    // Halting comes first, or the slot that this task gives up would start another.
    if (isFatal(record) && record.error) {
      scope.failure ??= { ...record.error, nodeId: node.id };
      if (!scope.halted) this.halt(scope, false);
    }
    this.agenda.move(task, "done");
    scope.remaining--;

    const isActive = activeEdgeTest(record);
    const skipped = skipSignalOf(record, task.cause);
    for (const edge of node.outgoing) {
      const { target } = edge;
      scope.signals[edge.slot] = isActive(edge) ? Signal.active : skipped;
      const arrived = (scope.arrived[target.slot] as number) + 1;
      scope.arrived[target.slot] = arrived;
      if (arrived === target.incoming.length) this.schedule(scope, target, decide(scope, target));
    }
  }

  /** A ready node counts as in flight, since ready nodes start at once: only an abort cuts it off. */
  private halt(scope: Scope, abort: boolean): void {
    scope.halted = true;
    this.cutOff(scope, ["held", "queued", "waiting"]);
    if (abort) this.cutOff(scope, ["ready", "running"]);
  }

  private cutOff(scope: Scope, phases: Task["phase"][]): void {
    for (const task of scope.tasks) {
      if (task === undefined || !phases.includes(task.phase)) continue;
      if (task.run === 0) this.skip(task, Signal.ended);
      else this.agenda.move(task, "stopping");
    }
  }
}
