import type { AnyNode } from "acorn";
import type { Value } from "../operations/value.js";
import type { ExpressionScope, Reference } from "../scope.js";

/** A compiled piece of an expression. `slots` holds the parameters of the arrow functions around it. */
export type Evaluator = (scope: ExpressionScope, slots: Value[]) => Value;

/** The state of compiling one expression. */
export interface Context {
  /** The text that the nodes' positions refer to. */
  readonly text: string;
  readonly references: Reference[];
  /** The parameters in reach, outermost first. A name's position is its slot. */
  readonly parameters: string[];
  usesSlots: boolean;
  /** The price of what has been compiled so far. An arrow function charges its body's share at each call. */
  steps: number;
  depth: number;
  compile(node: AnyNode): Evaluator;
}

export function sourceOf(node: AnyNode, context: Context): string {
  return context.text.slice(node.start, node.end);
}

/** The key of `a.b`, `a["b"]`, `a[0]`, `{ b: 1 }` or `{ "b": 1 }`; undefined where it has to be computed. */
export function staticKey(key: AnyNode, computed: boolean): string | undefined {
  if (key.type === "Identifier") return computed ? undefined : key.name;
  if (key.type !== "Literal") return undefined;
  return typeof key.value === "string" || typeof key.value === "number" ? String(key.value) : undefined;
}
