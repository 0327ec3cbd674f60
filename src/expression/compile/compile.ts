import type { AnyNode, Literal, LogicalExpression, ObjectExpression, TemplateLiteral } from "acorn";
import { isLargeInteger } from "../../values/parse-json.js";
import { RegexValue } from "../library/regex.js";
import { addEntry, copyEntries, putEntry } from "../operations/access.js";
import { build, joinTexts } from "../operations/budget.js";
import { toText } from "../operations/convert.js";
import { BINARY_OPERATORS, UNARY_OPERATORS } from "../operations/operators.js";
import { isNullish, isTruthy, type Value, type ValueObject } from "../operations/value.js";
import { shorten, syntaxError } from "../refusal.js";
import type { ExpressionScope, Reference } from "../scope.js";
import { unsupported } from "./advice.js";
import { compileFunctionCall, compileItems } from "./call.js";
import { compileChain } from "./chain.js";
import { type Context, type Evaluator, sourceOf, staticKey } from "./context.js";

const MAX_DEPTH = 250;

/** Compiles a syntax tree into closures, and adds the names that it reads to `references`. */
export function compileExpression(root: AnyNode, text: string, references: Reference[]): Evaluator {
  const context: Context = {
    text,
    references,
    parameters: [],
    usesSlots: false,
    steps: 0,
    depth: 0,
    compile(node): Evaluator {
      if (++context.depth > MAX_DEPTH) {
        throw syntaxError(`it nests deeper than ${MAX_DEPTH} levels. Split it over several nodes.`);
      }
      context.steps++;
      const evaluator = compileNode(node, context);
      context.depth--;
      return evaluator;
    },
  };
  const evaluate = context.compile(root);
  // Slots of its own for each evaluation, so that no value outlives it.
  return context.usesSlots ? (scope) => evaluate(scope, []) : evaluate;
}

function compileNode(node: AnyNode, context: Context): Evaluator {
  switch (node.type) {
    case "Literal": {
      const value = literalValue(node);
      return () => value;
    }
    case "Identifier":
    case "MemberExpression":
    case "CallExpression":
      return compileChain(node, context);
    case "ChainExpression":
      return compileChain(node.expression, context);
    case "NewExpression":
      return compileFunctionCall(node, context);
    case "TemplateLiteral":
      return compileTemplateLiteral(node, context);
    case "ArrayExpression": {
      if (node.elements.includes(null))
        throw syntaxError("the list has an empty place. Remove a comma, or write null.");
      const items = compileItems(node.elements, context);
      return (scope, slots) => build(items(scope, slots));
    }
    case "ObjectExpression":
      return compileObject(node, context);
    case "UnaryExpression": {
      const operate = UNARY_OPERATORS[node.operator];
      if (operate === undefined) throw unsupported(node.operator, node.operator);
      const operand = context.compile(node.argument);
      return (scope, slots) => operate(operand(scope, slots));
    }
    case "BinaryExpression": {
      const operate = BINARY_OPERATORS[node.operator];
      if (operate === undefined) throw unsupported(node.operator, node.operator);
      // A remainder or a power of extreme numbers takes as long as many additions.
      if (node.operator === "%" || node.operator === "**") context.steps += 30;
      const left = context.compile(node.left);
      const right = context.compile(node.right);
      return (scope, slots) => operate(left(scope, slots), right(scope, slots));
    }
    case "LogicalExpression":
      return compileLogical(node, context);
    case "ConditionalExpression": {
      const test = context.compile(node.test);
      const consequent = context.compile(node.consequent);
      const alternate = context.compile(node.alternate);
      return (scope, slots) => (isTruthy(test(scope, slots)) ? consequent(scope, slots) : alternate(scope, slots));
    }
    default:
      throw unsupported(sourceOf(node, context), node.type);
  }
}

function literalValue({ value, regex, bigint, raw = "" }: Literal): Value {
  if (regex !== undefined) return new RegexValue(regex.pattern, regex.flags);
  if (bigint !== undefined || isLargeInteger(raw)) {
    const digits = shorten(bigint ?? raw);
    throw syntaxError(`${shorten(raw)} cannot be a number here. Integers beyond 2^53 are text: write "${digits}".`);
  }
  return value as Value;
}

function compileTemplateLiteral(node: TemplateLiteral, context: Context): Evaluator {
  const [head = "", ...texts] = node.quasis.map((quasi) => quasi.value.cooked ?? "");
  const parts = node.expressions.map((part, index) => ({ evaluate: context.compile(part), after: texts[index] ?? "" }));
  return (scope, slots) => {
    let text = head;
    for (const { evaluate, after } of parts) text = joinTexts(joinTexts(text, toText(evaluate(scope, slots))), after);
    return text;
  };
}

function compileLogical(node: LogicalExpression, context: Context): Evaluator {
  const left = context.compile(node.left);
  const right = context.compile(node.right);
  const needsRight = { "&&": isTruthy, "||": isFalsy, "??": isNullish }[node.operator];
  return (scope, slots) => {
    const value = left(scope, slots);
    return needsRight(value) ? right(scope, slots) : value;
  };
}

function isFalsy(value: Value): boolean {
  return !isTruthy(value);
}

type Filler = (object: ValueObject, scope: ExpressionScope, slots: Value[]) => void;

function compileObject(node: ObjectExpression, context: Context): Evaluator {
  const fillers = node.properties.map((property): Filler => {
    if (property.type === "SpreadElement") {
      const source = context.compile(property.argument);
      return (object, scope, slots) => copyEntries(object, source(scope, slots));
    }
    context.steps += 4;
    const key = staticKey(property.key, property.computed);
    if (key !== undefined) {
      const value = context.compile(property.value);
      return (object, scope, slots) => putEntry(object, key, value(scope, slots));
    }
    // An object with a key never seen before needs a new shape too.
    context.steps += 50;
    const computed = context.compile(property.key);
    const value = context.compile(property.value);
    return (object, scope, slots) => addEntry(object, computed(scope, slots), value(scope, slots));
  });
  return (scope, slots) => {
    const object = build<ValueObject>({});
    for (const fill of fillers) fill(object, scope, slots);
    return object;
  };
}
