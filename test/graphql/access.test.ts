import { buildSchema, type GraphQLObjectType, graphql } from "graphql";
import { expect, test } from "vitest";
import { ACCESS_RULES, ADMINISTRATIVE_FIELDS, applyAccessRules } from "../../src/graphql/access.js";
import { schema } from "../../src/graphql/schema.js";
import { OPERATOR } from "../../src/runtime/access/caller.js";
import { useApi } from "../support/api-server.js";
import { ask, chain, end, fail } from "../support/graph.js";
import { call, outcomeOf, rpc, withKey } from "../support/keys.js";
import { hooked } from "../support/webhook.js";

const world = useApi();

const starting = (workflowId: string, selection = "status", more = "") =>
  `mutation { startExecution(input: { workflowId: "${workflowId}", waitMs: 9000 ${more} }) { ${selection} } }`;

test("a root field without a rule is refused even to the operator", async () => {
  const forgetful = applyAccessRules(buildSchema("type Query { fresh: Int }"));
  const asked = { schema: forgetful, source: "{ fresh }", rootValue: { fresh: 1 }, contextValue: { caller: OPERATOR } };
  expect((await graphql(asked)).errors?.[0].originalError).toMatchObject({ code: "FORBIDDEN" });
});

test("no rule below the root has lost its type or field to a new name", () => {
  const { Query, Mutation, Subscription, ...nested } = ACCESS_RULES;
  for (const [type, rules] of Object.entries(nested)) {
    const fields = Object.keys((schema.getType(type) as GraphQLObjectType).getFields());
    expect([...fields, "*"]).toEqual(expect.arrayContaining(Object.keys(rules)));
  }
  expect([...ADMINISTRATIVE_FIELDS]).toEqual(expect.arrayContaining(["Query.apiKeys", "Mutation.setSecret"]));
});

test("READ allows no mutation", () => {
  const rules = Object.values(ACCESS_RULES.Mutation).flatMap((rule) => ("anyOf" in rule ? rule.anyOf : rule));
  expect(rules).not.toContain("READ");
});

test("a webhook's URL needs WRITE, by whichever way it is reached", async () => {
  const id = await world.api.create(hooked());
  const run = await world.api.run(id);
  const reader = await withKey(world.api, ["READ"]);
  expect(await outcomeOf(reader, `{ workflow(id: "${id}") { id } }`)).toEqual({ id });
  expect(await outcomeOf(reader, `{ workflow(id: "${id}") { webhookUrl } }`)).toBe("FORBIDDEN");
  expect(await outcomeOf(reader, `{ execution(id: "${run.id}") { workflow { url: webhookUrl } } }`)).toBe("FORBIDDEN");
  const author = await withKey(world.api, ["READ", "WRITE"]);
  expect((await outcomeOf(author, `{ workflow(id: "${id}") { webhookUrl } }`)).webhookUrl).toMatch(/^\//);
});

test("EXECUTE alone gets its result and nothing beyond, and is refused before anything runs", async () => {
  const id = await world.api.create(chain({ end: end("done") }));
  const runner = await withKey(world.api, ["EXECUTE"]);
  for (const selection of [
    "workflow { executions { nodes { id } } }",
    "version { document }",
    "nodeRuns { nodes { input } }",
    "... on Execution { parent { id } }",
    "interactions { execution { id } }",
    "earlierResults { nodes { configChanged } }",
  ]) {
    expect(await outcomeOf(runner, starting(id, selection)), selection).toBe("FORBIDDEN");
  }
  expect(await world.api.ask(`{ executions(workflowId: "${id}") { nodes { id } } }`)).toEqual({ nodes: [] });
  expect(await outcomeOf(runner, starting(id, "output variables @skip(if: true)"))).toEqual({ output: "done" });
  expect(await outcomeOf(runner, starting(id, "output variables @skip(if: false)"))).toBe("FORBIDDEN");
});

test("ANSWER alone answers and sees the outcome, but not the run's input", async () => {
  const id = await world.api.create(chain({ q: ask("?") }));
  const run = await world.api.run(id, null, "id interactions { id }");
  const answering = (selection: string) =>
    `mutation { resumeExecution(input: { executionId: "${run.id}", interactionId: "${run.interactions[0].id}",
      answer: { value: "a" }, waitMs: 9000 }) { ${selection} } }`;
  const approver = await withKey(world.api, ["ANSWER"]);
  expect(await outcomeOf(approver, answering("input"))).toBe("FORBIDDEN");
  expect(await outcomeOf(approver, answering("status"))).toEqual({ status: "SUCCEEDED" });
});

test("MANUAL runs, their retries and drafts need DEBUG, and PRODUCTION runs need EXECUTE", async () => {
  const id = await world.api.create(chain({ no: fail("No.") }));
  await world.api.mutate("updateWorkflow", { id, document: chain({}) }, "workflow { id }");
  const [runner, tester] = [await withKey(world.api, ["EXECUTE"]), await withKey(world.api, ["DEBUG"])];
  expect(await outcomeOf(runner, starting(id, "id", "mode: MANUAL"))).toBe("FORBIDDEN");
  expect(await outcomeOf(tester, starting(id, "id"))).toBe("FORBIDDEN");
  const [real, manual] = [await runner.ask(starting(id, "id")), await tester.ask(starting(id, "id", "mode: MANUAL"))];

  const retrying = (run: { id: string }, more = "") =>
    `mutation { retryExecution(input: { executionId: "${run.id}" ${more} }) { mode } }`;
  expect(await outcomeOf(runner, retrying(manual))).toBe("FORBIDDEN");
  expect(await outcomeOf(tester, retrying(real))).toBe("FORBIDDEN");
  expect(await outcomeOf(runner, retrying(real, "version: 2"))).toBe("FORBIDDEN");
  expect(await outcomeOf(runner, retrying(real, "version: 1"))).toEqual({ mode: "PRODUCTION" });
  expect(await outcomeOf(tester, retrying(manual))).toEqual({ mode: "MANUAL" });
  expect(await outcomeOf(runner, `mutation { stopExecution(id: "${manual.id}") { id } }`)).toBe("FORBIDDEN");
  expect(await outcomeOf(runner, `mutation { stopExecution(id: "${real.id}") { id } }`)).toEqual(real);
});

test("files and MCP have their scopes", async () => {
  const { origin } = world.api;
  const [reader, approver] = [await withKey(world.api, ["READ"]), await withKey(world.api, ["ANSWER"])];
  expect((await call(origin, reader.secret, "/files?name=a", "a")).status).toBe(403);
  const { $file } = await (await call(origin, approver.secret, "/files?name=a", "a")).json();
  expect((await call(origin, approver.secret, `/files/${$file}`)).status).toBe(403);
  expect((await call(origin, reader.secret, `/files/${$file}`)).status).toBe(200);
  expect((await call(origin, reader.secret, "/mcp", rpc("tools/list"))).status).toBe(403);
});
