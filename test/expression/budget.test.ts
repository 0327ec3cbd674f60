import { describe, expect, test } from "vitest";
import { parseTemplate } from "../../src/expression/template.js";
import { evaluate, fill, javaScriptResult, refusalOf } from "./evaluation.js";

const rows = Array.from({ length: 50_000 }, (_, id) => ({
  id,
  name: `name ${(id * 7919) % 50_000}`,
  email: `user${id}@example.com`,
  price: ((id * 7919) % 10_007) / 100,
  at: new Date(((id * 7919) % 50_000) * 1e7).toISOString(),
}));
const text = "lorem ipsum dolor sit amet, and so on, and on 1\n".repeat(218_454);
const values = { rows, text, few: [...Array(2000).keys()], aaa: "a".repeat(1e6) };

describe("work in proportion to the data fits", () => {
  test.each([
    "rows.filter(r => r.id % 5).map(r => ({ ...r, total: r.price * 2 })).sort((a, b) => a.total - b.total)",
    "rows.toSorted((a, b) => new Date(a.at) - new Date(b.at))[1]",
    "rows.map(r => r.name).sort((a, b) => a.localeCompare(b, 'en-US'))[7]",
    "rows.map(r => Object.values(r).join(',')).join('\\n')",
    "rows.reduce((all, r) => all + r.name, '')",
    "rows.filter(r => /^[^@ ]+@[^@ ]+\\.com$/.test(r.email)).length",
    "[...new Set(rows.map(r => r.price))].length + Math.max(...rows.map(r => r.id))",
    "JSON.parse(JSON.stringify(rows, null, 2)).length",
    "text.split('\\n').map(line => line.toUpperCase()).join('|').length",
    "JSON.stringify(text.replaceAll('lorem', '')).length",
    "rows.map(r => text.slice(r.id, r.id + 3)).join('')",
    "/error|fatal/.test(text) || text.includes('a long text that is nowhere to be found in it')",
  ])("%s", (expression) => {
    const used = Object.fromEntries(Object.entries(values).filter(([name]) => expression.includes(name)));
    expect(JSON.stringify(evaluate(expression, used)) === javaScriptResult(expression, used)).toBe(true);
  });

  test("a template with 20,000 expressions", () => {
    expect(fill("{{ a }},".repeat(20_000), { a: 1 })).toBe("1,".repeat(20_000));
  });
});

describe("work out of proportion is refused", () => {
  const doubled = "few.slice(0, 60).reduce(a => [a, a], 0)";
  const deep = "rows.reduce(a => [a], 0)";

  test.each([
    "'x'.repeat(2e9)",
    "'x'.padEnd(2e9)",
    "Array.from({ length: 1e12 })",
    "few.reduce(a => a + a, 'x')",
    "few.reduce(a => [...a, ...a], [1])",
    "few.map(a => few.map(b => few.map(c => 1))).length",
    "few.map(a => few.map(b => ({ 1000: 1 }))).length",
    "few.map(a => text)",
    "few.map(a => (text + a)[0])",
    "few.join(text)",
    "JSON.stringify(few.map(a => rows))",
    doubled,
    `JSON.stringify(${doubled})`,
    `${doubled}.flat(99)`,
    `'' + ${doubled}`,
    deep,
    `JSON.stringify(${deep})`,
    `${deep}.flat(Infinity)`,
    `${deep}.join()`,
    "JSON.parse('['.repeat(1e5) + ']'.repeat(1e5))",
    "JSON.parse('[' + '{},'.repeat(5e6) + '1]')",
    "aaa.indexOf('a'.repeat(2000) + 'b')",
    "aaa.replaceAll('a', \"$'\")",
    "aaa.match(/a*[bc]|a/g)",
    "/(a|aa){1,200}\\d/.test(aaa)",
    "('a' + '\\u0301\\u0323'.repeat(1e5)).normalize()",
    "new Set(few.map(a => aaa.slice(0, 17000) + a)).size",
  ])("%s", (expression) => {
    expect(refusalOf(() => evaluate(expression, values)).code).toBe("expression.limit");
  });

  test("when such a value is put into text", () => {
    expect(refusalOf(() => fill(`It is {{ ${doubled} }}`, values)).code).toBe("expression.limit");
  });
});

test("the expressions of a template share a budget, and each evaluation has a new one", () => {
  const dear = "{{ 'x'.repeat(6e7).length }} ";
  expect(refusalOf(() => fill(dear.repeat(5))).code).toBe("expression.limit");
  for (let round = 0; round < 5; round++) expect(fill(dear)).toBe("60000000 ");
});

test("a pattern that makes JavaScript backtrack for ever is answered", () => {
  expect(evaluate("/^(a+)+$/.test(aaa.slice(0, 5000) + '!')", values)).toBe(false);
});

test.each(["(", "[", "!", "a => ", "{ a: ", "new ", "`$\u007b", "a + ", "a ? b : ", "9"])(
  "source that repeats %j without end is a syntax error",
  (piece) => {
    for (const count of [2000, 200_000]) {
      expect(refusalOf(() => parseTemplate(`{{ ${piece.repeat(count)}1 }}`)).code).toBe("expression.syntax");
    }
  },
);

// Running out of stack inside the parser can end the process, so the refusal must come long before.
test.each([
  ["(", ")"],
  ["[", "]"],
  ["Math.abs(", ")"],
  ["`$\u007b", "}`"],
])("%s is parsed 190 deep, and refused by the parser itself 300 deep", (opening, closing) => {
  const nested = (depth: number) => `{{ ${opening.repeat(depth)}1${closing.repeat(depth)} }}`;
  expect(parseTemplate(nested(190)).references).toEqual([]);
  expect(refusalOf(() => parseTemplate(nested(300))).message).toContain("nests too deeply");
});
