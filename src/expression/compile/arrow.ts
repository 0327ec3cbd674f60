import type { AnyNode, ArrowFunctionExpression, ObjectPattern, Pattern } from "acorn";
import { eachEntry, itemsOf, putEntry, readKey } from "../operations/access.js";
import { build, charge } from "../operations/budget.js";
import { toKey } from "../operations/convert.js";
import { type Callback, Missing, mismatch, type Value, type ValueObject } from "../operations/value.js";
import type { ExpressionScope } from "../scope.js";
import { unsupported } from "./advice.js";
import { type Context, sourceOf, staticKey } from "./context.js";

export type CallbackMaker = (scope: ExpressionScope, slots: Value[]) => Callback;
type Binder<Bound = Value> = (value: Bound, scope: ExpressionScope, slots: Value[]) => void;

const STEPS_PER_CALL = 3;

/**
 * A function lives only for the call that it is an argument of, and cannot call itself. So each parameter has one
 * fixed slot, and a call needs no environment of its own.
 */
export function compileArrow(node: ArrowFunctionExpression, context: Context): CallbackMaker {
  if (node.async) throw unsupported("async", "async");
  const outerParameters = context.parameters.length;
  const outerSteps = context.steps;
  context.usesSlots = true;
  const bind = compileItems(node.params, "the function's arguments", context);
  const body = context.compile(node.body);
  const steps = STEPS_PER_CALL + context.steps - outerSteps;
  context.parameters.length = outerParameters;
  context.steps = outerSteps;
  return (scope, slots) =>
    (...args) => {
      charge(steps);
      bind(args, scope, slots);
      return body(scope, slots);
    };
}

function compilePattern(node: Pattern, context: Context): Binder {
  context.steps++;
  switch (node.type) {
    case "Identifier": {
      const slot = context.parameters.push(node.name) - 1;
      return (value, _scope, slots) => {
        slots[slot] = value;
      };
    }
    case "AssignmentPattern": {
      const fallback = context.compile(node.right);
      const bind = compilePattern(node.left, context);
      return (value, scope, slots) => bind(value instanceof Missing ? fallback(scope, slots) : value, scope, slots);
    }
    case "ArrayPattern": {
      const bind = compileItems(node.elements, `the value for ${sourceOf(node, context)}`, context);
      const nulls = node.elements.filter((element) => element?.type !== "RestElement").map(() => null);
      return (value, scope, slots) => bind(value === null ? nulls : itemsOf(value), scope, slots);
    }
    case "ObjectPattern":
      return compileFields(node, context);
    default:
      throw unsupported(sourceOf(node, context), node.type);
  }
}

function compileItems(nodes: (Pattern | null)[], holder: string, context: Context): Binder<Value[]> {
  const binders = nodes.flatMap((node, index): Binder<Value[]>[] => {
    if (node === null) return [];
    const bind = compilePattern(node.type === "RestElement" ? node.argument : node, context);
    if (node.type === "RestElement") {
      return [
        (items, scope, slots) => {
          charge(items.length);
          bind(build(items.slice(index)), scope, slots);
        },
      ];
    }
    return [
      (items, scope, slots) =>
        bind(index < items.length ? (items[index] as Value) : readKey(items, index, holder), scope, slots),
    ];
  });
  const [only] = binders;
  if (only !== undefined && binders.length === 1) return only;
  return (items, scope, slots) => {
    for (const bind of binders) bind(items, scope, slots);
  };
}

function compileFields(node: ObjectPattern, context: Context): Binder {
  const holder = `the value for ${sourceOf(node, context)}`;
  const fields: { key: (scope: ExpressionScope, slots: Value[]) => string; bind: Binder }[] = [];
  let bindRest: Binder | undefined;
  for (const property of node.properties) {
    context.steps += 3;
    if (property.type === "RestElement") bindRest = compilePattern(property.argument, context);
    else fields.push({ key: compileKey(property, context), bind: compilePattern(property.value, context) });
  }
  return (value, scope, slots) => {
    if (value instanceof Missing) throw mismatch(value, "an object");
    const taken = fields.map((field) => {
      const key = field.key(scope, slots);
      field.bind(readKey(value, key, holder), scope, slots);
      return key;
    });
    bindRest?.(omit(value, taken), scope, slots);
  };
}

function compileKey(
  property: { key: AnyNode; computed: boolean },
  context: Context,
): (scope: ExpressionScope, slots: Value[]) => string {
  const key = staticKey(property.key, property.computed);
  if (key !== undefined) return () => key;
  const computed = context.compile(property.key);
  return (scope, slots) => toKey(computed(scope, slots));
}

function omit(source: Value, taken: string[]): ValueObject {
  const rest = build<ValueObject>({});
  if (source === null) return rest;
  eachEntry(source, (key, item) => {
    charge(6 + taken.length);
    if (!taken.includes(key)) putEntry(rest, key, item);
  });
  return rest;
}
