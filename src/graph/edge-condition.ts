import { NodeError } from "../errors/node-error.js";
import { toNumber } from "../values/convert.js";
import { isObject, type Json, preview, toText } from "../values/json.js";
import { childOf } from "../values/path.js";
import { ValueCompiler } from "./compile-value.js";
import { listNames, quote } from "./diagnostic.js";
import type { Comparison } from "./document.js";
import type { Filler, PlanEdge } from "./plan.js";
import type { Site, Templates } from "./templates.js";

/** A canvas's form writes every value as text, so `"5"` equals 5 and `"true"` equals true. */
function isEqual(left: Json | undefined, right: Json): boolean {
  if (left === undefined || left === null || right === null) return (left ?? null) === right;
  if (typeof left !== "object" || typeof right !== "object") {
    if (typeof left === "number" || typeof right === "number") return toNumber(left) === toNumber(right);
    return typeof left !== "object" && typeof right !== "object" && String(left) === String(right);
  }
  const keys = Object.keys(right);
  const isSameShape = Array.isArray(left) === Array.isArray(right) && Object.keys(left).length === keys.length;
  return (
    isSameShape &&
    keys.every((key) => Object.hasOwn(left, key) && isEqual(childOf(left, key), childOf(right, key) as Json))
  );
}

/** As in an expression, any field of null is null, and a list or a text has a length. */
function fieldOf(value: Json | undefined, key: string): Json | undefined {
  if (value === null) return null;
  return key === "length" && (Array.isArray(value) || typeof value === "string") ? value.length : childOf(value, key);
}

/** An integer beyond 2^53 travels as text, and is still ordered as the number that it is. */
function toMagnitude(value: Json): number | bigint | undefined {
  const isLongInteger = typeof value === "string" && /^-?\d{16,1000}$/.test(value);
  return isLongInteger ? BigInt(value) : toNumber(value);
}

/** `lines[0].sku`, `lines.0.sku` and `lines[0]["sku"]` are the same. */
function pathOf(field: string | undefined): string[] {
  const steps = (field ?? "").matchAll(/\[(["']?)([^\]]*)\1\]|[^.[]+/g);
  return [...steps].map(([plain, , bracketed]) => bracketed ?? plain);
}

function compare(operator: Comparison["operator"], left: Json, right: Json, name: string): boolean {
  if (left === null) return false;
  if (operator === "contains") {
    if (Array.isArray(left)) return left.some((item) => isEqual(item, right));
    if (right === null) return false;
    return isObject(left) ? Object.hasOwn(left, toText(right)) : toText(left).includes(toText(right));
  }
  const [a, b] = [toMagnitude(left), toMagnitude(right)];
  if (a !== undefined && b !== undefined) return operator === "greater_than" ? a > b : a < b;
  if (typeof left === "string" && typeof right === "string" && a === undefined && b === undefined) {
    return operator === "greater_than" ? left > right : left < right;
  }
  const problem = `${name} is ${preview(left)}, which cannot be ordered against ${preview(right)}.`;
  throw new NodeError("expression.invalid", problem);
}

function compileComparison(edge: PlanEdge, { field, operator, value }: Comparison, fillValue?: Filler): Filler {
  const name = `In the condition of edge ${quote(edge.id)}, ${field ? quote(field) : "the output"}`;
  const path = pathOf(field);
  return (scope) => {
    const output = scope.node(edge.source.id);
    const own = field ? childOf(output, field) : undefined;
    const left = own === undefined ? path.reduce(fieldOf, output) : own;
    const right = fillValue ? fillValue(scope) : value;
    if (operator === "equals" || operator === "not_equals") return isEqual(left, right) === (operator === "equals");
    if (left !== undefined) return compare(operator, left, right, name);
    const keys = isObject(output) ? ` The output has ${listNames(Object.keys(output)) || "no keys"}.` : "";
    throw new NodeError("expression.undefined", `${name} is missing.${keys}`);
  };
}

export function compileCondition(edge: PlanEdge, templates: Templates): Filler | undefined {
  const { condition } = edge.written;
  if (condition === undefined || condition === "") return undefined;
  if (typeof condition === "boolean") return () => condition;

  const site: Site = { node: edge.source, edge, field: "condition", local: "$value" };
  const compiler = new ValueCompiler(templates, site);
  edge.references = compiler.references;
  if (typeof condition === "string") return compiler.compile(condition, [], { template: "condition" });
  templates.checkField(edge.source, [condition.field, pathOf(condition.field)[0]], site);
  return compileComparison(edge, condition, compiler.compile(condition.value, ["value"]));
}
