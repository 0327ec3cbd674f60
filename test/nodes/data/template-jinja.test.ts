import { expect, test } from "vitest";
import { chain, diagnosticsOf, edge, graph, node } from "../../support/graph.js";
import { errorOf, outputOf, run } from "../../support/run-in-memory.js";

/** Each with what Python's Jinja2 3.1 renders. */
const CASES = [
  ["{{ True }} {{ yes }} {{ n }} {{ 1 > 2 }} [{{ missing }}]", "True True None False []"],
  ["{{ d }} {{ rows }}", "{'z': 1, 'a': [1.5, None, True, 'é<']} [{'id': 2, 't': 'b'}, {'id': 1, 't': \"it's\"}]"],
  ["{{ 4 / 2 }} {{ 7 // 2 }} {{ 7 % 4 }} {{ 'x' if false }}", "2.0 3 3 "],
  ["{{ 'is ' ~ yes ~ n ~ missing ~ d.z }} {{ yes|string }}[{{ missing|string }}]", "is TrueNone1 True[]"],
  ["{{ d.get('z') }} {{ d.get('q') }} {{ d.get('q', {}).get('r', 'none') }} {{ d.get('z', 5) + 1 }}", "1 None none 2"],
  ["{% for k, v in d.items() %}{{ k }}={{ v }};{% endfor %}", "z=1;a=[1.5, None, True, 'é<'];"],
  ["{% for k in d %}{{ k }}{% endfor %} {{ d.keys()|list }} {{ d.values()|first }}", "za ['z', 'a'] 1"],
  [
    "{{ '%s costs %.2f'|format(name, price) }} {{ '%05d|%-4s|%x%%'|format(42, 'a', 255) }}",
    "Ada L costs 1234.50 00042|a   |ff%",
  ],
  ["{{ '%.1f' % price }} {{ '%s-%s' % (1, yes) }} {{ '%(z)d' % d }} {{ '%d' % rows|length }}", "1234.5 1-True 1 2"],
  ["{{ '{} {:,.2f} {:>5}|{:.0%}'.format(name, price, 7, 0.125).upper() }}", "ADA L 1,234.50     7|12%"],
  ["{{ '{a}{0[z]} {1:.3g} {1:e}'.format(d, price, a=n) }}", "None1 1.23e+03 1.234500e+03"],
  ["{{ 'a b/é&'|urlencode }} {{ {'q': 'a b', 'r': 1}|urlencode }}", "a%20b/%C3%A9%26 q=a+b&r=1"],
  ["{{ d|tojson }}", '{"a": [1.5, null, true, "\\u00e9\\u003c"], "z": 1}'],
  ["{{ rows[0]|tojson(indent=2) }} {{ n|tojson }}", '{\n  "id": 2,\n  "t": "b"\n} null'],
  ["{{ 2.5|round }} {{ 2.675|round(2) }} {{ 2.51|round(1, 'ceil') }} {{ 2.6|round|int }}", "2.0 2.67 2.6 3"],
  ["{{ 'x'|int }} {{ '3.9'|int }} {{ 'x'|float(1.5) }} {{ '2'|float }}", "0 3 1.5 2.0"],
  [
    "{{ rows|sum(attribute='id') }} {{ rows|join(', ', attribute='t') }} {{ d.a|join('/') }}",
    "3 b, it's 1.5/None/True/é<",
  ],
  [
    "{{ rows|sort(attribute='id')|map(attribute='id')|list }} {{ rows|selectattr('id', 'gt', 1)|list|length }}",
    "[1, 2] 1",
  ],
  ["{{ 'one two three four'|truncate(10) }} {{ name|wordcount }} [{{ name|center(9) }}]", "one... 2 [  Ada L  ]"],
  ["{{ name.split()[0].lower() }} {{ ', '.join(['a', 'b']) }} {{ name[::-1] }}", "ada a, b L adA"],
  [
    "a  {{- yes -}}  b {# {{ x }} #}{% raw %}{{ d.items() }}{% endraw %} {{ '}}' }} {{ {'a': {'b': 1}} }}",
    "aTrueb {{ d.items() }} }} {'a': {'b': 1}}",
  ],
  [
    "{% macro row(r) %}<{{ r.id }}>{% endmacro %}{% for r in rows if r.id %}{{ loop.index }}{{ row(r) }}{{ loop.last }}{% endfor %}",
    "1<2>False2<1>True",
  ],
  ["{% set ns = namespace(t=0) %}{% for r in rows %}{% set ns.t = ns.t + r.id %}{% endfor %}{{ ns.t }}", "3"],
  [
    "{{ n is none }} {{ name is not string }} {{ 'z' in d }} {{ missing|default('x') }} {{ not (yes) }}",
    "True False True x False",
  ],
  ["{{ '<b>'|e }} {{ '<b>' }}{% if (yes) and d.get('q', 0) == 0 %}!{% endif %}", "&lt;b&gt; <b>!"],
];
const inputs = {
  name: "Ada L",
  n: null,
  yes: true,
  price: 1234.5,
  d: { z: 1, a: [1.5, null, true, "é<"] },
  rows: [
    { id: 2, t: "b" },
    { id: 1, t: "it's" },
  ],
};

const jinja = (text: string, given: object = inputs, options?: object) =>
  chain({ a: node("template", { syntax: "jinja", text, inputs: given }, options) });

test.each(CASES)("%s renders as in Python", async (text, expected) => {
  expect(await outputOf(jinja(text))).toEqual({ text: expected });
});

test("inputs are filled in, and their values are never read as Jinja", async () => {
  expect(await outputOf(jinja("<{{ x }}>", { x: "{{ start }}" }), "{{ 1 + 1 }}")).toEqual({ text: "<{{ 1 + 1 }}>" });
});

test.each([
  ["a\n{% if %}", "template.syntax", "Line 2: syntax error"],
  ["a\n{{ name", "template.syntax", "Line 2: syntax error"],
  ["{{ d.get('a',\n 1) }}\n{{ missing.field }}", "template.error", "Line 3: undefined value"],
  ["a\n{{ '%d' % name }}", "template.error", 'Line 2: The format "d" needs a number'],
  ["{% include 'other.txt' %}", "template.error", "not found"],
  ["{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "template.error", "recursion"],
  [
    "{% set s = namespace(t='x') %}{% for i in range(31) %}{% set s.t = s.t ~ s.t %}{% endfor %}",
    "template.memory",
    "256 MiB",
  ],
])("%j fails with %s, and the next template renders", async (text, code, message) => {
  expect(await errorOf(jinja(text))).toMatchObject({ code, message: expect.stringContaining(message) });
  expect(await outputOf(jinja("{{ name }}"))).toEqual({ text: "Ada L" });
});

test("a template is bound by its timeout and by the size of a value", async () => {
  const endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}";
  expect((await errorOf(jinja(endless, {}, { timeoutMs: 200 })))?.code).toBe("node.timeout");
  const { error } = await run(jinja("{{ 'x' * 5000 }}", {}), null, { limits: { maxValueBytes: 1000 } });
  expect(error?.code).toBe("limit.exceeded");
});

test("inputs without the syntax, and a wired syntax, are refused at save", () => {
  const stray = chain({ a: node("template", { text: "x", inputs: {} }) });
  const wired = graph({ a: node("template", { text: "x" }) }, edge("start", "a.syntax"), "a > end");
  expect([stray, wired].map((document) => diagnosticsOf(document)[0]?.code)).toEqual([
    "node.config",
    "edge.unknown_port",
  ]);
});
