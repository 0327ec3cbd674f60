import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { AUTHORIZATION, KEY, resultsOf, useApi } from "../support/api-server.js";
import { connectionLost } from "../support/database-tap.js";
import { chain, wait } from "../support/graph.js";
import { eventually } from "../support/runtime.js";

const world = useApi();
const TYPENAME = { query: "{ __typename }" };
const ANSWER = { data: { __typename: "Query" } };
const HEADERS = { authorization: AUTHORIZATION, "content-type": "application/json" };

describe("paths without a key", () => {
  const statusOf = async (path: string) => (await fetch(world.api.origin + path)).status;

  test("/readyz follows the database and the shutdown, and /healthz does not", async () => {
    expect([await statusOf("/healthz?probe"), await statusOf("/readyz")]).toEqual([200, 200]);
    world.api.tap.onRead = () => Promise.reject(connectionLost());
    expect([await statusOf("/healthz"), await statusOf("/readyz")]).toEqual([200, 503]);
    world.api.tap.onRead = (send) => send();
    await world.api.drain();
    expect([await statusOf("/healthz"), await statusOf("/readyz")]).toEqual([200, 503]);
  });

  test.each(["/", "/health", "/other/graphql", "/graphql/more"])("%s is not found", async (path) => {
    expect(await statusOf(path)).toBe(404);
  });

  test("a browser gets GraphiQL as one page, with a default query that runs and a place for the key", async () => {
    const page = await (await fetch(`${world.api.origin}/graphql`, { headers: { accept: "text/html" } })).text();
    const options = JSON.parse(/^\s*(\{"title":"Stepgraph".*),$/m.exec(page)?.[1] ?? "");
    expect(page).not.toMatch(/<(script|link)[^>]* (src|href)="(https?:)?\/\//);
    expect(page).not.toContain(KEY);
    expect(JSON.parse(options.defaultHeaders)).toEqual({ Authorization: "Bearer KEY" });
    const variables = { id: await world.api.create(chain({})) };
    for (const operationName of ["Workflows", "Run"]) {
      expect(await world.api.send("http", { query: options.defaultQuery, operationName, variables })).toEqual([
        { data: expect.any(Object) },
      ]);
    }
  });
});

describe("in a host's server", () => {
  const toRequest = (body: object | string, headers = {}) =>
    new Request("http://host.example/graphql", {
      method: "POST",
      headers: { ...HEADERS, ...headers },
      body: typeof body === "string" ? body : JSON.stringify(body),
    });

  test("fetch answers with the platform's own Response, under the same guards", async () => {
    const { handler } = await world.serve({ limits: { maxBodyBytes: 1000 } });
    const response = await handler.fetch(toRequest(TYPENAME));
    expect(response).toBeInstanceOf(Response);
    expect([response.headers.get("content-type"), await response.json()]).toEqual([
      "application/json; charset=utf-8",
      ANSWER,
    ]);
    expect((await handler.fetch(toRequest(TYPENAME, { authorization: "" }))).status).toBe(401);
    expect((await handler.fetch(toRequest(" ".repeat(1001)))).status).toBe(413);
    expect(
      (await handler.fetch(new Request("http://host.example/graphql", { method: "POST", headers: HEADERS }))).status,
    ).toBe(400);
    expect((await handler.fetch(new Request("http://host.example/readyz"))).status).toBe(200);
  });

  test("fetch streams a subscription, and ends it when the body is cancelled", async () => {
    const { api } = world;
    const id = await api.launch(await api.create(chain({ nap: wait(3_600_000) })));
    const query = `subscription { executionEvents(executionId: "${id}") { seq } }`;
    const results = resultsOf(await api.handler.fetch(toRequest({ query }, { accept: "text/event-stream" })));
    expect((await results.next()).value).toEqual({ data: { executionEvents: { seq: 1 } } });
    expect(api.watched()).toBe(1);
    await results.return(undefined);
    await eventually(() => expect(api.watched()).toBe(0));
  });

  test("a body that the host's middleware has already parsed is used", async () => {
    const server = createServer(async (req, res) => {
      world.api.handler.handleRequest(Object.assign(req, { body: await json(req) }), res);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/graphql`;
    const answer = await (
      await fetch(url, { method: "POST", headers: HEADERS, body: JSON.stringify(TYPENAME) })
    ).json();
    server.close();
    expect(answer).toEqual(ANSWER);
  });
});
