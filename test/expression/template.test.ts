import { describe, expect, test } from "vitest";
import { NodeError } from "../../src/errors/node-error.js";
import { isTemplate, isWholeExpression, parseCondition, parseTemplate } from "../../src/expression/template.js";
import { evaluate, fill, refusalOf, scopeOf } from "./evaluation.js";

const values = { a: { n: 7, name: "Ada", rows: [{ n: 1 }], none: null } };

describe("a template", () => {
  test.each([
    ["plain }} text", "plain }} text"],
    ["", ""],
    ["{{ a.n }}", 7],
    ["{{a.rows}}", [{ n: 1 }]],
    ["{{ a.none }}", null],
    ["{{ a.n }} ", "7 "],
    ["{{ a.n }}{{ a.n }}", "77"],
    ["{{ a.name }}/{{ a.rows[0] }}/{{ a.none }}/{{ [true] }}", 'Ada/{"n":1}//[true]'],
    ["{{ { a: { b: 1 } } }}", { a: { b: 1 } }],
    ["{{{a:{b:1}}}}", { a: { b: 1 } }],
    ['{"n":{{ a.n }}}', '{"n":7}'],
    ['{{ "{{" }} a.n {{ "}}" }}', "{{ a.n }}"],
    ["{{ (a.n) }}'s \"", "7's \""],
    ["{{ /}}/.test('}}') }}", true],
    ["{{\n  a.n // why }}\n  /* and }} */\n}}", 7],
    ["at {{ new Date(0) }}", "at 1970-01-01T00:00:00.000Z"],
    ["Bearer {{ $secrets.TOKEN }}", "Bearer secret-TOKEN"],
    ['{{ $secrets["TOKEN"] }}', "secret-TOKEN"],
  ])("%j gives %j", (template, result) => {
    expect(fill(template, values)).toEqual(result);
  });

  test("never scans an inserted value again", () => {
    expect(fill("<{{ a }}>", { a: "{{ 1 + 1 }}" })).toBe("<{{ 1 + 1 }}>");
  });

  test("passes the scope's values on by identity, without looking into them", () => {
    const untouchable = new Proxy({}, { ownKeys: () => expect.unreachable(), get: () => expect.unreachable() });
    const a = { inner: untouchable };
    expect(evaluate("a", { a }) === a).toBe(true);
    expect(evaluate("{ list: [a.inner].map(x => x) }", { a }).list[0] === untouchable).toBe(true);
  });

  test("lets the scope's own error through", () => {
    const error = new NodeError("secret.missing", "No such secret.");
    const secret = () => {
      throw error;
    };
    expect(refusalOf(() => parseTemplate("{{ $secrets.X }}").evaluate({ ...scopeOf(), secret }))).toBe(error);
  });

  test("can be evaluated while another is", () => {
    const scope = { ...scopeOf(), node: () => evaluate("[5].map(y => y)[0]") };
    expect(parseTemplate("{{ [1, 2].map(x => [b + x, new Date(0)]) }}").evaluate(scope)).toEqual([
      [6, "1970-01-01T00:00:00.000Z"],
      [7, "1970-01-01T00:00:00.000Z"],
    ]);
  });

  test("is told from plain text and from a whole expression", () => {
    expect(["a {{ b }}", "{ a }"].map(isTemplate)).toEqual([true, false]);
    expect(["{{ a }}", '{{ "}} {{" }}'].filter(isWholeExpression)).toHaveLength(2);
    expect(["{{ a }} {{ b }}", " {{ a }}", "{{ a }}}}", "{{ 1 + }}", "a"].filter(isWholeExpression)).toEqual([]);
  });
});

describe("references", () => {
  const node = (name, ...path) => ({ kind: "node", name, path });

  test.each([
    ["start.user.name", [node("start", "user", "name")]],
    ['start?.["a b"][0].c', [node("start", "a b", "0", "c")]],
    ["start.name.trim().length", [node("start", "name")]],
    ["start.toString()", [node("start")]],
    ["start.rows[other.i].n", [node("start", "rows"), node("other", "i")]],
    ['$node["any id"].x + $node.Math', [node("any id", "x"), node("Math")]],
    ["$vars.count", [{ kind: "builtin", name: "$vars", path: ["count"] }]],
    ["$secrets.TOKEN", [{ kind: "secret", name: "TOKEN" }]],
    ["rows.map(start => start.n + rate).concat(start)", [node("rows"), node("rate"), node("start")]],
    ["rows.map(({ a, b: [c = d] }) => ({ a, b, c }))", [node("rows"), node("d"), node("b")]],
    ["Math.max(parseInt('1'), Infinity) ?? undefined", []],
    ["process.pid", [node("process", "pid")]],
    ["package.имя", [node("package", "имя")]],
  ])("of %s are listed", (expression, references) => {
    expect(parseTemplate(`{{ ${expression} }}`).references).toEqual(references);
  });
});

