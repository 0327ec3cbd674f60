import type { AnyNode, CallExpression, NewExpression } from "acorn";
import { CALLBACKS, FUNCTIONS, METHOD_NAMES, methodNamed, NAMESPACES } from "../library/library.js";
import { appendItems, itemsOf } from "../operations/access.js";
import { charge } from "../operations/budget.js";
import type { Value } from "../operations/value.js";
import { syntaxError } from "../refusal.js";
import type { ExpressionScope } from "../scope.js";
import { unknownCall, unsupported } from "./advice.js";
import { type CallbackMaker, compileArrow } from "./arrow.js";
import { type Context, type Evaluator, sourceOf, staticKey } from "./context.js";

export type ListEvaluator = (scope: ExpressionScope, slots: Value[]) => Value[];
export type Step = (value: Value, scope: ExpressionScope, slots: Value[]) => Value;

const STEPS_PER_CALL = 6;

/** The name of `parseInt` or `Math.max` as the library has it, known or not; undefined for anything else. */
export function globalName(node: AnyNode, context: Context): string | undefined {
  if (node.type === "Identifier") return context.parameters.includes(node.name) ? undefined : node.name;
  if (node.type !== "MemberExpression" || node.object.type !== "Identifier") return undefined;
  const namespace = node.object.name;
  if (!NAMESPACES.has(namespace) || context.parameters.includes(namespace)) return undefined;
  const key = staticKey(node.property, node.computed);
  return key === undefined ? undefined : `${namespace}.${key}`;
}

export function compileFunctionCall(node: CallExpression | NewExpression, context: Context): Evaluator {
  const callee = globalName(node.callee, context);
  if (callee === undefined) throw unsupported(`calling ${sourceOf(node.callee, context)}`, "call");
  const name = node.type === "NewExpression" ? `new ${callee}` : callee;
  const call = FUNCTIONS.get(name);
  if (call === undefined) throw unknownCall(name);
  if (name === "new Date") checkDateArguments(node.arguments);
  const { args, callback } = compileArguments(name, node.arguments, context);
  return (scope, slots) => call(args(scope, slots), callback?.(scope, slots));
}

export function compileMethodCall(name: string, node: CallExpression, selfSource: string, context: Context): Step {
  if (!METHOD_NAMES.has(name)) throw unknownCall(name);
  if (node.optional) throw syntaxError(`put the ?. before the method's name, as in value?.${name}().`);
  const method = methodNamed(name, selfSource);
  const { args, callback } = compileArguments(name, node.arguments, context);
  return (self, scope, slots) => method(self, args(scope, slots), callback?.(scope, slots));
}

/** The items of a list, or the arguments of a call. A null stands for the argument that is a function. */
export function compileItems(nodes: readonly (AnyNode | null)[], context: Context): ListEvaluator {
  const items = nodes.map((node) => ({
    isSpread: node?.type === "SpreadElement",
    evaluate: node === null ? () => null : context.compile(node.type === "SpreadElement" ? node.argument : node),
  }));
  if (!items.some((item) => item.isSpread)) return (scope, slots) => items.map((item) => item.evaluate(scope, slots));
  return (scope, slots) => {
    const values: Value[] = [];
    charge(6);
    for (const { isSpread, evaluate } of items) {
      if (isSpread) appendItems(values, itemsOf(evaluate(scope, slots)));
      else values.push(evaluate(scope, slots));
    }
    return values;
  };
}

function compileArguments(
  name: string,
  nodes: readonly AnyNode[],
  context: Context,
): { args: ListEvaluator; callback: CallbackMaker | undefined } {
  context.steps += STEPS_PER_CALL;
  const rule = CALLBACKS.get(name);
  if (rule === undefined) return { args: compileItems(nodes, context), callback: undefined };
  const given = nodes[rule.position];
  const callback = given && compileCallback(given, context);
  const mayBeAbsent = rule.otherwise === "text" || (rule.otherwise === "nothing" && given === undefined);
  if (callback === undefined && !mayBeAbsent) {
    throw syntaxError(`${name}() needs an arrow function, written in place with =>.`);
  }
  const others = nodes.map((node) => (callback !== undefined && node === given ? null : node));
  return { args: compileItems(others, context), callback };
}

function compileCallback(node: AnyNode, context: Context): CallbackMaker | undefined {
  if (node.type === "ArrowFunctionExpression") return compileArrow(node, context);
  const name = globalName(node, context) ?? "";
  const call = FUNCTIONS.get(name);
  if (call === undefined || CALLBACKS.has(name)) return undefined;
  return () =>
    (...args) => {
      charge(STEPS_PER_CALL);
      return call(args, undefined);
    };
}

function checkDateArguments(nodes: readonly AnyNode[]): void {
  if (nodes.length === 0) throw unsupported("new Date() without an argument", "Date");
  if (nodes.length > 1 || nodes[0]?.type === "SpreadElement") {
    throw syntaxError("new Date(year, month, …) depends on the time zone. Use new Date(Date.UTC(year, month, …)).");
  }
}
