import fc from "fast-check";
import { expect, test } from "vitest";
import { compile } from "../../src/graph/compile.js";
import { registryWith } from "../../src/nodes/custom.js";
import type { Json } from "../../src/values/json.js";
import { type Path, replaceAt } from "../../src/values/path.js";
import { anyJson } from "../support/any-json.js";
import { expectPrototypesKept, seeded } from "../support/fuzz.js";
import {
  assign,
  diagnosticsOf,
  edge,
  end,
  fail,
  graph,
  inside,
  node,
  set,
  start,
  wait,
  when,
} from "../support/graph.js";
import { outputOf, run } from "../support/run-in-memory.js";

const SOUND = {
  ...graph(
    {
      start: start({ name: "n", type: "number", default: 1 }),
      a: set({ x: "{{ start.n }}" }, { outputs: [{ name: "x", type: "number" }], position: { x: 0, y: 0 } }),
      check: when("a.x > 0"),
      route: node("switch", { cases: [{ port: "one", condition: "a.x === 1" }], all: true }),
      count: assign({ name: "n", operation: "add", value: 1 }),
      text: node("template", { text: "{{ $vars.n }}" }, { onError: "continue", fallback: { text: "" } }),
      oops: fail("no", { onError: "port", retry: { attempts: 2, delayMs: 0, when: "$error.code" } }),
      // No edge starts these two, so that no change can make a run wait or call out.
      pause: wait(1),
      call: node("http", { url: "{{ $secrets.URL }}", headers: { a: "b" } }),
      join: node("merge", { mode: "list" }, { join: "any" }),
      end: end("{{ join }}"),
    },
    "start > a > check.true > route.one > count > text > join > end",
    "route.default > oops.error > join",
    edge("a.x", "text.text", { edgeType: "data", condition: { field: "x", operator: "equals", value: 1 } }),
  ),
  variables: { n: 0 },
  settings: { maxConcurrency: 2 },
};

const TOOLS = [
  {
    name: "order",
    type: "http",
    description: "Finds an order.",
    parameters: [{ name: "id", type: "string", required: true }],
    config: { url: "http://127.0.0.1/{{ $input.id }}" },
    approval: { when: "$input.id === 'a'" },
    retry: { attempts: 2 },
    rateLimit: { calls: 1, periodMs: 1000 },
  },
  {
    name: "child",
    type: "subworkflow",
    parameters: { type: "object", properties: { n: { type: "number", minimum: 0 } }, required: ["n"] },
    config: { workflowId: "other" },
    onError: "fail",
  },
  {
    name: "crm",
    type: "tool",
    config: { server: { url: "http://127.0.0.1/mcp" } },
    except: ["wipe"],
    approval: { tools: ["mail"] },
  },
];

/** Only ever compiled. */
const ELABORATE = graph(
  {
    helper: node("agent", { model: "m", prompt: "{{ start }}", memory: { name: "chat", turns: 2 }, tools: TOOLS }),
    say: node("reply", { text: "{{ helper.text }}" }),
    sort: node("extract", { model: "m", text: "x", schema: { type: "object", properties: { a: { enum: [1] } } } }),
    loop: node("for_each", { items: [1], output: "{{ inner }}" }),
    ...inside("loop", { inner: node("while_loop", { condition: "$state < 1" }) }),
    ...inside("inner", { ask: node("human_input", { prompt: "?", choices: ["yes"] }), stop: node("break") }),
  },
  edge("helper", "say", { edgeType: "stream" }),
  "start > helper",
  "say > sort > loop > end",
  "ask.yes > stop",
);

function pathsOf(value: Json, path: Path = []): Path[] {
  if (typeof value !== "object" || value === null) return [path];
  const keyed = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return [path, ...keyed.flatMap(([key, part]) => pathsOf(part, [...path, key]))];
}

const INHERITED = ["__proto__", "constructor", "toString", "hasOwnProperty", "valueOf"];
const word = fc.constantFrom(...INHERITED, "a", "start", "end", "if", "error", "{{ a }}", "{{", "{{ constructor }}");

function damagedCopies(sound: Json, words = word) {
  const place = fc.constantFrom(...pathsOf(sound).slice(1));
  const change = fc.tuple(
    fc.oneof(
      place,
      place,
      fc.tuple(place, words).map(([path, key]) => [...path, key]),
    ),
    fc.oneof(words, anyJson, fc.constant(undefined), fc.constant({ polluted: true })),
  );
  return fc.array(change, { minLength: 1, maxLength: 3 }).map((changes) =>
    changes.reduce<Json>((document, [path, part]) => {
      try {
        return replaceAt(document, path, part) ?? null;
      } catch {
        // An earlier change shortened the list that this path leads through.
        return document;
      }
    }, sound),
  );
}

const damaged = damagedCopies(SOUND);
const registry = registryWith();
const structuralWord = fc.constantFrom(...registry.keys(), "loop", "inner", "helper", "$ref", "#", "type", "parentId");

test("the document with an agent and containers is sound before it is damaged", () => {
  expect(diagnosticsOf(ELABORATE).filter(({ severity }) => severity === "ERROR")).toEqual([]);
});

test.each([
  ["any document", fc.oneof({ arbitrary: damaged, weight: 9 }, anyJson), 1500],
  ["any agent, tool or container", damagedCopies(ELABORATE, fc.oneof(word, structuralWord)), 400],
])("%s compiles to a plan or to errors, unchanged and without touching a prototype", (_, documents, runs) =>
  expectPrototypesKept(() =>
    fc.assert(
      fc.property(documents, (document) => {
        const before = JSON.stringify(document);
        const { plan, diagnostics } = compile(document, registry);
        expect(plan?.runnable ?? false).toBe(diagnostics.every(({ severity }) => severity === "WARNING"));
        expect(diagnostics.filter(({ message }) => /\[object |native code|undefined/.test(message))).toEqual([]);
        expect(JSON.stringify(document)).toBe(before);
      }),
      seeded(7, runs),
    ),
  ),
);

test("a damaged document that is accepted runs to an end, and fails only under a code of its own", async () => {
  const accepted = fc
    .sample(damaged, seeded(8, 1000))
    .filter((document) => diagnosticsOf(document).every(({ severity }) => severity === "WARNING"));
  expect(await outputOf(SOUND)).toEqual([{ text: "1" }]);
  expect(accepted.length).toBeGreaterThan(50);
  for (const document of accepted) {
    const result = await run(document, {}).catch((error) => ({ error }));
    expect(result.error?.code ?? "", JSON.stringify(document)).toMatch(
      /^$|^BAD_USER_INPUT|^expression\.|^node\.(?!error)/,
    );
  }
});

test.each(INHERITED)("%s is an id and a key like any other", async (name) => {
  const read = `{{ $node["${name}"] }}`;
  const nodes = Object.fromEntries([[name, set(Object.fromEntries([[name, 1]]))]]);
  const output = await outputOf(
    graph({ ...nodes, end: end([read, "{{ $input }}"]) }, `start > ${name} > end`, "start > end"),
  );
  expect(JSON.stringify(output)).toBe(`[{"${name}":1},{"${name}":{"${name}":1},"start":null}]`);
});
