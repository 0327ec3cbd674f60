import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { deepFreeze, evaluate, fill, javaScriptResult, refusalOf } from "./evaluation.js";

const values = deepFreeze({
  a: { n: 7, name: "Ada Lovelace", none: null },
  rows: [
    { id: 2, tag: "x", price: "1.5", at: "2030-01-31T09:30:00Z" },
    { id: 1, tag: "y", price: "n/a", at: "2029-05-01T00:00:00+02:00", note: "late" },
    { id: 3, tag: "x", price: "4", at: "2031-12-24" },
  ],
  skipped: null,
});

const lines = (text) => text.trim().split(/\s*\n\s*/);

describe("JavaScript's own result", () => {
  test.each(
    lines(String.raw`
      [1 + 2 * 3 ** 2, 7 % 4, -a.n, +"3", "6" / 2, "a" + 1, null + 1, true + 1, "x" + [1, [2, null]], 5 & 3, ~5, 1 << 4]
      ["10" < "9", "10" < 9, null >= 0, 1 == "1", null == 0, a.no == null, a.no === undefined, a === a, [] === []]
      [typeof a, typeof a.no, typeof null, typeof rows, typeof "", "n" in a, "no" in a, 2 in rows, 3 in rows]
      [a.no ?? 1, a.none ?? 2, 0 ?? 3, a.no || 4, a.n && 5, a.no ? 6 : 7, a.no?.x.y ?? 8, a.no?.trim() ?? 9]
      { ...a, n: 1, ["k" + 1]: 2, 1000: 3, ...null, ...(false && a), ..."ab", a }
      [...rows.map(r => r.id), ..."a😀", Math.max(...[1, 5], 2)]
      rows.map(({ id, tag: t, note = "none", ...rest }, i) => [id, t, note, rest, i])
      Object.entries(a).map(([key, value, extra = 0], ...others) => [key, value, extra, others.length])
      rows.map(r => rows.filter(a => a.id < r.id).map(r => r.id).concat(r.id))
      [1].map(Math => Math + 1)
      rows.map(r => r.note).filter(Boolean)
      rows.map(r => Number(r.price)).filter(n => !isNaN(n))
      rows.reduce((least, r) => Math.min(least, r.id), Infinity)
      rows.map(r => new Date(r.at)).sort((x, y) => y - x)
      [rows.map(r => r.id * 5).sort(), rows.map(r => r.id).reverse(), rows.toSorted((x, y) => x.id - y.id)[0].id]
      [rows.findLast(r => r.tag === "x").id, rows.findLastIndex(r => r.note), rows.at(-1).id, rows.flatMap(r => [r.id, [0]])]
      [[1, 2, 3].toSpliced(1, 1, [8], 9), [1, 2].with(-1, 5), [1, [2, [3]]].flat(Infinity), [1, 2].reduceRight((x, y) => x + "" + y)]
      [Object.keys(a), Object.values(a), Object.assign({}, a, { n: 1 }), Object.hasOwn(a, "n"), a.hasOwnProperty("no")]
      Object.fromEntries(rows.map(r => [r.id * 100, r.tag]))
      [Array.from({ length: 3 }, (_, i) => i * 2), Array.from("ab"), Array.of(1), Array.isArray(a.no)]
      [[...new Set(rows.map(r => r.tag))], new Set([1, 1]).size, new Set([1]).has(2)]
      [a.name.padStart(14, "*"), a.name.substr(-4, 2), a.name.codePointAt(0), "é".normalize("NFD").length, String.fromCharCode(72, 105)]
      [a.name.replace("a", "[$&$$$']"), a.name.replaceAll("", "-"), a.name.replace(/(?<first>\w+) (\w+)/, "$2, $<first> $3 $10")]
      a.name.replace(/(?<v>[aeiou])/g, (all, v, at, text, groups) => groups.v.toUpperCase() + at)
      [a.name.match(/[A-Z]/g), a.name.match(/z/), a.name.match(/(?<w>L\w+)/).groups.w, /l/i.exec(a.name).index, a.name.search(/ /)]
      [[..."a1b22".matchAll(/[a-z](\d+)/g)].map(m => m[1]), "a1b".split(/(\d)/), "$5".match(/(?<=\$)\d/)[0], /^b.c$/ms.test("a\nb\nc")]
      ["a10", "a9", "B"].sort((x, y) => x.localeCompare(y, "en", { numeric: true }))
      [(1.005).toFixed(2), (255).toString(16), (1234.5).toPrecision(2), (1234.5).toLocaleString("de-DE", { minimumFractionDigits: 2 })]
      [parseInt("12px"), parseInt("ff", 16), parseFloat("1.5e3x"), Number(""), Number.isInteger(2), Math.round(-2.5), Math.hypot(3, 4), Math.PI]
      [JSON.stringify(a, null, 2), JSON.stringify([new Date(0)]), JSON.parse('{"a":[1]}'), String(null), true.toString()]
      [encodeURIComponent("a b/é"), decodeURIComponent("%C3%A9"), encodeURI("a b/"), btoa("user:pw"), atob("YQ==")]
      [Date.parse("Thu, 31 Jan 2030 09:30:00 GMT"), Date.parse("31 Jan 2030 09:30 +0200"), Date.UTC(2030, 0, 31), isNaN(Date.parse("soon"))]
      [new Date(Date.parse(rows[0].at) + 864e5).toISOString(), new Date(rows[1].at).getUTCMonth(), new Date(0).toUTCString(), new Date(1) > new Date(0)]
    `).concat("`$\u007ba.n} $\u007ba.none} $\u007b`$\u007b[1, 2]}`}\\n`"),
  )("%s", (expression) => {
    expect(JSON.stringify(evaluate(expression, values))).toBe(javaScriptResult(expression, values));
  });
});

