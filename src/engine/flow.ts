import { isLoop } from "../graph/compile-bodies.js";
import type { Body, PlanNode } from "../graph/plan.js";
import { sizeOf } from "../values/extent.js";
import type { Json } from "../values/json.js";
import type { Agenda } from "./agenda.js";
import { activeEdgeTest, decide, isFatal, skipSignalOf } from "./join.js";
import type { Entered, ExecutionFailure, Finished, RoundEnded } from "./records.js";
import type { Route } from "./route.js";
import { Loop, type Phase, Scope, Signal, Task } from "./scope.js";
import type { Session } from "./session.js";

/** A scope and all the open rounds in it, outer ones first. */
export function scopesWithin(outermost: Scope): Scope[] {
  const scopes = [outermost];
  for (const scope of scopes) {
    for (const task of scope.tasks) for (const round of task?.loop?.open.values() ?? []) scopes.push(round);
  }
  return scopes;
}

/** Makes the scope of a container's round, with nothing in it decided. */
export function addRound(loop: Loop, index: number, state: Json): Scope {
  const { node, scope: outer } = loop.task;
  const iteration = isLoop(node) ? [...outer.iteration, index] : outer.iteration;
  const item = (loop.entered.items as Json[] | undefined)?.[index] ?? null;
  const scope = new Scope(node.body as Body, iteration, { loop, index, item, state });
  loop.open.set(index, scope);
  return scope;
}

/** What makes an execution other than a plain run of all its nodes. */
export interface Steering {
  readonly route: Route | undefined;
  readonly session: Session | undefined;
}

/** How results flow through the graph: which nodes and rounds a record sets going, skips or cuts off. */
export class Flow {
  constructor(
    private readonly agenda: Agenda,
    private readonly steering: Steering,
  ) {}

  /** Decides the nodes that no edge leads to. */
  open(scope: Scope): void {
    const isTopLevel = scope.round === undefined;
    for (const node of scope.body.nodes) {
      if (node.incoming.length > 0) continue;
      const isSeed = (!isTopLevel || node.written.type === "start") && !node.written.disabled;
      this.schedule(scope, node, !isSeed ? Signal.notRun : scope.halted ? Signal.ended : Signal.active);
    }
    if (scope.remaining === 0) this.settle(scope);
  }

  finish(task: Task, record: Finished): void {
    const { scope, node } = task;
    // Halting comes first, or the slot that this task gives up would start another.
    if (isFatal(record) && record.error) {
      const { code, message, nodeId = node.id, iteration = scope.iteration } = record.error;
      this.fail(scope, { code, message, nodeId, iteration });
    }
    if (record.breaks) breakLoopAround(scope);
    this.agenda.move(task, "done");

    const isActive = this.steering.route?.assumedEdges(task) ?? activeEdgeTest(record);
    const skipped = skipSignalOf(record, task.cause);
    for (const edge of node.outgoing) {
      const { target } = edge;
      scope.signals[edge.slot] = isActive(edge) ? Signal.active : skipped;
      const arrived = (scope.arrived[target.slot] as number) + 1;
      scope.arrived[target.slot] = arrived;
      if (arrived === target.incoming.length) this.schedule(scope, target, decide(scope, target));
    }
    if (--scope.remaining === 0) this.settle(scope);
  }

  enter(task: Task, record: Entered): void {
    task.loop = new Loop(task, record);
    this.agenda.move(task, "open");
    this.openRounds(task.loop);
  }

  endRound(loop: Loop, { index, output, more, error, fatal }: RoundEnded): void {
    const { keepsResults, onRoundError } = loop.entered;
    (loop.open.get(index) as Scope).phase = "done";
    loop.open.delete(index);
    loop.more &&= more;
    if (error === undefined) loop.state = output;
    else if (fatal || onRoundError === "fail") loop.failure ??= error;
    else {
      const entry = { index, code: error.code, message: error.message };
      loop.errors.push(entry);
      loop.size += sizeOf(entry) + 1;
    }
    if (keepsResults) {
      loop.results[index] = output;
      loop.size += sizeOf(output) + 1;
    }
    this.openRounds(loop);
  }

  /** Nothing new starts in a scope or its rounds. A ready node counts as in flight: only an abort cuts it off. */
  halt(outermost: Scope, abort: boolean): void {
    const scopes = scopesWithin(outermost);
    for (const scope of scopes) scope.halted = true;
    // Those that hold no slot go first, so that none of them is given one.
    for (const scope of scopes) this.cutOff(scope, ["held", "queued", "waiting"]);
    if (abort) for (const scope of scopes) this.cutOff(scope, ["ready", "running"]);
  }

  private fail(scope: Scope, failure: ExecutionFailure): void {
    scope.failure ??= failure;
    const loop = scope.round?.loop;
    if (loop?.entered.onRoundError === "fail") loop.failure ??= failure;
    if (!scope.halted) this.halt(scope, false);
  }

  private openRounds(loop: Loop): void {
    const { task, entered } = loop;
    const count = Array.isArray(entered.items) ? entered.items.length : isLoop(task.node) ? Infinity : 1;
    const mayGoOn = loop.more && loop.failure === undefined && !task.scope.halted;
    while (mayGoOn && loop.opened < count && loop.open.size < entered.concurrency) {
      if (entered.keepsResults) loop.results.push(null);
      this.open(addRound(loop, loop.opened++, entered.items === undefined ? loop.state : null));
    }
    if (loop.open.size === 0) this.agenda.move(task, "closing");
  }

  private settle(scope: Scope): void {
    if (scope.round === undefined) return;
    scope.phase = "settled";
    this.agenda.settled.push(scope);
  }

  /** Holds the nodes that a session set going as it ran on, but that have not begun, and the one that made it pause. */
  holdBack(cause: Task | undefined): void {
    const { agenda } = this;
    if (cause) cause.isReleased = false;
    // Those that hold no slot go first, so that none of them is given one.
    for (const task of [...agenda.queued.all(), ...agenda.ready.all()]) {
      if (task.run === 0 && !task.isReleased && task.phase !== "held") agenda.move(task, "held");
    }
  }

  private schedule(scope: Scope, node: PlanNode, byEdges: Signal): void {
    const { route, session } = this.steering;
    const task = new Task(scope, node);
    scope.tasks[node.slot] = task;
    const fate = route ? route.decide(task, byEdges) : byEdges;
    if (fate !== Signal.active) this.skip(task, fate);
    else if (session?.holds(task)) this.agenda.move(task, "held");
    else this.agenda.admit(task);
  }

  private skip(task: Task, cause: Signal): void {
    task.cause = cause;
    this.agenda.move(task, "skipping");
  }

  private cutOff(scope: Scope, phases: Phase[]): void {
    for (const task of scope.tasks) {
      if (task === undefined || !phases.includes(task.phase)) continue;
      if (task.run === 0) this.skip(task, Signal.ended);
      else this.agenda.move(task, "stopping");
    }
  }
}

function breakLoopAround(scope: Scope): void {
  let loop = scope.round?.loop;
  while (loop && !isLoop(loop.task.node)) loop = loop.task.scope.round?.loop;
  if (loop) loop.more = false;
}
