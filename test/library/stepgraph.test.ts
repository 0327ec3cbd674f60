import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import {
  createStepgraph,
  defineNode,
  InvalidDocumentError,
  jsonField,
  NodeError,
  type StepgraphOptions,
  z,
} from "../../src/index.js";
import { chain, post } from "../cli/files.js";
import { newFolder } from "../support/database.js";
import { hang, startMockService } from "../support/mock-service.js";
import { ADMIN_KEY, newHome, until } from "../support/server-process.js";

const NO_ID = "00000000-0000-7000-8000-000000000000";

const refuse = defineNode({
  name: "refuse",
  description: "Fails with details.",
  config: z.strictObject({ why: jsonField() }),
  run({ config }) {
    throw new NodeError("shop.refused", "Refused.", { details: config.why });
  },
});

const mock = await startMockService();
const { data, env } = await newHome();
const options = { data, databaseUrl: env.DATABASE_URL, allowHosts: ["127.0.0.1"], nodes: [refuse] };
let stepgraph = await createStepgraph(options);
const { workflows, executions, debug, secrets } = stepgraph;
afterAll(() => Promise.all([stepgraph.close({ graceMs: 0 }), mock.close()]));

const giving = (values: unknown) => chain({ id: "value", type: "set", config: { values: values as never } });
const publish = async (document = chain()) => (await workflows.save(document, { publish: true })).id;
const run = (workflowId: string, input?: unknown) => executions.start(workflowId, { input, waitMs: Infinity });

async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found: Item[] = [];
  for await (const item of items) found.push(item);
  return found;
}

describe("workflows", () => {
  test("each save is a version, and production runs the published one", async () => {
    const { id, ...first } = await workflows.save(giving("one"));
    expect(first).toMatchObject({ name: "Chain", latestVersion: 1, publishedVersion: null, warnings: [] });
    await expect(run(id)).rejects.toMatchObject({ code: "CONFLICT" });
    await workflows.save(giving("two"), { id, baseVersion: 1 });
    await expect(workflows.save(giving("three"), { id, baseVersion: 1 })).rejects.toMatchObject({ code: "CONFLICT" });
    expect(await workflows.publish(id, 1)).toEqual(await workflows.get(id));

    expect((await run(id)).output).toBe("one");
    expect((await executions.start(id, { mode: "MANUAL", waitMs: Infinity })).output).toBe("two");
    expect([await workflows.document(id, 1), await workflows.document(id)]).toEqual([giving("one"), giving("two")]);
    await expect(workflows.document(id, 3)).rejects.toMatchObject({ code: "NOT_FOUND" });

    expect((await workflows.unpublish(id)).publishedVersion).toBeNull();
    await expect(run(id)).rejects.toMatchObject({ code: "CONFLICT" });
  });

  test("an invalid document is thrown with its diagnostics, and not stored", async () => {
    const document = { ...chain({ id: "odd", type: "sett" }), name: "Never stored" };
    const error = await workflows.save(document).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(InvalidDocumentError);
    expect(error).toMatchObject({ code: "BAD_USER_INPUT", diagnostics: await workflows.validate(document) });
    expect(error.message).toContain('Did you mean "set"?');
    expect(await all(workflows.list({ search: "never stored" }))).toEqual([]);
  });

  test("loading under a key adds a version only for a change", async () => {
    const { id } = await workflows.load("mine", giving(1));
    expect(await workflows.load("mine", giving(1))).toMatchObject({ id, publishedVersion: 1 });
    expect(await workflows.load("mine", giving(2))).toMatchObject({ id, publishedVersion: 2 });
  });
});

