import { describe, expect, test, vi } from "vitest";
import { openMock } from "../../adapters/http/client-setup.js";
import type { MockAnswer } from "../../support/mock-service.js";
import { runHttp } from "./run-http.js";

async function answered(answer: MockAnswer, config: object = {}) {
  const mock = await openMock();
  mock.on("/orders", () => answer);
  return runHttp({ url: mock.url("/orders?key=hidden").replace("//", "//ada:hidden@"), ...config });
}

const typed = (type: string | undefined, body: string | number[]): MockAnswer => ({
  headers: { "content-type": type },
  body: typeof body === "string" ? body : Uint8Array.from(body),
});

const PNG = [0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0, 0, 0, 0x0d];

test("the output is the status, the headers and the body", async () => {
  expect(await answered({ status: 201, headers: { "X-Id": "7" }, json: { id: 7 } })).toEqual({
    status: 201,
    headers: expect.objectContaining({ "x-id": "7", "content-type": "application/json" }),
    body: { id: 7 },
  });
});

describe("a body", () => {
  test.each([
    ["application/json", '{"id":9007199254740993}', { id: "9007199254740993" }],
    ["Application/JSON; charset=UTF-8", '\ufeff["é"]', ["é"]],
    ["application/problem+json", "0", 0],
    ["application/json; charset=iso-8859-1", [0x22, 0xe9, 0x22], "é"],
    ["application/json", "", null],
    ["application/json", " \n", null],
    ["text/plain", "", null],
    ["text/plain", '{"a":1}', '{"a":1}'],
    ["text/plain", "a\0b", "a\0b"],
    ["application/jsonl", "1\n2\n", "1\n2\n"],
    ["application/x-ndjson", "1\n2\n", "1\n2\n"],
    ["application/x-yaml", "a: größe", "a: größe"],
    [undefined, "größe", "größe"],
    ["text/csv; charset=windows-1252", [0x80, 0x93, 0xe9], "€“é"],
    ['text/html;charset="Windows-1251"', [0xc4, 0xe0], "Да"],
    ["text/plain; charset=shift_jis", [0x93, 0xfa, 0x96, 0x7b], "日本"],
    ["application/xml; charset=utf-16le", [0xff, 0xfe, 0x68, 0, 0x69, 0], "hi"],
  ])("of type %s, %j, is %j", async (type, sent, body) => {
    expect(await answered(typed(type, sent))).toHaveProperty("body", body);
  });

  test.each([
    ["image/png", PNG, "12 bytes of image/png, which can't be read as UTF-8 text"],
    ["image/png; charset=iso-8859-1", PNG, "can't be read as iso-8859-1 text"],
    [undefined, [0, 1, 2], "3 bytes of no stated type"],
    ["text/plain", [0x67, 0xf6], "can't be read as UTF-8 text"],
    ["text/plain; charset=unheard-of", "hi", "can't be read as unheard-of text"],
    ["application/json", "<html>", "claims to be JSON and is not"],
  ])("of type %s, %j, fails as a value rather than be garbled", async (type, sent, words) => {
    await expect(answered(typed(type, sent), { readAs: "value" })).rejects.toMatchObject({
      code: "http.reply",
      retryable: false,
      message: expect.stringContaining(words),
      details: { status: 200 },
    });
  });

  test("that can't be read does not hide an error status", async () => {
    await expect(answered({ status: 502, ...typed("application/json", "<html>") })).rejects.toMatchObject({
      code: "http.status",
      details: { status: 502, body: "<html>" },
    });
    const picture = await answered({ status: 404, ...typed("image/png", PNG) }, { allowErrorStatus: true });
    expect(picture).toMatchObject({ status: 404, body: null });
  });
});

describe("an error status", () => {
  test("fails with the reply, in a message without the query or credentials", async () => {
    await expect(answered({ status: 404, headers: { "x-id": "7" }, json: { why: "gone" } })).rejects.toMatchObject({
      code: "http.status",
      message: expect.stringMatching(/^GET 127\.0\.0\.1:\d+\/orders answered 404 Not Found\.$/),
      details: { status: 404, headers: { "x-id": "7" }, body: { why: "gone" } },
    });
  });

  test.each([
    [400, false],
    [401, false],
    [408, true],
    [409, false],
    [429, true],
    [500, true],
    [599, true],
  ])("of %i is retryable: %s", async (status, retryable) => {
    await expect(answered({ status })).rejects.toMatchObject({ retryable, retryAfterMs: undefined });
  });

  test("is the output under allowErrorStatus", async () => {
    expect(await answered({ status: 500 }, { allowErrorStatus: true })).toMatchObject({ status: 500 });
  });

  test.for([
    ["120", 120_000],
    ["0", 0],
    ["1.5", 1500],
    ["Mon, 04 Jan 2027 12:00:30 GMT", 30_000],
    ["Monday, 04-Jan-27 12:00:30 GMT", 30_000],
    ["Mon Jan  4 12:00:30 2027", 30_000],
    ["Mon, 04 Jan 2027 11:00:00 GMT", 0],
    ["-5", undefined],
    ["in 2030", undefined],
  ] as const)("with Retry-After %j waits %s ms", async ([header, retryAfterMs], { onTestFinished }) => {
    vi.stubEnv("TZ", "Asia/Tokyo");
    vi.setSystemTime("2027-01-04T12:00:00Z");
    onTestFinished(() => void vi.useRealTimers().unstubAllEnvs());
    await expect(answered({ status: 429, headers: { "retry-after": header } })).rejects.toMatchObject({ retryAfterMs });
  });
});
