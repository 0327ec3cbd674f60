import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { checkSettings } from "../../src/library/settings.js";
import type { JwtSettings, KeyLimits } from "../../src/runtime/access/access-settings.js";
import { clientOf, resultsOf, useApi } from "../support/api-server.js";
import { chain } from "../support/graph.js";
import { outcomeOf, withKey } from "../support/keys.js";
import { collect } from "../support/runtime.js";

const world = useApi();
const { publicKey, privateKey } = await generateKeyPair("ES256");
const jwk = { ...(await exportJWK(publicKey)), kid: "one" };
const PING = "{ __typename }";
const inSeconds = (seconds: number) => Date.now() / 1000 + seconds;

function claimsWith(changes: object) {
  const claims = { iss: "host", aud: "flows", sub: "ada", tenant: "acme", scope: "READ WRITE", exp: inSeconds(60) };
  return { ...claims, ...changes };
}

function sign(changes: object = {}, key: CryptoKey | Uint8Array = privateKey, alg = "ES256") {
  return new SignJWT(claimsWith(changes)).setProtectedHeader({ alg, kid: "one" }).sign(key);
}

async function serve(settings: Partial<JwtSettings> = {}, keyLimits?: KeyLimits) {
  const provider = { fetches: 0, status: 200 };
  const server = createServer((_, response) => {
    provider.fetches++;
    response.writeHead(provider.status, { connection: "close" }).end(JSON.stringify({ keys: [jwk] }));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const jwksUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const api = await world.serve({ jwt: { jwksUrl, issuer: "host", audience: "flows", ...settings }, keyLimits });
  return { api, provider, as: async (changes?: object) => clientOf(api.origin, await sign(changes)) };
}

test("a token acts for its tenant, within its scopes", async () => {
  const { api, provider, as } = await serve();
  const query = `{ workflow(id: "${await (await as()).create(chain({}))}") { name } }`;
  expect(await outcomeOf(await as({ scope: ["stepgraph:read"] }), query)).toEqual({ name: "Test" });
  expect(await outcomeOf(await as({ scope: "openid read admin" }), query)).toBe("FORBIDDEN");
  expect(await outcomeOf(await as({ tenant: 42 }), query)).toBeNull();
  expect(await outcomeOf(api, query)).toBeNull();
  expect(provider.fetches).toBe(1);
  expect(await outcomeOf(clientOf(world.api.origin, await sign()), PING)).toBe("UNAUTHENTICATED");
});

test("a token with a wrong claim, signature or algorithm is refused", async () => {
  const { api } = await serve();
  const wrong = [{ iss: "x" }, { aud: "x" }, { exp: inSeconds(-1) }, { nbf: inSeconds(60) }, { tenant: "a b" }];
  const missing = ["iss", "aud", "exp", "sub", "tenant"].map((claim) => ({ [claim]: undefined }));
  const tokens = await Promise.all([
    ...[...wrong, ...missing, { tenant: "default" }, { tenant: ["acme"] }].map((changes) => sign(changes)),
    sign({}, (await generateKeyPair("ES256")).privateKey),
    sign({}, new TextEncoder().encode(JSON.stringify(jwk)), "HS256"),
    `${new UnsecuredJWT(claimsWith({})).encode()}a`,
    "a.b.c",
  ]);
  for (const token of tokens) expect(await outcomeOf(clientOf(api.origin, token), PING)).toBe("UNAUTHENTICATED");
  expect(api.logged).toEqual([]);
});

test("the operator chooses the claims, and whether a token may be `default`'s", async () => {
  const { as } = await serve({ tenantClaim: "org.id", scopesClaim: "https://a.example/may", allowDefaultTenant: true });
  const operator = await as({ org: { id: "default" }, "https://a.example/may": ["ADMIN"], exp: 4_000_000_000 });
  const { key } = await operator.mutate("createApiKey", { tenant: "b", scopes: ["ADMIN"] }, "key { expiresAt }");
  expect(Date.parse(key.expiresAt)).toBe(4_000_000_000_000);
  await expect(withKey(operator, ["READ"])).rejects.toMatchObject({ code: "FORBIDDEN" });
});

test("a subscription ends when its token expires", async () => {
  const { as } = await serve();
  const id = await (await as()).create(chain({}));
  const client = await as({ exp: inSeconds(1) });
  const stream = await client.openStream({ query: `subscription { nodeExecuteAfter(workflowId: "${id}") { seq } }` });
  expect(await collect(resultsOf(stream))).toMatchObject([{ errors: [{ message: "The token has expired." }] }]);
  expect(await outcomeOf(client, PING)).toBe("UNAUTHENTICATED");
});

test("a provider that is down makes tokens unavailable, is not flooded, and is asked again", async () => {
  const { provider, as } = await serve();
  const client = await as();
  provider.status = 500;
  expect(await outcomeOf(client, PING)).toBe("UNAVAILABLE");
  provider.status = 200;
  expect(await outcomeOf(client, PING)).toBe("UNAVAILABLE");
  await expect.poll(() => outcomeOf(client, PING), { timeout: 9000 }).toBe("Query");
  expect(provider.fetches).toBe(2);
});

test("the tokens of one subject share its limit", async () => {
  const { as } = await serve({}, { requestsPerMinute: 1 });
  const outcomes = [];
  for (const changes of [{}, { jti: "new" }, { sub: "bob" }, { tenant: "else" }]) {
    outcomes.push(await outcomeOf(await as(changes), PING));
  }
  expect(outcomes).toEqual(["Query", "LIMIT_EXCEEDED", "Query", "Query"]);
});

test("settings that would check too little are refused", () => {
  const jwt = { jwksUrl: "https://id.example/keys", issuer: "host", audience: "flows" };
  const checking = (given: object) => () => checkSettings(given, String);
  expect(checking({ jwt })().jwt).toEqual(jwt);
  expect(checking({ jwt: { ...jwt, audience: "" } })).toThrow("without jwt.audience");
  expect(checking({ jwt: { issuer: "host" } })).toThrow("without jwt.jwksUrl");
  expect(checking({ jwt: { ...jwt, jwksUrl: "http://id.example/keys" } })).toThrow("https://");
  expect(checking({ keyLimits: { subscriptions: 0 } })).toThrow("keyLimits.subscriptions must be");
});
