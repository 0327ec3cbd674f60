import { parseJson } from "../../values/parse-json.js";
import { keysOf } from "../operations/access.js";
import { build, charge, chargeNewText } from "../operations/budget.js";
import { checkDepth, readText, toComparable, toText } from "../operations/convert.js";
import { stringify } from "../operations/result.js";
import { type Argument, isPlainObject, isTruthy, mismatch, UNDEFINED, type Value } from "../operations/value.js";
import { native } from "../refusal.js";
import type { GlobalFunction } from "./builtin.js";

const MAX_INDENT = 10;

/** The functions that turn values into text and back. */
export const ENCODING_FUNCTIONS: Record<string, GlobalFunction> = {
  String: ([value]) => toText(value),
  Boolean: ([value = null]) => isTruthy(value),
  "String.fromCharCode": fromCodes(String.fromCharCode),
  "String.fromCodePoint": fromCodes(String.fromCodePoint),
  encodeURIComponent: recoding(encodeURIComponent, 3),
  encodeURI: recoding(encodeURI, 3),
  decodeURIComponent: recoding(decodeURIComponent, 2),
  decodeURI: recoding(decodeURI, 2),
  btoa: recoding(btoa, 1),
  atob: recoding(atob, 2),
  "JSON.parse": ([source, reviver]) => {
    if (reviver !== undefined) throw mismatch(reviver, "no second argument to JSON.parse()");
    const text = readText(source);
    chargeParsing(text);
    const value = native(() => parseJson(text));
    adopt(value, 0);
    return value;
  },
  "JSON.stringify": ([value, replacer = null, indent]) => {
    if (value === undefined) throw mismatch(value, "a value");
    if (replacer !== null && replacer !== UNDEFINED) {
      throw mismatch(replacer, "null as the second argument to JSON.stringify()");
    }
    charge(20);
    return stringify(value, toIndent(indent));
  },
};

function fromCodes(convert: (code: number) => string): GlobalFunction {
  return (codes) => {
    charge(codes.length * 8);
    return native(() => codes.map((code) => convert(toComparable(code))).join(""));
  };
}

function recoding(recode: (text: string) => string, stepsPerCharacter: number): GlobalFunction {
  return ([value]) => {
    const text = toText(value);
    charge(30 + text.length * stepsPerCharacter);
    const result = native(() => recode(text));
    chargeNewText(result.length);
    return result;
  };
}

function toIndent(indent: Argument): string {
  if (indent === undefined) return "";
  if (typeof indent === "string") return readText(indent).slice(0, MAX_INDENT);
  return " ".repeat(Math.min(Math.max(toComparable(indent), 0), MAX_INDENT));
}

/** Parsing costs by the values that it makes, and `[{},{},…]` makes ten times as many as ordinary JSON of its size. */
function chargeParsing(text: string): void {
  charge(30 + text.length / 2);
  let steps = 0;
  let inString = false;
  for (let index = 0; index < text.length; index++) {
    const character = text[index];
    if (character === "\\") index++;
    else if (character === '"') inString = !inString;
    else if (inString) continue;
    else if (character === "{" || character === "[") steps += 30;
    else if (character === "," || character === ":") steps += 6;
  }
  charge(steps);
}

/** What was parsed is the expression's own, and may hold a -0 or nest too deeply. */
function adopt(value: Value, depth: number): void {
  if (Array.isArray(value)) {
    checkDepth(depth);
    for (const item of build(value)) adopt(item, depth + 1);
  } else if (isPlainObject(value)) {
    checkDepth(depth);
    for (const key of keysOf(build(value))) adopt(value[key] as Value, depth + 1);
  }
}
