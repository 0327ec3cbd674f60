import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { AUTHORIZATION, KEY, resultsOf, useApi } from "../support/api-server.js";
import { chain } from "../support/graph.js";
import { collect } from "../support/runtime.js";

const world = useApi();
const TYPENAME = { query: "{ __typename }" };
const ANSWER = { data: { __typename: "Query" } };
const HEADERS = { authorization: AUTHORIZATION, "content-type": "application/json" };

async function refusalOf(pending: Response | Promise<Response>) {
  const response = await pending;
  const { errors } = await response.json();
  return { status: response.status, code: errors[0].extensions.code, message: errors[0].message };
}

/** Sends the start of a body that never ends, and gives the answer that comes all the same. */
async function answerToUnfinished(origin: string, headers: object, start: string) {
  const upload = request(`${origin}/graphql`, { method: "POST", headers: { ...HEADERS, ...headers } });
  upload.write(start);
  const [response] = (await once(upload, "response")) as [IncomingMessage];
  const body = await text(response);
  upload.on("error", () => {}).destroy();
  return refusalOf(new Response(body, { status: response.statusCode }));
}

const get = (params: Record<string, string>, headers: object = { authorization: AUTHORIZATION }) =>
  fetch(`${world.api.origin}/graphql?${new URLSearchParams(params)}`, { headers: { ...headers } });

describe("the key", () => {
  test.each([
    "",
    "Bearer",
    KEY,
    `Basic ${KEY}`,
    `Bearer ${KEY}x`,
    `Bearer ${KEY.slice(0, -1)}`,
    `Bearer ${KEY.toUpperCase()}`,
  ])("%j is UNAUTHENTICATED", async (authorization) => {
    const response = await world.api.post(TYPENAME, { authorization });
    expect(response.headers.get("www-authenticate")).toBe("Bearer");
    expect(await refusalOf(response)).toMatchObject({ status: 401, code: "UNAUTHENTICATED" });
  });

  test("its scheme may be in any letter case", async () => {
    expect(await (await world.api.post(TYPENAME, { authorization: `bearer ${KEY}` })).json()).toEqual(ANSWER);
  });

  test("introspection, GET and event streams need it too", async () => {
    expect((await get({ query: "{ __schema { types { name } } }" }, {})).status).toBe(401);
    const stream = await world.api.post(TYPENAME, { authorization: "", accept: "text/event-stream" });
    expect(stream.status).toBe(401);
    expect(await collect(resultsOf(stream))).toMatchObject([{ errors: [{ extensions: { code: "UNAUTHENTICATED" } }] }]);
  });

  test("it is checked before the body is read", async () => {
    expect(await answerToUnfinished(world.api.origin, { authorization: "Bearer no" }, "{")).toMatchObject({
      status: 401,
    });
  });
});

describe("the body", () => {
  const tooLarge = {
    status: 413,
    code: "LIMIT_EXCEEDED",
    message: expect.stringContaining("1,000 bytes (STEPGRAPH_MAX_BODY_BYTES)"),
  };

  test("one past the limit is refused by its declared length, and a chunked one once it passes", async () => {
    const { origin, post } = await world.serve({ limits: { maxBodyBytes: 1000 } });
    expect(await answerToUnfinished(origin, { "content-length": 1001 }, "{")).toEqual(tooLarge);
    expect(await answerToUnfinished(origin, {}, " ".repeat(1001))).toEqual(tooLarge);
    expect(await (await post(JSON.stringify(TYPENAME).padEnd(1000))).json()).toEqual(ANSWER);
  });

  test("a client that sends all of it before it reads still gets the refusal", async () => {
    const { post } = await world.serve({ limits: { maxBodyBytes: 1000 } });
    expect(await refusalOf(post(" ".repeat(20_000_000)))).toEqual(tooLarge);
  });

  test("one of many chunks is read whole, with characters that straddle them", async () => {
    const input = "é😀".repeat(200_000);
    expect((await world.api.run(await world.api.create(chain({})), input)).output).toBe(input);
  });

  test("a byte-order mark is ignored, and another encoding is refused", async () => {
    expect(await (await world.api.post(`\ufeff${JSON.stringify(TYPENAME)}`)).json()).toEqual(ANSWER);
    const body = Buffer.from('{"query":"{ workflows(search: \\"é\\") { nodes { id } } }"}', "latin1");
    const refusal = await refusalOf(fetch(`${world.api.origin}/graphql`, { method: "POST", headers: HEADERS, body }));
    expect(refusal).toMatchObject({ status: 400, message: expect.stringContaining("UTF-8") });
  });

  test.each(["application/x-www-form-urlencoded", "multipart/form-data", "text/plain"])(
    "what a form can send, %s, is refused",
    async (type) => {
      expect(await refusalOf(world.api.post(TYPENAME, { "content-type": type }))).toMatchObject({
        status: 415,
        code: "BAD_USER_INPUT",
      });
    },
  );

  test("a client that leaves in mid-upload is no fault of the server's", async () => {
    const upload = request(`${world.api.origin}/graphql`, {
      method: "POST",
      headers: { ...HEADERS, expect: "100-continue" },
    });
    await once(upload, "continue");
    upload.on("error", () => {}).destroy();
    expect(await world.api.send("http", TYPENAME)).toEqual([ANSWER]);
    expect(world.api.logged).toEqual([]);
  });
});

