import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { NodeError } from "../../errors/node-error.js";
import type { Reference } from "../../expression/scope.js";
import { configSchemaOf } from "../../graph/node-registry.js";
import type { PlanNode } from "../../graph/plan.js";
import { LARGE_VALUE_SIZE, sizeOf } from "../../values/extent.js";
import { getOwn, isObject, type Json, type JsonObject } from "../../values/json.js";
import { childOf } from "../../values/path.js";
import type { Task } from "../scope.js";
import type { ExecutionState } from "../state.js";
import { NO_SECRETS, TaskView } from "../task-view.js";

// A node run's fingerprint is its shape and what it reads. Neither is stored: they are worked out as a journal is folded.

/** Texts up to this long are their own digest. */
const SHORT_TEXT = 64;

function digest(text: string): string {
  return text.length <= SHORT_TEXT ? text : `#${createHash("sha256").update(text).digest("base64url")}`;
}

const largeObjects = new WeakMap<object, string>();
const largeTexts = new LRUCache<string, string>({ max: 16, ttl: 10_000, ttlAutopurge: true });

/** A text that stands for the value. A large one is hashed once, however often it is read or wrapped. */
function describe(value: Json | undefined): string {
  if (value === undefined) return "?";
  if (sizeOf(value) < LARGE_VALUE_SIZE) return JSON.stringify(value);
  if (typeof value === "string") {
    const known = largeTexts.get(value) ?? digest(JSON.stringify(value));
    largeTexts.set(value, known);
    return known;
  }
  const container = value as Json[] | JsonObject;
  const known = largeObjects.get(container) ?? digest(describeParts(container));
  largeObjects.set(container, known);
  return known;
}

function describeParts(container: Json[] | JsonObject): string {
  if (Object.values(container).every((part) => sizeOf(part) < LARGE_VALUE_SIZE)) return JSON.stringify(container);
  if (Array.isArray(container)) return `[${container.map(describe).join()}]`;
  return `{${Object.entries(container).map(([key, part]) => `${JSON.stringify(key)}:${describe(part)}`)}}`;
}

const shapes = new WeakMap<PlanNode, string>();

/** Its type and its config as written, less what only triggers read. */
export function shapeOf(node: PlanNode): string {
  let shape = shapes.get(node);
  if (shape === undefined) {
    const { properties = {} } = configSchemaOf(node.type);
    const fields = Object.entries(node.written.config).filter(([name]) => !properties[name]?.outsideRuns);
    shape = digest(JSON.stringify([node.written.type, fields.sort(([a], [b]) => (a < b ? -1 : 1))]));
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
