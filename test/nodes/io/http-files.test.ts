import { describe, expect, test } from "vitest";
import type { FileReference } from "../../../src/graph/files.js";
import { openMock } from "../../adapters/http/client-setup.js";
import { chain, diagnosticsOf, node } from "../../support/graph.js";
import type { MockAnswer } from "../../support/mock-service.js";
import { newFiles, run } from "../../support/run-in-memory.js";

const CSV = "größe;n\n1;2\n";
const PNG = Uint8Array.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);
const files = newFiles();
const sheet = await files.write(Buffer.from(CSV), { name: "März 報告.csv", type: "text/csv" });

describe("sending", () => {
  async function send(config: object, input = sheet, limits = {}) {
    const mock = await openMock();
    const document = chain({ call: node("http", { url: mock.url("/in"), ...config }) });
    const { error } = await run(document, input, { files, limits });
    return { error, call: mock.calls("/in")[0] };
  }
  const formOf = ({ body, headers }) =>
    new Response(body, { headers: { "content-type": headers["content-type"] } }).formData();

  test("a file is the body, under its own type unless a header gives another", async () => {
    const { call } = await send({ file: "{{ start }}" });
    expect(call).toMatchObject({ method: "POST", body: CSV, headers: { "content-type": "text/csv" } });
    expect(call.headers["idempotency-key"]).toBeTruthy();
    const other = await send({ file: "{{ start }}", method: "PUT", headers: { "Content-Type": "text/plain" } });
    expect(other.call).toMatchObject({ method: "PUT", headers: { "content-type": "text/plain" } });
  });

  test("a file's malformed type does not reach a header", async () => {
    const { call } = await send({ file: "{{ start }}" }, { ...sheet, type: "text/csv\r\nx-other: 1" });
    expect(call.headers["content-type"]).toBe("application/octet-stream");
  });

  test("a form with files is multipart, with names intact", async () => {
    const { call } = await send({ form: { note: "é", tags: [1, true], none: null, sheets: ["{{ start }}", sheet] } });
    const form = await formOf(call);
    expect([...form.keys()]).toEqual(["note", "tags", "tags", "sheets", "sheets"]);
    expect([form.get("note"), form.getAll("tags")]).toEqual(["é", ["1", "true"]]);
    const part = form.get("sheets") as File;
    expect([part.name, part.type, await part.text()]).toEqual([sheet.name, "text/csv", CSV]);
  });

  test("a header makes a form without files multipart", async () => {
    const { call } = await send({ form: { a: "1" }, headers: { "Content-Type": "multipart/form-data" } });
    expect([...(await formOf(call))]).toEqual([["a", "1"]]);
  });

  test.for([
    [{ file: { ...sheet, $file: "0".repeat(64) } }, "file.missing"],
    [{ file: "{{ start.name }}" }, "node.config"],
    [{ form: { a: "{{ { name: start.name } }}" } }, "node.config"],
    [{ file: "{{ start }}", method: "{{ 'GET' }}" }, "http.request"],
  ] as const)("%j fails with %s and sends nothing", async ([config, code]) => {
    expect(await send(config)).toMatchObject({ error: { code }, call: undefined });
  });

  test("a form's files are bounded together", async () => {
    const large = await files.write(new Uint8Array(3000), { name: "a.bin", type: "" });
    const { error } = await send({ form: { a: [large, large] } }, sheet, { maxValueBytes: 5000 });
    expect(error).toMatchObject({ code: "limit.exceeded", message: expect.stringContaining("files together") });
  });

  test("a file beside another body is refused at save", () => {
    const document = chain({ call: node("http", { url: "http://127.0.0.1/", text: "", file: "{{ start }}" }) });
    expect(diagnosticsOf(document)).toMatchObject([{ message: expect.stringContaining('one of "text", "file"') }]);
  });
});

