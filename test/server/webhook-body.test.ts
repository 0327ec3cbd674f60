import { expect, it } from "vitest";
import { useApi } from "../support/api-server.js";
import { hooked, publishHook, send } from "../support/webhook.js";

const world = useApi();

const FORM = "application/x-www-form-urlencoded";
const MULTIPART = { "content-type": "multipart/form-data; boundary=b" };
const typed = (type: string) => ({ "content-type": type });
const part = (disposition: string, content = "x") =>
  `--b\r\nContent-Disposition: form-data; ${disposition}\r\n\r\n${content}\r\n`;

it("a body is read by its type and charset", async () => {
  const { url } = await publishHook(world.api, hooked());
  const cases: [string, string | Buffer, unknown][] = [
    ["application/vnd.api+json", '{"id":12345678901234567890}', { id: "12345678901234567890" }],
    ["Application/CloudEvents+JSON; charset=UTF-8", '\uFEFF["é"]', ["é"]],
    ["application/json", "", null],
    [FORM, "a=1+%2B+%C3%A9&b=007&b=x%3Dy&c&d=100%", { a: "1 + é", b: ["007", "x=y"], c: "", d: "100%" }],
    [FORM, "__proto__=1", JSON.parse('{"__proto__":"1"}')],
    [`${FORM}; charset=iso-8859-1`, "name=Jos%E9", { name: "José" }],
    ['text/plain; charset="windows-1251"', Buffer.from([0xc4, 0xe0]), "Да"],
    ["application/atom+xml", "<a>é</a>", "<a>é</a>"],
  ];
  for (const [type, body, input] of cases) expect(await send(url, body, typed(type))).toEqual([200, input]);
  expect(await (await fetch(`${url}?q=caf%C3%A9&n=1&n=2`)).json()).toEqual({ q: "café", n: ["1", "2"] });
});

it("files are stored whole, under their own names", async () => {
  const { url } = await publishHook(world.api, hooked());
  const bytes = Buffer.from([0, 255, 13, 10, 45, 45]);
  const form = new FormData();
  form.append("größe", "42 €");
  form.append("scan", new File([bytes], "Счёт 請求書 é.pdf", { type: "application/pdf" }));
  const [, input] = await send(url, form);
  expect(input).toMatchObject({ größe: "42 €", scan: { name: "Счёт 請求書 é.pdf", type: "application/pdf", size: 6 } });
  expect(Buffer.from(await world.api.runtime.filesOf("default").read(input.scan))).toEqual(bytes);
  expect(await send(url, bytes, typed("image/png"))).toEqual([200, { ...input.scan, name: "body", type: "image/png" }]);

  const encoded = part(`name="a"; filename*=utf-8''%C3%A9.txt`) + part('name="left"; filename=""', "");
  expect((await send(url, `${encoded}--b--\r\n`, MULTIPART))[1]).toEqual({
    a: expect.objectContaining({ name: "é.txt" }),
  });
});

it("a body that can't be read is refused with the cause, and starts nothing", async () => {
  const { url, runs } = await publishHook(world.api, hooked());
  const cases: [string | Buffer, Record<string, string>, number, RegExp][] = [
    ['{"n":', typed("application/json"), 400, /not valid JSON/],
    [Buffer.from([0xe9]), typed("text/plain"), 400, /not text in utf-8/],
    ["name=Jos%E9", typed(FORM), 400, /not text in utf-8/],
    ["a", typed("text/plain; charset=klingon"), 415, /"klingon" is unknown/],
    ["a", typed("json"), 400, /no media type/],
    ["a", { "content-encoding": "gzip" }, 415, /Content-Encoding/],
    ["a", typed("multipart/form-data"), 400, /no whole multipart form/],
    ["a", MULTIPART, 400, /no whole multipart form/],
    [part('name="a"'), MULTIPART, 400, /no whole multipart form/],
    [part('name="a"; filename="a"'), MULTIPART, 400, /no whole multipart form/],
    [`${part('name="a"; filename="a"').repeat(1001)}--b--`, MULTIPART, 413, /1000 files/],
    ["[".repeat(300) + "]".repeat(300), typed("application/json"), 413, /STEPGRAPH_MAX_DEPTH/],
  ];
  for (const [body, headers, status, message] of cases) {
    expect(await send(url, body, headers)).toMatchObject([
      status,
      { error: { message: expect.stringMatching(message) } },
    ]);
  }
  expect(await runs()).toEqual([]);
});

it("a body or a file past its limit gets 413, with or without a stated length", async () => {
  const api = await world.serve({ limits: { maxBodyBytes: 4000, maxValueBytes: 1000 } });
  const { url } = await publishHook(api, hooked());
  const naming = (limit: string) => [413, { error: { message: expect.stringContaining(limit) } }];
  expect(await send(url, "x".repeat(4001))).toMatchObject(naming("STEPGRAPH_MAX_BODY_BYTES"));
  expect(await send(url, Buffer.alloc(1001))).toMatchObject(naming("STEPGRAPH_MAX_VALUE_BYTES"));
  const streamed = { method: "POST", body: new Blob(["x".repeat(4001)]).stream(), duplex: "half" };
  expect((await fetch(url, streamed)).status).toBe(413);
});

it("a form with a wrong input stores none of its files", async () => {
  const { url } = await publishHook(world.api, hooked({}, {}, [{ name: "n", type: "number", required: true }]));
  world.statements.length = 0;
  expect((await send(url, `${part('name="a"; filename="a"')}--b--`, MULTIPART))[0]).toBe(400);
  expect(world.statements.filter((text) => text.includes('"files"'))).toEqual([]);
});