describe("executions", () => {
  test("events come in order, from any cursor, as plain data", async () => {
    const { id } = await executions.start(await publish(chain({ id: "nap", type: "wait", config: { ms: 20 } })), {
      input: [1, 2],
    });
    const events = await all(executions.events(id));
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(events[4]).toMatchObject({
      type: "NodeExecuteAfter",
      itemCount: 2,
      nodeRun: { input: { ms: 20 }, output: [1, 2] },
    });
    expect(events.at(-1)).toMatchObject({ at: expect.any(Date), execution: await executions.get(id) });
    expect(structuredClone(events)).toStrictEqual(events);
    expect(await all(executions.events(id, { after: 6 }))).toEqual(events.slice(6));
  });

  test("an aborted signal ends the events and not the execution, which a stop ends", async () => {
    const { id } = await executions.start(await publish(chain({ id: "nap", type: "wait", config: { ms: 1e7 } })));
    await expect(all(executions.events(id, { signal: AbortSignal.timeout(50) }))).rejects.toMatchObject({
      name: "TimeoutError",
    });
    expect(await executions.get(id)).toMatchObject({ status: "WAITING", finishedAt: null });
    expect(await executions.stop(id)).toMatchObject({ status: "STOPPED", finishedAt: expect.any(Date) });
  });

  test("a host's node fails a run under its own code", async () => {
    const { id, ...failed } = await run(await publish(chain({ id: "no", type: "refuse", config: { why: [7] } })));
    const error = { code: "shop.refused", message: "Refused.", nodeId: "no" };
    expect(failed).toMatchObject({ status: "FAILED", output: null, error });
    expect(await all(executions.nodeRuns(id, { nodeId: "no" }))).toMatchObject([{ error: { ...error, details: [7] } }]);
  });

  test("inspecting gives the input, the variables and the edges", async () => {
    const assign = [{ name: "seen", value: "{{ start }}" }];
    const { id } = await run(await publish(chain({ id: "note", type: "variable", config: { assign } })), "x");
    expect(await executions.inspect(id)).toMatchObject({
      input: "x",
      variables: { seen: "x" },
      edgeStates: [
        { edgeId: "e0", status: "ACTIVE" },
        { edgeId: "e1", status: "ACTIVE" },
      ],
    });
  });

  test("lists go on past a page", async () => {
    const workflowId = await publish();
    const started = await Promise.all(Array.from({ length: 130 }, (_, n) => run(workflowId, n)));
    const listed = await all(executions.list({ workflowId, status: ["SUCCEEDED"] }));
    expect(listed).toEqual(started.toSorted((a, b) => (a.id < b.id ? 1 : -1)));

    const long = chain(...Array.from({ length: 130 }, (_, n) => ({ id: `n${n}`, type: "merge" })));
    const runs = await all(executions.nodeRuns((await run(await publish(long))).id));
    expect(runs.map(({ nodeId }) => nodeId)).toEqual(long.nodes.map(({ id }) => id));
  });

  test("one idempotency key starts one execution", async () => {
    const workflowId = await publish();
    const start = () => executions.start(workflowId, { idempotencyKey: "order-1" });
    expect((await start()).id).toBe((await start()).id);
  });
});

test("what the host changes afterwards, in what it gave or got, changes nothing inside", async () => {
  const list = ["kept"];
  const document = { ...giving(list), variables: { list } };
  const workflowId = await publish(document);
  list.push("from the document");
  const first = await run(workflowId);
  (first.output as string[]).push("from the output");
  const details = await executions.inspect(first.id);
  (details?.variables.list as string[] | undefined)?.push("from the variables");
  for await (const event of executions.events((await executions.start(workflowId)).id)) {
    if (event.type === "NodeExecuteAfter" && Array.isArray(event.nodeRun.output))
      event.nodeRun.output.push("from an event");
  }
  expect(await executions.inspect((await run(workflowId)).id)).toMatchObject({
    output: ["kept"],
    variables: { list: ["kept"] },
  });

  const input = { at: new Date(0), list: ["kept"] };
  const running = run(await publish(chain({ id: "nap", type: "wait", config: { ms: 20 } })), input);
  input.list.push("from the input");
  expect((await running).output).toEqual({ at: "1970-01-01T00:00:00.000Z", list: ["kept"] });
});

test("a debug session moves a step at a time, and can be stopped", async () => {
  const session = await debug.start(await publish(giving(1)), { input: {} });
  expect(session).toMatchObject({
    execution: { status: "PAUSED", mode: "DEBUG" },
    nextNodes: [{ nodeId: "start", iteration: [] }],
  });
  const atSeq = session.execution.lastSeq;
  const stepped = await debug.step(session.id, { atSeq });
  expect(stepped.nextNodes).toMatchObject([{ nodeId: "value" }]);
  await expect(debug.step(session.id, { atSeq })).rejects.toMatchObject({ code: "CONFLICT" });
  expect(await debug.get(session.id)).toEqual(stepped);
  expect(await debug.stop(session.id)).toMatchObject({ execution: { status: "STOPPED" }, nextNodes: [] });
});

