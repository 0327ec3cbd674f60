import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson } from "../../src/values/parse-json.js";

const BIG = "9007199254740993";

test.each([
  [BIG, BIG],
  [`-${BIG}`, `-${BIG}`],
  [`{"id": ${BIG}, "n": 1.5, "ids": [[${BIG}0]]}`, { id: BIG, n: 1.5, ids: [[`${BIG}0`]] }],
  ["9".repeat(400), "9".repeat(400)],
])("an integer beyond 2^53 keeps its digits (%#)", (text, value) => {
  expect(parseJson(text)).toEqual(value);
});

test("integers up to 2^53, fractions and exponents stay numbers", () => {
  const text = "[9007199254740991, 9007199254740992, -9007199254740992, 0.12345678901234567890, 1e300, 1e-400]";
  expect(parseJson(text)).toEqual(JSON.parse(text));
});

test("digits inside strings and keys are left alone", () => {
  const value = { [BIG]: `a\\" ${BIG} 1e999 \\`, "\\": '"' };
  expect(parseJson(`[${JSON.stringify(value)}, ${BIG}]`)).toEqual([value, BIG]);
});

test.each(["1e999", '{"a": [-1.5E+309]}', `${"9".repeat(400)}.5`])(
  "a number that overflows is refused (%#)",
  (text) => {
    expect(() => parseJson(text)).toThrow(SyntaxError);
  },
);

test.each(["", "{", `{${BIG}: 1}`, `[0${BIG}]`, "NaN"])("%j is not JSON", (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
});

test("__proto__ is an own key, and is searched like any other", () => {
  const value = parseJson(`{"__proto__": {"id": ${BIG}}}`);
  expect(Object.entries(value)).toEqual([["__proto__", { id: BIG }]]);
  expect(Object.getPrototypeOf(value)).toBe(Object.prototype);
});

test("deep nesting and millions of escapes overflow no stack", () => {
  const depth = 200_000;
  let value = parseJson(`${"[".repeat(depth)}${BIG}${"]".repeat(depth)}`);
  for (let level = 0; level < depth; level++) value = value[0];
  expect(value).toBe(BIG);

  const [text, id] = parseJson(`["${'\\"\\\\'.repeat(4_000_000)}", ${BIG}]`);
  expect([text.length, id]).toEqual([8_000_000, BIG]);
});

test("any value beside any integer is read exactly", () => {
  const value = fc.jsonValue().filter((json) => !/\d{16}/.test(JSON.stringify(json)));
  fc.assert(
    fc.property(value, fc.bigInt(-(2n ** 56n), 2n ** 56n), (json, integer) => {
      const text = JSON.stringify(json);
      const kept = integer > 2n ** 53n || integer < -(2n ** 53n) ? String(integer) : Number(integer);
      expect(parseJson(`[${text},${integer},${text}]`)).toEqual([JSON.parse(text), kept, JSON.parse(text)]);
    }),
    { seed: 53, numRuns: 1000 },
  );
});

test("a long text that nests past every limit stays too deep, but is not built in full", () => {
  const brackets = `${"[".repeat(600_000)}"]"${"]".repeat(600_000)}`;
  const { deep, quoted } = parseJson(`{"deep":${brackets},"quoted":${JSON.stringify(brackets)}}`) as Record<
    string,
    unknown
  >;
  let depth = 0;
  for (let part = deep; Array.isArray(part); part = part[0]) depth++;
  expect(depth).toBe(1999);
  expect(quoted).toBe(brackets);
  for (const broken of [brackets.slice(0, -1), "[".repeat(1_200_000), `"${"[".repeat(1_200_000)}`]) {
    expect(() => parseJson(broken)).toThrow(SyntaxError);
  }
});
