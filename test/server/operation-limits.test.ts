import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import {
  buildSchema,
  type GraphQLObjectType,
  getIntrospectionQuery,
  getNamedType,
  getOperationAST,
  isLeafType,
} from "graphql";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { schema } from "../../src/graphql/schema.js";
import { Documents } from "../../src/server/documents.js";
import { ASSUMED_SIZES } from "../../src/server/list-sizes.js";
import { Measurer } from "../../src/server/measure.js";
import { DEFAULT_LIMITS, type Limits } from "../../src/values/limits.js";
import { TRANSPORTS, useApi } from "../support/api-server.js";
import { chain, numbered, set } from "../support/graph.js";
import { PROJECT } from "../support/server-process.js";

const world = useApi();
const times = (count: number, make: (at: number) => string) =>
  Array.from({ length: count }, (_, at) => make(at)).join(" ");
const fieldsOf = (type: string) => (schema.getType(type) as GraphQLObjectType).getFields();
const leavesOf = (type: string) =>
  Object.values(fieldsOf(type))
    .filter((field) => isLeafType(getNamedType(field.type)))
    .map(({ name }) => name)
    .join(" ");

function admit(query: string, variables = {}, documents = new Documents(schema, DEFAULT_LIMITS)) {
  const checked = documents.check(query);
  if (checked.errors) throw checked.errors[0];
  documents.admit(checked.document, getOperationAST(checked.document), variables);
}

function costOf(query: string, variables = {}, target = schema) {
  try {
    admit(query, variables, new Documents(target, { ...DEFAULT_LIMITS, maxOperationCost: 0 }));
  } catch (error) {
    return Number(/costs ([\d,]+)/.exec(error.message)?.[1].replaceAll(",", "") ?? expect.fail(error.message));
  }
}

const paged = (declared: string) => `query($n: ${declared}) { executions(first: $n) { nodes { id status } } }`;

