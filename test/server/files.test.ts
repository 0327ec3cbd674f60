import { createHash } from "node:crypto";
import { once } from "node:events";
import { request } from "node:http";
import { expect, test } from "vitest";
import { AUTHORIZATION, KEY, type Reply, useApi } from "../support/api-server.js";
import { chain, node, start } from "../support/graph.js";

const world = useApi();
const NAME = 'März "報告" 100%.bin';
const BYTES = Uint8Array.from({ length: 200_000 }, (_, index) => index % 256);
const DIGEST = createHash("sha256").update(BYTES).digest("hex");

function send(path: string, init: RequestInit = {}, origin = world.api.origin) {
  const method = init.body === undefined ? "GET" : "POST";
  return fetch(origin + path, { method, ...init, headers: { authorization: AUTHORIZATION, ...init.headers } });
}

function formWith(...names: string[]) {
  const form = new FormData();
  form.append("note", "ignored");
  for (const name of names) form.append("file", new Blob([BYTES], { type: "image/png" }), name);
  return form;
}

const refusalOf = async (response: Response) => [
  response.status,
  ((await response.json()) as Reply).errors[0].extensions.code,
];

test("a file comes back as it was uploaded, as an attachment with its name intact", async () => {
  const query = new URLSearchParams({ name: NAME });
  const uploaded = await send(`/files?${query}`, { body: BYTES, headers: { "content-type": "image/png" } });
  expect(uploaded.status).toBe(201);
  expect(await uploaded.json()).toEqual({ $file: DIGEST, name: NAME, type: "image/png", size: BYTES.length });

  const downloaded = await send(`/files/${DIGEST}?${query}&type=text/html`);
  expect(Buffer.from(await downloaded.arrayBuffer()).equals(BYTES)).toBe(true);
  expect(Object.fromEntries(downloaded.headers)).toMatchObject({
    "content-type": "text/html",
    "x-content-type-options": "nosniff",
    "content-disposition": expect.stringMatching(/^attachment; /),
  });
  expect(downloaded.headers.get("content-disposition")).toContain(`filename*=UTF-8''${encodeURIComponent(NAME)}`);
});

test("a form's one file is uploaded under its own name and type", async () => {
  const uploaded = await send("/files", { body: formWith("März 報告.png") });
  expect(await uploaded.json()).toEqual({
    $file: DIGEST,
    name: "März 報告.png",
    type: "image/png",
    size: BYTES.length,
  });
});

test("an empty file is a file; folders leave a name, and a type that says nothing is dropped", async () => {
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const file: Reply = await (await send("/files?name=../a/b.txt", { body: "", headers })).json();
  expect(file).toMatchObject({ name: "b.txt", type: "application/octet-stream", size: 0 });
  const downloaded = await send(`/files/${file.$file}?type=a%0D%0Ab`);
  expect([await downloaded.text(), downloaded.headers.get("content-type")]).toEqual(["", "application/octet-stream"]);
});

test.for<[string, string, RequestInit, number, string]>([
  ["an upload without the key", "/files?name=a", { body: "a", headers: { authorization: "" } }, 401, "UNAUTHENTICATED"],
  ["a download without the key", `/files/${DIGEST}`, { headers: { authorization: "" } }, 401, "UNAUTHENTICATED"],
  ["no name", "/files", { body: "a" }, 400, "BAD_USER_INPUT"],
  ["a form without a file", "/files", { body: formWith() }, 400, "BAD_USER_INPUT"],
  ["a form with two", "/files", { body: formWith("a", "b") }, 400, "BAD_USER_INPUT"],
  ["a broken form", "/files", { body: "a", headers: { "content-type": "multipart/form-data" } }, 400, "BAD_USER_INPUT"],
  ["an unknown file", `/files/${"0".repeat(64)}`, {}, 404, "NOT_FOUND"],
  ["a malformed id", "/files/a%00b", {}, 404, "NOT_FOUND"],
  ["another method", `/files/${DIGEST}`, { method: "DELETE" }, 405, "BAD_USER_INPUT"],
])("%s is refused", async ([, path, init, status, code]) => {
  expect(await refusalOf(await send(path, init))).toEqual([status, code]);
});

test("another tenant's file does not exist", async () => {
  const { $file } = await world.api.runtime.filesOf("other").write(Buffer.from("theirs"), { name: "a", type: "" });
  expect((await send(`/files/${$file}`)).status).toBe(404);
});

test.for(["maxBodyBytes", "maxValueBytes"])(
  "a file past %s is refused, before it is sent if its length is stated",
  async (limit) => {
    const { origin } = await world.serve({ limits: { [limit]: 1000 } });
    const headers = { authorization: AUTHORIZATION, "content-length": 1001 };
    const unsent = request(`${origin}/files?name=a`, { method: "POST", headers }).on("error", () => {});
    unsent.flushHeaders();
    expect((await once(unsent, "response"))[0].statusCode).toBe(413);
    unsent.destroy();

    const chunked = { body: new Blob([BYTES]).stream(), duplex: "half" };
    expect(await refusalOf(await send("/files?name=a", chunked, origin))).toEqual([413, "LIMIT_EXCEEDED"]);
    expect((await send("/files?name=a", { body: BYTES.slice(0, 1000) }, origin)).status).toBe(201);
  },
);

test("a host built on the Fetch API serves files too", async () => {
  const { handler, origin } = world.api;
  const headers = { authorization: AUTHORIZATION };
  await handler.fetch(new Request(`${origin}/files?name=a`, { method: "POST", headers, body: BYTES }));
  const downloaded = await handler.fetch(new Request(`${origin}/files/${DIGEST}`, { headers }));
  expect(Buffer.from(await downloaded.arrayBuffer()).equals(BYTES)).toBe(true);
});

test("a workflow sends an uploaded file, receives it again and returns it, byte for byte", async () => {
  const { origin, create, run } = world.api;
  const auth = { type: "bearer", token: KEY };
  const workflowId = await create(
    chain({
      start: start({ name: "sheet", type: "file" }),
      raw: node("http", { url: `${origin}/files?name=copy`, file: "{{ start.sheet }}", auth }),
      form: node("http", { url: `${origin}/files`, form: { file: "{{ start.sheet }}" }, auth }),
      back: node("http", {
        url: `${origin}/files/{{ raw.body.$file }}`,
        query: { name: "{{ form.body.name }}" },
        auth,
      }),
      end: node("end", { output: "{{ form.body.$file }}", files: { copy: "{{ back.body }}" } }),
    }),
  );
  const sheet: Reply = await (await send(`/files?${new URLSearchParams({ name: NAME })}`, { body: BYTES })).json();
  expect((await run(workflowId, { sheet })).output).toEqual({ output: DIGEST, files: { copy: sheet } });
});
