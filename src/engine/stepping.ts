import { StepgraphError } from "../errors/stepgraph-error.js";
import { listNames, quote } from "../graph/diagnostic.js";
import { nodeNamed } from "../graph/node-named.js";
import type { Plan } from "../graph/plan.js";
import { exceededLimit } from "../values/extent.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { parseBreakpoint } from "./gate.js";
import type { Breakpoint, Iteration, JournalRecord } from "./records.js";
import { addressOf, type Task } from "./scope.js";
import type { ExecutionState } from "./state.js";

// The commands of a debug session. Each gives the records to write, or throws and so changes nothing.

/** The error code of an execution that its session has left by stepping back. */
export const STEPPED_BACK = "debug.stepped_back";

const MAX_VARIABLE_NAME_LENGTH = 200;

export interface NamedBreakpoint {
  nodeId: string;
  /** An expression; the session pauses only where it is true. */
  condition?: string | null;
}

export interface Move {
  /** The move is refused with CONFLICT unless this is the execution's `lastSeq`. */
  atSeq?: number;
}

export interface Step extends Move {
  /** Runs only this one of the next nodes. */
  nodeId?: string;
  /** In this round, where the node is next in several. */
  iteration?: Iteration;
}

export function checkBreakpoints(plan: Plan, breakpoints: readonly NamedBreakpoint[]): Breakpoint[] {
  return breakpoints.map(({ nodeId, condition }) => {
    const node = nodeNamed(plan, nodeId, "to break at");
    if (!condition?.trim()) return { node: node.index };
    const { problems } = parseBreakpoint(plan, node, condition);
    if (problems.length > 0) throw new StepgraphError("BAD_USER_INPUT", problems.join(" "));
    return { node: node.index, condition };
  });
}

export function checkSeq(seq: number, { atSeq }: Move): void {
  if (atSeq === undefined || atSeq === seq) return;
  throw new StepgraphError("CONFLICT", `The session has moved on: its lastSeq is ${seq}, not ${atSeq}.`);
}

function checkAtRest(state: ExecutionState, move: Move = {}): void {
  checkSeq(state.seq, move);
  if (!state.plan.runnable) {
    throw new StepgraphError("CONFLICT", "The session's version no longer fits its node types. See its diagnostics.");
  }
  if (state.status === "RUNNING") throw new StepgraphError("CONFLICT", "The session is still busy with its last step.");
}

function nextTasks(state: ExecutionState, move: Move): Task[] {
  checkAtRest(state, move);
  const held = state.agenda.held.all();
  if (held.length > 0) return held;
  throw new StepgraphError("CONFLICT", "The session has no next node yet: its last step waits for something.");
}

export function step(state: ExecutionState, at: number, request: Step = {}): JournalRecord[] {
  const { nodeId, iteration } = request;
  if (nodeId === undefined && iteration !== undefined) {
    throw new StepgraphError("BAD_USER_INPUT", "`iteration` picks a round of one node: give `nodeId` too.");
  }
  const node = nodeId === undefined ? undefined : nodeNamed(state.plan, nodeId, "to step");
  const held = nextTasks(state, request);
  if (node === undefined) return [{ kind: "stepped", at, only: undefined }];
  const round = iteration?.join();
  const task = held.find(
    (each) => each.node === node && (round === undefined || round === each.scope.iteration.join()),
  );
  if (task) return [{ kind: "stepped", at, only: addressOf(task) }];
  const next = listNames([...new Set(held.map((each) => each.node.id))]);
  const place = round ? ` in round ${round}` : "";
  throw new StepgraphError("CONFLICT", `Node ${quote(node.id)} is not next${place}. The next nodes are ${next}.`);
}

/** Runs the next nodes, and then on. While the last step still waits, it only says what follows that. */
export function continueTo(
  state: ExecutionState,
  at: number,
  breakpoints: Breakpoint[],
  move: Move = {},
): JournalRecord[] {
  checkAtRest(state, move);
  const continued: JournalRecord = { kind: "continued", at, breakpoints };
  return state.agenda.held.first() ? [{ kind: "stepped", at, only: undefined }, continued] : [continued];
}

/** Gives new breakpoints to a session that is running on. Any other gets them with its next continue. */
export function changeBreakpoints({ session }: ExecutionState, at: number, breakpoints: Breakpoint[]): JournalRecord[] {
  return session?.breakpoints ? [{ kind: "continued", at, breakpoints }] : [];
}

export function pause({ session }: ExecutionState, at: number): JournalRecord[] {
  return session?.breakpoints ? [{ kind: "caught", at, cause: { reason: "REQUESTED" } }] : [];
}

export function setVariable(
  state: ExecutionState,
  at: number,
  name: string,
  value: Json,
  limits: Limits,
): JournalRecord[] {
  if (name === "" || name.length > MAX_VARIABLE_NAME_LENGTH) {
    throw new StepgraphError("BAD_USER_INPUT", `A variable's name has 1 to ${MAX_VARIABLE_NAME_LENGTH} characters.`);
  }
  const excess = exceededLimit(value, limits);
  if (excess !== undefined) throw new StepgraphError("LIMIT_EXCEEDED", `The value ${excess}.`);
  checkAtRest(state);
  return [{ kind: "assigned", at, assigned: { [name]: value } }];
}

export function nothingToUndo(): StepgraphError {
  return new StepgraphError("CONFLICT", "The session is at its beginning: there is no step to undo.");
}

/** Ends the execution that a session is about to step back from. */
export function leaveForFork(state: ExecutionState, at: number, move: Move = {}): JournalRecord[] {
  checkAtRest(state, move);
  if (state.session?.lastStep === undefined) throw nothingToUndo();
  return [{ kind: "aborted", at, error: undefined, reason: "steppedBack" }];
}
