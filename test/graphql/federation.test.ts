import { readFileSync } from "node:fs";
import { composeServices } from "@apollo/composition";
import { buildSchema, graphql, parse, visit } from "graphql";
import { expect, test } from "vitest";
import { ADMINISTRATIVE_FIELDS } from "../../src/graphql/access.js";
import { printedSchema, printedSubgraph, schema } from "../../src/graphql/schema.js";
import { SCOPES } from "../../src/runtime/access/caller.js";
import { newId } from "../../src/store/ids.js";
import { type Reply, useApi } from "../support/api-server.js";
import { chain, set } from "../support/graph.js";

const world = useApi();
const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

const TAG = '@tag(name: "stepgraph-admin")';
const [, TICKETS] = /^```graphql\n(extend schema.*?)^```/ms.exec(read("docs/integration.md")) ?? [];

const ENTITIES = `query($representations: [_Any!]!) { _entities(representations: $representations) {
  __typename ... on Workflow { id name } ... on Execution { id output } ... on DebugSession { id execution { status } } } }`;

function compose(ours: string, theirs = TICKETS) {
  return composeServices([
    { name: "stepgraph", url: "http://127.0.0.1/flows", typeDefs: parse(ours) },
    { name: "tickets", url: "http://127.0.0.1/tickets", typeDefs: parse(theirs) },
  ]);
}

/** The schema that a gateway's clients would see. */
function composed(ours: string, theirs = TICKETS): Reply {
  const { errors, schema } = compose(ours, theirs);
  expect(errors).toBeUndefined();
  return schema?.toAPISchema().toGraphQLJSSchema();
}

async function oneOfEach() {
  const { api } = world;
  const workflowId = await api.create(chain({ a: set(7) }));
  return [
    { __typename: "Workflow", id: workflowId },
    { __typename: "Execution", id: (await api.run(workflowId)).id },
    { __typename: "DebugSession", id: (await api.mutate("startDebugSession", { workflowId }, "id")).id },
  ];
}

function entitiesAs(tenant: string, scopes, representations: object[]): Promise<Reply> {
  const contextValue = world.api.handler.context({ tenant, scopes });
  return graphql({ schema, source: ENTITIES, variableValues: { representations }, contextValue });
}

test("subgraph.graphql is current and is what `_service` gives, and schema.graphql has none of Federation", async () => {
  expect(read("subgraph.graphql")).toBe(printedSubgraph());
  expect(await world.api.ask("{ _service { sdl } }")).toEqual({ sdl: printedSubgraph() });
  expect(printedSchema()).not.toMatch(/\b_(service|entities|Any|Entity|Service)\b|@(key|link|tag|shareable)/);
});

test("Apollo's composer joins it with the manual's tickets, which share PageInfo and the scalars", () => {
  const api = composed(printedSubgraph());
  expect(String(api.getType("Ticket").getFields().execution.type)).toBe("Execution");
  expect(Object.keys(api.getType("Execution").getFields())).toEqual(expect.arrayContaining(["ticket", "status"]));
  expect(api.getSubscriptionType().getFields()).toHaveProperty("executionEvents");
  for (const entity of ["Workflow", "Execution", "DebugSession"]) {
    expect(compose(printedSubgraph()).supergraphSdl).toMatch(
      new RegExp(`type ${entity}\\s+@join__type\\(graph: STEPGRAPH, key: "id"\\)`),
    );
  }
  expect(compose(printedSubgraph().replace("PageInfo @shareable", "PageInfo")).errors).not.toHaveLength(0);
});

test("hiding what is tagged takes away the administrative fields and their own types, and leaves a whole schema", () => {
  const api = composed(printedSubgraph().replaceAll(TAG, "@inaccessible"));
  const coordinates = (of) =>
    ["Query", "Mutation"].flatMap((type) => Object.keys(of.getType(type).getFields()).map((name) => `${type}.${name}`));
  const all = coordinates(buildSchema(printedSchema()));
  const hidden = all.filter((each) => !coordinates(api).includes(each));
  expect(hidden).toEqual(all.filter((each) => ADMINISTRATIVE_FIELDS.has(each)));
  expect(hidden).toContain("Mutation.setSecret");
  expect(api.getType("SetModelProviderInput")).toBeUndefined();
  expect(api.getType("WorkflowModelPriceInput")).toBeUndefined();
  expect(api.getType("WorkflowModelProvider")).toBeDefined();
});