describe("methods and statuses", () => {
  test("GET runs a query with its variables, and no mutation", async () => {
    const query = "query($id: ID!) { workflow(id: $id) { name } }";
    const variables = JSON.stringify({ id: await world.api.create(chain({})) });
    expect(await (await get({ query, variables, _: "1" })).json()).toEqual({ data: { workflow: { name: "Test" } } });
    expect(await refusalOf(get({ query, variables: "{" }))).toMatchObject({ status: 400, code: "BAD_USER_INPUT" });
    expect(await refusalOf(get({ query: 'mutation { setSecret(name: "A", value: "a") }' }))).toMatchObject({
      status: 405,
    });
    expect(await world.api.ask("{ secrets { name } }")).toEqual([]);
  });

  test("other methods are refused", async () => {
    const response = await fetch(`${world.api.origin}/graphql`, { method: "PUT", headers: HEADERS, body: "{}" });
    expect(response.headers.get("allow")).toBe("GET, POST");
    expect(await refusalOf(response)).toMatchObject({ status: 405, code: "BAD_USER_INPUT" });
  });

  test("an invalid operation is 200 as application/json, and 400 as application/graphql-response+json", async () => {
    const statusOf = async (body: object, accept: string) => (await world.api.post(body, { accept })).status;
    for (const body of [
      { query: "{ nope }" },
      { query: "{" },
      { query: "query($id: ID!) { workflow(id: $id) { id } }" },
    ]) {
      expect(await statusOf(body, "application/json")).toBe(200);
      expect(await statusOf(body, "application/graphql-response+json")).toBe(400);
    }
    expect(
      await statusOf({ query: 'mutation { stopExecution(id: "7") { id } }' }, "application/graphql-response+json"),
    ).toBe(200);
  });

  test("a result is sent as JSON to a client that accepts nothing else known", async () => {
    expect(await (await world.api.post(TYPENAME, { accept: "text/plain" })).json()).toEqual(ANSWER);
  });

  test("a subscription says which type it needs", async () => {
    const body = { query: 'subscription { nodeExecuteAfter(workflowId: "a") { seq } }' };
    expect(await refusalOf(world.api.post(body, { accept: "application/json" }))).toMatchObject({
      status: 406,
      message: expect.stringContaining("text/event-stream"),
    });
  });

  test("a malformed Host header is refused without a stack", async () => {
    const [response] = await once(
      request(`${world.api.origin}/graphql`, { headers: { host: "a b:c" } }).end(),
      "response",
    );
    expect([response.statusCode, await text(response)]).toEqual([
      400,
      "The request's Host header or path is malformed.\n",
    ]);
  });
});

describe("CORS", () => {
  const APP = "https://app.example.com";
  const preflight = (origin: string, from: string) =>
    fetch(`${origin}/graphql`, {
      method: "OPTIONS",
      headers: {
        origin: from,
        "access-control-request-method": "POST",
        "access-control-request-headers": "authorization",
      },
    });
  const permissions = ({ headers }: Response) =>
    Object.fromEntries([...headers].filter(([name]) => name.startsWith("access-")));

  test("no origin gets permission unless it is named", async () => {
    const named = await world.serve({ corsOrigins: [APP] });
    for (const [api, origin] of [
      [world.api, APP],
      [named, `${APP}.example.org`],
      [named, "null"],
    ] as const) {
      expect(permissions(await preflight(api.origin, origin))).toEqual({});
      expect(permissions(await api.post(TYPENAME, { origin }))).toEqual({});
    }
  });

  test("a named origin gets it, for refusals and event streams too, and never with credentials", async () => {
    const api = await world.serve({ corsOrigins: ["http://localhost:5173", APP] });
    const asked = await preflight(api.origin, APP);
    expect([asked.status, asked.headers.get("vary")]).toEqual([204, expect.stringContaining("Origin")]);
    expect(permissions(asked)).toMatchObject({
      "access-control-allow-origin": APP,
      "access-control-allow-headers": "authorization",
    });
    const { id } = await api.run(await api.create(chain({})));
    const stream = await api.post(
      { query: `subscription { executionEvents(executionId: "${id}") { seq } }` },
      { origin: APP },
    );
    for (const response of [stream, await api.post(TYPENAME, { origin: APP, authorization: "" })]) {
      expect(response.headers.get("access-control-allow-origin")).toBe(APP);
      expect(response.headers.has("access-control-allow-credentials")).toBe(false);
    }
  });
});
