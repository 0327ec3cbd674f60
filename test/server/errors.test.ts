import { describe, expect, test } from "vitest";
import { TRANSPORTS, type Transport, useApi } from "../support/api-server.js";
import { connectionLost } from "../support/database-tap.js";
import { chain } from "../support/graph.js";

const world = useApi();
const SECRET = "8675309421";
const HUGE = "x".repeat(200_000);

/** The errors of an operation that must give nothing else. */
async function errorsOf(transport: Transport, body: object | string) {
  const results = await world.api.send(transport, body);
  expect(results).toEqual([expect.objectContaining({ errors: expect.any(Array) })]);
  return results[0].errors;
}

const setSecret = (value: string) => ({ query: `mutation { setSecret(name: "A", ${value}) }` });
const withValue = (value: unknown) => ({
  query: 'mutation($v: String!) { setSecret(name: "A", value: $v) }',
  variables: { v: value },
});
const withInput = (input: unknown) => ({
  query: "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id } }",
  variables: { input },
});

const MISTAKES: [string, object | string, string | RegExp][] = [
  ["a list of operations", [{ query: "{ __typename }" }], "one operation as a JSON object"],
  ["no query", {}, "needs `query`"],
  ["a misspelt key", { query: "{ __typename }", varaibles: {} }, 'unknown key "varaibles"'],
  ["variables as text", { query: "{ __typename }", variables: "{}" }, "`variables` must be an object"],
  ["a name that is no text", { query: "{ __typename }", operationName: 1 }, "`operationName` must be text"],
  ["an empty query", { query: "" }, "Syntax Error: Unexpected <EOF>"],
  ["an unknown field", { query: "{ workflowz { nodes { id } } }" }, 'Did you mean "workflow" or "workflows"'],
  ["a huge field name", { query: `{ ${HUGE} }` }, "Cannot query field"],
  ["an argument given 1,000 times", { query: `{ workflow(${"id: 1 ".repeat(1000)}) { id } }` }, "only one argument"],
  ["several operations", { query: "query A { __typename } query B { __typename }" }, "Name one in `operationName`"],
  ["an unknown operation", { query: "query A { __typename }", operationName: HUGE }, "no operation named"],
  ["a cycle of fragments", { query: "{ ...A } fragment A on Query { ...A }" }, "within itself"],
  ["a missing variable", withValue(undefined), 'Variable "$v" of required type "String!" was not provided'],
  [
    "a secret of the wrong type",
    withValue(Number(SECRET)),
    /^Variable "\$v" has an invalid value: String cannot represent a non string value\.$/,
  ],
  ["a secret in an object", withValue({ token: SECRET }), "String cannot represent"],
  ["a secret inline as a number", setSecret(`value: ${SECRET}`), "String cannot represent"],
  ["a secret inline as a word", setSecret(`value: k${SECRET}`), "String cannot represent"],
  ["a secret inline without its name", setSecret(`"${SECRET}"`), "Syntax Error: Expected Name, found String."],
  ["a secret as the whole input", withInput(`x at "${SECRET}`), "to be an object"],
  [
    "a secret inline as the whole input",
    { query: `mutation { startExecution(input: "${SECRET}") { id } }` },
    'Expected value of type "StartExecutionInput!".',
  ],
  ["a misspelt input field", withInput({ workflowId: SECRET, input: HUGE, waitMS: 1 }), 'Did you mean "waitMs"'],
  ["a wrong input field", withInput({ workflowId: "a", waitMs: HUGE }), 'at "input.waitMs": Int cannot represent'],
  ["an unknown enum value", withInput({ workflowId: "a", mode: "manual" }), 'Did you mean the enum value "MANUAL"'],
  ["a huge enum value", withInput({ workflowId: "a", mode: HUGE }), 'at "input.mode"'],
  [
    "null for a required argument",
    { query: 'query($id: ID = "a") { workflow(id: $id) { id } }', variables: { id: null } },
    "must not be null",
  ],
  [
    "a subscription that skips its field",
    { query: "subscription { nodeExecuteAfter @skip(if: true) { seq } }" },
    "takes no @skip",
  ],
  [
    "a subscription that may skip its field",
    { query: "subscription($no: Boolean!) { nodeExecuteAfter @skip(if: $no) { seq } }", variables: { no: true } },
    /skip|\$no/,
  ],
];

const fragments = Array.from({ length: 5000 }, (_, at) => `fragment F${at} on Query { ...F${at + 1} }`).join(" ");
const EXCESSES: [string, string, string][] = [
  ["deep fields", `${"{ a ".repeat(101)}${"}".repeat(101)}`, "deeper than the limit of 100"],
  ["absurdly deep fields", "{ a ".repeat(100_000), "deeper than the limit"],
  ["an absurdly deep type", `query($v: ${"[".repeat(100_000)}`, "deeper than the limit"],
  ["a long chain of fragments", `{ ...F0 } ${fragments}`, "deeper than the limit of 100"],
  ["too long a text", `{ __typename ${" ".repeat(1_000_000)} }`, "Pass large values as variables"],
];

