import {
  type Callback,
  DateValue,
  describe,
  isPlainObject,
  Missing,
  mismatch,
  SetValue,
  UNDEFINED,
  type Value,
} from "../operations/value.js";
import { invalid, shorten } from "../refusal.js";
import { type GlobalFunction, type Method, type Methods, tableOf } from "./builtin.js";
import { COLLECTION_FUNCTIONS, OBJECT_METHODS, SET_METHODS } from "./collections.js";
import { DATE_FUNCTIONS, DATE_METHODS } from "./dates.js";
import { ENCODING_FUNCTIONS } from "./encodings.js";
import { ITERATING_METHODS, LIST_METHODS } from "./lists.js";
import { NUMBER_CONSTANTS, NUMBER_FUNCTIONS, NUMBER_METHODS } from "./numbers.js";
import { PATTERN_METHODS, REGEX_METHODS } from "./patterns.js";
import { RegexValue } from "./regex.js";
import { STRING_METHODS } from "./strings.js";

/** By their full names: `parseInt`, `Math.max`, `new Date`. */
export const FUNCTIONS = tableOf<GlobalFunction>(
  NUMBER_FUNCTIONS,
  COLLECTION_FUNCTIONS,
  ENCODING_FUNCTIONS,
  DATE_FUNCTIONS,
);

export const CONSTANTS = tableOf<Value>(NUMBER_CONSTANTS, { undefined: UNDEFINED });

export const NAMESPACES: ReadonlySet<string> = new Set(["Math", "JSON", "Object", "Array", "Number", "String", "Date"]);

export interface CallbackRule {
  /** Which argument is the function. */
  position: number;
  /** What may stand there instead. */
  otherwise?: "nothing" | "text";
}

export const CALLBACKS = tableOf<CallbackRule>(
  Object.fromEntries(Object.keys(ITERATING_METHODS).map((name) => [name, { position: 0 }])),
  {
    sort: { position: 0, otherwise: "nothing" },
    toSorted: { position: 0, otherwise: "nothing" },
    replace: { position: 1, otherwise: "text" },
    replaceAll: { position: 1, otherwise: "text" },
    "Array.from": { position: 1, otherwise: "nothing" },
    "Object.groupBy": { position: 1 },
  },
);

const iterating: Methods<Value[]> = {};
for (const [name, method] of Object.entries(ITERATING_METHODS)) {
  iterating[name] = (list, args, callback) => method(list, callback as Callback, args);
}

const TABLES = {
  text: tableOf(STRING_METHODS, PATTERN_METHODS),
  list: tableOf(LIST_METHODS, iterating),
  number: tableOf(NUMBER_METHODS),
  boolean: tableOf<Method<boolean>>({ toString: (value: boolean) => String(value) }),
  object: tableOf(OBJECT_METHODS),
  date: tableOf(DATE_METHODS),
  set: tableOf(SET_METHODS),
  regex: tableOf(REGEX_METHODS),
};

export const METHOD_NAMES: ReadonlySet<string> = new Set(Object.values(TABLES).flatMap((table) => [...table.keys()]));

/** Picks the method by the type of the value, from our tables: nothing is ever looked up on the value itself. */
export function methodNamed(name: string, selfSource: string): Method<Value> {
  const text = TABLES.text.get(name);
  const list = TABLES.list.get(name);
  const number = TABLES.number.get(name);
  const boolean = TABLES.boolean.get(name);
  const object = TABLES.object.get(name);
  const date = TABLES.date.get(name);
  const set = TABLES.set.get(name);
  const regex = TABLES.regex.get(name);
  return (self, args, callback) => {
    if (text && typeof self === "string") return text(self, args, callback);
    if (list && Array.isArray(self)) return list(self, args, callback);
    if (number && typeof self === "number") return number(self, args, callback);
    if (boolean && typeof self === "boolean") return boolean(self, args, callback);
    if (object && isPlainObject(self)) return object(self, args, callback);
    if (date && self instanceof DateValue) return date(self, args, callback);
    if (set && self instanceof SetValue) return set(self, args, callback);
    if (regex && self instanceof RegexValue) return regex(self, args, callback);
    if (self instanceof Missing) throw mismatch(self, "a value");
    const advice = self === null ? ` Write ?.${name}() to get null instead.` : "";
    throw invalid(`${shorten(selfSource)} is ${describe(self)}, which has no method ${name}().${advice}`);
  };
}
