import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { findPython } from "../../../src/adapters/sandbox/python/installation.js";
import { newFolder } from "../../support/database.js";
import { chain, diagnosticsOf, node } from "../../support/graph.js";
import { startMockService } from "../../support/mock-service.js";
import { run } from "../../support/run-in-memory.js";

const code = (language: string, source: string, inputs = {}, options = {}) =>
  node("code", { language, source, inputs }, options);

/** Runs the sources as the nodes of one workflow, since each new workflow boots a Python of its own. */
async function runAll(language: string, sources: Record<string, string>, inputs = {}, options = {}) {
  const nodes = Object.entries(sources).map(([id, source]) => [
    id,
    code(language, source, inputs, { onError: "continue", ...options }),
  ]);
  const { runs } = await run(chain(Object.fromEntries(nodes)), null, { secrets: { KEY: "hunter2hunter2" } });
  const outcomes = Object.keys(sources).map(async (id) => {
    const { error, logs } = runs[id];
    return [id, { output: await runs[id].output(), code: error?.code, message: error?.message, logs }];
  });
  return Object.fromEntries(await Promise.all(outcomes));
}

describe("JavaScript", () => {
  const js = async (source: string, inputs = {}, options = {}) =>
    (await runAll("javascript", { a: source }, inputs, options)).a;

  test.each([
    ["function main({ n }) { return { twice: n * 2, braces: '{{ x }}' } }", { twice: 4, braces: "{{ x }}" }],
    ["const main = async ({ n }) => await n", 2],
    ["export function main({ n }) { return n }", 2],
    ["export default ({ n }) => n", 2],
    [
      "function main() { return [2n ** 64n, new Date(0), 'a\\0b'] }",
      ["18446744073709551616", "1970-01-01T00:00:00.000Z", "a\0b"],
    ],
    ["function main() { return [new TextEncoder().encode('é').length, crypto.randomUUID().length] }", [2, 36]],
    ["function main() {}", null],
  ])("%s gives %j", async (source, output) => {
    expect(await js(source, { n: 2 })).toMatchObject({ output, code: undefined });
  });

  test.each([
    ["function main({ a }) {\n  return a.x;\n}", "code.error", /^Line 2: TypeError.*a\.x/s],
    ["\n\nfunction main( {", "code.syntax", /^Line 3/],
    ["export function main() {\n  return (;\n}", "code.syntax", /^Line 2/],
    ["function other() {}", "code.no_main", /main/],
    ["function main() { return { a: [NaN] } }", "code.output", /result\.a\[0\] is NaN/],
    ["function main() { return new Map() }", "code.output", /Map/],
    ["function main() { return new Promise(() => {}) }", "code.error", /nothing will settle/],
    ["function main() { return main() + 1 }", "code.error", /stack/i],
    ["function main() { const all = []; for (;;) all.push(new Uint8Array(2 ** 24)) }", "code.memory", /256 MiB/],
  ])("%j fails with %s", async (source, expected, message) => {
    expect(await js(source)).toMatchObject({ code: expected, message: expect.stringMatching(message) });
  });

  test("it has no way out, and leaves nothing for the next call", async () => {
    const { a, b } = await runAll("javascript", {
      a: "function main() { globalThis.kept = 1; return [typeof process, typeof require, typeof fetch, typeof std, typeof os] }",
      b: "function main() { return typeof kept }",
    });
    expect([...new Set([...a.output, b.output])]).toEqual(["undefined"]);
  });

  test("an endless call is cut off with its log kept, and the next one works", async () => {
    const sources = { a: "function main() { console.log('at', { n: 1 }); for (;;); }", b: "const main = () => 1" };
    const { a, b } = await runAll("javascript", sources, {}, { timeoutMs: 1500 });
    expect([a.code, a.logs, b.output]).toEqual(["node.timeout", ['at {"n":1}'], 1]);
  });

  test("logs are bounded, and a secret is masked in them and in the output", async () => {
    const source =
      "function main({ key }) { for (let n = 0; n < 9999; n++) console.log(key); return [key, key.length] }";
    const { output, logs } = await js(source, { key: "{{ $secrets.KEY }}" });
    expect([output, logs[0], logs.length]).toEqual([["***", 14], "***", 201]);
  });
});

