import { expect, onTestFinished, test, vi } from "vitest";
import { newKeySecret } from "../../src/runtime/access/key-secret.js";
import { LOOKUP_GAP_MS } from "../../src/runtime/access/known-keys.js";
import { apiKeys } from "../../src/store/tables/api-keys.js";
import { clientOf, resultsOf, useApi } from "../support/api-server.js";
import { chain } from "../support/graph.js";
import { type Client, call, outcomeOf, rpc, withKey } from "../support/keys.js";
import { collect, eventually } from "../support/runtime.js";

const world = useApi();
const PING = "{ __typename }";
const inMs = (ms: number) => new Date(Date.now() + ms).toISOString();
const revoke = (id: string) => world.api.ask(`mutation { revokeApiKey(id: "${id}") }`);
const following = async () => ({
  query: `subscription { nodeExecuteAfter(workflowId: "${await world.api.create(chain({}))}") { seq } }`,
});

/** Opens a stream and a socket. `ended` checks how both end. */
async function listen(client: Client, body: object) {
  const results = collect(resultsOf(await client.openStream(body)));
  const peer = await client.connect();
  peer.begin(body);
  return async function ended(message: string) {
    expect(await results).toMatchObject([{ errors: [{ message, extensions: { code: "UNAUTHENTICATED" } }] }]);
    expect(await peer.closed).toEqual({ code: 4403, reason: `UNAUTHENTICATED: ${message}` });
    expect((await client.post({ query: PING })).status).toBe(401);
  };
}

test("keys are listed by page, and no secret is stored", async () => {
  const first = await withKey(world.api, ["WRITE", "READ", "READ"], { tenant: "listed", name: "CI" });
  const second = await withKey(world.api, ["ADMIN"], { tenant: "listed", expiresAt: "2999-01-31" });
  expect([await revoke(first.id), await revoke(first.id)]).toEqual([true, false]);
  const page = await second.ask("{ apiKeys(first: 1) { nodes { id expiresAt } pageInfo { endCursor } } }");
  expect(page.nodes).toEqual([{ id: second.id, expiresAt: "2999-01-31T00:00:00.000Z" }]);
  const rest = `{ apiKeys(tenant: "listed", after: "${page.pageInfo.endCursor}") { nodes { name scopes revokedAt } } }`;
  expect((await world.api.ask(rest)).nodes).toEqual([
    { name: "CI", scopes: ["READ", "WRITE"], revokedAt: expect.any(String) },
  ]);
  const stored = JSON.stringify(await world.api.tap.database.orm.select().from(apiKeys));
  expect(stored).toContain(first.id);
  expect(stored).not.toContain(first.secret.slice(4));
});

test("no key makes one that reaches further than itself", async () => {
  const expiresAt = inMs(3_600_000);
  const admin = await withKey(world.api, ["ADMIN", "READ"], { tenant: "acme", expiresAt });
  for (const input of [{ scopes: ["WRITE"] }, { tenant: "default" }, { expiresAt: inMs(3_700_000) }]) {
    await expect(withKey(admin, ["READ"], input)).rejects.toMatchObject({ code: "FORBIDDEN" });
  }
  const made = await admin.mutate("createApiKey", { scopes: ["READ"] }, "key { tenant expiresAt }");
  expect(made.key).toEqual({ tenant: "acme", expiresAt });
});