describe("a template that cannot work is refused when parsed", () => {
  test.each([
    ["{{ 1 + }}", "expected a value"],
    ["{{ }}", "expected a value"],
    ["{{ a.b", "expected }}, but the text ends"],
    ["{{ a.b }", "expected }}"],
    ["{{ 'a }}", "Unterminated string"],
    ["{{ a and b }}", "&&"],
    ["{{ switch.x }}", '$node["switch"]'],
    ["{{ a = 1 }}", "==="],
    ["{{ a.n++ }}", "never change"],
    ["{{ delete a.n }}", "never change"],
    ["{{ a.push(1) }}", "[...list, item]"],
    ["{{ a.toUppercase() }}", "Use toUpperCase()"],
    ["{{ a.getHours() }}", "Use getUTCHours()"],
    ["{{ a.constructor('x') }}", "constructor() is not available"],
    ["{{ a[b]() }}", "written out"],
    ["{{ fetch('x') }}", "fetch() is not available"],
    ["{{ a.map(f => f()) }}", "calling f"],
    ["{{ x => x }}", "only be the argument"],
    ["{{ a.concat(x => x) }}", "only be the argument"],
    ["{{ a.map(b) }}", "needs an arrow function"],
    ["{{ a.map(function (x) { return x; }) }}", "arrow function"],
    ["{{ a.map(x => { id: x }) }}", "({ id: item.id })"],
    ["{{ a.map(async x => x) }}", "async"],
    ["{{ { get x() { return 1; } } }}", "not available"],
    ["{{ a`x` }}", "not available"],
    ["{{ import('x') }}", "not available"],
    ["{{ this }}", "$input"],
    ["{{ [1, , 2] }}", "empty place"],
    ["{{ Math }}", '$node["Math"]'],
    ["{{ Math.random() }}", "same result"],
    ["{{ Object.prototype }}", "not available"],
    ["{{ Date.now() }}", "$now"],
    ["{{ new Date() }}", "$now"],
    ["{{ new Date(2030, 1) }}", "Date.UTC"],
    ["{{ new Function('x') }}", "not available"],
    ["{{ a.id === 9007199254740993 }}", '"9007199254740993"'],
    ["{{ /a(?=b)/.test(a) }}", "lookaheads"],
    ["{{ /(a)\\1/.test(a) }}", "backreferences"],
    ["{{ /a/y.test(a) }}", "flags"],
    ["{{ /a{1000}b{1000}c{1000}/.test(a) }}", "too large"],
    ["{{ $node[a] }}", "written out"],
    ["{{ $node }}", "written out"],
    ["{{ $secrets }}", "inserted whole"],
    ["{{ $secrets[a] }}", "inserted whole"],
    ["{{ $secrets.A.length }}", "inserted whole"],
    ["{{ 'Bearer ' + $secrets.A }}", "inserted whole"],
    ["{{ [$secrets.A] }}", "inserted whole"],
  ])("%s", (template, advice) => {
    const { code, message } = refusalOf(() => parseTemplate(`Before ${template}`));
    expect(code).toBe("expression.syntax");
    expect(message).toContain(template);
    expect(message).toContain(advice);
  });

  test("an unknown $name is answered with the known ones", () => {
    const { code, message } = refusalOf(() => parseTemplate("{{ $json.x }}"));
    expect(code).toBe("expression.unknown_reference");
    expect(message).toMatch(/\$json.*\$input/);
  });
});

describe("a condition", () => {
  test.each([
    ["a.n > 5", true],
    [" {{ a.n > 7 }}\n", false],
    ["(a.n > 5) // why", true],
    ["a.name", true],
    ["a.none", false],
    ["a.absent", false],
    ["!a.absent", true],
    ["[]", true],
    ["''", false],
    ['{{ a.name !== "{{" }}', true],
  ])("%j is %j", (condition, verdict) => {
    expect(parseCondition(condition).evaluate(scopeOf(values))).toBe(verdict);
  });

  test.each(["{{ a.n }} > 5", '"{{ a.name }}" === "Ada"', "{{ a.n }} {{ a.n }}"])(
    "%s mixes text and braces",
    (text) => {
      const { code, message } = refusalOf(() => parseCondition(text));
      expect(code).toBe("expression.syntax");
      expect(message).toContain("one pair of braces");
    },
  );

  test.each(["", " ", "a.n 5", "a.n > 5 }}", "$secrets.TOKEN", "{{ $secrets.TOKEN }}"])("%j is refused", (text) => {
    expect(refusalOf(() => parseCondition(text)).code).toBe("expression.syntax");
  });

  test.each([
    ["a.totl > 5", "expression.undefined"],
    ["a.name * 2", "expression.invalid"],
  ])("%s is never quietly false", (condition, code) => {
    expect(refusalOf(() => parseCondition(condition).evaluate(scopeOf(values))).code).toBe(code);
  });
});
