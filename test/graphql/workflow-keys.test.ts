import { getNamedType, isInputObjectType } from "graphql";
import { expect, test } from "vitest";
import { schema } from "../../src/graphql/schema.js";
import { useApi } from "../support/api-server.js";
import { ask, chain, end, node } from "../support/graph.js";
import { outcomeOf, withKey } from "../support/keys.js";
import { PATIENCE_MS as waitMs } from "../support/runtime.js";

const world = useApi();
const create = async (key: string, document: object) =>
  (await world.api.mutate("createWorkflow", { key, document, publish: true }, "workflow { id }")).workflow.id;
const setKey = (id: string, key: string | null) =>
  world.api.ask("mutation($id: ID!, $key: String) { setWorkflowKey(id: $id, key: $key) { key } }", { id, key });

/** The root fields with an id argument that its name or description gives to a workflow. */
function fieldsThatTakeAWorkflow(): string[] {
  const roots = [schema.getQueryType(), schema.getMutationType(), schema.getSubscriptionType()];
  return roots
    .flatMap((root) => Object.values(root?.getFields() ?? {}))
    .filter(({ args }) =>
      args
        .flatMap((arg) => {
          const type = getNamedType(arg.type);
          return isInputObjectType(type) ? Object.values(type.getFields()) : [arg];
        })
        .some(
          ({ name, description }) =>
            /^workflowIds?$/.test(name) || (/workflow's id/.test(description ?? "") && name === "id"),
        ),
    )
    .map(({ name }) => name);
}

test("every field that takes a workflow's id takes its key", async () => {
  const document = chain({ start: node("start", { triggers: [{ type: "webhook" }] }), q: ask("?"), end: end(1) });
  const id = await create("walk", document);
  const spare = await create("spare", chain({ end: end(1) }));
  const start = { workflowId: "walk", conversationId: "c", waitMs };
  const run = await world.api.mutate("startExecution", start, "id");
  const literal = JSON.stringify(document).replace(/"(\w+)":/g, "$1:");
  const own = { workflow: { id } };
  const cases: Record<string, [string, unknown]> = {
    workflow: ['(id: "walk") { id key }', { id, key: "walk" }],
    executions: ['(workflowId: "walk") { nodes { id } }', { nodes: [run] }],
    interactions: ['(workflowId: "walk") { nodes { prompt } }', { nodes: [{ prompt: "?" }] }],
    conversation: ['(workflowId: "walk", conversationId: "c") { workflow { id } }', own],
    forecastExecution: ['(workflowId: "walk") { version }', { version: 1 }],
    startExecution: ['(input: { workflowId: "walk" }) { workflow { id } }', own],
    startDebugSession: ['(input: { workflowId: "walk" }) { execution { workflow { id } } }', { execution: own }],
    pinNodeData: ['(input: { workflowId: "walk", nodeId: "q", output: {} }) { id }', { id }],
    unpinNodeData: ['(workflowId: "walk", nodeId: "q") { id }', { id }],
    openWebhookTest: ['(input: { workflowId: "walk" }) { url }', { url: expect.any(String) }],
    replaceWebhookUrl: ['(id: "walk") { id }', { id }],
    updateWorkflow: [`(input: { id: "walk", document: ${literal} }) { workflow { id } }`, own],
    publishWorkflow: ['(input: { id: "walk" }) { workflow { id } }', own],
    unpublishWorkflow: ['(id: "walk") { id }', { id }],
    archiveWorkflow: ['(id: "walk") { id }', { id }],
    unarchiveWorkflow: ['(id: "walk") { id }', { id }],
    setWorkflowKey: ['(id: "walk", key: "walked") { id }', { id }],
    deleteWorkflow: ['(id: "spare")', expect.not.stringMatching(/^[A-Z_]+$/)],
  };
  const subscriptions = Object.keys(schema.getSubscriptionType()?.getFields() ?? {});
  const fields = fieldsThatTakeAWorkflow();
  expect(fields.filter((name) => !subscriptions.includes(name)).sort()).toEqual(Object.keys(cases).sort());
  for (const [name, [rest, outcome]] of Object.entries(cases)) {
    const kind = schema.getQueryType()?.getFields()[name] ? "query" : "mutation";
    expect(await outcomeOf(world.api, `${kind} { ${name}${rest} }`), name).toEqual(outcome);
  }
  expect(await outcomeOf(world.api, `{ workflow(id: "${spare}") { id } }`)).toBeNull();

  await create("quick", chain({ end: end(1) }));
  for (const name of fields.filter((each) => subscriptions.includes(each))) {
    const peer = await world.api.connect();
    peer.begin({ query: `subscription { ${name}(workflowId: "quick") { __typename } }` });
    const heard = () => world.api.run("quick").then(() => peer.messages.some(({ payload }) => payload?.data?.[name]));
    await expect.poll(heard, { timeout: waitMs }).toBe(true);
    peer.socket.close();
  }
});

test("a key is unique in its tenant, printable, and never shaped like an id", async () => {
  const id = await create("one", chain({ end: end("ours") }));
  const other = await create("two", chain({ end: end(2) }));
  await expect(create("one", chain({ end: end(1) }))).rejects.toMatchObject({ code: "CONFLICT" });
  await expect(setKey(other, "one")).rejects.toMatchObject({ code: "CONFLICT" });
  for (const key of ["", "a\0", "x".repeat(256), id, id.toUpperCase()]) {
    await expect(setKey(other, key)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
    await expect(create(key, chain({ end: end(1) }))).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  }
  const acme = await withKey(world.api, undefined, { tenant: "acme" });
  await acme.mutate(
    "createWorkflow",
    { key: "one", document: chain({ end: end("theirs") }), publish: true },
    "__typename",
  );
  expect([(await world.api.run("one")).output, (await acme.run("one")).output]).toEqual(["ours", "theirs"]);
});

test.each([undefined, "once"])("a start follows a key that has moved (idempotency key: %s)", async (idempotencyKey) => {
  const workflowId = `moving ${idempotencyKey}`;
  const start = () => world.api.mutate("startExecution", { workflowId, idempotencyKey, waitMs }, "output");
  await create(workflowId, chain({ end: end("old") }));
  const next = await world.api.create(chain({ end: end("new") }));
  expect(await start()).toEqual({ output: "old" });
  await setKey(workflowId, null);
  await setKey(next, workflowId);
  expect(await start()).toEqual({ output: "new" });
});
