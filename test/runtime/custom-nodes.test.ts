import { expect, test } from "vitest";
import { z } from "zod";
import { NodeError } from "../../src/errors/node-error.js";
import type { NodeType } from "../../src/graph/node-type.js";
import { registryWith } from "../../src/nodes/custom.js";
import { chain, diagnosticsOf, end, graph, node } from "../support/graph.js";
import { hang } from "../support/mock-service.js";
import { run } from "../support/run-in-memory.js";

const own = (declared: object) =>
  ({ name: "own", description: "", config: z.object({}), run: () => null, ...declared }) as NodeType;

/** Runs the type as node `a`. */
function using(
  declared: Partial<Record<keyof NodeType, unknown>> & { run: (context: Parameters<NodeType["run"]>[0]) => unknown },
  config = {},
  options = {},
) {
  return run(chain({ a: node("own", config, options) }), { n: "2" }, { nodeTypes: [own(declared)] });
}

const throwing = (thrown: unknown) => ({ run: () => Promise.reject(thrown) });

test("its config is filled in, converted and given its defaults", async () => {
  const config = z.object({
    n: z.number(),
    more: z.object({ list: z.array(z.number()) }),
    unit: z.string().default("kg"),
  });
  const { output } = await using(
    { config, run: (context) => context.config },
    { n: "{{ start.n }}", more: '{{ \'{"list":["1"]}\' }}' },
  );
  expect(output).toEqual({ n: 2, more: { list: [1] }, unit: "kg" });
});

test("its config may hold what its schema's transforms make", async () => {
  const config = z.object({ url: z.string().transform((text) => new URL(text)) });
  const { output } = await using(
    { config, run: (context) => (context.config.url as URL).host },
    { url: "https://example.com/x" },
  );
  expect(output).toBe("example.com");
});

test("its config is checked at save", () => {
  const type = own({ config: z.object({ count: z.number() }) });
  expect(diagnosticsOf(chain({ a: node("own", { cuont: 1 }) }), [type]).map(({ field }) => field)).toEqual([
    "config.cuont",
    "config.count",
  ]);
});

test("ports or checks that throw on a wrong config make a diagnostic", () => {
  const config = z.object({ names: z.array(z.string()) });
  const ports = ({ names }: { names: string[] }) => ({ fields: names.map((name) => ({ name, type: "any" })) });
  const check = ({ names }: { names: string[] }) => names.filter(() => false);
  for (const type of [own({ config, ports }), own({ config, check })]) {
    expect(diagnosticsOf(chain({ a: node("own") }), [type])).toMatchObject([
      { code: "node.config", field: "config.names" },
      { code: "node.config", message: expect.stringMatching(/could not read this config/) },
    ]);
  }
});

test("its output is what JSON makes of it", async () => {
  expect((await using({ run: () => undefined })).output).toBeNull();
  expect((await using({ run: async () => ({ at: new Date(0), gone: undefined }) })).output).toEqual({
    at: "1970-01-01T00:00:00.000Z",
  });
  for (const value of [1n, Number.NaN, new Map([[1, 2]]), new Set([1])]) {
    expect((await using({ run: () => ({ value }) })).error).toMatchObject({ code: "node.output" });
  }
});

test("what it changes in its input, config or variables, no one else sees", async () => {
  type Lists = { input: number[]; inputs: number[][]; variables: { list: number[] }; config: { list: number[] } };
  const type = own({
    config: z.object({ list: z.any() }),
    reads: () => ({ variables: true }),
    run: ({ input, inputs, variables, config }: Lists) =>
      [input, inputs[0], variables.list, config.list].map((list: number[]) => list.push(9)),
  });
  const nodes = { a: node("own", { list: "{{ start }}" }), end: end(["{{ a }}", "{{ start }}", "{{ $vars.list }}"]) };
  const { output } = await run({ ...chain(nodes), variables: { list: [] } }, [], { nodeTypes: [type] });
  expect(output).toEqual([[1, 1, 1, 1], [], []]);
});

test("it can branch, assign, log and sleep", async () => {
  const type = own({
    ports: () => ({ branches: ["left", "right"] }),
    run(context: Parameters<NodeType["run"]>[0]) {
      context.take("right");
      context.assign("n", 1);
      context.log("turning");
      context.sleepUntil(context.startedAt + 20);
      return "out";
    },
  });
  const nodes = { a: node("own"), other: end(0), end: end(["{{ $input }}", "{{ $vars.n }}"]) };
  const { output, runs } = await run(graph(nodes, "start > a.right > end", "a.left > other"), null, {
    nodeTypes: [type],
  });
  expect([output, runs.a.logs]).toEqual([["out", 1], ["turning"]]);
  expect(runs.a.durationMs).toBeGreaterThanOrEqual(20);
});

test("a port that it does not have fails it", async () => {
  expect((await using({ run: (context) => context.take("left") })).error?.message).toMatch(/took "left"/);
});

test("a NodeError keeps its code and details, and anything else is a node.error that is tried again", async () => {
  const retry = { attempts: 2, delayMs: 0 };
  const coded = await using(throwing(new NodeError("card.declined", "No.", { details: { n: 1 } })), {}, { retry });
  expect([coded.error?.code, coded.runs.a.attempts, await coded.runs.a.errorDetails()]).toEqual([
    "card.declined",
    1,
    { n: 1 },
  ]);
  for (const thrown of [new TypeError("x"), "x", undefined, Object.create(null)]) {
    expect(await using(throwing(thrown), {}, { retry })).toMatchObject({
      error: { code: "node.error" },
      runs: { a: { attempts: 2 } },
    });
  }
});

test("a retryAfterMs that is no number does not put the next attempt off for ever", async () => {
  const error = new NodeError("busy", "Later.", { retryable: true, retryAfterMs: Number(undefined) });
  const signal = AbortSignal.timeout(5000);
  const document = chain({ a: node("own", {}, { retry: { attempts: 2, delayMs: 0 } }) });
  expect((await run(document, null, { nodeTypes: [own(throwing(error))], signal })).status).toBe("FAILED");
});

test("its timeout aborts its signal", async () => {
  let signal: AbortSignal | undefined;
  const stuck = (context: { signal: AbortSignal }) => {
    signal = context.signal;
    return hang();
  };
  expect((await using({ timeoutMs: 10, run: stuck })).error?.code).toBe("node.timeout");
  expect(signal?.aborted).toBe(true);
});

test("its logs and its error's message are bounded", async () => {
  const { runs, error } = await using({
    run(context) {
      for (let line = 0; line < 1000; line++) context.log("x".repeat(5000));
      throw new Error("x".repeat(100_000));
    },
  });
  expect(runs.a.logs.at(-1)).toMatch(/first 200 lines/);
  expect(JSON.stringify([runs.a.logs, error]).length).toBeLessThan(500_000);
});

test.each<[object, RegExp]>([
  [{ name: "set" }, /Two node types are named "set"/],
  [{ name: "" }, /needs a name/],
  [{ config: z.string() }, /"own" needs a config/],
  [{ run: undefined }, /a run function/],
])("a wrong declaration is refused (%#)", (declared, message) => {
  expect(() => registryWith([own(declared)])).toThrow(message);
});
