import fc from "fast-check";
import { expect, test } from "vitest";
import { NodeError } from "../../src/errors/node-error.js";
import { CONSTANTS, FUNCTIONS, METHOD_NAMES } from "../../src/expression/library/library.js";
import { parseCondition, parseKeyTemplate, parseTemplate, parseUrlTemplate } from "../../src/expression/template.js";
import { seeded } from "../support/fuzz.js";
import { deepFreeze, evaluate, javaScriptResult, scopeOf } from "./evaluation.js";
import { randomExpression, randomValues } from "./random-expressions.js";

const CODES = ["syntax", "unknown_reference", "undefined", "invalid", "limit"].map((kind) => `expression.${kind}`);

function outcomeOf(action) {
  try {
    return { value: action() };
  } catch (error) {
    if (error instanceof NodeError && CODES.includes(error.code)) return { code: error.code };
    throw error;
  }
}

function isJson(value) {
  if (typeof value === "number") return Number.isFinite(value) && !Object.is(value, -0);
  if (typeof value !== "object" || value === null)
    return value === null || ["string", "boolean"].includes(typeof value);
  const prototype = Array.isArray(value) ? Array.prototype : Object.prototype;
  const items = Array.isArray(value) ? [...value] : Object.values(value);
  return Object.getPrototypeOf(value) === prototype && items.every(isJson);
}

test("a random expression over random JSON gives JavaScript's result, or a stated refusal", () => {
  const numRuns = 10_000;
  let results = 0;
  fc.assert(
    fc.property(randomExpression, randomValues, (expression, values) => {
      const { value, code } = outcomeOf(() => evaluate(expression, deepFreeze(values)));
      if (code !== undefined) {
        expect(["expression.undefined", "expression.invalid", "expression.limit"]).toContain(code);
        return;
      }
      results++;
      expect(isJson(value)).toBe(true);
      expect(JSON.stringify(value)).toBe(javaScriptResult(expression, values));
    }),
    seeded(1, numRuns),
  );
  expect(results / numRuns).toBeGreaterThan(0.85);
});

const PROTOTYPES = [Object, Array, String, Number, Function].map((type) => type.prototype);
const HIDDEN = ["constructor", "__proto__", "prototype", "valueOf", "call", "reason", "members", "description"];
const scope = scopeOf(deepFreeze({ a: { b: [1, "x", { c: null }] } }));

/** Every outcome is JSON or a stated refusal, and no prototype changes. Gives the number of results. */
function checkAnyText(texts, parsers, numRuns) {
  const snapshot = () => PROTOTYPES.map((prototype) => Object.getOwnPropertyNames(prototype));
  const before = snapshot();
  let results = 0;
  fc.assert(
    fc.property(texts, fc.constantFrom(...parsers), (text, parse) => {
      const { value, code } = outcomeOf(() => parse(text).evaluate(scope));
      if (code !== undefined) return;
      results++;
      expect(isJson(value)).toBe(true);
      expect(JSON.stringify(value)).not.toMatch(/native code|\[object /);
    }),
    seeded(2, numRuns),
  );
  expect(snapshot()).toEqual(before);
  return results;
}

test("any text gives JSON or a stated refusal", () => {
  const marks =
    "{{ }} { } ( ) [ ] . ?. , : => ... ` $\u007b ' \" / \\ + ! ? ?? = // /* # 1 a a.b $node $secrets $input new in Math";
  const token = fc.oneof(
    fc.constantFrom(...marks.split(" "), " ", "\n", ...HIDDEN),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  const soup = fc.array(token, { maxLength: 6 }).map((tokens) => tokens.join(""));
  const damaged = fc
    .tuple(randomExpression, fc.nat(40), fc.nat(3), token)
    .map(([text, at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
  const texts = fc.oneof(
    soup,
    fc.oneof(soup, damaged).map((text) => `{{ ${text} }}`),
  );
  expect(
    checkAnyText(texts, [parseTemplate, parseCondition, parseUrlTemplate, parseKeyTemplate], 10_000),
  ).toBeGreaterThan(1000);
});

test("any method or function with any arguments gives JSON or a stated refusal", () => {
  const odd = [
    "a",
    "a.b",
    "a.no",
    "null",
    "true",
    "''",
    "'1'",
    "'ab'",
    "'\\ud800'",
    "0",
    "-1",
    "2.5",
    "1e30",
    "[]",
    "[[1, 2]]",
  ];
  const special = [
    "/(a)?/g",
    "/b/",
    "new Date(0)",
    "new Date('')",
    "new Set([1])",
    "{ toJSON: 1, toString: 1, length: 2 }",
  ];
  const value = fc.constantFrom(...odd, ...special, "NaN", "Infinity", "undefined", ...HIDDEN.map((key) => `"${key}"`));
  const callback = fc.constantFrom(
    "x => x",
    "(x, y) => y",
    "(...all) => all",
    "([x]) => x",
    "({ constructor }) => constructor",
    "String",
  );
  const args = fc.array(fc.oneof(value, value, value, callback), { maxLength: 3 }).map((all) => all.join(", "));
  const call = fc.oneof(
    fc
      .tuple(fc.constantFrom("'ab'", "a.b", "2.5"), fc.constantFrom(...METHOD_NAMES), args)
      .map(([self, name, given]) => `(${self}).${name}(${given})`),
    fc.tuple(value, fc.constantFrom(...METHOD_NAMES), args).map(([self, name, given]) => `(${self}).${name}(${given})`),
    fc.tuple(fc.constantFrom(...FUNCTIONS.keys()), args).map(([name, given]) => `${name}(${given})`),
    fc.tuple(value, value).map(([holder, key]) => `(${holder})[${key}]`),
    fc.constantFrom(...CONSTANTS.keys()),
  );
  const texts = fc.tuple(fc.constantFrom("", "in text: "), call).map(([before, text]) => `${before}{{ ${text} }}`);
  expect(checkAnyText(texts, [parseTemplate], 10_000)).toBeGreaterThan(2000);
});