describe("cost", () => {
  test.each<[string, string, object, number]>([
    ["a root field", "{ execution(id: 1) { id __typename } }", {}, 102],
    ["a page", "{ executions(first: 7) { nodes { id } edges { node { id } } pageInfo { endCursor } } }", {}, 125],
    ["a page without `first`", "{ executions { nodes { id status } } }", {}, 301],
    ["`first` in a variable", paged("Int = 3"), { n: 1000 }, 2101],
    ["a variable's default", paged("Int = 3"), {}, 107],
    ["null over a variable's default", paged("Int = 3"), { n: null }, 301],
    ["a negative `first`", paged("Int"), { n: -1e9 }, 101],
    ["a variable with an inherited name", paged("Int = 1000").replaceAll("$n", "$valueOf"), {}, 2101],
    [
      "a page's fragment",
      "{ executions(first: 7) { ...P } } fragment P on ExecutionConnection { nodes { id } }",
      {},
      108,
    ],
    ["a page of names", "{ expressionScope(executionId: 1, nodeId: 1, first: 7) { names { name } } }", {}, 108],
    ["a graph", "{ workflow(id: 1) { latest { nodes { nodeId } edges { source { nodeId } } } } }", {}, 403],
    ["a cycle", "{ executions(first: 2) { nodes { workflow { executions(first: 3) { nodes { id } } } } } }", {}, 311],
    [
      "an interface",
      "subscription { executionEvents(executionId: 1) { seq ... on NodeExecuteAfter { nodeId status } ... on NodeExecuteBefore { nodeId } } }",
      {},
      103,
    ],
  ])("of %s", (_, query, variables, cost) => {
    expect(costOf(query, variables)).toBe(cost);
  });

  test("of a gateway's entities grows with its representations", () => {
    const subgraph = buildSchema(`scalar _Any  type A { x: Int y: Int }  type B { z: Int }  union _Entity = A | B
      type Query { _entities(representations: [_Any!]!): [_Entity]! }`);
    const selection = "{ ... on A { x other: y } ... on B { z } }";
    const query = `query($all: [_Any!]!) { _v0: _entities(representations: $all) ${selection} }`;
    expect(costOf(query, { all: Array(5000).fill({}) }, subgraph)).toBe(10_100);
    expect(costOf(`{ _entities(representations: [{}, {}, {}]) ${selection} }`, {}, subgraph)).toBe(106);
  });

  test("is worked out once for a cached operation, unless it depends on variables", () => {
    const documents = new Documents(schema, { ...DEFAULT_LIMITS, maxOperationCost: 1000 });
    const fixed = "query($id: ID!) { execution(id: $id) { nodeRuns(first: 5) { nodes { nodeId } } } }";
    admit(fixed, { id: "a" }, documents);
    const measure = vi.spyOn(Measurer.prototype, "measure");
    onTestFinished(() => measure.mockRestore());
    admit(fixed, { id: "b" }, documents);
    expect(measure).not.toHaveBeenCalled();

    admit(paged("Int"), { n: 1 }, documents);
    expect(() => admit(paged("Int"), { n: 1000 }, documents)).toThrow("costs 2,101");
  });

  test("assumes sizes only for lists that exist", () => {
    for (const [type, field] of Object.keys(ASSUMED_SIZES).map((key) => key.split("."))) {
      expect(String(fieldsOf(type)[field].type)).toMatch(/^\[/);
    }
  });

  test("counts a list that is longer than assumed when it is read", async () => {
    const api = await world.serve({ limits: { maxOperationCost: 1000 } });
    const id = await api.create(chain(numbered(498, () => set({}))));
    const read = (fields: string) => api.ask(`{ workflow(id: "${id}") { latest { ${fields} } } }`);
    for (const _again of [1, 2]) expect((await read("nodes { nodeId type }")).latest.nodes).toHaveLength(500);
    await expect(read("nodes { nodeId type } again: nodes { nodeId }")).rejects.toMatchObject({
      code: "LIMIT_EXCEEDED",
      message: expect.stringContaining("1,000 (STEPGRAPH_MAX_OPERATION_COST)"),
    });
  });
});

describe("the defaults", () => {
  const ports = `{ ${leavesOf("WorkflowPort")} }`;
  const nodeRun = `${leavesOf("NodeRun")} error { ${leavesOf("ExecutionError")} }`;
  const everything = { specifiedByUrl: true, directiveIsRepeatable: true, schemaDescription: true, oneOf: true };

  test.each([
    ["introspection", getIntrospectionQuery({ ...everything, inputValueDeprecation: true })],
    [
      "100 executions with 100 node runs each",
      `{ executions { edges { cursor node { ${leavesOf("Execution")} edgeStates { edgeId status }
        nodeRuns { edges { cursor node { ${nodeRun} } } } } } } }`,
    ],
    ["a page of 1,000 node runs", `{ execution(id: 1) { nodeRuns(first: 1000) { nodes { ${nodeRun} } } } }`],
    [
      "100 whole graphs",
      `{ workflows { nodes { latest { nodes { ...N } edges { ${leavesOf("WorkflowEdge")} source { nodeId } target { nodeId } } } } } }
      fragment N on WorkflowNode { ${leavesOf("WorkflowNode")} position { x y } inputs ${ports} outputs ${ports} }`,
    ],
    [
      "the deepest shape of a value",
      `{ expressionScope(executionId: 1, nodeId: 1) { names { shape { ${"type keys { name shape {".repeat(8)} type ${"} }".repeat(8)} } } } }`,
    ],
  ])("admit %s", (_, query) => {
    expect(() => admit(query)).not.toThrow();
  });

  test("admit every operation of this schema in the manual", () => {
    const pages = ["README.md", ...readdirSync(join(PROJECT, "docs")).map((name) => `docs/${name}`)];
    const documents = new Documents(schema, DEFAULT_LIMITS);
    const operations = pages
      .flatMap((page) => [...readFileSync(join(PROJECT, page), "utf8").matchAll(/^```graphql\n(.*?)^```/gms)])
      .map(([, text]) => text)
      .filter((text) => !documents.check(text).errors);
    expect(operations.length).toBeGreaterThan(10);
    for (const text of operations) expect(() => admit(text), text).not.toThrow();
  });

  const doubling = (levels: number) =>
    `{ execution(id: 1) { ...F0 } } fragment F${levels} on Execution { a: id }
    ${times(levels, (at) => `fragment F${at} on Execution { parent { ...F${at + 1} } retryOf { ...F${at + 1} } }`)}`;

  test.each([
    [
      "three levels of pages",
      "{ workflows { nodes { executions { nodes { nodeRuns { nodes { nodeId } } } } } } }",
      "COST",
    ],
    ["aliases that fragments multiply", doubling(8), "has 256 aliases"],
    ["fragments that double 20 times", doubling(20), "repeats fields or fragments"],
    ["one field 3,000 times", `{ ${times(3000, () => "workflow(id: 1) { id }")} }`, "repeats fields or fragments"],
    [
      "2,000 fragments side by side",
      `{ ${times(2000, (at) => `...F${at}`)} } ${times(2000, (at) => `fragment F${at} on Query { __typename }`)}`,
      "repeats fields or fragments",
    ],
    ["one directive 25,000 times", `{ __typename ${"@a".repeat(25_000)} }`, "limit of 50,000 tokens"],
  ])("refuse %s", (_, query, message) => {
    const refusal = { code: "LIMIT_EXCEEDED", message: expect.stringContaining(message) };
    expect(() => admit(query)).toThrow(expect.objectContaining(refusal));
  });
});

describe.each(TRANSPORTS)("over %s", (transport) => {
  const query = `mutation($document: JSON!, $n: Int) { made: createWorkflow(input: { document: $document }) { ...Made } }
    fragment Made on WorkflowPayload { workflow { versions(first: $n) { nodes { n: number } } } }`;
  const body = { query, variables: { document: chain({}), n: 10 } };
  const exact: Partial<Limits> = { maxOperationDepth: 5, maxOperationAliases: 2, maxOperationCost: 212 };

  test("an operation at its limits runs", async () => {
    const api = await world.serve({ limits: exact });
    expect(await api.send(transport, body)).toEqual([
      { data: { made: { workflow: { versions: { nodes: [{ n: 1 }] } } } } },
    ]);
  });

  test.each([
    ["maxOperationDepth", "limit of 4 (STEPGRAPH_MAX_OPERATION_DEPTH)"],
    ["maxOperationAliases", "limit of 1 (STEPGRAPH_MAX_OPERATION_ALIASES)"],
    ["maxOperationCost", "limit of 211 (STEPGRAPH_MAX_OPERATION_COST)"],
  ])("one past %s, nothing of it runs", async (name, message) => {
    const api = await world.serve({ limits: { [name]: exact[name] - 1 } });
    const newest = () => world.api.ask("{ workflows(first: 1) { nodes { id } } }");
    const before = await newest();
    expect(await api.send(transport, body)).toEqual([
      { errors: [{ message: expect.stringContaining(message), extensions: { code: "LIMIT_EXCEEDED" } }] },
    ]);
    expect(await newest()).toEqual(before);
  });
});
