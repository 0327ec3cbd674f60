import { expect, test } from "vitest";
import { openClient, openMock } from "./client-setup.js";

const redirect = (status: number, location: string | string[]) => () => ({ status, headers: { location } });

test.each([
  [301, "POST", "GET"],
  [302, "POST", "GET"],
  [301, "PUT", "PUT"],
  [302, "PATCH", "PATCH"],
  [303, "POST", "GET"],
  [303, "PUT", "GET"],
  [307, "POST", "POST"],
  [308, "POST", "POST"],
])("a %i turns a %s into a %s, and only a GET loses the body", async (status, method, followedAs) => {
  const mock = await openMock();
  mock.on("/old", redirect(status, "new?page=2"));
  const headers = { "content-type": "text/plain", authorization: "Bearer key" };
  expect((await openClient().send(mock.url("/old"), { method, headers, body: "hello" })).status).toBe(200);

  const [call] = mock.calls("/new");
  expect(call).toMatchObject({ method: followedAs, url: "/new?page=2", headers: { authorization: "Bearer key" } });
  expect([call?.body, call?.headers["content-type"]]).toEqual(
    followedAs === "GET" ? ["", undefined] : ["hello", "text/plain"],
  );
});

test("a 303 leaves a HEAD as it is", async () => {
  const mock = await openMock();
  mock.on("/old", redirect(303, "/new"));
  await openClient().send(mock.url("/old"), { method: "HEAD" });
  expect(mock.calls("/new")).toMatchObject([{ method: "HEAD" }]);
});

test("another origin gets no header that could be a credential, nor does the way back restore one", async () => {
  const [home, other] = [await openMock(), await openMock()];
  home.on("/out", redirect(307, other.url("/there")));
  other.on("/there", redirect(307, home.url("/back")));
  const harmless = { accept: "text/csv", "content-type": "text/plain", "idempotency-key": "k", "user-agent": "me" };
  const secret = { authorization: "secret", cookie: "secret", "x-api-key": "secret", referer: "secret" };
  await openClient().send(home.url("/out"), { method: "POST", headers: { ...harmless, ...secret }, body: "hello" });

  for (const call of [other.calls("/there")[0], home.calls("/back")[0]]) {
    expect(call).toMatchObject({ body: "hello", headers: harmless });
    expect(Object.values(call?.headers ?? {})).not.toContain("secret");
  }
});

test("a redirect meets the guard like any request", async () => {
  const [allowed, other] = [await openMock(), await openMock()];
  const [from, to] = [allowed, other].map((mock) => new URL(mock.url("/")).host);
  allowed.on("/out", redirect(302, other.url("/private")));
  await expect(openClient({ allowHosts: [`${from}`] }).send(allowed.url("/out"))).rejects.toMatchObject({
    code: "http.blocked",
    message: expect.stringContaining(`GET ${from}/out, redirected to ${to}, failed: ${to} is not on the public`),
  });
  expect(other.calls("/private")).toEqual([]);
});

test("twenty redirects are followed, and no more", async () => {
  const [mock, client] = [await openMock(), openClient()];
  mock.on("/long", (call) => (call.count <= 20 ? redirect(302, "/long")() : undefined));
  expect((await client.send(mock.url("/long"))).status).toBe(200);
  mock.on("/loop", redirect(302, "/loop"));
  await expect(client.send(mock.url("/loop"))).rejects.toMatchObject({ code: "http.redirect", retryable: false });
  expect(mock.calls("/loop")).toHaveLength(21);
});

test.each([["data:text/plain,hi"], ["http://"], [["/one", "/two"]]])("the location %j is refused", async (location) => {
  const mock = await openMock();
  mock.on("/old", redirect(302, location));
  await expect(openClient().send(mock.url("/old"))).rejects.toMatchObject({ code: "http.redirect" });
});

test("raw UTF-8 in a location is read as such", async () => {
  const mock = await openMock();
  mock.on("/old", () => ({ status: 302, headers: { location: Buffer.from("/größe").toString("latin1") }, body: "" }));
  await openClient().send(mock.url("/old"));
  expect(mock.calls("/gr%C3%B6%C3%9Fe")).toHaveLength(1);
});

test("a redirect without a location, or a location without a redirect, is the reply", async () => {
  const [mock, client] = [await openMock(), openClient()];
  mock.on("/nowhere", () => ({ status: 302 }));
  mock.on("/created", redirect(201, "/new"));
  expect((await client.send(mock.url("/nowhere"))).status).toBe(302);
  expect((await client.send(mock.url("/created"))).status).toBe(201);
});