describe("Python", () => {
  test("it gets keywords, prints, has fresh globals, and reports the user's line", async () => {
    const outcomes = await runAll(
      "python",
      {
        plain:
          "import re\nkept = 1\ndef main(text):\n    print('got', text)\n    return [re.findall(r'\\w+', text), 2**64]",
        fresh: "async def main(text):\n    return 'kept' in globals()",
        raises: "def main(text):\n    x = 1\n    return x / 0",
        syntax: "def main(text):\n    return (",
        notJson: "def main(text):\n    return {'a': {1}}",
        exits: "import sys\ndef main(text):\n    sys.exit(1)",
      },
      { text: "один 二" },
    );
    expect(outcomes).toMatchObject({
      plain: { output: [["один", "二"], "18446744073709551616"], logs: ["got один 二"] },
      fresh: { output: false },
      raises: { code: "code.error", message: expect.stringMatching(/^Line 3: ZeroDivisionError/) },
      syntax: { code: "code.syntax", message: expect.stringMatching(/^Line 2/) },
      notJson: { code: "code.output", message: expect.stringContaining("['a'] is of type set") },
      exits: { code: "code.error" },
    });
  });

  test("it reaches no file, service or variable of the host", async () => {
    const mock = await startMockService();
    const folder = await newFolder();
    writeFileSync(join(folder, "private"), "text");
    const outcomes = await runAll(
      "python",
      {
        read: "def main(folder, url):\n    return open(folder + '/private').read()",
        write:
          "import os\ndef main(folder, url):\n    os.makedirs(folder)\n    return open(folder + '/new', 'w').write('x')",
        call: "import urllib.request\ndef main(folder, url):\n    return urllib.request.urlopen(url).status",
        fetch: "from pyodide.http import pyfetch\nasync def main(folder, url):\n    return (await pyfetch(url)).status",
        variables: "import os\ndef main(folder, url):\n    return dict(os.environ)",
      },
      { folder, url: mock.url("/reached") },
    );
    await mock.close();
    expect([outcomes.read.code, outcomes.variables.output]).toEqual(["code.error", {}]);
    expect([outcomes.call.code, outcomes.fetch.code]).not.toContain(undefined);
    expect([existsSync(join(folder, "new")), mock.calls("/reached")]).toEqual([false, []]);
  });

  test("its start is outside its timeout, and time and memory are bounded", async () => {
    const sources = { quick: "def main():\n    return 1", endless: "def main():\n    while True: pass" };
    const timed = await runAll("python", sources, {}, { timeoutMs: 1000 });
    expect([timed.quick.output, timed.endless.code]).toEqual([1, "node.timeout"]);
    expect((await runAll("python", { a: "def main():\n    return len(bytearray(2**30))" })).a.code).toBe("code.memory");
  });

  test("without its packages it says what to install", async () => {
    const elsewhere = join(await newFolder(), "index.js");
    expect(() => findPython(elsewhere)).toThrow("npm install pyodide deno");
  });
});

describe("Jinja", () => {
  const jinja = (text: string, inputs = {}) =>
    run(chain({ a: node("template", { syntax: "jinja", text, inputs }) }), "{{ 1 + 1 }}");

  test.each([
    ["{% for n in all %}{{ n * 2 }}{% if not loop.last %},{% endif %}{% endfor %}", "2,4"],
    ["{{ on }} {{ none }} {{ all }}", "True None [1, 2]"],
    ["{{ user.get('age', 7) }} {{ user.name.upper() }}", "7 ADA"],
    ["{% for key, value in user.items() %}{{ key }}={{ value }};{% endfor %}", "name=Ada;city=a b;"],
    ["{{ '%s: %.1f' | format('x', 2.25) }} {{ '{}!'.format(user.name) }}", "x: 2.2 Ada!"],
    ["{{ user.city | urlencode }} {{ all | tojson }}", "a%20b [1, 2]"],
    ["{{ text }}[{{ missing }}]", "{{ 1 + 1 }}[]"],
  ])("%s gives %s", async (text, expected) => {
    const inputs = { all: [1, 2], on: true, user: { name: "Ada", city: "a b" }, text: "{{ start }}" };
    expect(await jinja(text, inputs)).toMatchObject({ output: { text: expected } });
  });

  test("an error names its line", async () => {
    expect((await jinja("a\n{% for %}")).error).toMatchObject({
      code: "template.syntax",
      message: expect.stringMatching(/^Line 2/),
    });
    expect((await jinja("\n\n{{ a.b.c }}")).error).toMatchObject({
      code: "template.error",
      message: expect.stringMatching(/^Line 3/),
    });
  });

  test("inputs without Jinja are refused at save", () => {
    expect(diagnosticsOf(chain({ a: node("template", { text: "", inputs: {} }) }))).toMatchObject([
      { code: "node.config" },
    ]);
  });
});
