import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { openClient, openMock } from "./client-setup.js";

const TEXT = "größe ".repeat(100);

async function fetchEncoded(encoding: string, body: Uint8Array, maxValueBytes?: number) {
  const mock = await openMock();
  mock.on("/", () => ({ headers: { "content-encoding": encoding }, body }));
  return openClient({ maxValueBytes }).send(mock.url("/"));
}

describe("a content encoding", () => {
  test.each([
    ["gzip", gzipSync(TEXT)],
    ["X-GZIP", gzipSync(TEXT)],
    ["deflate", deflateSync(TEXT)],
    ["deflate", deflateRawSync(TEXT)],
    ["br", brotliCompressSync(TEXT)],
    ["gzip, br", brotliCompressSync(gzipSync(TEXT))],
    ["identity", Buffer.from(TEXT)],
    ["utf-8", Buffer.from(TEXT)],
  ])("of %s is undone", async (encoding, body) => {
    expect((await fetchEncoded(encoding, body)).text).toBe(TEXT);
  });

  test.each([
    ["gzip", Buffer.from(TEXT), "could not be decoded as gzip"],
    ["gzip", gzipSync(TEXT).subarray(0, 25), "could not be decoded as gzip"],
    ["zstd", Buffer.from(TEXT), "only gzip, deflate, br are supported"],
    ["gzip, gzip, gzip, gzip", gzipSync(TEXT), "more than 3 content encodings"],
  ])("of %s that can't be undone fails the request", async (encoding, body, words) => {
    await expect(fetchEncoded(encoding, body)).rejects.toMatchObject({
      code: "http.reply",
      message: expect.stringContaining(words),
    });
  });

  test("is asked for, unless the request names its own or wants a range", async () => {
    const [mock, client] = [await openMock(), openClient()];
    for (const headers of [{}, { "accept-encoding": "br" }, { range: "bytes=0-9" }]) {
      await client.send(mock.url("/"), { headers });
    }
    const asked = mock.calls("/").map((call) => call.headers["accept-encoding"]);
    expect(asked).toEqual(["gzip, deflate, br", "br", "identity"]);
  });
});

describe("the size limit", () => {
  const refusal = {
    code: "limit.exceeded",
    retryable: false,
    message: expect.stringContaining("the limit of 1,000 bytes (STEPGRAPH_MAX_VALUE_BYTES)"),
  };

  test.each([
    ["identity", Buffer.from],
    ["gzip", gzipSync],
    ["deflate", deflateSync],
    ["br", brotliCompressSync],
  ])("holds to the byte under %s", async (encoding, encode: (text: string) => Uint8Array) => {
    expect((await fetchEncoded(encoding, encode("x".repeat(1000)), 1000)).body).toHaveLength(1000);
    await expect(fetchEncoded(encoding, encode("x".repeat(1001)), 1000)).rejects.toMatchObject(refusal);
  });

  test.each([
    ["states a greater length", { "content-length": 1001 }, "x"],
    ["flows past it", {}, "x".repeat(1001)],
  ])("cuts off a reply that %s, without waiting for its end", async (_how, headers, start) => {
    const mock = await openMock();
    mock.on("/", (_, response) => void response.writeHead(200, headers).write(start));
    await expect(openClient({ maxValueBytes: 1000 }).send(mock.url("/"))).rejects.toMatchObject(refusal);
    await vi.waitUntil(() => mock.calls("/")[0]?.aborted, 10_000);
  });
});
