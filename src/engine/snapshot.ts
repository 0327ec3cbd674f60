import type { Plan, PlanNode } from "../graph/plan.js";
import { sizeOf } from "../values/extent.js";
import type { Json } from "../values/json.js";
import { addRound, scopesWithin } from "./flow.js";
import type { Entered } from "./records.js";
import { Loop, type Scope, Task } from "./scope.js";
import type { Session } from "./session.js";
import { type ExecutionIdentity, ExecutionState } from "./state.js";

// A snapshot only saves folding a long journal from its beginning. One of another format is ignored, never migrated.

/** Raise it with any change to the fields of a state, scope, task or loop. */
export const SNAPSHOT_FORMAT = 4;

const TASK_WEIGHT = 100;

type LoopSnapshot = Omit<Loop, "task" | "open">;

interface TaskSnapshot extends Omit<Task, "scope" | "node" | "loop"> {
  slot: number;
  loop: LoopSnapshot | undefined;
}

interface ScopeSnapshot extends Pick<Scope, "arrived" | "signals" | "remaining" | "halted" | "failure" | "streamed"> {
  /** The place of its container's scope in the list, the container's slot there, its own index, and its `$state`. */
  round: [outer: number, slot: number, index: number, state: Json] | undefined;
  tasks: TaskSnapshot[];
}

interface Snapshot
  extends Pick<
    ExecutionState,
    | "input"
    | "trigger"
    | "traceparent"
    | "variables"
    | "position"
    | "seq"
    | "last"
    | "runningMs"
    | "hasChildren"
    | "directions"
    | "reached"
    | "basis"
    | "usage"
  > {
  session: Omit<Session, "decided" | "shownAsLive" | "see" | "holds"> | undefined;
  /** Outer ones first. */
  scopes: ScopeSnapshot[];
}

function saveTask({ scope: _scope, node, loop, ...fields }: Task): TaskSnapshot {
  if (loop === undefined) return { ...fields, slot: node.slot, loop };
  const { task: _task, open: _open, ...progress } = loop;
  // The loop goes on filling these two, and a value must never change once it has been measured.
  return { ...fields, slot: node.slot, loop: { ...progress, results: [...loop.results], errors: [...loop.errors] } };
}

/** Only for an execution that is WAITING or PAUSED, so that nothing is in flight or in a queue for a slot. */
export function takeSnapshot(state: ExecutionState): Json {
  const scopes = scopesWithin(state.root);
  const places = new Map(scopes.map((scope, place) => [scope, place]));
  const saveScope = ({
    round,
    arrived,
    signals,
    remaining,
    halted,
    failure,
    streamed,
    tasks,
  }: Scope): ScopeSnapshot => ({
    round: round && [places.get(round.loop.task.scope) as number, round.loop.task.node.slot, round.index, round.state],
    arrived: [...arrived],
    signals: [...signals],
    remaining,
    halted,
    failure,
    streamed: streamed && { ...streamed },
    tasks: tasks.flatMap((task) => (task ? [saveTask(task)] : [])),
  });
  const { input, trigger, variables, position, seq, last, runningMs, hasChildren, directions, reached, basis } = state;
  const { decided: _decided, shownAsLive: _shownAsLive, ...session } = state.session ?? {};
  const snapshot: Snapshot = {
    input,
    trigger,
    variables,
    position,
    seq,
    last,
    runningMs,
    hasChildren,
    directions,
    reached,
    basis,
    usage: state.usage,
    traceparent: state.traceparent,
    session: state.session && (session as Snapshot["session"]),
    scopes: scopes.map(saveScope),
  };
  return snapshot as unknown as Json;
}

function restoreTask(state: ExecutionState, scope: Scope, { slot, loop, phase, ...fields }: TaskSnapshot): void {
  const task = Object.assign(new Task(scope, scope.body.nodes[slot] as PlanNode), fields);
  scope.tasks[slot] = task;
  if (loop) {
    const copies = { results: [...loop.results], errors: [...loop.errors] };
    task.loop = Object.assign(new Loop(task, loop.entered as Entered), loop, copies);
  }
  if (phase !== "held") state.agenda.move(task, phase);
}

export function restoreSnapshot(plan: Plan, identity: ExecutionIdentity, saved: Json): ExecutionState {
  const { scopes: savedScopes, directions, session, ...fields } = saved as unknown as Snapshot;
  const state = Object.assign(new ExecutionState(plan, identity), fields);
  state.direct(directions);
  if (state.session) Object.assign(state.session, session);
  const scopes: Scope[] = [];
  for (const { round, tasks, arrived, signals, streamed, ...rest } of savedScopes) {
    const scope = round ? addRound(scopes[round[0]]?.tasks[round[1]]?.loop as Loop, round[2], round[3]) : state.root;
    scopes.push(
      Object.assign(scope, rest, {
        arrived: [...arrived],
        signals: [...signals],
        streamed: streamed && { ...streamed },
      }),
    );
    for (const task of tasks) restoreTask(state, scope, task);
  }
  // In their old order, which decides who gets a slot.
  if (state.last?.kind === "paused")
    for (const address of state.last.next) state.agenda.move(state.taskAt(address), "held");
  return state;
}

/** Roughly how much memory a state holds, in characters of JSON. */
export function weightOf(state: ExecutionState): number {
  let weight = 0;
  for (const scope of scopesWithin(state.root)) {
    for (const task of scope.tasks) weight += task ? TASK_WEIGHT + sizeOf(task.output) + (task.loop?.size ?? 0) : 1;
  }
  return weight;
}