describe("receiving", () => {
  async function receive(answer: MockAnswer, config: object = {}, path = "/out/export") {
    const mock = await openMock();
    mock.on(path, (_, response) => {
      // Where it knows the length, Node garbles a Content-Disposition that is not ASCII.
      if (answer.headers?.["content-disposition"]) response.writeHead(200, answer.headers).end(answer.body);
      return answer;
    });
    const document = chain({ call: node("http", { url: mock.url(`${path}?key=1`), ...config }) });
    const { output, error } = await run(document, null, { files });
    return (error ?? (output as { body: unknown }).body) as FileReference;
  }
  const attached = (disposition: string, body = CSV) => ({
    headers: { "content-type": "text/csv", "content-disposition": disposition },
    body: Buffer.from(body),
  });

  test.for([
    ["image/png", PNG],
    ["application/x-unheard-of", PNG],
    [undefined, Uint8Array.from([0, 1, 2])],
    ["application/pdf", Buffer.from("%PDF-1.1 all in ASCII")],
    ["application/octet-stream", Buffer.from(CSV)],
  ] as const)("binary data of type %s is a file", async ([type, body]) => {
    const file = await receive({ headers: { "content-type": type }, body });
    expect(file).toMatchObject({ name: "export", type: type ?? "application/octet-stream", size: body.length });
    expect([...(await files.read(file))]).toEqual([...body]);
  });

  test.for([
    ['attachment; filename="a b.csv"', "a b.csv"],
    ["Attachment;FileName=a.csv;", "a.csv"],
    ["attachment; filename*=UTF-8''%E5%A0%B1%E5%91%8A.csv; filename=x.csv", "報告.csv"],
    [`attachment; filename*="utf-8''M%C3%A4rz.csv"`, "März.csv"],
    [`attachment; filename="${Buffer.from("März 報告.csv").toString("latin1")}"`, "März 報告.csv"],
    ['attachment; filename="März.csv"', "März.csv"],
    ['attachment; filename="M%C3%A4rz.csv"', "März.csv"],
    ['attachment; filename="up 5%20.csv"', "up 5%20.csv"],
    ['attachment; filename="../reports/a.csv"', "a.csv"],
    ['attachment; filename=".."', "export"],
    ["attachment", "export"],
  ])("%s is a file named %s", async ([disposition, name]) => {
    expect(await receive(attached(disposition))).toEqual({ ...sheet, name });
  });

  test("without a name of its own, a file is named from the URL", async () => {
    expect(await receive({ body: PNG }, {}, "/M%C3%A4rz.png")).toMatchObject({ name: "März.png" });
    expect(await receive({ body: PNG }, {}, "/")).toMatchObject({ name: "download" });
  });

  test("readAs decides for any reply", async () => {
    const file = await receive({ json: [1] }, { readAs: "file" });
    expect(Buffer.from(await files.read(file)).toString()).toBe("[1]");
    expect(await receive(attached("attachment"), { readAs: "value" })).toBe(CSV);
    expect(await receive(attached("inline; filename=a.csv"))).toBe(CSV);
  });

  test("an empty attachment is an empty file, but a reply without content is null", async () => {
    expect(await receive(attached("attachment", ""))).toMatchObject({ size: 0 });
    expect(await receive({ status: 204, body: "" }, { readAs: "file" })).toBeNull();
    expect(await receive(attached("attachment"), { method: "HEAD" })).toBeNull();
  });

  test("an error's body stays readable", async () => {
    const config = { readAs: "file", allowErrorStatus: true };
    expect(await receive({ status: 404, json: { why: "gone" } }, config)).toEqual({ why: "gone" });
  });

  test("text in an unstated charset fails with advice", async () => {
    expect(await receive({ headers: { "content-type": "text/csv" }, body: Uint8Array.from([0xf6]) })).toMatchObject({
      code: "http.reply",
      message: expect.stringContaining('Set "readAs" to "file"'),
    });
  });
});
