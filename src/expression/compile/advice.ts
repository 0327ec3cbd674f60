import { FUNCTIONS, METHOD_NAMES } from "../library/library.js";
import { type Refusal, shorten, syntaxError } from "../refusal.js";

const USE_NOW = "Expressions never read the clock. Use Date.parse($now) or new Date($now).";
const CHANGES_NOTHING = "Expressions never change a value.";

/** What to write instead of JavaScript that people reach for, by its syntax node, operator or name. */
const ADVICE = new Map<string, string>([
  ["AssignmentExpression", `${CHANGES_NOTHING} To compare, use ===.`],
  ["UpdateExpression", `${CHANGES_NOTHING} Use + 1 or - 1.`],
  ["ArrowFunctionExpression", "A function can only be the argument of a method such as map() or filter()."],
  ["FunctionExpression", "Use an arrow function, as in list.map(item => item.name)."],
  [
    "BlockStatement",
    "An arrow function's body is one expression. Put an object in brackets: item => ({ id: item.id }).",
  ],
  ["SequenceExpression", "Write one expression, or a list: [a, b]."],
  ["ThisExpression", "Start from a node's id, or from $input."],
  ["delete", `${CHANGES_NOTHING} Use Object.entries(), filter() and Object.fromEntries().`],
  ["instanceof", "Use typeof or Array.isArray()."],
  ["void", "Use null."],
  ["Date.now", USE_NOW],
  ["Date", USE_NOW],
  ["Math.random", "An expression gives the same result every time."],
  ["Array", "Use Array.from({ length: 3 }, (_, i) => i)."],
  ["new Array", "Use Array.from({ length: 3 }, (_, i) => i)."],
  ["new RegExp", "Write a literal such as /\\d+/, or use includes() or replaceAll() with text."],
  ["new Map", "Use an object: Object.fromEntries() or Object.groupBy()."],
  ["push", `${CHANGES_NOTHING} Use [...list, item].`],
  ["unshift", `${CHANGES_NOTHING} Use [item, ...list].`],
  ["pop", `${CHANGES_NOTHING} Use at(-1).`],
  ["shift", `${CHANGES_NOTHING} Use at(0).`],
  ["splice", `${CHANGES_NOTHING} Use toSpliced().`],
  ["forEach", "Use map()."],
  ["length", "Write .length without brackets."],
  ["contains", "Use includes()."],
]);

/** `what` is the piece as the expression has it; `topic` is its key in the advice. */
export function unsupported(what: string, topic: string): Refusal {
  const advice = ADVICE.get(topic) ?? "See docs/expressions.md for what they can use.";
  return syntaxError(`${shorten(what)} is not available in expressions. ${advice}`);
}

export function unknownCall(name: string): Refusal {
  const spellings = [name.toLowerCase(), name.replace(/^get/, "getUTC").toLowerCase()];
  const meant = [...METHOD_NAMES, ...FUNCTIONS.keys()].find(
    (known) => known !== name && spellings.includes(known.toLowerCase()),
  );
  if (meant === undefined) return unsupported(`${name}()`, name);
  return syntaxError(`${name}() is not available in expressions. Use ${meant}().`);
}
