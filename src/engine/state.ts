import { isLoop } from "../graph/compile-bodies.js";
import type { Plan, PlanNode } from "../graph/plan.js";
import type { Wait } from "../graph/wait.js";
import type { Json, JsonObject } from "../values/json.js";
import { Agenda } from "./agenda.js";
import { type Directions, NO_DIRECTIONS } from "./directions.js";
import { Flow, scopesWithin } from "./flow.js";
import type { Past } from "./past.js";
import {
  type Aborted,
  type Address,
  type Awaited,
  assignedBy,
  type BackedOff,
  type Basis,
  type Began,
  type Delta,
  type Ended,
  type ExecutionMode,
  type ExecutionStatus,
  type Finished,
  type Iteration,
  isEvent,
  type JournalRecord,
  type Slept,
  type Started,
  type Throttled,
  TOP_LEVEL,
} from "./records.js";
import { type Route, routeOf } from "./route.js";
import { type Loop, Scope, type Task } from "./scope.js";
import { Session } from "./session.js";
import type { ModelTotal } from "./usage.js";

export interface ExecutionIdentity {
  id: string;
  workflowId: string;
  version: number;
  mode: ExecutionMode;
}

const NO_CALLS: readonly ModelTotal[] = [];

/** The fold of a journal. It changes only in `apply`, whether the record is new or read back. */
export class ExecutionState {
  readonly root: Scope;
  readonly agenda: Agenda;
  input: Json = null;
  trigger: Json = null;
  traceparent: string | undefined;
  /** Replaced on each assignment, never changed in place. */
  variables: JsonObject;
  /** The number of records applied. */
  position = 0;
  /** The number of events among them. */
  seq = 0;
  last: JournalRecord | undefined;
  /** It waits for its turn. */
  isQueued = false;
  aborted: Aborted | undefined;
  ended: Ended | undefined;
  /** The time spent RUNNING up to the last record; kept only where the workflow has a timeout. */
  runningMs = 0;
  /** Whether it may have started a child. A stop or a crash can come before the record that names one. */
  hasChildren = false;
  usage: readonly ModelTotal[] = NO_CALLS;
  directions: Directions = NO_DIRECTIONS;
  /** Which nodes take part, where not all do. */
  route: Route | undefined;
  /** What a partial run's destination gave, in the last round that it ran in. */
  reached: { iteration: Iteration; output: Json } | undefined;
  /** Only a DEBUG execution has one. */
  readonly session: Session | undefined;
  basis: Basis | undefined;
  /** The results of its basis. They are no part of the fold: whoever drives the state supplies them. */
  past: Past | undefined;
  private readonly flow: Flow;

  constructor(
    readonly plan: Plan,
    readonly identity: ExecutionIdentity,
  ) {
    this.root = new Scope(plan.root, TOP_LEVEL);
    this.agenda = new Agenda(plan.document.settings.maxConcurrency);
    this.session = identity.mode === "DEBUG" ? new Session() : undefined;
    this.flow = new Flow(this.agenda, this);
    this.variables = plan.document.variables;
  }

  get status(): ExecutionStatus {
    if (this.ended) return this.ended.status;
    if (this.isQueued) return "QUEUED";
    if (this.agenda.isBusy) return "RUNNING";
    // A session is at rest only once the record that says what comes next is written.
    if (this.session && this.last?.kind !== "paused") return "RUNNING";
    if (this.agenda.waiting > 0) return "WAITING";
    return this.agenda.held.first() ? "PAUSED" : "RUNNING";
  }

  apply(record: JournalRecord): void {
    if (this.plan.document.settings.timeoutMs !== undefined) this.countRunningTime(record);
    this.session?.see(record, this);
    this.position++;
    if (isEvent(record)) this.seq++;
    this.last = record;
    const assigned = assignedBy(record);
    if (assigned !== undefined) this.variables = { ...this.variables, ...(assigned as JsonObject) };
    this.change(record);
  }

  direct(directions: Directions): void {
    this.directions = directions;
    this.route = routeOf(this.plan, directions);
  }

  taskAt({ node: index, iteration }: Address): Task {
    const node = this.plan.nodes[index] as PlanNode;
    const task = this.scopeOf(node, iteration)?.tasks[node.slot];
    if (task === undefined) throw new Error(`The journal names node ${index} before it was decided.`);
    return task;
  }

  private scopeOf(node: PlanNode, iteration: Iteration): Scope | undefined {
    let scope: Scope | undefined = this.root;
    let depth = 0;
    for (const container of node.containers) {
      scope = scope?.tasks[container.slot]?.loop?.open.get(isLoop(container) ? (iteration[depth++] as number) : 0);
    }
    return scope;
  }

