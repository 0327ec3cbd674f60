import type { Json, JsonObject } from "./json.js";

const LARGEST_EXACT = 2 ** 53;
const LARGEST_EXACT_DIGITS = String(LARGEST_EXACT);
const BACKSLASH = 0x5c;
/** Twice the highest limit on nesting that can be set. */
const HOPELESS_DEPTH = 2000;
/** A shorter text is cheap to parse, however it nests. */
const LONG_TEXT = 1024 * 1024;

/**
 * `JSON.parse`, except that an integer beyond 2^53 is kept as its digits in a string, and a number too large for a
 * double is refused. Throws a `SyntaxError`. The caller checks the depth: far past any limit, parts may be left empty.
 */
export function parseJson(given: string): Json {
  const text = given.length > LONG_TEXT ? blankHopelessDepths(given) : given;
  const value: Json = JSON.parse(text);
  // Looking at the parsed numbers is cheaper than scanning the text, and digits inside strings raise no false alarm.
  return holdsLargeNumber(value) ? JSON.parse(quoteLargeIntegers(text)) : value;
}

/** Undefined for text that `parseJson` refuses. */
export function tryParseJson(text: string): Json | undefined {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** Whether a run of digits, with or without a minus sign, is an integer beyond 2^53. */
export function isLargeInteger(text: string): boolean {
  if (text.length < LARGEST_EXACT_DIGITS.length) return false;
  const digits = /^-?([1-9]\d*)$/.exec(text)?.[1] ?? "";
  return digits.length === LARGEST_EXACT_DIGITS.length
    ? digits > LARGEST_EXACT_DIGITS
    : digits.length > LARGEST_EXACT_DIGITS.length;
}

/**
 * Megabytes of brackets would fill the heap before their depth could be refused. What is left is still too deep for
 * every limit, and the blanks keep the positions of syntax errors.
 */
function blankHopelessDepths(text: string): string {
  let kept = "";
  let copied = 0;
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') {
      at = (endOfString(text, at) || text.length) - 1;
    } else if ((character === "[" || character === "{") && ++depth === HOPELESS_DEPTH) {
      kept += text.slice(copied, at + 1);
      copied = at + 1;
    } else if ((character === "]" || character === "}") && depth-- === HOPELESS_DEPTH) {
      kept += " ".repeat(at - copied);
      copied = at;
    }
  }
  return depth < HOPELESS_DEPTH ? kept + text.slice(copied) : kept;
}

function holdsLargeNumber(root: Json): boolean {
  const pending: (Json[] | JsonObject)[] = [];
  const inspect = (value: Json | undefined): boolean => {
    if (typeof value === "number") return Math.abs(value) >= LARGEST_EXACT;
    if (typeof value === "object" && value !== null) pending.push(value);
    return false;
  };
  if (inspect(root)) return true;
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (Array.isArray(next)) {
      if (next.some(inspect)) return true;
    } else {
      for (const key in next) if (inspect(next[key])) return true;
    }
  }
  return false;
}

/** The text is known to be valid JSON, so outside strings a digit or a minus sign can only begin a number. */
function quoteLargeIntegers(text: string): string {
  const token = /"|[-\d][-+.\deE]*/g;
  let quoted = "";
  let copied = 0;
  for (let match = token.exec(text); match !== null; match = token.exec(text)) {
    const [found] = match;
    if (found === '"') {
      token.lastIndex = endOfString(text, match.index);
    } else if (isLargeInteger(found)) {
      quoted += `${text.slice(copied, match.index)}"${found}"`;
      copied = token.lastIndex;
    } else if (!Number.isFinite(Number(found))) {
      throw new SyntaxError(
        `The number at position ${match.index} is too large; write it in quotes to keep it as text`,
      );
    }
  }
  return quoted + text.slice(copied);
}

/** 0 if it has no end. A regular expression for a whole string would overflow its stack on one with millions of escapes. */
function endOfString(text: string, opening: number): number {
  let quote = opening;
  let backslashes: number;
  do {
    quote = text.indexOf('"', quote + 1);
    backslashes = 0;
    while (text.charCodeAt(quote - 1 - backslashes) === BACKSLASH) backslashes++;
  } while (backslashes % 2 === 1);
  return quote + 1;
}
