import { NodeError } from "../../errors/node-error.js";
import type { Reference } from "../../expression/scope.js";
import { configSchemaOf } from "../../graph/node-registry.js";
import type { PlanNode } from "../../graph/plan.js";
import { getOwn, isObject, type Json, type JsonObject } from "../../values/json.js";
import { childOf } from "../../values/path.js";
import type { Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { NO_SECRETS, TaskView } from "../task-view.js";
import { describe, digest } from "./describe.js";

// A node run's fingerprint is its shape and what it reads. Neither is stored: they are worked out as a journal is folded.

const shapes = new WeakMap<PlanNode, string>();

function writtenOf({ written: { type, config } }: PlanNode): Json {
  return [type, config];
}

/** Its type and its config as written, less what only triggers read. */
export function shapeOf(node: PlanNode): string {
  let shape = shapes.get(node);
  if (shape === undefined) {
    const { properties = {} } = configSchemaOf(node.type);
    const fields = Object.entries(node.written.config).filter(
      ([name]) => !properties[name]?.outsideFingerprint && !properties[name]?.outsideRuns,
    );
    const guarded = node.part?.guarded;
    shape = digest(
      JSON.stringify([node.written.type, fields.sort(([a], [b]) => (a < b ? -1 : 1)), guarded && writtenOf(guarded)]),
    );
    shapes.set(node, shape);
  }
  return shape;
}

/** Whether the reference gives something else in each execution. */
export function isMomentary({ kind, name }: Reference): boolean {
  return kind === "builtin" && (name === "$now" || name === "$execution");
}

const sortedReferences = new WeakMap<PlanNode, Reference[]>();

/** Each once, and in an order that doesn't depend on that of the config's fields. */
function referencesOf(node: PlanNode): Reference[] {
  let references = sortedReferences.get(node);
  if (references === undefined) {
    const byText = new Map(node.config.references.map((reference) => [JSON.stringify(reference), reference]));
    references = [...byText.keys()].sort().map((text) => byText.get(text) as Reference);
    sortedReferences.set(node, references);
  }
  return references;
}

/** As much of the value as those keys lead to: `order.total` doesn't read the rest of `order`. */
function describeAt(whole: Json, path: readonly string[]): string {
  let value = whole;
  for (const [depth, key] of path.entries()) {
    const child = childOf(value, key);
    if (child === undefined) return `${depth}${isObject(value) ? "?" : describe(value)}`;
    value = child;
  }
  return `=${describe(value)}`;
}

function describeReads({ node }: Task, view: TaskView, variables: JsonObject): string[] {
  const parts: string[] = [];
  for (const reference of referencesOf(node)) {
    if (reference.kind === "secret" || isMomentary(reference)) continue;
    const whole = reference.kind === "node" ? view.node(reference.name) : view.builtin(reference.name);
    parts.push(describeAt(whole, reference.path));
  }
  for (const { name, wires } of node.config.fields) {
    const wire = wires.find((edge) => view.isActive(edge));
    if (wire) parts.push(`${name}<${describe(view.arrivedBy(wire))}`);
  }
  const { input, variables: names } = node.reads;
  if (input) parts.push(describe(view.input()), ...view.inputs().map(describe));
  if (names === true) parts.push(describe(variables));
  else for (const name of names ?? []) parts.push(describe(getOwn(variables, name)));
  return parts;
}

/** Stands for the values that the task reads as it begins. */
export function readsOf(state: ExecutionState, task: Task): string {
  const variables = task.variables ?? state.variables;
  try {
    return digest(describeReads(task, new TaskView(state, task, NO_SECRETS, 0, variables), variables).join("\n"));
  } catch (error) {
    if (error instanceof NodeError) return digest(`!${error.message}`);
    throw error;
  }
}
