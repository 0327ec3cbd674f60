import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ApolloClient, gql, HttpLink, InMemoryCache } from "@apollo/client";
import { codegen } from "@graphql-codegen/core";
import * as typedDocuments from "@graphql-codegen/typed-document-node";
import * as operations from "@graphql-codegen/typescript-operations";
import { buildSchema, isExecutableDefinitionNode, isObjectType, parse, visit } from "graphql";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../cli/files.js";
import { AUTHORIZATION, KEY, type Reply, useApi } from "../support/api-server.js";
import { ask, chain, looping, node, set } from "../support/graph.js";
import { startRelay } from "../support/relay.js";
import { eventually, PATIENCE_MS } from "../support/runtime.js";
import { Command, PROJECT } from "../support/server-process.js";

const world = useApi();
const read = (path: string) => readFileSync(join(PROJECT, path), "utf8");
const blocksOf = (page: string, language: string) =>
  [...read(`docs/${page}`).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code);

test("only the types whose ids are made unique by the server have a field that a cache takes for a key", () => {
  const types = Object.values(buildSchema(read("schema.graphql")).getTypeMap()).filter(isObjectType);
  const keyed = types.filter((type) => "id" in type.getFields() || "_id" in type.getFields());
  // Each has a UUID, or begins with one. Before you add a type here, see that its ids cannot repeat.
  expect(keyed.map(({ name }) => name)).toEqual([
    "ApiKeyPayload",
    "DebugSession",
    "Execution",
    "ExecutionInteraction",
    "Workflow",
    "WorkflowApiKey",
    "WorkflowAuditEntry",
    "WorkflowKnowledgeBase",
    "WorkflowKnowledgeDocument",
    "WorkflowWebhookTest",
  ]);
});

/** Two of everything, alike in all their own names: node ids, version numbers, conversation ids and document keys. */
async function twins(): Promise<Record<string, string>> {
  const { api } = world;
  const ids: Record<string, string> = {};
  for (const name of ["a", "b"]) {
    const documentOf = (version: number) => ({
      ...looping(node("for_each", { items: [1, 2] }), {
        same: set(`${name}${version} {{ $item }}`),
        ask: ask(`${name}? {{ $item }}`),
      }),
      name: `${name}${version}`,
    });
    const id = await api.create(documentOf(1));
    await api.mutate("updateWorkflow", { id, document: documentOf(2) }, "__typename");
    for (const mode of ["PRODUCTION", "MANUAL"]) {
      const input = { workflowId: id, mode, conversationId: "same", waitMs: PATIENCE_MS };
      const started = await api.mutate("startExecution", input, "id interactions { id }");
      const answer = { executionId: started.id, interactionId: started.interactions[0].id, answer: { value: name } };
      await api.mutate("resumeExecution", { ...answer, waitMs: PATIENCE_MS }, "id");
    }
    await api.mutate("createKnowledgeBase", { name }, "id");
    await api.mutate("putKnowledgeDocument", { base: name, key: "same", name, text: name }, "id");
    ids[name] = id;
  }
  return ids;
}

const EVERYTHING = gql`
  query Everything($a: ID!, $b: ID!) {
    workflows(first: 2) { nodes { id latest { ...Version } published { ...Version } versions(first: 2) { nodes { ...Version } } } }
    executions(first: 4) { nodes { id version { ...Version } nodeRuns(nodeId: "same") { nodes { nodeId iteration output } } } }
    interactions { nodes { id nodeId prompt execution { id } } }
    a: conversation(workflowId: $a, conversationId: "same") { ...Talk }
    manual: conversation(workflowId: $a, conversationId: "same", mode: MANUAL) { ...Talk }
    b: conversation(workflowId: $b, conversationId: "same") { ...Talk }
    knowledgeBases(first: 2) { nodes { id documents { nodes { id key name } } } }
  }
  fragment Version on WorkflowVersion { number name nodes { nodeId config } edges { edgeId target { nodeId config } } }
  fragment Talk on WorkflowConversation { conversationId mode workflow { id } current { id } }
`;

test("Apollo Client's cache keeps nodes, node runs, versions, questions, conversations and documents apart", async () => {
  const request = { query: EVERYTHING, variables: await twins() };
  async function through(cache: InMemoryCache) {
    const link = new HttpLink({ uri: `${world.api.origin}/graphql`, headers: { authorization: AUTHORIZATION } });
    const client = new ApolloClient({ link, cache });
    const { data: sent }: Reply = await client.query({ ...request, fetchPolicy: "no-cache" });
    client.writeQuery({ ...request, data: sent });
    return { sent, cached: client.readQuery(request) };
  }

  const { sent, cached } = await through(new InMemoryCache());
  expect(cached).toEqual(sent);
  const outputs = sent.executions.nodes.flatMap(({ nodeRuns }) => nodeRuns.nodes.map(({ output }) => output));
  expect(new Set(outputs).size).toBe(8);
  expect(new Set(sent.interactions.nodes.map(({ id }) => id)).size).toBe(4);

  // Had any of these been called `id`, this test would have seen it.
  const ownNames = {
    WorkflowNode: "nodeId",
    NodeRun: "nodeId",
    WorkflowVersion: "number",
    ExecutionInteraction: "nodeId",
    WorkflowConversation: "conversationId",
    WorkflowKnowledgeDocument: "key",
  };
  for (const [type, field] of Object.entries(ownNames)) {
    const merged = await through(new InMemoryCache({ typePolicies: { [type]: { keyFields: [field] } } }));
    expect(merged.cached, type).not.toEqual(merged.sent);
  }
});

