import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { mergeSchemas } from "@graphql-tools/schema";
import { GraphQLError } from "graphql";
import { createSchema, createYoga, maskError } from "graphql-yoga";
import { expect, onTestFinished, test } from "vitest";
import { createStepgraph } from "../../src/index.js";
import { AUTHORIZATION, KEY, type Reply, resultsOf, TestSocket, useApi } from "../support/api-server.js";
import { newDatabaseLocation } from "../support/database.js";
import { chain, end, wait } from "../support/graph.js";
import { collect, eventually } from "../support/runtime.js";
import { hooked, send } from "../support/webhook.js";

const world = useApi();
const page = readFileSync(new URL("../../docs/integration.md", import.meta.url), "utf8");

/** Runs the manual's example that declares `name`, with `given` for its imports and all else that it refers to. */
function fromManual(name: string, given: object): Reply {
  const blocks = [...page.matchAll(/^```js\n(.*?)^```/gms)].map(([, code]) => code.replace(/^import .*\n/gm, ""));
  const code = blocks.find((each) => each.includes(`const ${name} =`));
  return new Function(...Object.keys(given), `${code}; return ${name};`)(...Object.values(given));
}

async function originOf(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

function post(url: string, query: string, variables?: object, headers: object = {}, signal?: AbortSignal) {
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: AUTHORIZATION, ...headers },
    body: JSON.stringify({ query, variables }),
    signal,
  });
}

const CREATE = `mutation($document: JSON!) {
  createWorkflow(input: { document: $document, publish: true }) { workflow { id webhookUrl } } }`;
const START = "mutation($id: ID!) { startExecution(input: { workflowId: $id }) { id } }";
const EVENTS = "subscription($id: ID!) { executionEvents(executionId: $id) { seq } }";
const STREAM = { accept: "text/event-stream" };
const seqsOf = (results: Reply[]) => results.map(({ data }) => data.executionEvents.seq);

test("the manual's mount serves HTTP, event streams, sockets, files, webhooks and MCP under its path", async () => {
  const location: Reply = await newDatabaseLocation();
  const stepgraph = await createStepgraph({
    ...(location.url ? { databaseUrl: location.url } : { data: location.folder }),
    adminKey: KEY,
    secretKey: "k".repeat(32),
    publicUrl: "https://app.example.com/flows",
  });
  onTestFinished(() => stepgraph.close());
  const origin = await originOf(fromManual("server", { createServer, handler: await stepgraph.handler() }));
  const url = `${origin}/flows/graphql`;

  const created = await post(url, CREATE, { document: hooked({}, { end: end("{{ start.n }}") }) });
  const { id: workflowId, webhookUrl } = (await created.json()).data.createWorkflow.workflow;
  expect(await send(webhookUrl.replace("https://app.example.com", origin), { n: 4 })).toEqual([200, 4]);

  const variables = (await (await post(url, START, { id: workflowId })).json()).data.startExecution;
  expect(seqsOf(await collect(resultsOf(await post(url, EVENTS, variables, STREAM))))).toEqual([1, 2, 3, 4, 5, 6]);
  const peer = await new TestSocket(`${origin}/flows`).init();
  expect(seqsOf(await peer.finished(peer.begin({ query: EVENTS, variables })))).toEqual([1, 2, 3, 4, 5, 6]);

  const headers = { authorization: AUTHORIZATION };
  const [, { $file }] = await send(`${origin}/flows/files?name=a.txt`, "Tea", headers);
  expect(await (await fetch(`${origin}/flows/files/${$file}`, { headers })).text()).toBe("Tea");
  const ping = { jsonrpc: "2.0", id: 1, method: "ping" };
  const mcp = await fetch(`${origin}/flows/mcp`, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify(ping),
  });
  expect(await mcp.text()).toContain('"result":{}');
  expect((await fetch(`${origin}/flows/readyz`)).status).toBe(200);
  expect((await post(url, "{ __typename }", {}, { authorization: "" })).status).toBe(401);
});

test("a mount leaves other paths and their sockets to the host", async () => {
  const origin = await originOf(fromManual("server", { createServer, handler: world.api.handler }));
  for (const path of ["/graphql", "/flows", "/flowsheet/graphql", "/a/flows/graphql", "/?/flows/graphql"]) {
    expect(await (await fetch(origin + path)).text(), path).toBe("Your own pages.");
  }
  expect((await new TestSocket(origin).closed).code).toBe(1006);
});