describe.each(TRANSPORTS)("over %s", (transport) => {
  test.each(MISTAKES)("%s is BAD_USER_INPUT, with a short message that repeats no value", async (_, body, message) => {
    const errors = await errorsOf(transport, body);
    expect(errors[0].message).toMatch(message);
    for (const error of errors) expect(error.extensions).toEqual({ code: "BAD_USER_INPUT" });
    expect(JSON.stringify(errors)).not.toContain(SECRET);
    expect(JSON.stringify(errors).length).toBeLessThan(1000);
    expect(world.api.logged).toEqual([]);
  });

  test.each(EXCESSES)("a query with %s is LIMIT_EXCEEDED", async (_, query, message) => {
    expect(await errorsOf(transport, { query })).toEqual([
      { message: expect.stringContaining(message), extensions: { code: "LIMIT_EXCEEDED" } },
    ]);
  });

  test("a refusal keeps its code, its message and its place", async () => {
    expect(await errorsOf(transport, { query: 'mutation {\n  stop: stopExecution(id: "7") { id } }' })).toEqual([
      {
        message: 'There is no execution with the id "7".',
        locations: [{ line: 2, column: 3 }],
        path: ["stop"],
        extensions: { code: "NOT_FOUND" },
      },
    ]);
  });

  async function readWhileFailing(fault: Error) {
    const { api } = world;
    const id = await api.create(chain({}));
    await Promise.all([api.run(id), api.run(id)]);
    api.tap.onRead = () => Promise.reject(fault);
    const query = "query($id: ID) { executions(workflowId: $id) { nodes { status output } } }";
    const [{ data, errors }] = await api.send(transport, { query, variables: { id } });
    expect(data.executions.nodes).toEqual([1, 2].map(() => ({ status: "SUCCEEDED", output: null })));
    return errors;
  }

  test("a lost database connection is UNAVAILABLE", async () => {
    const error = { message: expect.stringContaining("Try again"), extensions: { code: "UNAVAILABLE" } };
    expect(await readWhileFailing(connectionLost())).toMatchObject([error, error]);
    expect(world.api.logged).toEqual([expect.stringContaining("ECONNRESET")]);
  });

  test("any other fault is masked, and logged once without the statement's parameters", async () => {
    const wrapped = new Error(`Failed query, params: ${SECRET}`, { cause: new Error("the table is gone") });
    const errors = await readWhileFailing(Object.assign(wrapped, { params: [SECRET] }));
    expect(errors.map(({ extensions }) => extensions)).toEqual([1, 2].map(() => ({ code: "INTERNAL_SERVER_ERROR" })));
    expect(JSON.stringify(errors)).not.toMatch(/table|params/);
    expect(world.api.logged).toEqual([expect.stringMatching(/the table is gone.*executions\.nodes\.0\.output/)]);
    expect(world.api.logged[0]).not.toContain(SECRET);
  });
});

test.each(["sse", "socket"] as const)(
  "a fault in mid-subscription over %s ends it with an error",
  async (transport) => {
    const { api } = world;
    const { id } = await api.run(await api.create(chain({})));
    const body = { query: `subscription { executionEvents(executionId: "${id}") { seq } }` };
    api.tap.onRead = () => Promise.reject(connectionLost());
    expect(await errorsOf(transport, body)).toMatchObject([{ extensions: { code: "UNAVAILABLE" } }]);
    api.tap.onRead = () => Promise.reject(new Error("the table is gone"));
    expect(await errorsOf(transport, body)).toEqual([
      { message: expect.not.stringContaining("table"), extensions: { code: "INTERNAL_SERVER_ERROR" } },
    ]);
    expect(api.watched()).toBe(0);
  },
);

test.each([`{"variables":{"v":k${SECRET}}}`, `k${SECRET}`, `{"v":"${SECRET}"`, `{'v':'${SECRET}'}`, "", "undefined"])(
  "the body %j is refused as not JSON, without being repeated",
  async (body) => {
    const response = await world.api.post(body);
    const text = await response.text();
    expect(response.status).toBe(400);
    expect(JSON.parse(text).errors).toEqual([
      {
        message: expect.stringMatching(/^The request's body is not valid JSON\. \w/),
        extensions: { code: "BAD_USER_INPUT" },
      },
    ]);
    expect(text).not.toContain(SECRET.slice(0, 4));
  },
);
