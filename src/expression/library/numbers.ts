import { charge } from "../operations/budget.js";
import { chargeNumberText, readText, toNumber, toPosition } from "../operations/convert.js";
import type { Value } from "../operations/value.js";
import { native } from "../refusal.js";
import type { GlobalFunction, Method, Methods } from "./builtin.js";
import { numberFormat } from "./locale.js";

export const NUMBER_METHODS: Methods<number> = {
  toFixed: formatting((number, [digits]) => number.toFixed(toPosition(digits))),
  toPrecision: formatting((number, [digits]) => number.toPrecision(toPosition(digits))),
  toExponential: formatting((number, [digits]) => number.toExponential(toPosition(digits))),
  toString: formatting((number, [radix]) => number.toString(toPosition(radix))),
  toLocaleString: formatting((number, [locale, options]) => {
    charge(60);
    return numberFormat(locale, options).format(number);
  }),
};

const MATH_OF_ONE = [
  ...["abs", "sign", "ceil", "floor", "round", "trunc", "fround", "sqrt", "cbrt"],
  ...["exp", "expm1", "log", "log2", "log10", "log1p"],
  ...["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"],
] as const;

const parseInteger: GlobalFunction = ([text, radix]) => Number.parseInt(readDigits(text), toPosition(radix));
const parseDecimal: GlobalFunction = ([text]) => Number.parseFloat(readDigits(text));

export const NUMBER_FUNCTIONS: Record<string, GlobalFunction> = {
  Number: ([value]) => toNumber(value),
  parseInt: parseInteger,
  parseFloat: parseDecimal,
  isNaN: ([value]) => Number.isNaN(toNumber(value)),
  isFinite: ([value]) => Number.isFinite(toNumber(value)),
  "Number.parseInt": parseInteger,
  "Number.parseFloat": parseDecimal,
  "Number.isNaN": ([value]) => Number.isNaN(value),
  "Number.isFinite": ([value]) => Number.isFinite(value),
  "Number.isInteger": ([value]) => Number.isInteger(value),
  "Number.isSafeInteger": ([value]) => Number.isSafeInteger(value),
  "Math.pow": ([base, exponent]) => toNumber(base) ** toNumber(exponent),
  "Math.atan2": ([y, x]) => Math.atan2(toNumber(y), toNumber(x)),
  // Folded, since a long list spread into one call would overflow the stack.
  "Math.min": folding(Math.min, Number.POSITIVE_INFINITY),
  "Math.max": folding(Math.max, Number.NEGATIVE_INFINITY),
  "Math.hypot": folding(Math.hypot, 0),
  ...Object.fromEntries(MATH_OF_ONE.map((name) => [`Math.${name}`, ofOneNumber(Math[name])])),
};

export const NUMBER_CONSTANTS: Record<string, number> = {
  NaN: Number.NaN,
  Infinity: Number.POSITIVE_INFINITY,
  ...Object.fromEntries(
    (["PI", "E", "LN2", "LN10", "LOG2E", "LOG10E", "SQRT2", "SQRT1_2"] as const).map((name) => [
      `Math.${name}`,
      Math[name],
    ]),
  ),
  "Number.EPSILON": Number.EPSILON,
  "Number.MAX_SAFE_INTEGER": Number.MAX_SAFE_INTEGER,
  "Number.MIN_SAFE_INTEGER": Number.MIN_SAFE_INTEGER,
  "Number.MAX_VALUE": Number.MAX_VALUE,
  "Number.MIN_VALUE": Number.MIN_VALUE,
  "Number.POSITIVE_INFINITY": Number.POSITIVE_INFINITY,
  "Number.NEGATIVE_INFINITY": Number.NEGATIVE_INFINITY,
};

function formatting(format: (number: number, args: Value[]) => string): Method<number> {
  return (number, args) => {
    chargeNumberText(number);
    const text = native(() => format(number, args));
    // Many digits, or those of an extreme number, are worked out with big integers.
    const isExtreme = number !== 0 && Math.abs(Math.log10(Math.abs(number))) > 20;
    charge(text.length * (isExtreme ? 40 : 3));
    return text;
  };
}

function ofOneNumber(compute: (number: number) => number): GlobalFunction {
  return ([value]) => {
    charge(10);
    return compute(toNumber(value));
  };
}

function folding(combine: (left: number, right: number) => number, initial: number): GlobalFunction {
  return (args) => {
    charge(args.length * 2);
    return args.reduce<number>((result, value) => combine(result, toNumber(value)), initial);
  };
}

function readDigits(value: Value | undefined): string {
  const text = readText(value);
  charge(8 + text.length / 4);
  return text;
}