test("a mount serves a request whose router has cut its path, and one of the Fetch API", async () => {
  const flows = world.api.handler.mount("/api/flows/");
  const router = createServer((request, response) => {
    flows.handleRequest(Object.assign(request, { originalUrl: request.url, url: request.url?.slice(4) }), response);
  });
  const answer = { data: { __typename: "Query" } };
  expect(await (await post(`${await originOf(router)}/api/flows/graphql`, "{ __typename }")).json()).toEqual(answer);

  const headers = { authorization: AUTHORIZATION, "content-type": "application/json" };
  const at = (path: string) =>
    flows.fetch(new Request(`http://127.0.0.1${path}`, { method: "POST", headers, body: '{"query":"{__typename}"}' }));
  expect(await (await at("/api/flows/graphql"))?.json()).toEqual(answer);
  expect(at("/graphql")).toBeUndefined();
});

test.for(["", "/", "flows", "/a//b", "/a/..", "/a b", "/a?b", "/flows/*"])(
  "%j is refused as a mount's path",
  (path) => {
    expect(() => world.api.handler.mount(path)).toThrow(/Give a path such as/);
  },
);

/** The manual's Yoga, whose users say who they are in headers. */
async function hostYoga() {
  const resolvers = {
    company: (_, __, { user }) => user.company,
    refusal: () => Promise.reject(new GraphQLError("No.", { extensions: { code: "HOST" } })),
    fault: () => Promise.reject(new Error("The host's password is tea.")),
  };
  const yoga = fromManual("yoga", {
    createYoga: (options) => createYoga({ ...options, logging: false }),
    maskError,
    mergeSchemas,
    handler: world.api.handler,
    yourSchema: createSchema({
      typeDefs: "type Query { company: String refusal: String fault: String }",
      resolvers: { Query: resolvers },
    }),
    signIn: ({ headers }) => ({ company: headers.get("company"), isEditor: headers.get("role") === "editor" }),
  });
  const url = `${await originOf(createServer(yoga))}/graphql`;
  const as = (company: string, role: string) => async (query: string, variables?: object) =>
    (await post(url, query, variables, { company, role, authorization: "" })).json();
  return { url, as };
}

test("in the manual's Yoga, the host's authentication decides the tenant and the scopes", async () => {
  const { as } = await hostYoga();
  const { id } = (await as("acme", "editor")(CREATE, { document: chain({}) })).data.createWorkflow.workflow;
  const query = "query($id: ID!) { company workflow(id: $id) { name } }";
  expect(await as("acme", "reader")(query, { id })).toEqual({ data: { company: "acme", workflow: { name: "Test" } } });
  expect(await as("other", "editor")(query, { id })).toEqual({ data: { company: "other", workflow: null } });
  expect((await as("acme", "reader")(START, { id })).errors[0].extensions.code).toBe("FORBIDDEN");
  expect((await as("other", "editor")(START, { id })).errors[0].extensions.code).toBe("NOT_FOUND");
  expect((await as("no such", "editor")(query, { id })).errors[0].message).toMatch(/`tenant` must be/);
});

test("in the manual's Yoga, the host's own errors stay the host's", async () => {
  const { errors } = await (await hostYoga()).as("acme", "reader")("{ refusal fault }");
  expect(errors.map(({ message, extensions }) => [extensions.code, message]).sort()).toEqual([
    ["HOST", "No."],
    ["INTERNAL_SERVER_ERROR", "Unexpected error."],
  ]);
});

test("in the manual's Yoga, a subscription follows a run, and ends when its client leaves", async () => {
  const { url, as } = await hostYoga();
  const editor = as("acme", "editor");
  const { workflow } = (await editor(CREATE, { document: chain({ nap: wait(3_600_000) }) })).data.createWorkflow;
  const variables = (await editor(START, workflow)).data.startExecution;
  const leaving = new AbortController();
  const results = resultsOf(await post(url, EVENTS, variables, { ...STREAM, company: "acme" }, leaving.signal));
  for (const seq of [1, 2, 3, 4]) expect(seqsOf([(await results.next()).value])).toEqual([seq]);
  expect(world.api.watched()).toBe(1);
  leaving.abort();
  await eventually(() => expect(world.api.watched()).toBe(0));

  const [refused] = await collect(resultsOf(await post(url, EVENTS, variables, { ...STREAM, company: "other" })));
  expect(refused.errors[0].extensions.code).toBe("NOT_FOUND");
});

test("a context needs a tenant's name and known scopes", () => {
  const { context } = world.api.handler as Reply;
  expect(() => context({ scopes: ["READ"] })).toThrow(/`tenant` must be/);
  for (const scopes of [undefined, "READ", ["read"]]) {
    expect(() => context({ tenant: "acme", scopes })).toThrow(/`scopes` must be a list of READ/);
  }
});