const CLIENT = `
  import type { ApolloClient } from "@apollo/client";
  import { type EventsSubscription, PageDocument, StartDocument } from "./generated.js";

  export async function run(client: ApolloClient, workflowId: string): Promise<string | undefined> {
    const { data } = await client.mutate({ mutation: StartDocument, variables: { workflowId } });
    // @ts-expect-error: the workflow's id is required.
    await client.mutate({ mutation: StartDocument, variables: {} });
    // @ts-expect-error: there is no such status.
    if (data?.startExecution.status === "DONE") return;
    // @ts-expect-error: JSON must be narrowed before use.
    data?.startExecution.output.greeting;
    if (data?.startExecution.status === "FAILED") return data.startExecution.error?.message;
    const page = await client.query({ query: PageDocument, variables: { workflowId } });
    return page.data?.executions.nodes[0]?.startedAt;
  }

  export function itemsOf({ executionEvents: event }: EventsSubscription): number | null {
    // @ts-expect-error: not every event is of a node.
    event.nodeId;
    return event.__typename === "NodeExecuteAfter" ? event.itemCount : null;
  }
`;

test("the types that GraphQL Code Generator makes of the manual's operations check a client", async () => {
  const documents = readdirSync(join(PROJECT, "docs")).flatMap((page, pageIndex) =>
    blocksOf(page, "graphql")
      .map((text) => parse(text))
      .filter(({ definitions }) => definitions.every(isExecutableDefinitionNode))
      .map((document, index) => {
        // The other pages leave their operations unnamed, or use the same names.
        const name = { kind: "Name", value: `Example${pageIndex}x${index}` };
        const renamed = visit(document, { OperationDefinition: (operation) => ({ ...operation, name }) });
        return { document: page === "api.md" ? document : renamed };
      }),
  );
  expect(documents.length).toBeGreaterThan(30);

  const generated = await codegen({
    filename: "generated.ts",
    schema: parse(read("schema.graphql")),
    documents,
    config: JSON.parse(blocksOf("integration.md", "json")[0]),
    plugins: [{ operations: {} }, { typedDocuments: {} }],
    pluginMap: { operations, typedDocuments },
  });
  const compilerOptions = { strict: true, module: "NodeNext", noEmit: true, skipLibCheck: true, types: [] };
  const cwd = await project({
    "generated.ts": generated,
    "client.ts": CLIENT,
    "package.json": { type: "module" },
    "tsconfig.json": { compilerOptions, files: ["client.ts"] },
  });
  for (const scope of ["@apollo", "@graphql-typed-document-node"]) {
    symlinkSync(join(PROJECT, "node_modules", scope), join(cwd, "node_modules", scope));
  }
  const checked = await new Command([], { cwd }, join(PROJECT, "node_modules/.bin/tsc")).exited;
  expect(checked).toMatchObject({ stdout: "", code: 0 });
});

test("the manual's subscriber gets each event once, though its connection is reset and then falls silent", async () => {
  const { api } = world;
  const gates = Object.fromEntries(["a", "b", "c"].map((key) => [key, node("wait_event", { key })]));
  const id = await api.launch(await api.create(chain(gates)));
  const relay = await startRelay(`${api.origin}/graphql`);
  onTestFinished(relay.close);

  const impatient = blocksOf("api.md", "js")[0].replaceAll("10_000", "300").replace("sleep(500)", "sleep(20)");
  const subscriber = spawn(process.execPath, ["--input-type=module", "-e", impatient], {
    cwd: PROJECT,
    env: { STEPGRAPH_URL: relay.url, STEPGRAPH_ADMIN_KEY: KEY, EXECUTION_ID: id },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void subscriber.kill());
  const exited = once(subscriber, "close");
  const seqs: number[] = [];
  createInterface(subscriber.stdout).on("line", (line) => seqs.push(Number.parseInt(line, 10)));
  const hasGot = (count: number) => eventually(() => expect(seqs).toHaveLength(count));
  async function open(key: string, lastSeq: number) {
    await api.runtime.events.send("default", key, null);
    await eventually(async () => expect(await api.ask(`{ execution(id: "${id}") { lastSeq } }`)).toEqual({ lastSeq }));
  }

  await hasGot(4);
  relay.fail("refuse");
  await open("a", 6);
  expect(seqs).toHaveLength(4);
  relay.mend();
  await hasGot(6);

  // The silent connection is never reset, so the subscriber must give up on it by itself.
  relay.fail("swallow");
  relay.admit();
  await open("b", 8);
  await hasGot(8);

  await open("c", 12);
  await hasGot(12);
  // Or the subscriber would wait for the silent connection to finish closing.
  relay.mend();
  expect(await exited).toEqual([0, null]);
  expect(seqs).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]);
});
