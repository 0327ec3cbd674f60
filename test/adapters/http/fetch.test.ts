import { getEventListeners } from "node:events";
import type { ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { brotliCompressSync, createGzip, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { createHttpClient } from "../../../src/adapters/http/guarded-client.js";
import { DEFAULT_LIMITS } from "../../../src/values/limits.js";
import { hang } from "../../support/mock-service.js";
import { openMock } from "./client-setup.js";

function openFetch(allowHosts = ["127.0.0.1"], limits = {}) {
  const client = createHttpClient({ allowHosts, limits: { ...DEFAULT_LIMITS, ...limits } });
  onTestFinished(() => client.close());
  return client.fetch;
}

/** A reply that has sent "first" and stays open. */
async function openStream({ gzip = false, signal = undefined as AbortSignal | undefined } = {}) {
  const mock = await openMock();
  let socket!: ServerResponse;
  const zipped = createGzip();
  const write = (text: string) => (gzip ? zipped.write(text, () => zipped.flush()) : socket.write(text));
  mock.on("/", (_, response) => {
    socket = response.writeHead(200, gzip ? { "content-encoding": "gzip" } : {});
    if (gzip) zipped.pipe(response);
    write("first");
    return undefined;
  });
  const reader = ((await openFetch()(mock.url("/"), { signal })).body as ReadableStream).getReader();
  const read = async () => Buffer.from((await reader.read()).value).toString();
  expect(await read()).toBe("first");
  const closed = () => vi.waitFor(() => expect(mock.calls("/")[0]?.aborted).toBe(true));
  return { reader, read, write, closed, socket };
}

test("a request arrives as given, its reply is a standard Response, and the connection is used again", async () => {
  const mock = await openMock();
  mock.on("/a", () => ({ status: 201, headers: { "set-cookie": ["a=1", "b=2"] }, json: { n: "é" } }));
  const fetch = openFetch();
  const { signal } = new AbortController();
  const reply = await fetch(mock.url("/a?x=1"), { method: "POST", headers: { "X-Key": "k" }, body: "größe", signal });
  expect([reply.status, reply.url, reply.headers.getSetCookie()]).toEqual([201, mock.url("/a?x=1"), ["a=1", "b=2"]]);
  expect(await reply.json()).toEqual({ n: "é" });
  await fetch(new Request(mock.url("/a"), { method: "PUT", body: new URLSearchParams({ q: "1" }) }));
  const [first, second] = mock.calls("/a");
  expect(first).toMatchObject({ method: "POST", body: "größe", headers: { "x-key": "k" } });
  expect(second).toMatchObject({ method: "PUT", body: "q=1", clientPort: first?.clientPort });
  expect(getEventListeners(signal, "abort")).toEqual([]);
});

test("a reply of 204 has no body", async () => {
  const mock = await openMock();
  mock.on("/", () => ({ status: 204, body: "" }));
  expect((await openFetch()(mock.url("/"))).body).toBeNull();
});

test("an address that is not allowed is blocked, at first and after a redirect", async () => {
  const [mock, inner] = [await openMock(), await openMock()];
  mock.on("/", () => ({ status: 302, headers: { location: inner.url("/") } }));
  const fetch = openFetch([new URL(mock.url("/")).host]);
  await expect(fetch(inner.url("/"))).rejects.toMatchObject({ code: "http.blocked" });
  await expect(fetch(mock.url("/"))).rejects.toMatchObject({ code: "http.blocked" });
  expect(inner.calls("/")).toEqual([]);
});

test("a redirect is followed without the keys, handed over, or refused, as asked", async () => {
  const [mock, other] = [await openMock(), await openMock()];
  mock.on("/", () => ({ status: 307, headers: { location: other.url("/") } }));
  const fetch = openFetch();
  const init = { method: "POST", body: "b", headers: { "x-api-key": "k" } };
  expect(await fetch(mock.url("/"), init)).toMatchObject({ status: 200, redirected: true, url: other.url("/") });
  expect((await fetch(mock.url("/"), { ...init, redirect: "manual" })).status).toBe(307);
  await expect(fetch(mock.url("/"), { ...init, redirect: "error" })).rejects.toMatchObject({ code: "http.redirect" });
  expect(other.calls("/").map(({ body, headers }) => [body, headers["x-api-key"]])).toEqual([["b", undefined]]);
});

test("a wrong URL or header is refused without being quoted", async () => {
  const [mock, fetch] = [await openMock(), openFetch()];
  const refusal = { code: "http.request", message: expect.not.stringContaining("hidden") };
  await expect(fetch(mock.url("/").replace("//", "//u:hidden@"))).rejects.toMatchObject(refusal);
  await expect(fetch(mock.url("/"), { headers: { key: "hidden\nx" } })).rejects.toMatchObject(refusal);
  await expect(fetch("data:,hidden")).rejects.toMatchObject(refusal);
});

test.each([false, true])("chunks come as they are sent, and cancelling closes the socket (gzip: %s)", async (gzip) => {
  const { reader, read, write, closed } = await openStream({ gzip });
  write("second");
  expect(await read()).toBe("second");
  await reader.cancel();
  await closed();
});

test.each([false, true])("an abort fails the body with its reason and closes the socket (gzip: %s)", async (gzip) => {
  const abort = new AbortController();
  const { read, closed } = await openStream({ gzip, signal: abort.signal });
  abort.abort("stopped");
  await expect(read()).rejects.toBe("stopped");
  await closed();
});

test.each([false, true])("a body that is cut short is a network fault (gzip: %s)", async (gzip) => {
  const { read, socket } = await openStream({ gzip });
  socket.destroy();
  await expect(read()).rejects.toMatchObject({ code: "http.network", retryable: true });
});

test("a body that is malformed from its first byte fails too", async () => {
  const mock = await openMock();
  mock.on("/", (_, response) => {
    response.socket?.write("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nnonsense\r\n");
    return hang();
  });
  await expect((await openFetch()(mock.url("/"))).text()).rejects.toMatchObject({ code: "http.network" });
});

test("an abort before the headers closes the socket", async () => {
  const mock = await openMock();
  const abort = new AbortController();
  mock.on("/", () => {
    abort.abort("stopped");
    return hang();
  });
  await expect(openFetch()(mock.url("/"), { signal: abort.signal })).rejects.toBe("stopped");
  await vi.waitFor(() => expect(mock.calls("/")[0]?.aborted).toBe(true));
});

test("a body that nobody reads holds the server back, and then arrives whole", async () => {
  const { reader, socket } = await openStream();
  const size = 32 * 1024 * 1024;
  socket.end(Buffer.alloc(size));
  await sleep(100);
  expect(socket.writableFinished).toBe(false);
  let received = 0;
  for (let part = await reader.read(); !part.done; part = await reader.read()) received += part.value.length;
  expect(received).toBe(size);
});

const TEXT = "größe ".repeat(50_000);

test.each([
  ["gzip", gzipSync(TEXT)],
  ["br", brotliCompressSync(TEXT)],
  ["deflate", deflateSync(TEXT)],
  ["deflate", deflateRawSync(TEXT)],
  ["gzip, br", brotliCompressSync(gzipSync(TEXT))],
])("a body in %s is decoded", async (encoding, body) => {
  const mock = await openMock();
  mock.on("/", () => ({ headers: { "content-encoding": encoding }, body }));
  expect(await (await openFetch()(mock.url("/"))).text()).toBe(TEXT);
});

test.each([
  ["limit.exceeded", gzipSync(TEXT)],
  ["http.reply", Buffer.from("not gzip")],
])("a body that expands without end, or can't be decoded, fails with %s", async (code, body) => {
  const mock = await openMock();
  mock.on("/", () => ({ headers: { "content-encoding": "gzip" }, body }));
  const reply = await openFetch(undefined, { maxValueBytes: 1000 })(mock.url("/"));
  await expect(reply.text()).rejects.toMatchObject({ code });
});
