import { readFileSync } from "node:fs";
import type { OperationTypeNode } from "graphql";
import { expect, test } from "vitest";
import { ACCESS_RULES } from "../../src/graphql/access.js";
import { ruleOf } from "../../src/graphql/enforce-access.js";
import { schema } from "../../src/graphql/schema.js";
import { SCOPES } from "../../src/runtime/access/caller.js";
import { useApi } from "../support/api-server.js";
import { ask, chain, fan, node } from "../support/graph.js";
import { type Client, call, outcomeOf, rpc, withKey } from "../support/keys.js";
import { eventually } from "../support/runtime.js";
import { type Belongings, casesFor, HARMLESS } from "./tenant-cases.js";

const world = useApi();
const NOTHING = { workflow: "", run: "", question: "", ended: "", session: "", hookTest: "", key: "" };

const rootOf = (kind: string) => schema.getRootType(kind as OperationTypeNode) ?? expect.unreachable();

function stepsFor(ids: Belongings) {
  return Object.entries(casesFor(ids)).flatMap(([kind, cases]) =>
    Object.entries(cases)
      .filter(([field]) => field in rootOf(kind).getFields())
      .map(([field, [rest, outcome]]) => ({ kind, field, outcome, query: `${kind} { ${field} ${rest} }` })),
  );
}

async function furnish(owner: Client): Promise<Belongings> {
  const start = node("start", { triggers: [{ type: "webhook" }] });
  const workflowId = await owner.create(fan({ start, q: ask("Private?"), event: node("wait_event", { key: "mine" }) }));
  const begin = { workflowId, waitMs: 9000 };
  const run = await owner.mutate("startExecution", { ...begin, conversationId: "mine" }, "id interactions { id }");
  const ended = await owner.mutate("startExecution", begin, "id");
  await owner.ask(`mutation {
    stopExecution(id: "${ended.id}") { id }
    pinNodeData(input: { workflowId: "${workflowId}", nodeId: "event", output: 1 }) { id }
    setSecret(name: "mine", value: "the-first-tenants")
    setModelProvider(input: { name: "mine", kind: ANTHROPIC }) { name }
    createKnowledgeBase(input: { name: "mine" }) { id }
    putKnowledgeDocument(input: { base: "mine", key: "mine", text: "Private words." }) { id }
  }`);
  return {
    workflow: workflowId,
    run: run.id,
    question: run.interactions[0].id,
    ended: ended.id,
    session: (await owner.mutate("startDebugSession", { workflowId }, "id")).id,
    hookTest: (await owner.mutate("openWebhookTest", { workflowId }, "id")).id,
    key: (await withKey(owner, ["READ"])).id,
  };
}

async function inventory(owner: Client, { session, hookTest }: Belongings) {
  const query = `{
    workflows { nodes { id updatedAt webhookUrl pinnedData latest { number } published { number } } }
    executions { nodes { id status lastSeq } }
    interactions { nodes { id } }
    debugSession(id: "${session}") { execution { id } breakpoints { nodeId } }
    webhookTest(id: "${hookTest}") { status }
    knowledgeBases { nodes { id description documents { nodes { key text } } } }
    secrets { name updatedAt }
    modelProviders { name kind }
    apiKeys { nodes { id revokedAt } }
  }`;
  const [{ data, errors }] = await owner.send("http", { query });
  expect(errors).toBeUndefined();
  return data;
}

test.for(Object.entries(casesFor(NOTHING)))("every field of %s has a case and a rule", ([kind, cases]) => {
  const root = rootOf(kind);
  const fields = Object.keys(root.getFields());
  expect(fields.filter((field) => !(field in cases))).toEqual([]);
  expect(fields.filter((field) => !ruleOf(ACCESS_RULES, root.name, field))).toEqual([]);
});

