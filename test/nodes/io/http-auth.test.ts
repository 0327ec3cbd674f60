import { describe, expect, onTestFinished, test, vi } from "vitest";
import type { FileReference } from "../../../src/graph/files.js";
import { httpNode } from "../../../src/nodes/io/http.js";
import { openClient, openMock } from "../../adapters/http/client-setup.js";
import { chain, diagnosticsOf, node } from "../../support/graph.js";
import { hang, type MockAnswer } from "../../support/mock-service.js";
import { newFiles, run } from "../../support/run-in-memory.js";

const basic = (text: string) => `Basic ${Buffer.from(text).toString("base64")}`;
const granted = (count: number, rest = {}) => ({
  json: { access_token: `issued-token-${count}`, token_type: "bearer", expires_in: 3600, ...rest },
});

/** A service with a token endpoint, and attempts of the node that share one client. */
async function setUp(allowHosts?: string[]) {
  const mock = await openMock();
  mock.on("/token", ({ count }) => granted(count));
  const http = openClient({ allowHosts });
  const auth = { type: "oauth2", tokenUrl: mock.url("/token"), clientId: "shop", clientSecret: "client-secret" };
  const call = async (config = {}, { tenant = "default", signal = new AbortController().signal } = {}) => {
    const parsed = httpNode.config.parse({ url: mock.url("/api"), auth, ...config });
    return httpNode.run({
      config: parsed,
      idempotencyKey: "k",
      cancellation: signal,
      http,
      tenant,
      hide() {},
    } as never);
  };
  const sent = () =>
    mock.calls("/api").map(({ headers }) => headers.authorization?.replace("Bearer issued-token-", ""));
  return { mock, auth, call, sent };
}

test("basic and bearer set the Authorization header", async () => {
  const { call, sent } = await setUp();
  await call({ auth: { type: "basic", username: "zoë", password: "a:b %" } });
  await call({ auth: { type: "basic", username: "key" } });
  await call({ auth: { type: "bearer", token: "abc\n" } });
  expect(sent()).toEqual([basic("zoë:a:b %"), basic("key:"), "Bearer abc"]);
});

test.for([
  [{ auth: { type: "basic", username: "a:b" } }, "colon"],
  [{ auth: { type: "bearer", token: "a\nb" } }, "line break"],
  [{ headers: { Authorization: "x" } }, "Keep only one"],
] as const)("%j is not sent", async ([config, words]) => {
  const { call, sent } = await setUp();
  await expect(call(config)).rejects.toMatchObject({ code: "http.request", message: expect.stringContaining(words) });
  expect(sent()).toEqual([]);
});

test.for([
  [{ type: "digest" }, "config.auth.type must be one of"],
  [{ type: "bearer" }, "config.auth.token is required"],
  [{ type: "oauth2", tokenUrl: "{{ start }}", clientId: "a" }, "config.auth.clientSecret is required"],
  [{ type: "bearer", token: "{{ start }}", password: "p" }, 'config.auth has no use for "password"'],
] as const)("%j is refused at save", ([auth, words]) => {
  const document = chain({ call: node("http", { url: "http://127.0.0.1/", auth }) });
  expect(diagnosticsOf(document)).toMatchObject([{ code: "node.config", message: expect.stringContaining(words) }]);
});

