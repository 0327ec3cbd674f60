import type { Task } from "../../engine/scope.js";
import type { ExecutionState } from "../../engine/state.js";
import { NO_SECRETS, TaskView } from "../../engine/task-view.js";
import { NodeError } from "../../errors/node-error.js";
import type { Filler, PlanNode } from "../../graph/plan.js";
import { getOwn, type Json, type JsonObject, setOwn } from "../../values/json.js";
import { Masker } from "../run/masker.js";
import { MASK } from "./format.js";

/** All that a node is given. */
export type Request = { input: Json; reads?: JsonObject };

/** Whether a test may take the node's result from the recording. */
export function isAnswerable({ sideEffects, type, body, config }: PlanNode): boolean {
  // What a deferred field reads is in no request.
  return !body && (sideEffects || (type.varies === true && config.deferred.size === 0));
}

/** What the node's type reads beside its config. Throws the `NodeError` of a wire that brings nothing. */
export function readsBesideConfig(state: ExecutionState, task: Task): JsonObject | undefined {
  const { input, variables: names } = task.node.reads;
  if (!input && names === undefined) return undefined;
  const { variables } = state;
  const reads: JsonObject = {};
  if (input) reads.$input = new TaskView(state, task, NO_SECRETS, 0, variables).input();
  if (names === true) reads.$vars = variables;
  else if (names) reads.$vars = Object.fromEntries(names.map((name) => [name, getOwn(variables, name) ?? null]));
  return reads;
}

/** A URL takes no mask for its host, port or beginning. One of these is then filled in, and masked afterwards. */
const DUMMIES = ["731904628517394", "https://731904628517394.invalid/"];

function fillMasked(state: ExecutionState, task: Task, fill: Filler): Json {
  const view = new TaskView(state, task, NO_SECRETS, 0, state.variables);
  let refusal: unknown;
  for (const secret of [MASK, ...DUMMIES]) {
    view.secret = (): string => secret;
    try {
      return secret === MASK ? fill(view) : new Masker([secret]).value(fill(view));
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      refusal ??= error;
    }
  }
  throw refusal;
}

/** What the task would be given if it began now, with secrets masked; or why it can't be filled in. */
export function requestOf(state: ExecutionState, task: Task): Request | NodeError {
  const view = new TaskView(state, task, NO_SECRETS, 0, state.variables);
  const { fields, readsSecrets } = task.node.config;
  try {
    const input: JsonObject = readsSecrets ? {} : view.fillConfig();
    for (const { name, wires, fill } of readsSecrets ? fields : []) {
      const wire = wires.find((edge) => view.isActive(edge));
      if (wire) setOwn(input, name, view.arrivedBy(wire));
      else if (fill) setOwn(input, name, fillMasked(state, task, fill));
    }
    const reads = isAnswerable(task.node) ? readsBesideConfig(state, task) : undefined;
    return reads ? { input, reads } : { input };
  } catch (error) {
    if (error instanceof NodeError) return error;
    throw error;
  }
}