  private change(record: JournalRecord): void {
    const { flow, agenda } = this;
    switch (record.kind) {
      case "finished":
        this.finish(record);
        break;
      case "began":
        this.begin(record);
        break;
      case "delta":
        this.extendText(record);
        break;
      case "used":
        this.usage = record.totals;
        break;
      case "roundEnded":
        flow.endRound(this.taskAt(record).loop as Loop, record);
        break;
      case "started":
        this.start(record);
        break;
      case "admitted":
        this.admit();
        break;
      case "ended":
        this.ended = record;
        break;
      case "entered":
        flow.enter(this.taskAt(record), record);
        break;
      case "attempted":
        this.attempt(this.taskAt(record));
        break;
      case "slept":
      case "backedOff":
      case "throttled":
      case "awaited":
      case "asked":
        this.suspend(record);
        break;
      case "woke":
        agenda.admit(this.taskAt(record));
        break;
      case "aborted":
        this.aborted = record;
        flow.halt(this.root, true);
        if (this.isQueued) this.admit();
        break;
      case "stepped":
        for (const task of record.only ? [this.taskAt(record.only)] : agenda.held.all()) {
          task.isReleased = true;
          agenda.admit(task);
        }
        break;
      case "caught":
        flow.holdBack(record.cause.at && this.taskAt(record.cause.at));
        break;
      case "forked":
        this.fork(record.basis);
        break;
      case "recovered":
        for (const task of scopesWithin(this.root).flatMap((scope) => scope.tasks)) {
          if (task?.phase === "running") agenda.admit(task);
        }
        break;
      case "paused":
      case "continued":
      case "assigned":
        break;
    }
  }

  private countRunningTime(record: JournalRecord): void {
    // The gap before a recovery is the time that no process was there.
    if (this.last && record.kind !== "recovered" && this.status === "RUNNING") {
      this.runningMs += record.at - this.last.at;
    }
  }

  private start(record: Started): void {
    this.input = record.input;
    this.trigger = record.trigger;
    this.traceparent = record.traceparent;
    if (record.directions !== undefined) this.direct(record.directions as Directions);
    this.basis = this.directions.basis;
    this.isQueued = true;
    if (!record.queued) this.admit();
  }

  /** The questions and children that it waited for were the other execution's, so their nodes begin again. */
  private fork(basis: Basis): void {
    this.basis = basis;
    for (const task of [...this.agenda.outside.values()]) {
      this.agenda.admit(task);
      task.wait = undefined;
    }
  }

  private admit(): void {
    this.isQueued = false;
    this.flow.open(this.root);
  }

  private begin(record: Began): void {
    const task = this.taskAt(record);
    task.run = this.seq;
    task.startedAt = record.at;
    task.input = record.input;
    task.key = record.key;
    task.variables = this.variables;
    this.hasChildren ||= task.node.written.type === "subworkflow";
    this.attempt(task);
  }

  private attempt(task: Task): void {
    task.attempts++;
    this.agenda.move(task, "running");
  }

  private extendText({ of, attempt, text }: Delta): void {
    const node = this.plan.nodes[of.node] as PlanNode;
    const scope = this.scopeOf(node, of.iteration) as Scope;
    scope.streamed ??= {};
    const before = scope.streamed[node.slot];
    scope.streamed[node.slot] = { attempt, text: before?.attempt === attempt ? before.text + text : text };
  }

  private suspend(record: Slept | BackedOff | Throttled | Awaited): void {
    const task = this.taskAt(record);
    // It may be waiting already: a child that fails, or a question that expires, can lead to a back-off.
    this.agenda.move(task, "running");
    task.wakeAt = record.until;
    task.wait = "wait" in record ? (record.wait as Wait) : undefined;
    this.hasChildren ||= task.wait?.kind === "child";
    task.result = record.kind === "slept" ? record : undefined;
    task.turn = record.kind === "throttled" ? record.turn : undefined;
    if (record.kind === "throttled") task.attempts--;
    else task.logs = record.logs;
    if (record.kind === "backedOff") task.failures++;
    this.agenda.move(task, task.scope.halted ? "stopping" : "waiting");
  }

  private finish(record: Finished): void {
    const task = this.taskAt(record);
    task.output = record.output;
    task.gaveOutput = record.status === "SUCCEEDED" || record.ports !== undefined;
    if (task.gaveOutput && task.node.index === this.directions.destination) this.reach(record);
    this.flow.finish(task, record);
    task.input = null;
    task.variables = undefined;
    task.result = undefined;
    task.wait = undefined;
    task.loop = undefined;
    delete task.scope.streamed?.[task.node.slot];
  }

  private reach({ iteration, output }: Finished): void {
    const earlier = this.reached?.iteration ?? iteration;
    const depth = iteration.findIndex((index, at) => index !== earlier[at]);
    if (depth === -1 || (iteration[depth] as number) > (earlier[depth] as number)) this.reached = { iteration, output };
  }
}