test("a bad tenant, name, expiry or list of scopes is refused", async () => {
  const tenants = ["", "*", "a b", "-a", "a\u0000", "a\n", "é", "a".repeat(65)].map((tenant) => ({ tenant }));
  const expiries = ["2001-01-01", "tomorrow", "2999-01-01T00:00:00", 5, {}].map((expiresAt) => ({ expiresAt }));
  for (const input of [...tenants, ...expiries, { name: "a\u0000" }, { name: "a".repeat(201) }, { scopes: [] }]) {
    const making = withKey(world.api, ["READ"], input);
    await expect(making, JSON.stringify(input)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  }
  await expect(revoke("nothing")).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a key in use is not looked up again, and wrong keys are looked up together", async () => {
  const lookups = () => world.statements.filter((text) => /where.*"hash" in/s.test(text)).length;
  const client = await withKey(world.api);
  for (let count = 0; count < 5; count++) await client.ask(PING);
  expect(await outcomeOf(clientOf(world.api.origin, "not-shaped-like-a-key"), PING)).toBe("UNAUTHENTICATED");
  expect(lookups()).toBe(1);

  const began = performance.now();
  const { known } = world.api.runtime.keys;
  const flood = Array.from({ length: 500 }, async (_, index) => {
    await new Promise((resolve) => setTimeout(resolve, index % 200));
    return known.find(newKeySecret());
  });
  expect(new Set(await Promise.all(flood))).toEqual(new Set([undefined]));
  expect(lookups()).toBeLessThanOrEqual(3 + (performance.now() - began) / (LOOKUP_GAP_MS - 5));
});

test("revoking ends a key's streams and sockets, also on an instance that is not told", async () => {
  const untold = await world.serve();
  const key = await withKey(world.api, ["READ"]);
  const body = await following();
  const [here, there] = [await listen(key, body), await listen(clientOf(untold.origin, key.secret), body)];
  await revoke(key.id);
  expect(await outcomeOf(key, PING)).toBe("UNAUTHENTICATED");
  await here("The key has been revoked.");
  await there("The key has been revoked.");
  await eventually(() => expect(world.api.watched() + untold.watched()).toBe(0));
});

test("a key that is revoked while it is looked up is not kept", async () => {
  const key = await withKey(world.api);
  const { tap } = world.api;
  tap.onStatement = async (send) => {
    tap.onStatement = (next) => next();
    const rows = await send();
    await revoke(key.id);
    return rows;
  };
  expect(await outcomeOf(key, PING)).toBe("UNAUTHENTICATED");
});

test("a key's expiry ends its streams and sockets", async () => {
  const body = await following();
  const ended = await listen(await withKey(world.api, ["READ"], { expiresAt: inMs(1500) }), body);
  await ended("The key has expired.");
});

test("a key that cannot be looked up is not called wrong", async () => {
  const key = await withKey(world.api);
  world.api.tap.breakStatement(1, { forGood: true });
  expect((await key.post({ query: PING })).status).toBe(503);
  expect((await (await key.connect()).closed).code).toBe(1013);
  world.api.tap.onStatement = (send) => send();
  expect(await key.ask(PING)).toBe("Query");
});

test("an instance that cannot reread its keys stops trusting them", async () => {
  const key = await withKey(world.api);
  await key.ask(PING);
  world.api.tap.breakStatement(1, { forGood: true });
  const now = performance.now.bind(performance);
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 11_000);
  onTestFinished(() => clock.mockRestore());
  const finding = world.api.runtime.keys.known.find(key.secret);
  clock.mockRestore();
  await expect(finding).rejects.toThrow();
  world.api.tap.onStatement = (send) => send();
});

test("past its requests a key is refused on every route, and others go on", async () => {
  const api = await world.serve({ keyLimits: { requestsPerMinute: 2 } });
  const [busy, quiet] = [await withKey(api), await withKey(api)];
  const peer = await busy.connect();
  await busy.ask(PING);
  await peer.finished(peer.begin({ query: PING }));
  for (const [path, body] of [["/graphql", JSON.stringify({ query: PING })], ["/files/a"], ["/mcp", rpc("ping")]]) {
    const response = await call(api.origin, busy.secret, path, body);
    expect(response.status).toBe(429);
    expect(Number(response.headers.get("retry-after"))).toSatisfy((seconds: number) => seconds > 0 && seconds <= 30);
    expect(await response.text()).toContain("2 requests a minute (STEPGRAPH_KEY_REQUESTS_PER_MINUTE)");
  }
  const [{ errors }] = await peer.finished(peer.begin({ query: PING }));
  expect(errors[0].extensions).toEqual({ code: "LIMIT_EXCEEDED" });
  expect(await quiet.ask(PING)).toBe("Query");
  peer.socket.close();
});

test("a key's subscriptions are counted across streams and sockets, until they end", async () => {
  const api = await world.serve({ keyLimits: { subscriptions: 1 } });
  const key = await withKey(api);
  const body = await following();
  const { id } = await api.run(await api.create(chain({})));
  const brief = { query: `subscription { executionEvents(executionId: "${id}") { seq } }` };
  const isFree = async () => expect((await key.send("socket", brief))[0].errors).toBeUndefined();
  expect(await outcomeOf(key, 'subscription { executionEvents(executionId: "a") { seq } }')).toBe("NOT_FOUND");
  await isFree();

  const leave = new AbortController();
  const stream = await key.openStream(body, leave.signal);
  const [{ errors }] = await key.send("socket", body);
  expect(errors).toMatchObject([{ message: /STEPGRAPH_KEY_SUBSCRIPTIONS/, extensions: { code: "LIMIT_EXCEEDED" } }]);
  expect(stream.status).toBe(200);
  leave.abort();
  await eventually(isFree);

  const peer = await key.connect();
  peer.begin(body);
  await eventually(() => expect(api.watched()).toBe(1));
  const refused = await key.openStream(body);
  expect([refused.status, refused.headers.get("retry-after")]).toEqual([429, "5"]);
  peer.socket.terminate();
  await eventually(isFree);
});
