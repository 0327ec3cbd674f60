import { Conclusion } from "../engine/conclusion.js";
import type { JournalRecord } from "../engine/records.js";
import { interpret } from "../engine/resume.js";
import type { ExecutionState } from "../engine/state.js";
import * as stepping from "../engine/stepping.js";
import { NodeError } from "../errors/node-error.js";
import { StepgraphError } from "../errors/stepgraph-error.js";
import { quote } from "../graph/diagnostic.js";
import type { Wait } from "../graph/wait.js";
import { digestOf } from "../store/ids.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { now } from "./clock.js";
import type { Runner } from "./run/runner.js";

export type SessionCommand =
  | { kind: "step"; step: stepping.Step }
  | { kind: "continue"; breakpoints: stepping.NamedBreakpoint[]; atSeq?: number }
  | { kind: "pause" }
  | { kind: "setBreakpoints"; breakpoints: stepping.NamedBreakpoint[] }
  | { kind: "setVariable"; name: string; value: Json }
  | { kind: "leave"; atSeq?: number };

/** Gives a node run what it waits for, if it still does. `source` is a child's id, or the digest of an event's key. */
type Delivery = { kind: "deliver"; run: number; source: string; payload: Json };

/** `by` is the id of the actor who gives it. */
type Answer = { kind: "answer"; run: number; answer: Json; by: string };

/** Something that an execution is told from outside. It is JSON, so that it can be stored for another instance. */
export type Command = { kind: "stop" } | Answer | Delivery | SessionCommand;

/** Whether it only finishes what has begun, and changes nothing when it is repeated. */
export function isFollowThrough({ kind }: Command): boolean {
  return kind === "stop" || kind === "deliver";
}

export function notOpen(): StepgraphError {
  return new StepgraphError("CONFLICT", "The question is no longer open: it was answered, expired or was stopped.");
}

function takeAnswer(runner: Runner, { run, answer, by }: Answer, limits: Limits): void {
  const { state } = runner;
  const task = state.agenda.outside.get(run);
  const at = now();
  if (task?.wait?.kind !== "question" || (task.wakeAt ?? Infinity) <= at) throw notOpen();
  if (task.wait.answerers && !task.wait.answerers.includes(by)) {
    throw new StepgraphError("FORBIDDEN", `The question names who may answer it, and ${quote(by)} is not among them.`);
  }
  if (!state.plan.runnable) {
    throw new StepgraphError("CONFLICT", "The execution's version no longer fits its node types. See its diagnostics.");
  }
  try {
    runner.write(new Conclusion(state, task, limits, at, task.logs).ofResult(interpret(task, runner.mask(answer), by)));
  } catch (error) {
    throw error instanceof NodeError ? new StepgraphError("BAD_USER_INPUT", error.message) : error;
  }
}

/** An execution that can't go on here looks for it later. */
function deliver(runner: Runner, { run, source, payload }: Delivery): void {
  if (!runner.state.plan.runnable) return;
  const isAwaited = (wait: Wait): boolean =>
    wait.kind === "child" ? wait.executionId === source : wait.kind === "event" && digestOf(wait.key) === source;
  runner.deliver(run, isAwaited, payload);
}

function recordsOf(state: ExecutionState, command: SessionCommand, limits: Limits): JournalRecord[] {
  const at = now();
  switch (command.kind) {
    case "step":
      return stepping.step(state, at, command.step);
    case "continue":
      return stepping.continueTo(state, at, stepping.checkBreakpoints(state.plan, command.breakpoints), command);
    case "pause":
      return stepping.pause(state, at);
    case "setBreakpoints":
      return stepping.changeBreakpoints(state, at, stepping.checkBreakpoints(state.plan, command.breakpoints));
    case "setVariable":
      return stepping.setVariable(state, at, command.name, command.value, limits);
    case "leave":
      return stepping.leaveForFork(state, at, command);
  }
}

/** Writes the command's records, or throws and writes nothing. */
export function perform(runner: Runner, command: Command, limits: Limits): void {
  if (command.kind === "stop") runner.stop();
  else if (command.kind === "answer") takeAnswer(runner, command, limits);
  else if (command.kind === "deliver") deliver(runner, command);
  else for (const record of recordsOf(runner.state, command, limits)) runner.write(record);
}
