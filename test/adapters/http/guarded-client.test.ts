import { getEventListeners, once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { StepgraphError } from "../../../src/errors/stepgraph-error.js";
import { DEFAULT_LIMITS } from "../../../src/values/limits.js";
import { hang } from "../../support/mock-service.js";
import { openClient, openMock } from "./client-setup.js";

describe("the guard", () => {
  test.each(["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"])(
    "blocks loopback written as %s",
    async (host) => {
      const mock = await openMock();
      const url = new URL(mock.url("/private?key=hidden").replace("127.0.0.1", host));
      await expect(openClient({ allowHosts: [] }).send(url.href)).rejects.toMatchObject({
        code: "http.blocked",
        retryable: false,
        message:
          `GET ${url.host}/private failed: ${url.host} is not on the public internet. ` +
          "To let nodes call it, add it to STEPGRAPH_ALLOW_HOSTS.",
      });
      expect(mock.calls("/private")).toEqual([]);
    },
  );

  test.each(["127.0.0.1", "localhost"])("blocks https to %s too", async (host) => {
    const url = (await openMock()).url("/").replace("http://127.0.0.1", `https://${host}`);
    await expect(openClient({ allowHosts: [] }).send(url)).rejects.toMatchObject({ code: "http.blocked" });
  });

  test.each(["127.0.0.1", "127.0.0.0/8", "localhost"])("lets a name through under the entry %s", async (entry) => {
    const url = (await openMock()).url("/").replace("127.0.0.1", "localhost");
    expect((await openClient({ allowHosts: [entry] }).send(url)).status).toBe(200);
  });

  test("takes no notice of an allowed name in the Host header", async () => {
    const mock = await openMock();
    const sent = openClient({ allowHosts: ["localhost"] }).send(mock.url("/"), { headers: { host: "localhost" } });
    await expect(sent).rejects.toMatchObject({ code: "http.blocked" });
  });

  test("refuses a wrong entry when the client is made", () => {
    expect(() => openClient({ allowHosts: ["http://localhost"] })).toThrow(StepgraphError);
  });
});

describe("a request", () => {
  test("arrives as it was given, and its reply comes back whole", async () => {
    const mock = await openMock();
    const long = "é".repeat(200_000);
    mock.on("/orders", () => ({ status: 201, headers: { "Set-Cookie": ["a=1", "b=2"] }, body: long }));
    const request = { method: "PUT", headers: { "x-note": "hi" }, body: "größe" };
    const reply = await openClient().send(mock.url("/orders?page=2#top"), request);
    expect(mock.calls("/orders")).toMatchObject([{ ...request, url: "/orders?page=2" }]);
    expect(reply).toMatchObject({ status: 201, headers: { "set-cookie": ["a=1", "b=2"] }, text: long });
  });

  test("is framed by the client, whatever transfer headers were copied into it", async () => {
    const mock = await openMock();
    const headers = { "content-length": "99", "transfer-encoding": "chunked", expect: "100-continue" };
    await openClient().send(mock.url("/"), { method: "POST", headers, body: new TextEncoder().encode("abc") });
    expect(mock.calls("/")).toMatchObject([{ body: "abc", headers: { "content-length": "3" } }]);
  });

  test("with a header that can't be sent fails for good", async () => {
    const mock = await openMock();
    const sent = openClient().send(mock.url("/"), { headers: { "x-note": "a\r\nx-admin: 1" } });
    await expect(sent).rejects.toMatchObject({ code: "http.request", retryable: false });
    expect(mock.calls("/")).toEqual([]);
  });

  test("passes over an informational reply", async () => {
    const mock = await openMock();
    mock.on("/", (_, response) => void response.writeEarlyHints({ link: "</a.css>; rel=preload" }));
    const reply = await openClient().send(mock.url("/"));
    expect([reply.status, reply.headers.link, reply.text]).toEqual([200, undefined, '{"ok":true}']);
  });

  test.each([
    ["HEAD", 200],
    ["GET", 204],
    ["GET", 304],
  ])("%s answered %i has no body, whatever length is stated", async (method, status) => {
    const mock = await openMock();
    mock.on("/", () => ({ status, headers: { "content-length": 5000, "content-encoding": "gzip" }, body: "" }));
    const client = openClient({ maxValueBytes: 100 });
    expect(await client.send(mock.url("/"), { method })).toMatchObject({ status, text: "" });
    expect((await client.send(mock.url("/next"))).status).toBe(200);
  });
});

describe("connections", () => {
  test("one serves calls that follow each other at once", async () => {
    const [mock, client] = [await openMock(), openClient()];
    for (let call = 0; call < 20; call++) await client.send(mock.url("/"), { method: "POST", body: "x" });
    expect(new Set(mock.calls("/").map((call) => call.clientPort)).size).toBe(1);
  });

  test("a slow call holds up no other, and each gets its own reply", async () => {
    const [mock, client] = [await openMock(), openClient()];
    mock.on("/stuck", hang);
    mock.on("/echo", (call) => ({ body: call.body }));
    client.send(mock.url("/stuck")).catch(() => {});
    const bodies = Array.from({ length: 40 }, (_, index) => `call ${index}`);
    for (let round = 0; round < 2; round++) {
      const replies = await Promise.all(bodies.map((body) => client.send(mock.url("/echo"), { method: "POST", body })));
      expect(replies.map((reply) => reply.text)).toEqual(bodies);
    }
    expect(new Set(mock.calls("/echo").map((call) => call.clientPort)).size).toBe(40);
  });

  test.each(["says so", "says nothing"])("a server that closes after each reply and %s is called anew", async (how) => {
    const [mock, client] = [await openMock(), openClient()];
    let closed: Promise<unknown> | undefined;
    mock.on("/", (_, response) => {
      if (how === "says so") return { headers: { connection: "close" } };
      const { socket } = response.req;
      closed = once(socket, "close");
      response.end("bye", () => socket.end());
    });
    for (let call = 0; call < 3; call++) {
      expect((await client.send(mock.url("/"), { method: "POST" })).status).toBe(200);
      await closed;
    }
    expect(mock.calls("/")).toHaveLength(3);
  });

  test("closing the client ends its calls and refuses new ones", async () => {
    const [mock, client] = [await openMock(), openClient()];
    mock.on("/stuck", hang);
    const failure = client.send(mock.url("/stuck")).catch((error) => error);
    await vi.waitUntil(() => mock.calls("/stuck").length === 1, 10_000);
    await client.close();
    expect(await failure).toMatchObject({ code: "http.network" });
    await vi.waitUntil(() => mock.calls("/stuck")[0]?.aborted, 10_000);
    await expect(client.send(mock.url("/"))).rejects.toThrow("the HTTP client was closed");
  });
});

describe("a network fault", () => {
  test.each(["before", "during"])("%s the reply is retryable, and the call is not sent twice", async (when) => {
    const [mock, client] = [await openMock(), openClient()];
    mock.on("/cut", (_, response) => {
      if (when === "before") response.destroy();
      else response.writeHead(200).write("half", () => response.destroy());
    });
    const url = new URL(mock.url("/cut?key=hidden"));
    await client.send(mock.url("/warm"));
    await expect(client.send(url.href, { method: "POST" })).rejects.toMatchObject({
      code: "http.network",
      retryable: true,
      message: `POST ${url.host}/cut failed: the connection closed before the reply was complete.`,
    });
    expect(mock.calls("/cut")).toHaveLength(1);
    expect((await client.send(mock.url("/warm"))).status).toBe(200);
  });

  test("of https to a plain port says so", async () => {
    const url = (await openMock()).url("/").replace("http:", "https:");
    await expect(openClient().send(url)).rejects.toThrow("does not speak TLS");
  });
});

describe("an abort", () => {
  const reason = new Error("stopped");

  test.each(["before", "during"])("%s the reply closes the request and fails with its reason", async (when) => {
    const mock = await openMock();
    const controller = new AbortController();
    mock.on("/stuck", (_, response) => {
      if (when === "before") controller.abort(reason);
      else response.write("half", () => setTimeout(() => controller.abort(reason), 20));
      return hang();
    });
    await expect(openClient().send(mock.url("/stuck"), { signal: controller.signal })).rejects.toBe(reason);
    await vi.waitUntil(() => mock.calls("/stuck")[0]?.aborted, 10_000);
  });

  test("during a TLS handshake closes the socket", async () => {
    const silent = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void silent.close());
    await once(silent, "listening");
    const controller = new AbortController();
    const url = `https://127.0.0.1:${(silent.address() as AddressInfo).port}/`;
    const sent = openClient().send(url, { signal: controller.signal });
    const [socket] = await once(silent, "connection");
    await once(socket, "data");
    controller.abort(reason);
    await Promise.all([expect(sent).rejects.toBe(reason), once(socket, "close")]);
  });

  test("just before or just after the call begins sends nothing", async () => {
    const [mock, client] = [await openMock(), openClient()];
    await client.send(mock.url("/warm"));
    const controller = new AbortController();
    const early = client.send(mock.url("/never"), { signal: controller.signal });
    controller.abort(reason);
    await expect(early).rejects.toBe(reason);
    await expect(client.send(mock.url("/never"), { signal: controller.signal })).rejects.toBe(reason);
    await client.send(mock.url("/warm"));
    expect(mock.calls("/never")).toEqual([]);
  });

  test("is no longer listened for once the reply is in", async () => {
    const { signal } = new AbortController();
    await openClient().send((await openMock()).url("/"), { signal });
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

test("undici is loaded by the first request, not before", async () => {
  const load = vi.fn(() => vi.importActual("undici"));
  vi.resetModules();
  vi.doMock("undici", load);
  onTestFinished(() => vi.doUnmock("undici"));
  await import("../../../src/nodes/io/http.js");
  const { createHttpClient } = await import("../../../src/adapters/http/guarded-client.js");
  const client = createHttpClient({ allowHosts: ["127.0.0.1"], limits: DEFAULT_LIMITS });
  onTestFinished(() => client.close());
  const url = new URL((await openMock()).url("/"));
  expect(load).not.toHaveBeenCalled();
  await client.request({ url, method: "GET", headers: {}, signal: new AbortController().signal });
  expect(load).toHaveBeenCalled();
});