test("a root field that the host has too composes once it is left out of the subgraph's text", () => {
  const theirs = `${TICKETS} extend type Query { conversation(id: ID!): Conversation } type Conversation { id: ID! }`;
  expect(compose(printedSubgraph(), theirs).errors).not.toHaveLength(0);
  const without = printedSubgraph().replace(/^ {2}".*\n {2}conversation\(\n(.*\n)*?^ {2}\).*\n/m, "");
  expect(String(composed(without, theirs).getQueryType().getFields().conversation.type)).toBe("Conversation");
});

test("a type's name has one of five prefixes, or is that of its root field's input, or is one that the manual lists", () => {
  const names: string[] = [];
  visit(parse(printedSchema()), {
    enter: (node: Reply) => void (node.kind.endsWith("TypeDefinition") && names.push(node.name.value)),
  });
  const fields = { ...schema.getQueryType()?.getFields(), ...schema.getMutationType()?.getFields() };
  const inputs = Object.keys(fields).map((name) => `${name}Input`.toLowerCase());
  const others = names.filter(
    (name) =>
      !/^(Workflow|Execution|Node|Debug|Expression)|^(Query|Mutation|Subscription)$/.test(name) &&
      !inputs.includes(name.toLowerCase()),
  );
  expect(others).toContain("PageInfo");
  expect(others.filter((name) => !read("docs/integration.md").includes(`\`${name}\``))).toEqual([]);
});

test("entities come in the order asked, and an unknown, malformed or mistyped id is null", async () => {
  const [workflow, execution, session] = await oneOfEach();
  const absent = [newId(), "7", "\0", 7, null, workflow.id].map((id) => ({ __typename: "Execution", id }));
  expect(
    await world.api.ask(ENTITIES, { representations: [session, ...absent, workflow, execution, execution] }),
  ).toEqual([
    { ...session, execution: { status: "PAUSED" } },
    ...absent.map(() => null),
    { ...workflow, name: "Test" },
    { ...execution, output: 7 },
    { ...execution, output: 7 },
  ]);
  const written = `{ _entities(representations: [{ __typename: "Workflow", id: "${workflow.id}" }]) { __typename } }`;
  expect(await world.api.ask(written)).toEqual([{ __typename: "Workflow" }]);
});

test("a representation of no entity is refused alone", async () => {
  const [workflow] = await oneOfEach();
  const wrong = [{ __typename: "constructor", id: workflow.id }, { id: workflow.id }, "Workflow"];
  const [{ data, errors }] = await world.api.send("http", {
    query: ENTITIES,
    variables: { representations: [...wrong, workflow] },
  });
  expect(data._entities).toEqual([null, null, null, { ...workflow, name: "Test" }]);
  expect(errors.map(({ path, extensions }) => [path[1], extensions.code])).toEqual(
    wrong.map((_, index) => [index, "BAD_USER_INPUT"]),
  );
});

test("another tenant's entities are null, and a caller who cannot read is refused", async () => {
  const representations = await oneOfEach();
  expect(await entitiesAs("acme", SCOPES, representations)).toEqual({ data: { _entities: [null, null, null] } });
  expect((await entitiesAs("default", ["READ"], representations)).data._entities).toMatchObject(representations);
  for (const representation of representations.slice(0, 2)) {
    const { data, errors } = await entitiesAs(
      "default",
      SCOPES.filter((scope) => scope !== "READ"),
      [representation],
    );
    expect(data?._entities[0] ?? null).toBeNull();
    expect(errors[0].originalError.code).toBe("FORBIDDEN");
  }
});

test("30 entities take as many statements as 3", async () => {
  const representations = (await Promise.all(Array.from({ length: 10 }, oneOfEach))).flat();
  const counts: number[] = [];
  for (const size of [3, 30]) {
    const cold = await world.serve();
    world.statements.length = 0;
    const query = `query($some: [_Any!]!) { _entities(representations: $some) {
      ... on Workflow { id } ... on Execution { id status } ... on DebugSession { id } } }`;
    const some = representations.slice(0, size);
    expect((await cold.ask(query, { some })).map(({ id }) => id)).toEqual(some.map(({ id }) => id));
    counts.push(world.statements.filter((text) => text.includes("as wanted")).length);
    expect(world.statements.length).toBeLessThan(10);
  }
  // One for each type, and one for the sessions' executions.
  expect(counts).toEqual([4, 4]);
});

test("1,000 representations are answered, and one more is refused before any is read", async () => {
  const some = (length: number) => Array.from({ length }, () => ({ __typename: "Execution", id: newId() }));
  await expect(world.api.ask(ENTITIES, { representations: some(1001) })).rejects.toMatchObject({
    code: "LIMIT_EXCEEDED",
    message: expect.stringContaining("1000 representations"),
  });
  expect(world.statements.filter((text) => text.includes("as wanted"))).toEqual([]);
  expect(await world.api.ask(ENTITIES, { representations: some(1000) })).toHaveLength(1000);
});
