import { expect, test } from "vitest";
import { z } from "zod";
import { NodeError } from "../../src/errors/node-error.js";
import { defineNode } from "../../src/graph/node-type.js";
import { chain, node, post } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

/** Its middle survives any escaping, so looking for that finds every spelling but base64. */
const SECRET = 'sk/"hunter2hunter2"+ x';
const LEAK = /hunter2/;

const leaky = defineNode({
  name: "leaky",
  description: "",
  config: z.object({ token: z.string(), count: z.number().optional() }),
  sideEffects: true,
  run({ config: { token }, log, assign, attempt }) {
    log(`using ${token}`);
    log("x".repeat(1985) + token);
    assign("kept", token);
    if (attempt === 1) throw new NodeError("leak", `bad ${token}`, { details: { [token]: token }, retryable: true });
    return [token];
  },
});

async function withSecret(value = SECRET) {
  const runtime = await world.open({ nodeTypes: [leaky] });
  await runtime.secrets.set("default", "KEY", value);
  return runtime;
}

test("a service gets the secret, and what it echoes is masked before another node sees it", async () => {
  const runtime = await withSecret();
  world.mock.on("/a", ({ headers, url, body }) => ({ json: { auth: headers.authorization, url, body } }));
  const config = {
    headers: { authorization: "Bearer {{ $secrets.KEY }}" },
    query: { k: "{{ $secrets.KEY }}" },
    json: "{{ $secrets.KEY }}",
  };
  const execution = await runtime.run(chain({ a: node("http", { url: world.mock.url("/a"), ...config }) }));

  expect(world.mock.calls("/a")[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  expect(await runtime.history.output(execution)).toMatchObject({
    body: { auth: "Bearer ***", url: "/a?k=***", body: '"***"' },
  });
  const { edges } = await runtime.history.nodeRuns(execution, { nodeId: "a" });
  expect(await edges[0].node.input()).toMatchObject({ headers: { authorization: "Bearer ***" } });
  expect(await world.dump()).not.toMatch(LEAK);
});

test("it is masked in errors, details, logs and variables, and is in no table", async () => {
  const runtime = await withSecret();
  const token = "{{ $secrets.KEY }}";
  const failed = await runtime.run(chain({ a: node("leaky", { token }) }));
  const retried = await runtime.run(chain({ a: node("leaky", { token }, { retry: { delayMs: 0 } }) }));
  const mistyped = await runtime.run(chain({ a: node("leaky", { token, count: `${"x".repeat(45)}${token}` }) }));

  const [{ node: run }] = (await runtime.history.nodeRuns(failed, { nodeId: "a" })).edges;
  expect([run.error?.message, run.logs[0], await run.errorDetails()]).toEqual([
    "bad ***",
    "using ***",
    { "***": "***" },
  ]);
  expect([await runtime.history.output(retried), await runtime.history.variables(retried)]).toEqual([
    ["***"],
    { kept: "***" },
  ]);
  expect(await runtime.history.error(mistyped)).toMatchObject({ code: "node.config" });
  expect((await world.dump()) + runtime.logged).not.toMatch(LEAK);
});

test("it is masked inside basic authentication that is echoed", async () => {
  const runtime = await withSecret("hunter2hunter2");
  world.mock.on("/a", ({ headers }) => ({ json: headers.authorization }));
  const execution = await runtime.run(
    chain({ a: post(world.mock.url("/a").replace("//", "//me:{{ $secrets.KEY }}@")) }),
  );
  expect(await runtime.history.output(execution)).toMatchObject({
    body: expect.stringMatching(/^Basic \w+\*\*\*.{0,4}$/),
  });
});

test("a secret that is a whole URL shows neither in the error that names the request nor in its echo", async () => {
  const runtime = await withSecret(world.mock.url("/hooks/hunter2hunter2?signature=hunter2hunter2x"));
  world.mock.on("/hooks/hunter2hunter2", ({ path, url }) => ({ status: 404, json: [`Cannot POST ${path}`, url] }));
  const execution = await runtime.run(chain({ a: post("{{ $secrets.KEY }}") }));
  expect(await runtime.history.error(execution)).toMatchObject({ message: "POST *** answered 404 Not Found." });
  expect(await world.dump()).not.toMatch(LEAK);
});

test("a missing secret fails the node by name, and calls nothing", async () => {
  const runtime = await withSecret();
  expect(await runtime.secrets.delete("default", "KEY")).toBe(true);
  const execution = await runtime.run(chain({ a: post(world.mock.url("/a?k={{ $secrets.KEY }}")) }));
  expect(await runtime.history.error(execution)).toMatchObject({
    code: "secret.missing",
    message: expect.stringContaining('"KEY"'),
  });
  expect(world.mock.calls("/a")).toEqual([]);
});

test("the next run uses a secret's new value", async () => {
  const runtime = await withSecret("first");
  const workflow = await runtime.publish(chain({ a: post(world.mock.url("/a?k={{ $secrets.KEY }}")) }));
  await runtime.finish(workflow);
  await (await world.open()).secrets.set("default", "KEY", "second");
  await runtime.finish(workflow);
  expect(world.mock.calls("/a").map(({ url }) => url)).toEqual(["/a?k=first", "/a?k=second"]);
});

test("a wrong or short key is refused at start-up", async () => {
  await withSecret();
  await expect(world.open({ secretKey: "w".repeat(32) })).rejects.toThrow(/another key.*STEPGRAPH_SECRET_KEY/);
  await expect(world.open({ secretKey: "short" })).rejects.toThrow(/at least 32/);
});

test("a bad name or value is refused and stores nothing", async () => {
  const { secrets } = await world.open();
  for (const [name, value] of [
    ["1st", "x"],
    ["a b", "x"],
    ["A", ""],
    ["A", "\ud800"],
  ]) {
    await expect(secrets.set("default", name, value)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
  }
  expect(await secrets.list("default")).toEqual([]);
});

test.each(["hunter2 horse battery!", "hunter2@ w0rd!(it's)~*", "hunter2/ключ"])(
  "%s is masked however a URL escapes it",
  async (secret) => {
    const runtime = await withSecret(secret);
    const lowered = (url: string) => url.replaceAll(/%../g, (escaped) => escaped.toLowerCase());
    world.mock.on("/next", ({ url }) => ({ json: [url, lowered(url)] }));
    const config = { url: `${world.mock.url("/next")}?a={{ $secrets.KEY }}`, query: { b: "{{ $secrets.KEY }}" } };
    const execution = await runtime.run(chain({ a: node("http", config) }));
    expect(await runtime.history.output(execution)).toMatchObject({ body: ["/next?a=***&b=***", "/next?a=***&b=***"] });
  },
);

test("the values of a secret that is JSON are masked one by one", async () => {
  const runtime = await withSecret('{"x-key":"hunter2hunter2"}');
  world.mock.on("/json", ({ headers }) => ({ json: headers["x-key"] }));
  const config = { url: world.mock.url("/json"), headers: "{{ $secrets.KEY }}" };
  const execution = await runtime.run(chain({ a: node("http", config) }));
  expect(world.mock.calls("/json")[0].headers["x-key"]).toBe("hunter2hunter2");
  expect(await runtime.history.output(execution)).toMatchObject({ body: "***" });
});

test("it is masked in a reply that is stored as a file", async () => {
  const runtime = await withSecret();
  world.mock.on("/file", ({ headers }) => ({ body: `\ufeffkey;${headers["x-key"]}` }));
  const config = { url: world.mock.url("/file"), headers: { "x-key": "{{ $secrets.KEY }}" }, readAs: "file" };
  const { body } = await runtime.history.output(await runtime.run(chain({ a: node("http", config) })));
  expect(Buffer.from(await runtime.filesOf("default").read(body)).toString()).toBe("\ufeffkey;***");
});
