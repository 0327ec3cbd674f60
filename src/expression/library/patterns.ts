import { MATCH_FIELDS, putEntry } from "../operations/access.js";
import { build, charge, chargePeek, joinTexts } from "../operations/budget.js";
import { readText, toComparable, toText } from "../operations/convert.js";
import { type Argument, type Callback, Missing, mismatch, type Value, type ValueObject } from "../operations/value.js";
import { invalid } from "../refusal.js";
import type { Methods } from "./builtin.js";
import { RegexValue } from "./regex.js";
import { type Match, matchesOfText } from "./search.js";

type Pattern = string | RegexValue;
type Replacer = (match: Match) => string;

const NO_GROUPS = new Missing(() => "the regular expression has no named groups.");
const UNMATCHED_GROUP = new Missing(() => "a group took no part in the match. Give a default with ??.");

/** The methods of text that take a text or a regular expression to look for. */
export const PATTERN_METHODS: Methods<string> = {
  split: (text, [separator, limit]) => {
    const most = limit === undefined ? Number.POSITIVE_INFINITY : toComparable(limit) >>> 0;
    const pieces = separator === undefined ? [text] : split(text, toPattern(separator), most);
    if (pieces.length > most) pieces.length = most;
    return build(pieces);
  },
  replace: (text, [wanted, replacement], callback) => {
    const pattern = toPattern(wanted);
    const all = typeof pattern !== "string" && pattern.isGlobal;
    return replace(text, pattern, toReplacer(text, pattern, replacement, callback), all);
  },
  replaceAll: (text, [wanted, replacement], callback) => {
    const pattern = toPattern(wanted);
    if (typeof pattern !== "string") requireGlobal(pattern, "replaceAll");
    return replace(text, pattern, toReplacer(text, pattern, replacement, callback), true);
  },
  match: (text, [pattern]) => {
    const regex = toRegex(pattern);
    if (!regex.isGlobal) return firstMatch(regex, text);
    const found = Array.from(regex.matches(text), (match) => text.slice(match.start, match.end));
    return found.length === 0 ? null : build(found);
  },
  matchAll: (text, [pattern]) => {
    const regex = toRegex(pattern);
    requireGlobal(regex, "matchAll");
    return build(Array.from(regex.matches(text), (match) => toMatchList(regex, text, match)));
  },
  search: (text, [pattern]) => {
    const [match] = toRegex(pattern).matches(text);
    return match?.start ?? -1;
  },
};

export const REGEX_METHODS: Methods<RegexValue> = {
  test: (regex, [text]) => regex.test(toText(text)),
  exec: (regex, [text]) => firstMatch(regex, toText(text)),
};

function toPattern(value: Argument): Pattern {
  return value instanceof RegexValue ? value : readText(value);
}

function toRegex(value: Argument): RegexValue {
  if (value instanceof RegexValue) return value;
  throw mismatch(value, "a regular expression such as /\\d+/");
}

function requireGlobal(regex: RegexValue, method: string): void {
  if (!regex.isGlobal) throw invalid(`${method}() needs the flag g on its regular expression.`);
}

function matchesOf(text: string, pattern: Pattern): Iterable<Match> {
  return typeof pattern === "string" ? matchesOfText(text, pattern) : pattern.matches(text);
}

function groupValues(match: Match): Value[] {
  return match.groups.map((group) => group ?? UNMATCHED_GROUP);
}

function namedGroups(regex: RegexValue, match: Match): Value {
  if (regex.names.size === 0) return NO_GROUPS;
  const groups = build<ValueObject>({});
  for (const [name, number] of regex.names) putEntry(groups, name, match.groups[number - 1] ?? UNMATCHED_GROUP);
  return groups;
}

function toMatchList(regex: RegexValue, text: string, match: Match): Value[] {
  charge(60);
  const list = build([text.slice(match.start, match.end), ...groupValues(match)]);
  MATCH_FIELDS.set(list, { index: match.start, input: text, groups: namedGroups(regex, match) });
  return list;
}

function firstMatch(regex: RegexValue, text: string): Value {
  const [match] = regex.matches(text);
  return match === undefined ? null : toMatchList(regex, text, match);
}

function split(text: string, separator: Pattern, most: number): Value[] {
  if (separator === "") {
    chargePeek(text);
    charge(Math.min(text.length, most) * 2);
    return text.slice(0, most).split("");
  }
  if (text === "") return typeof separator !== "string" && separator.test("") ? [] : [""];
  const pieces: Value[] = [];
  let from = 0;
  for (const match of matchesOf(text, separator)) {
    if (pieces.length >= most || match.start === text.length) break;
    if (match.end === from) continue;
    charge(4);
    pieces.push(text.slice(from, match.start));
    if (match.groups.length > 0) pieces.push(...groupValues(match));
    from = match.end;
  }
  pieces.push(text.slice(from));
  return pieces;
}

function replace(text: string, pattern: Pattern, replacer: Replacer, all: boolean): string {
  let result = "";
  let from = 0;
  for (const match of matchesOf(text, pattern)) {
    result = joinTexts(result, text.slice(from, match.start) + replacer(match));
    from = match.end;
    if (!all) break;
  }
  return joinTexts(result, text.slice(from));
}

function toReplacer(text: string, pattern: Pattern, replacement: Argument, callback: Callback | undefined): Replacer {
  if (callback !== undefined) {
    return (match) => {
      const named = typeof pattern !== "string" && pattern.names.size > 0 ? [namedGroups(pattern, match)] : [];
      charge(12);
      return toText(callback(text.slice(match.start, match.end), ...groupValues(match), match.start, text, ...named));
    };
  }
  const template = readText(replacement);
  if (!template.includes("$")) return () => template;
  const names = typeof pattern === "string" ? new Map<string, number>() : pattern.names;
  return (match) => substitute(template, text, match, names);
}

/** Fills in `$&`, `$1`, `$<name>` and the like. */
function substitute(template: string, text: string, match: Match, names: ReadonlyMap<string, number>): string {
  charge(10 + template.length);
  const fill = (token: string): string => {
    if (token === "$$") return "$";
    if (token === "$&") return text.slice(match.start, match.end);
    if (token === "$`") return text.slice(0, match.start);
    if (token === "$'") return text.slice(match.end);
    if (token[1] === "<") return match.groups[(names.get(token.slice(2, -1)) ?? 0) - 1] ?? "";
    // With fewer than twelve groups, `$12` is the first group and a "2".
    const digits = Number(token.slice(1)) > match.groups.length ? 1 : 2;
    const group = match.groups[Number(token.slice(1, 1 + digits)) - 1];
    return group === undefined ? token : (group ?? "") + token.slice(1 + digits);
  };
  const tokens = names.size > 0 ? /(\$(?:[$&`']|\d\d?|<[^<>]*>))/ : /(\$(?:[$&`']|\d\d?))/;
  return template.split(tokens).reduce((result, piece, index) => {
    charge(6);
    return joinTexts(result, index % 2 === 1 ? fill(piece) : piece);
  }, "");
}
