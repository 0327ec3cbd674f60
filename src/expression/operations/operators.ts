import { findKey, toLookupKey } from "./access.js";
import { chargeText, joinTexts } from "./budget.js";
import { toComparable, toNumber, toText } from "./convert.js";
import { isNullish, isPlainObject, isTruthy, Missing, mismatch, notFinite, type Value } from "./value.js";

type BinaryOperator = (left: Value, right: Value) => Value;

export const BINARY_OPERATORS: Partial<Record<string, BinaryOperator>> = {
  "+": add,
  "-": (left, right) => toNumber(left) - toNumber(right),
  "*": (left, right) => toNumber(left) * toNumber(right),
  "/": (left, right) => toNumber(left) / toNumber(right),
  "%": (left, right) => toNumber(left) % toNumber(right),
  "**": (left, right) => toNumber(left) ** toNumber(right),
  "&": (left, right) => toComparable(left) & toComparable(right),
  "|": (left, right) => toComparable(left) | toComparable(right),
  "^": (left, right) => toComparable(left) ^ toComparable(right),
  "<<": (left, right) => toComparable(left) << toComparable(right),
  ">>": (left, right) => toComparable(left) >> toComparable(right),
  ">>>": (left, right) => toComparable(left) >>> toComparable(right),
  "<": (left, right) => compare(left, right) < 0,
  "<=": (left, right) => compare(left, right) <= 0,
  ">": (left, right) => compare(left, right) > 0,
  ">=": (left, right) => compare(left, right) >= 0,
  "===": strictEquals,
  "!==": (left, right) => !strictEquals(left, right),
  "==": looseEquals,
  "!=": (left, right) => !looseEquals(left, right),
  in: hasKey,
};

export const UNARY_OPERATORS: Partial<Record<string, (operand: Value) => Value>> = {
  "!": (operand) => !isTruthy(operand),
  "-": (operand) => -toNumber(operand),
  "+": toNumber,
  "~": (operand) => ~toComparable(operand),
  typeof: (operand) => (operand instanceof Missing ? "undefined" : typeof operand),
};

function add(left: Value, right: Value): Value {
  if (typeof left === "number" && typeof right === "number") return left + right;
  if (typeof left === "string" || typeof right === "string") return joinTexts(toText(left), toText(right));
  return toAddend(left) + toAddend(right);
}

/** JavaScript would add lists and dates as text. */
function toAddend(value: Value): number {
  if (typeof value !== "object" || value === null) return toNumber(value);
  throw mismatch(value, "a number or text beside +", "Join lists with .concat(), and add to a date's .getTime().");
}

export function compare(left: Value, right: Value): number {
  if (typeof left === "string" && typeof right === "string") {
    chargeText(left.length + right.length);
    return left < right ? -1 : Number(left > right);
  }
  const first = toComparable(left);
  const second = toComparable(right);
  return first < second ? -1 : Number(first > second);
}

/** Lists and objects are compared by identity, as in JavaScript, so equality never walks a value. */
export function strictEquals(left: Value, right: Value): boolean {
  if (typeof left === "string" && typeof right === "string") {
    if (left.length === right.length) chargeText(left.length);
    return left === right;
  }
  if (Number.isNaN(left) || Number.isNaN(right)) throw notFinite(Number.NaN);
  return left === right || (left instanceof Missing && right instanceof Missing);
}

function looseEquals(left: Value, right: Value): boolean {
  if (isNullish(left) && isNullish(right)) return true;
  if (typeof left === typeof right || isNullish(left) || isNullish(right)) return strictEquals(left, right);
  for (const operand of [left, right]) {
    if (typeof operand === "object") throw mismatch(operand, "text, a number or a boolean beside ==");
    if (Number.isNaN(operand)) throw notFinite(Number.NaN);
  }
  return toNumber(left) === toNumber(right);
}

function hasKey(key: Value, holder: Value): boolean {
  if (!isPlainObject(holder) && !Array.isArray(holder)) {
    throw mismatch(holder, 'an object after "in"', "To look inside text, use .includes().");
  }
  return findKey(holder, toLookupKey(key)) !== undefined;
}
