import type { Json } from "../values/json.js";

/** The `$` names that give a value. `$node` and `$secrets` are only ever followed by a name. */
export const BUILTIN_NAMES = [
  "$input",
  "$inputs",
  "$item",
  "$index",
  "$state",
  "$vars",
  "$trigger",
  "$execution",
  "$now",
  "$value",
  "$error",
] as const;

export type BuiltinName = (typeof BUILTIN_NAMES)[number];

/** What an expression can read. Validation has made sure that every name asked for exists. */
export interface ExpressionScope {
  node(id: string): Json;
  builtin(name: BuiltinName): Json;
  secret(name: string): string;
}

/** A name that an expression reads, with the keys written out after it: `start.user.name` has `["user", "name"]`. */
export type Reference =
  | { kind: "node"; name: string; path: string[] }
  | { kind: "builtin"; name: BuiltinName; path: string[] }
  | { kind: "secret"; name: string };

/** A parsed template or condition. Evaluating it throws a `NodeError` whose code starts with `expression.`. */
export interface Template {
  readonly references: readonly Reference[];
  evaluate(scope: ExpressionScope): Json;
}