describe("an OAuth2 token", () => {
  test("is asked for as RFC 6749 has it", async () => {
    const { mock, auth, call } = await setUp();
    await call({ auth: { ...auth, clientId: "a:b", clientSecret: "c +é", scope: "x y", params: { audience: "z" } } });
    await call({ auth: { ...auth, clientAuth: "body" } });
    const [first, second] = mock.calls("/token");
    expect(first).toMatchObject({
      method: "POST",
      body: "grant_type=client_credentials&audience=z&scope=x+y",
      headers: { authorization: basic("a%3Ab:c+%2B%C3%A9"), "content-type": "application/x-www-form-urlencoded" },
    });
    expect(second.body).toBe("grant_type=client_credentials&client_id=shop&client_secret=client-secret");
    expect(second.headers.authorization).toBeUndefined();
  });

  test("is fetched once for concurrent and later calls, but not for another tenant or other credentials", async () => {
    const { auth, call, sent } = await setUp();
    await Promise.all([call(), call(), call()]);
    await call({}, { tenant: "other" });
    await call({ auth: { ...auth, clientSecret: "wrong" } });
    await call({ auth: { ...auth, scope: "more" } });
    await call();
    expect(sent()).toEqual(["1", "1", "1", "2", "3", "4", "1"]);
  });

  test.for([
    [3600, 3539, 3541],
    ["100", 89, 91],
  ] as const)("that lives for %j s is kept at %i s and renewed at %i s", async ([expires_in, ...times]) => {
    const { mock, call, sent } = await setUp();
    mock.on("/token", ({ count }) => granted(count, { expires_in }));
    onTestFinished(() => void vi.useRealTimers());
    for (const seconds of [0, ...times]) {
      vi.setSystemTime(seconds * 1000);
      await call();
    }
    expect(sent()).toEqual(["1", "1", "2"]);
  });

  test("that is refused is renewed once for all, and each call is repeated as it was", async () => {
    const { mock, call } = await setUp();
    mock.on("/api", ({ headers }) => ({ status: headers.authorization?.endsWith("-1") ? 401 : 200 }));
    const replies = await Promise.all([1, 2, 3].map(() => call({ json: [1] })));
    expect(replies).toMatchObject([{ status: 200 }, { status: 200 }, { status: 200 }]);
    expect(mock.calls("/token")).toHaveLength(2);
    expect(mock.calls("/api")).toMatchObject(Array(6).fill({ body: "[1]", headers: { "idempotency-key": "k" } }));
  });

  test("is not renewed a second time", async () => {
    const { mock, call, sent } = await setUp();
    mock.on("/api", () => ({ status: 401 }));
    await expect(call()).rejects.toMatchObject({ code: "http.status", retryable: false });
    expect(sent()).toEqual(["1", "2"]);
  });

  test("still comes for the others when the caller that asked for it is cancelled", async () => {
    const { mock, call, sent } = await setUp();
    const first = new AbortController();
    mock.on("/token", ({ count }) => {
      first.abort(new Error("stopped"));
      return granted(count);
    });
    const outcomes = await Promise.allSettled([call({}, { signal: first.signal }), call()]);
    expect(outcomes).toMatchObject([{ reason: { message: "stopped" } }, { value: { status: 200 } }]);
    expect(sent()).toEqual(["1"]);
  });

  test("that nobody waits for is given up, and the next call asks anew", async () => {
    const { mock, call, sent } = await setUp();
    const only = new AbortController();
    mock.on("/token", ({ count }) => {
      only.abort(new Error("stopped"));
      return count === 1 ? hang() : granted(count);
    });
    await expect(call({}, { signal: only.signal })).rejects.toThrow("stopped");
    await call();
    expect(sent()).toEqual(["2"]);
    await vi.waitUntil(() => mock.calls("/token")[0].aborted, 20_000);
  });

  test.for<[MockAnswer, string, object]>([
    [{ status: 400, json: { error: "invalid_scope", error_description: "No" } }, "400 with invalid_scope: No", {}],
    [{ status: 503, headers: { "retry-after": "2" }, body: "" }, "503", { retryable: true, retryAfterMs: 2000 }],
    [{ body: "access_token=issued-token-1" }, 'no valid "access_token"', {}],
    [granted(1, { token_type: "mac" }), "other than Bearer", {}],
  ])("that is answered with %j fails, and the failure is not kept", async ([answer, words, rest]) => {
    const { mock, call, sent } = await setUp();
    mock.on("/token", ({ count }) => (count === 1 ? answer : granted(count)));
    const error = await call().catch((thrown) => thrown);
    expect(error).toMatchObject({
      code: "http.auth",
      message: expect.stringContaining(words),
      retryable: false,
      ...rest,
    });
    expect(JSON.stringify([error.message, error.details])).not.toContain("issued-token");
    await call();
    expect(sent()).toEqual(["2"]);
  });

  test("is asked for through the guard", async () => {
    const { mock, call } = await setUp([]);
    await expect(call()).rejects.toMatchObject({ code: "http.blocked", message: expect.stringContaining("OAuth2") });
    expect(mock.calls("/token")).toEqual([]);
  });

  test.for([200, 401])("and the client's secret are in nothing that a run records after a %i", async (status) => {
    const { mock, auth } = await setUp();
    mock.on("/api", ({ headers: { authorization } }) => ({
      status,
      headers: { "x-seen": authorization },
      json: { seen: authorization },
    }));
    const config = { url: mock.url("/api"), auth: { ...auth, clientSecret: "{{ $secrets.SECRET }}" } };
    const document = chain({ call: node("http", config, { onError: "continue", fallback: "{{ $error }}" }) });
    const recorded = JSON.stringify(await run(document, null, { secrets: { SECRET: "client-secret" } }));
    expect(recorded).toContain('"x-seen":"Bearer ***"');
    expect(recorded).not.toMatch(/issued-token|client-secret/);
  });

  test("is not in a file that the service echoes it into", async () => {
    const { mock, auth } = await setUp();
    mock.on("/api", ({ headers }) => ({ body: headers.authorization }));
    const files = newFiles();
    const document = chain({ call: node("http", { url: mock.url("/api"), auth, readAs: "file" }) });
    const { body } = (await run(document, null, { files })).output as { body: FileReference };
    expect(Buffer.from(await files.read(body)).toString()).toBe("Bearer ***");
  });
});
