import { expect, test } from "vitest";
import { chain, node } from "../../support/graph.js";
import { errorOf, outputOf, run } from "../../support/run-in-memory.js";

const code = (source: string, inputs: object = {}, options?: object) =>
  chain({ a: node("code", { language: "javascript", source, inputs }, options) });
const giving = (expression: string) => code(`function main() { return ${expression}; }`);

test("any JSON comes back as it went in, and the source is no template", async () => {
  const value = JSON.parse('{"z":"\\u0000\\ud800 二","__proto__":[1.5,null,1e21],"a":{}}');
  const output = await outputOf(code("const main = ({ x }) => [x, '{{ x }}'];", { x: "{{ start }}" }), value);
  expect(JSON.stringify(output)).toBe(JSON.stringify([value, "{{ x }}"]));
});

test.each([
  ["{ a: [1, 0 / 0] }", "result.a[1] is NaN"],
  ["{ a: undefined }", "result.a is undefined"],
  ["[() => 1]", "result[0] is a function"],
  ["new Map()", "result is of type Map"],
  ["[Promise.resolve()]", "await it"],
  ["new Date('x')", "invalid Date"],
  ["((a) => (a.push(a), a))([])", "holds itself"],
])("%s is refused as not JSON", async (expression, message) => {
  expect(await errorOf(giving(expression))).toMatchObject({
    code: "code.output",
    message: expect.stringContaining(message),
  });
});

test.each([
  ["function main({ a }) {\n  return a.x;\n}", "code.error", /^Line 2: TypeError: .*\n {2}return a.x;$/],
  ["async function main() {\n  await 1;\n  throw new RangeError('no');\n}", "code.error", /^Line 3: RangeError: no/],
  ["function main() {\n\n  return 1 +;\n}", "code.syntax", /^Line 3: SyntaxError/],
  ["function main() {\n  JSON.parse('{');\n}", "code.error", /^Line 2: SyntaxError/],
  ["function main() { throw { why: 1 }; }", "code.error", /threw {"why":1}/],
])("%j fails with %s", async (source, failure, message) => {
  expect(await errorOf(code(source))).toMatchObject({ code: failure, message: expect.stringMatching(message) });
});

test("what was printed is kept when the code then fails or times out", async () => {
  const failed = await run(code("function main() { console.log('%s of', 1, { a: [2] }); throw new Error(); }"));
  expect(failed.runs.a?.logs).toEqual(['1 of {"a":[2]}']);
  const late = await run(code("function main() { for (let n = 0; ; n++) console.error(n); }", {}, { timeoutMs: 1000 }));
  expect([late.error?.code, late.runs.a?.logs.length, late.runs.a?.logs[199]]).toEqual(["node.timeout", 201, "199"]);
});

test("a built-in function that never yields is stopped too", async () => {
  const source = "const main = () => /^(a+)+$/.test('a'.repeat(60) + '!');";
  expect((await errorOf(code(source, {}, { timeoutMs: 200 })))?.code).toBe("node.timeout");
  expect(await outputOf(giving("1"))).toBe(1);
});

test("an output past the limit is refused", async () => {
  const error = await errorOf(giving("'x'.repeat(5000)"), null, { limits: { maxValueBytes: 1000 } });
  expect(error).toMatchObject({ code: "limit.exceeded", message: expect.stringContaining("MAX_VALUE_BYTES") });
});

test("the host is out of reach, and nothing is left from an earlier call", async () => {
  await outputOf(giving("(globalThis.left = Object.prototype.polluted = 1)"));
  const kinds = "[typeof left, typeof {}.polluted, typeof process, typeof require, typeof fetch]";
  expect(await outputOf(giving(kinds))).toEqual(Array(5).fill("undefined"));
  expect((await errorOf(giving("import('node:fs')")))?.code).toBe("code.error");
});
