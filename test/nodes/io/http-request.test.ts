import { describe, expect, test, vi } from "vitest";
import { httpNode } from "../../../src/nodes/io/http.js";
import type { JsonObject } from "../../../src/values/json.js";
import { openMock } from "../../adapters/http/client-setup.js";
import { hang, type MockCall } from "../../support/mock-service.js";
import { runHttp } from "./run-http.js";

/** What the service receives from a node with this config. */
async function received(config: object, { query = "", credentials = "" } = {}) {
  const mock = await openMock();
  await runHttp({ url: mock.url(`/orders${query}`).replace("//", `//${credentials}`), ...config });
  return mock.calls("/orders")[0] as MockCall;
}

describe("the method and body", () => {
  test("are GET and none by default", async () => {
    const call = await received({});
    expect(call).toMatchObject({ method: "GET", body: "" });
    expect(call.headers).toMatchObject({ "user-agent": "Stepgraph", accept: "application/json, */*;q=0.8" });
    expect(call.headers["content-type"]).toBeUndefined();
  });

  test.each([
    [{ json: { note: 'a "b"\n' } }, "application/json", '{"note":"a \\"b\\"\\n"}'],
    [{ json: null }, "application/json", "null"],
    [{ json: "text" }, "application/json", '"text"'],
    [{ form: { a: "x y&é", b: [1, true], c: null } }, "application/x-www-form-urlencoded", "a=x+y%26%C3%A9&b=1&b=true"],
    [{ text: "größe" }, "text/plain; charset=utf-8", "größe"],
    [{ text: "" }, "text/plain; charset=utf-8", ""],
    [{ text: "<a/>", headers: { "Content-Type": "text/xml" } }, "text/xml", "<a/>"],
  ])("of %j are a POST of %s", async (config, type, body) => {
    expect(await received(config)).toMatchObject({ method: "POST", headers: { "content-type": type }, body });
  });

  test("take a method in any letter case", async () => {
    expect(await received({ method: "Delete", json: [1] })).toMatchObject({ method: "DELETE", body: "[1]" });
  });

  test.each(["get", "HEAD"])("can't be %s and a body", async (method) => {
    await expect(received({ method, json: {} })).rejects.toMatchObject({
      code: "http.request",
      message: expect.stringContaining(`A ${method.toUpperCase()} request can't have a body`),
    });
  });
});

describe("the URL", () => {
  test("keeps its own query as written, and gains the parameters", async () => {
    const query = { q: "a b+c&d=#é", id: [1, null, 2], on: false, empty: "", gone: null, none: [] };
    expect((await received({ query }, { query: "?sig=a%2fb,c&flag#top" })).url).toBe(
      "/orders?sig=a%2fb,c&flag&q=a%20b%2Bc%26d%3D%23%C3%A9&id=1&id=2&on=false&empty=",
    );
    expect((await received({ query: { gone: null } })).url).toBe("/orders");
  });

  test.each([
    ["ada:p%40ss%C3%A9@", "ada:p@ssé"],
    ["ada:100%@", "ada:100%"],
    ["token@", "token:"],
  ])("gives its credentials %s as basic authentication", async (credentials, plain) => {
    expect((await received({}, { credentials })).headers.authorization).toBe(
      `Basic ${Buffer.from(plain).toString("base64")}`,
    );
  });

  test.each(["", "/orders?key=hidden", "ada:hidden@localhost/orders", "data:text/plain,hidden", "http://ada:hidden@"])(
    "%j is refused without being quoted",
    async (url) => {
      const error = await runHttp({ url }).catch((thrown) => thrown);
      expect(error).toMatchObject({ code: "http.request", retryable: false });
      expect(error.message).toContain("http:// or https://");
      expect(error.message).not.toContain("hidden");
    },
  );
});

describe("headers", () => {
  test("take numbers, booleans and lists, and leave null out", async () => {
    const headers = { "X-N": 0, "x-on": true, "x-list": ["a", 2], Cookie: ["a=1", "b=2"], "x-gone": null };
    const call = await received({ headers });
    expect(call.headers).toMatchObject({ "x-n": "0", "x-on": "true", "x-list": "a, 2", cookie: "a=1; b=2" });
    expect(call.headers).not.toHaveProperty("x-gone");
  });

  test("of the user's replace the defaults, in any letter case", async () => {
    const headers = { "User-Agent": "me", ACCEPT: "text/csv", "Idempotency-Key": "mine", Authorization: "Bearer k" };
    expect((await received({ method: "POST", headers }, { credentials: "ada:pass@" })).headers).toMatchObject({
      "user-agent": "me",
      accept: "text/csv",
      "idempotency-key": "mine",
      authorization: "Bearer k",
    });
  });

  test.each([
    ["POST", "run-1:call"],
    ["patch", "run-1:call"],
    ["PUT", undefined],
    ["GET", undefined],
  ])("of a %s hold the idempotency key %s", async (method, key) => {
    expect((await received({ method })).headers["idempotency-key"]).toBe(key);
  });

  test.each([
    [{ "x-note": "hidden\r\nx-admin: 1" }, 'The header "x-note" holds a line break'],
    [{ "x-note": ["fine", "hidden\n"] }, 'The header "x-note" holds a line break'],
    [{ "x-note": "hidden €" }, "outside Latin-1"],
    [{ "x note": "hidden" }, `"x note" can't name a header`],
  ])("%j are refused without their value", async (headers, words) => {
    const error = await received({ headers }).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "http.request", retryable: false, message: expect.stringContaining(words) });
    expect(error.message).not.toContain("hidden");
  });
});

test("the attempt's signal ends the call", async () => {
  const mock = await openMock();
  const controller = new AbortController();
  mock.on("/stuck", () => {
    controller.abort(new Error("stopped"));
    return hang();
  });
  await expect(runHttp({ url: mock.url("/stuck") }, controller.signal)).rejects.toThrow("stopped");
  await vi.waitUntil(() => mock.calls("/stuck")[0]?.aborted, 10_000);
});

describe("at save", () => {
  const url = "https://example.com";
  const check = (config: JsonObject, ...wired: string[]) =>
    httpNode.check?.(config, (field) => field in config || wired.includes(field));

  test("a sound config has no problems, nor has one that waits for its templates", () => {
    expect(check({ url, method: "put", json: {} })).toEqual([]);
    expect(check({ url: "{{ start.url }}", method: "{{ start.method }}", text: "" })).toEqual([]);
    expect(check({ url: 7, method: [] })).toEqual([]);
  });

  test("two bodies, a GET with a body and a URL without a scheme are problems", () => {
    expect(check({ url, json: {} }, "text")).toEqual([expect.stringContaining('only one of "json", "text"')]);
    expect(check({ url, method: "get" }, "form")).toEqual([expect.stringContaining("GET request can't have a body")]);
    expect(check({ url: "example.com/orders" })).toEqual([expect.stringContaining("http:// or https://")]);
  });

  test.each([
    [{ method: "POTS" }, "must be one of GET, HEAD, POST"],
    [{ query: { filter: { a: 1 } } }, "must be text, a number"],
    [{ body: "x" }, "body"],
  ])("%j is refused", (config, words) => {
    expect(httpNode.config.safeParse({ url, ...config }).error?.issues[0]?.message).toContain(words);
  });

  test("every field is described, and the URL is a URL template", () => {
    for (const field of Object.values(httpNode.config.shape)) expect(field.description).toBeTruthy();
    expect(httpNode.config.shape.url.meta()).toMatchObject({ template: "url" });
  });
});