test("a secret reaches the service, is listed without its value, and can be deleted", async () => {
  await secrets.set("TOKEN", "s3cret-value");
  const workflowId = await publish(chain(post("call", `${mock.url("/secret")}?key={{ $secrets.TOKEN }}`)));
  await run(workflowId);
  expect(mock.calls("/secret")[0]?.url).toBe("/secret?key=s3cret-value");
  expect(await secrets.list()).toEqual([{ name: "TOKEN", updatedAt: expect.any(Date) }]);
  expect([await secrets.delete("TOKEN"), await secrets.delete("TOKEN")]).toEqual([true, false]);
  expect((await run(workflowId)).error?.code).toBe("secret.missing");
});

test("an unknown id is null to a getter, and NOT_FOUND to the rest", async () => {
  const found = [workflows.get(NO_ID), executions.get("x"), executions.inspect(NO_ID), debug.get(NO_ID)];
  expect(await Promise.all(found)).toEqual([null, null, null, null]);
  for (const call of [() => run(NO_ID), () => executions.stop(NO_ID), () => all(executions.events(NO_ID))]) {
    await expect(call()).rejects.toMatchObject({ code: "NOT_FOUND" });
  }
});

test.for<[string, () => unknown, RegExp]>([
  ["a misspelt option", () => executions.start(NO_ID, { inputs: 1 } as never), /options has no use for "inputs"/],
  ["a mode in lower case", () => executions.start(NO_ID, { mode: "manual" } as never), /options\.mode must be one of/],
  ["an input that is not JSON", () => run(NO_ID, 1n), /The input is not JSON/],
  ["a workflow in place of its id", () => run({ id: NO_ID } as never), /An id must be text/],
  ["a missing secret value", () => secrets.set("TOKEN", undefined as never), /value is required/],
])("%s is refused as BAD_USER_INPUT", async ([, call, message]) => {
  await expect(call()).rejects.toMatchObject({ code: "BAD_USER_INPUT", message: expect.stringMatching(message) });
});

test.for<[object, RegExp]>([
  [{ databaseURL: "postgres://db/app" }, /options has no use for "databaseURL"/],
  [{ secretKey: "short" }, /options\.secretKey must have at least 32/],
  [{ allowHosts: "db.internal" }, /options\.allowHosts must be a list/],
  [{ limits: { maxDepth: 0 } }, /options\.limits\.maxDepth must be a whole number/],
  [{ limits: { depth: 5 } }, /options\.limits/],
  [{ log: {} }, /options\.log .* info, warn and error/],
  [{ nodes: [{ name: "half" }] }, /"half" needs a description/],
])("the options %j are refused before anything is stored", async ([wrong, message]) => {
  const folder = join(await newFolder(), "data");
  await expect(createStepgraph({ data: folder, ...wrong } as StepgraphOptions)).rejects.toThrow(message);
  expect(existsSync(folder)).toBe(false);
});

test("closing refuses further calls; the next instance finishes the work, and serves it through the handler", async () => {
  mock.on("/cut", ({ count }) => (count === 1 ? hang() : undefined));
  const { id } = await executions.start(await publish(chain(post("call", mock.url("/cut")))));
  await until(() => mock.calls("/cut").length);
  const watching = all(executions.events(id)).catch((error) => error);
  await stepgraph.close({ graceMs: 0 });
  await stepgraph.close();
  expect(await watching).toMatchObject({ code: "UNAVAILABLE" });
  await expect(executions.get(id)).rejects.toMatchObject({
    code: "UNAVAILABLE",
    message: "This Stepgraph has been closed.",
  });
  expect(existsSync(join(data, "admin.key"))).toBe(false);

  stepgraph = await createStepgraph({ ...options, adminKey: ADMIN_KEY });
  await all(stepgraph.executions.events(id));
  const handler = await stepgraph.handler();
  expect(await stepgraph.handler()).toBe(handler);
  const response = await handler.fetch(
    new Request("http://localhost/graphql", {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${ADMIN_KEY}` },
      body: JSON.stringify({ query: `{ execution(id: "${id}") { status } }` }),
    }),
  );
  expect(await response.json()).toEqual({ data: { execution: { status: "SUCCEEDED" } } });
});