test("another tenant finds nothing and changes nothing, through any root field", async () => {
  const owner = await withKey(world.api, SCOPES, { tenant: "first" });
  const other = await withKey(world.api, SCOPES, { tenant: "second" });
  const ids = await furnish(owner);
  const before = await inventory(owner, ids);

  for (const { field, query, outcome } of stepsFor(ids)) {
    const got = await outcomeOf(other, query);
    if (outcome === HARMLESS) expect.soft(got, field).not.toBeTypeOf("string");
    else expect.soft(got, field).toEqual(outcome);
  }
  expect(await outcomeOf(other, "{ apiKeys { nodes { id } } }")).toEqual({ nodes: [{ id: other.id }] });
  expect(await outcomeOf(other, "{ executions { nodes { id } } }")).toEqual({ nodes: [] });
  expect(await inventory(owner, ids)).toEqual(before);

  // A case that names nothing would pass for anyone.
  for (const { kind, field, query, outcome } of stepsFor(ids)) {
    if (kind !== "subscription") expect.soft(await outcomeOf(owner, query), field).not.toEqual(outcome);
  }
});

test("every root field is refused to a key that has all scopes but its own", async () => {
  const clients = new Map<string, Client>();
  for (const { kind, field, query } of stepsFor(NOTHING)) {
    const needed = ruleOf(ACCESS_RULES, rootOf(kind).name, field)?.anyOf ?? [];
    const scopes = SCOPES.filter((scope) => !needed.includes(scope));
    const client = clients.get(String(scopes)) ?? (await withKey(world.api, scopes));
    clients.set(String(scopes), client);
    expect.soft(await outcomeOf(client, query), field).toBe("FORBIDDEN");
  }
});

test("another tenant finds nothing through the other routes", async () => {
  const plugins = /plugins: \[(.*?)\]/s.exec(
    readFileSync(new URL("../../src/server/http.ts", import.meta.url), "utf8"),
  );
  // A new route needs a case below. A webhook's URL is its own key, and `useRoutes` serves health alone.
  expect(plugins?.[1].match(/use\w+/g)).toEqual(["useWebhooks", "useFiles", "useMcp", "useRoutes", "useOperations"]);

  const { origin } = world.api;
  const owner = await withKey(world.api, SCOPES, { tenant: "third" });
  const other = await withKey(world.api, SCOPES, { tenant: "fourth" });
  const { $file } = await (await call(origin, owner.secret, "/files?name=a.txt", "private")).json();
  expect(await (await call(origin, owner.secret, `/files/${$file}`)).text()).toBe("private");
  expect((await call(origin, other.secret, `/files/${$file}`)).status).toBe(404);

  const workflowId = await owner.create(chain({ start: node("start", { triggers: [{ type: "webhook" }] }) }));
  const { id: executionId } = await owner.run(workflowId);
  const mcp = async (key: string, body: string) => (await call(origin, key, "/mcp", body)).text();
  const [, name] = /"name":"([^"]+)"/.exec(await mcp(owner.secret, rpc("tools/list"))) ?? [];
  const result = rpc("tools/call", { name: "stepgraph_get_result", arguments: { executionId } });
  expect(await mcp(other.secret, rpc("tools/list"))).toContain('"tools":[]');
  expect(await mcp(other.secret, rpc("tools/call", { name }))).toContain('"code":-32602');
  expect(await mcp(other.secret, result)).toContain("There is no execution");
  expect(await mcp(owner.secret, result)).toContain("SUCCEEDED");
  expect(await mcp(owner.secret, rpc("tools/call", { name }))).toContain("SUCCEEDED");

  const { webhookUrl } = await owner.ask(`{ workflow(id: "${workflowId}") { webhookUrl } }`);
  expect((await call(origin, other.secret, webhookUrl, "{}")).ok).toBe(true);
  await eventually(async () => expect((await owner.ask("{ executions { nodes { id } } }")).nodes).toHaveLength(3));
  expect(await other.ask("{ executions { nodes { id } } }")).toEqual({ nodes: [] });
});
