import { NodeError } from "../errors/node-error.js";
import type { Template } from "../expression/scope.js";
import { type ParsedAt, parseAt } from "../graph/parse-at.js";
import type { Plan, PlanNode } from "../graph/plan.js";
import type { Breakpoint, PauseCause, Paused } from "./records.js";
import { addressOf, type Task } from "./scope.js";
import type { Session } from "./session.js";
import { standInFor } from "./stand-in.js";
import type { ExecutionState } from "./state.js";
import { NO_SECRETS, TaskView } from "./task-view.js";

export function parseBreakpoint(plan: Plan, node: PlanNode, condition: string): ParsedAt {
  return parseAt(plan, node, condition, "condition", "the breakpoint's condition");
}

/** By node; undefined stands for a breakpoint without a condition. */
type Conditions = Map<number, (Template | undefined)[]>;

const parsed = new WeakMap<Breakpoint[], Conditions>();

function conditionsOf(plan: Plan, breakpoints: Breakpoint[]): Conditions {
  let conditions = parsed.get(breakpoints);
  if (conditions) return conditions;
  conditions = new Map();
  for (const { node, condition } of breakpoints) {
    const template =
      condition === undefined ? undefined : parseBreakpoint(plan, plan.nodes[node] as PlanNode, condition).template;
    if (!conditions.has(node)) conditions.set(node, []);
    conditions.get(node)?.push(template);
  }
  parsed.set(breakpoints, conditions);
  return conditions;
}

/** Whether running the task would reach the outside world. */
function isLive(state: ExecutionState, task: Task): boolean {
  return task.node.sideEffects && standInFor(state, task) === undefined;
}

function causeBefore(state: ExecutionState, task: Task, conditions: Conditions, now: number): PauseCause | undefined {
  if (task.run !== 0 || task.isReleased || (task.phase !== "ready" && task.phase !== "queued")) return undefined;
  for (const condition of conditions.get(task.node.index) ?? []) {
    const cause: PauseCause = { reason: "BREAKPOINT", at: addressOf(task) };
    try {
      if (condition?.evaluate(new TaskView(state, task, NO_SECRETS, now, state.variables)) ?? true) return cause;
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      // Running past it would hide the very round that the user looks for.
      return { ...cause, problem: error.message };
    }
  }
  return lackOfRecording(state, task);
}

function lackOfRecording(state: ExecutionState, task: Task): PauseCause | undefined {
  const isReplay = state.directions.basis?.kind === "REPLAY";
  return isReplay && isLive(state, task) ? { reason: "UNRECORDED", at: addressOf(task) } : undefined;
}

/**
 * Why a session must pause now, if it must. A node is looked at when it becomes ready, and again just before it
 * begins, since another may have changed a variable in between.
 */
export function findCauseToPause(state: ExecutionState, session: Session, now: number): PauseCause | undefined {
  const first = state.agenda.ready.first();
  // It was let run as one with a recording, which a node of the same step may have outdated.
  if (first?.isReleased && first.run === 0 && !session.shownAsLive.has(first)) {
    const cause = lackOfRecording(state, first);
    if (cause) return cause;
  }
  if (session.breakpoints === undefined) return undefined;
  const conditions = conditionsOf(state.plan, session.breakpoints);
  for (const task of session.decided) {
    const cause = causeBefore(state, task, conditions, now);
    if (cause) return cause;
  }
  return first && !session.decided.includes(first) ? causeBefore(state, first, conditions, now) : undefined;
}

export function pausedRecord(state: ExecutionState, { cause }: Session, at: number): Paused {
  const next = state.agenda.held
    .all()
    .map((task) => (isLive(state, task) ? { ...addressOf(task), isLive: true as const } : addressOf(task)));
  return { kind: "paused", at, next, cause };
}
