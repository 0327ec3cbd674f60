import fc from "fast-check";
import { beforeEach, describe, expect, test } from "vitest";
import { anyJson, nested } from "../support/any-json.js";
import { TRANSPORTS, type Transport, useApi } from "../support/api-server.js";
import { chain } from "../support/graph.js";

const world = useApi();
let workflowId: string;

beforeEach(async () => {
  workflowId = await world.api.create(chain({}));
});

/** Runs a workflow that gives its input back. `variables` is JSON text. */
async function echo(transport: Transport, literal: string, declared = "", variables = "{}") {
  const query = `mutation${declared} { run: startExecution(input: { workflowId: "${workflowId}", input: ${literal}, waitMs: 20000 }) { output } }`;
  const [{ data, errors }] = await world.api.send(
    transport,
    `{"query":${JSON.stringify(query)},"variables":${variables}}`,
  );
  return errors ? `${errors[0].extensions.code}: ${errors[0].message}` : JSON.stringify(data.run.output);
}

const echoVariable = (transport: Transport, text: string) => echo(transport, "$v", "($v: JSON)", `{"v":${text}}`);

describe.each(TRANSPORTS)("over %s", (transport) => {
  test("any JSON in a variable comes back as it went", async () => {
    const property = fc.asyncProperty(anyJson, async (value) => {
      expect(await echoVariable(transport, JSON.stringify(value))).toBe(JSON.stringify(value));
    });
    const awkward = JSON.parse('{"z":"\\u0000","__proto__":{"then":1,"toJSON":"\\ud800"},"errors":[],"2":""}');
    await fc.assert(property, { seed: 7, numRuns: 25, examples: [[awkward]] });
  });

  test("a large integer keeps its digits, in a variable and inline", async () => {
    const numbers = "[9007199254740993, -12345678901234567890, 9007199254740991, 1.5e3]";
    const kept = '["9007199254740993","-12345678901234567890",9007199254740991,1500]';
    expect(await echoVariable(transport, numbers)).toBe(kept);
    expect(await echo(transport, numbers)).toBe(kept);
  });

  test("a number that no double holds is refused", async () => {
    expect(await echoVariable(transport, "1e999")).toMatch(/^BAD_USER_INPUT: .* too large/);
    expect(await echo(transport, "[1e999]")).toMatch(/^BAD_USER_INPUT: .* too large/);
  });

  test.each([201, 100_000])("a value of depth %i is LIMIT_EXCEEDED, in a variable and inline", async (depth) => {
    const text = `${"[".repeat(depth)}0${"]".repeat(depth)}`;
    expect(await echoVariable(transport, text)).toMatch(/^LIMIT_EXCEEDED: .*200 \(STEPGRAPH_MAX_DEPTH\)/);
    expect(await echo(transport, text)).toMatch(/^LIMIT_EXCEEDED: .*200 \(STEPGRAPH_MAX_DEPTH\)/);
    const validate = `{"query":"query($d: JSON!) { validateWorkflow(document: $d) { code } }","variables":{"d":${text}}}`;
    expect((await world.api.send(transport, validate))[0].errors[0].extensions.code).toBe("LIMIT_EXCEEDED");
  });
});

test("an inline value keeps `__proto__`, NUL, its keys' order and its full depth", async () => {
  expect(await echo("http", '{ z: "\\u0000", __proto__: { a: [true, null, """b"""] }, constructor: -0.5 }')).toBe(
    '{"z":"\\u0000","__proto__":{"a":[true,null,"b"]},"constructor":-0.5}',
  );
  expect(await echo("http", JSON.stringify(nested(200)))).toBe(JSON.stringify(nested(200)));
});

test("an inline value takes variables, and leaves out those that were not given", async () => {
  const literal = "{ a: $text, b: $toString, c: [$toString] }";
  expect(await echo("http", literal, "($text: String, $toString: JSON)", '{"text":"\\ud800"}')).toBe(
    '{"a":"\\ud800","c":[null]}',
  );
});

test("what GraphQL's grammar cannot say inline is refused, not changed", async () => {
  expect(await echo("http", "{ on: True }")).toBe(
    "BAD_USER_INPUT: A bare word is not JSON. Put text in double quotes.",
  );
  expect(await echo("http", '"\\ud800"')).toMatch(/^BAD_USER_INPUT: .*Unicode escape/);
});

test("at the highest depth that can be set, an inline value fits the stack", async () => {
  world.api = await world.serve({ limits: { maxDepth: 1000 } });
  const objects = (depth: number) => `${"{a:".repeat(depth)}0${"}".repeat(depth)}`;
  expect(await echo("http", objects(1000))).toBe(objects(1000).replaceAll("a", '"a"'));
  expect(await echo("http", objects(1098))).toMatch(/^LIMIT_EXCEEDED: .*1,000/);
});