describe("where the result differs from JavaScript's", () => {
  test.each([
    ["skipped.x.y[0]", null],
    ["skipped.x ?? a.n", 7],
    ["skipped?.x.trim()", null],
    ["[skipped].map(({ x }) => x).concat([skipped].map(([x, ...y]) => [x, y]))", [null, [null, []]]],
    ["[-0, { z: 0 * -1 }, JSON.parse('[[-0]]')[0]]", [0, { z: 0 }, [0]]],
    ["-0", 0],
    ["JSON.parse('[9007199254740993]')", ["9007199254740993"]],
    ["Object.assign(a, { n: 1 }).n + a.n", 8],
    ["Object.groupBy(rows.map(r => r.id), id => id % 2 ? 'odd' : 'even')", { even: [2], odd: [1, 3] }],
    [
      "[a.constructor, a.__proto__, rows.map, ''.toString, new Date(0).time, /a/.flags].map(x => typeof x)",
      Array(6).fill("undefined"),
    ],
    ["'toString' in a", false],
  ])("%s", (expression, result) => {
    expect(evaluate(expression, values)).toEqual(result);
  });

  test.each([
    "{ __proto__: a }",
    "{ ['__proto__']: a }",
    "{ ...JSON.parse('{\"__proto__\": 1}') }",
    "Object.fromEntries([['__proto__', a]])",
    "Object.groupBy([1], x => '__proto__')",
    "{ __proto__: new Date(0) }",
  ])("%s makes an own key", (expression) => {
    const result = evaluate(expression, values);
    expect(Object.keys(result)).toEqual(["__proto__"]);
    expect(Object.getPrototypeOf(result)).toBe(Object.prototype);
  });
});

