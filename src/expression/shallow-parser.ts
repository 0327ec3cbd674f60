import { Parser } from "acorn";
import { syntaxError } from "./refusal.js";

/** A bracket counts four times, so this allows 200 of them, and takes about half of the stack. */
const MAX_RECURSION = 800;

/** Each of acorn's recursions goes through one of these. */
const RECURSIVE_METHODS = [
  "parseMaybeAssign",
  "parseMaybeUnary",
  "parseExprSubscripts",
  "parseExprAtom",
  "parseExprOp",
  "parseStatement",
  "parseBindingAtom",
  "regexp_disjunction",
];

type Method = (this: ShallowParser, ...parameters: unknown[]) => unknown;

/**
 * Refuses deep nesting before the stack runs out. Catching that is not enough: V8 ends the process if it has to compile
 * one of acorn's regular expressions at that moment.
 */
export class ShallowParser extends Parser {
  recursion = 0;
}

const methods = ShallowParser.prototype as unknown as Record<string, Method>;
for (const name of RECURSIVE_METHODS) {
  const original = methods[name] as Method;
  methods[name] = function (...parameters): unknown {
    if (++this.recursion > MAX_RECURSION) throw syntaxError("it nests too deeply. Split it over several nodes.");
    const result = original.apply(this, parameters);
    this.recursion--;
    return result;
  };
}