describe("dates ignore the machine's zone", () => {
  beforeAll(() => vi.stubEnv("TZ", "Asia/Kolkata"));
  afterAll(() => vi.unstubAllEnvs());

  test.each([
    ["2030-01-31", "2030-01-31T00:00:00.000Z"],
    ["2030-01-31T09:30", "2030-01-31T09:30:00.000Z"],
    [" 2030-01-31 09:30:00.123456 ", "2030-01-31T09:30:00.123Z"],
    ["2030-01-31 09:30:00+02", "2030-01-31T07:30:00.000Z"],
    ["2030-01-31T09:30:00-0130", "2030-01-31T11:00:00.000Z"],
    ["2030/1/5 09:30", "2030-01-05T09:30:00.000Z"],
    ["January 31, 2030", "2030-01-31T00:00:00.000Z"],
    ["31 Jan 2030 9:30 PM", "2030-01-31T21:30:00.000Z"],
  ])("%j is %s", (text, iso) => {
    expect(new Date(0).getTimezoneOffset()).toBe(-330);
    expect(evaluate("new Date(text)", { text })).toBe(iso);
  });
});

describe("a missing key", () => {
  test.each(
    lines(`
      a.nmae
      a.nmae.first
      a.nmae.trim()
      a.nmae + 1
      "Hi " + a.nmae
      -a.nmae
      a.nmae < 5
      a.nmae && 1
      [a.nmae, a.other ?? 1]
      { x: { y: a.nmae } }
      { ...a.nmae }
      [...a.nmae]
      { [a.nmae]: 1 }
      rows[a.nmae] ?? 1
      [a.nmae].join()
      [a.nmae, 1].sort((x, y) => 0).length
      [a].map(({ nmae }) => nmae)
      [a.nmae].map(({ x }) => 1)
      a.name.includes(a.nmae)
      a.name.slice(a.nmae)
      String(a.nmae)
      Number(a.nmae) || 0
      Math.max(a.nmae, 1)
      JSON.stringify({ x: a.nmae })
      new Date(a.nmae)
    `),
  )("fails %s, naming the expression and the keys that exist", (expression) => {
    const { code, message } = refusalOf(() => evaluate(expression, values));
    expect(code).toBe("expression.undefined");
    expect(message).toContain(`{{ ${expression} }}`);
    expect(message).toContain('has no key "nmae". Its keys are "n", "name", "none".');
  });

  test("fails a text, naming the expression at fault", () => {
    const { message } = refusalOf(() => fill("{{ a.n }} {{ rows[3] }}", values));
    expect(message).toMatch(/^In \{\{ rows\[3\] \}\}: rows has no key 3. It is a list of length 3./);
  });

  test.each(["undefined", "rows.find(r => r.id > 5)", "rows.at(-9)", "'a'.match(/(b)?/)", "Array.from({ length: 1 })"])(
    "is what %s gives",
    (expression) => {
      expect(refusalOf(() => evaluate(expression, values)).code).toBe("expression.undefined");
    },
  );
});

test.each(
  lines(`
    1 / 0
    [a.name * 2]
    "n: " + 0 / 0
    (a.name * 2).toFixed(2)
    a.name > 5
    Number(a.name) === 5
    Number(a.name) != "5"
    rows > 5
    rows + rows
    rows == 1
    "x" + a
    "x" + new Date(0)
    a.n.trim()
    skipped.x.trim()
    [...skipped]
    "A" in a.name
    rows.sort((x, y) => x.id > y.id)
    rows.sort((x, y) => x.price - y.price)
    [].reduce((x, y) => x)
    a.n.toFixed(500)
    "x".repeat(-1)
    a.name.includes()
    a.name.replaceAll(/a/, "")
    decodeURIComponent("%")
    JSON.parse("{")
    JSON.stringify([0 / 0])
    new Date("03/04/2030")
    new Date("Room 12, 2030")
    new Date(skipped.at)
    (1).toLocaleString("not a locale")
    new Set([1])
    [/a/]
  `),
)("%s is invalid", (expression) => {
  const { code, message } = refusalOf(() => evaluate(expression, values));
  expect(code).toBe("expression.invalid");
  expect(message).toContain(expression);
});
