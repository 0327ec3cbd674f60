// One server with everything under way is killed and moved, because each boot takes seconds.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import postgres from "postgres";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newEmbeddedLocation, newFolder, newServerLocation, serverUrl } from "../support/database.js";
import { ask, assign, chain, node, post, set, wait } from "../support/graph.js";
import { hang, startMockService } from "../support/mock-service.js";
import { type Exit, ServerProcess, stepgraph, until } from "../support/server-process.js";

const START = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id status output } }";
const STEP = "mutation($id: ID!) { stepDebugSession(id: $id) { execution { status } } }";
const BYTES = Buffer.from(Array.from({ length: 100_000 }, (_, index) => index % 251));

test("without DATABASE_URL the command says what it needs", async () => {
  const { code, stderr } = await stepgraph(["move", "--data", await newFolder()]);
  expect([code, stderr]).toEqual([2, expect.stringContaining("Set DATABASE_URL")]);
});

describe.skipIf(!serverUrl)("after a move to PostgreSQL", async () => {
  const mock = await startMockService();
  afterAll(() => mock.close());

  let server: ServerProcess;
  let folder: string;
  let secretKey: string;
  let whileServed: Exit & { schemas: number };
  let moved: Exit;
  let ticksBefore: number;
  let work: Awaited<ReturnType<typeof beginWork>>;

  const start = (input: object) => server.ask(START, { input });
  const files = (path: string, init?: RequestInit) =>
    fetch(`${server.origin}/files${path}`, { ...init, headers: { authorization: `Bearer ${server.key}` } });
  const triggered = (trigger: object, nodes = {}) =>
    server.publish(chain({ start: node("start", { triggers: [trigger] }), ...nodes }));

  async function beginWork() {
    await server.ask('mutation { setSecret(name: "TOKEN", value: "open-sesame") }');
    const headers = { "x-token": "{{ $secrets.TOKEN }}" };
    const calls = chain({
      first: post(mock.url("/first")),
      cut: node("http", { url: mock.url("/cut"), method: "POST", headers }),
    });
    const limited = await server.publish({ ...calls, settings: { maxConcurrentRuns: 1 } });
    mock.on("/cut", ({ count }) => (count === 1 ? hang() : undefined));
    const running = await server.launch(limited);
    await until(() => mock.calls("/cut").length);
    const queued = await server.launch(limited);

    const asking = await server.launch(await server.publish(chain({ ask: ask("Well?", { fields: [{ name: "n" }] }) })));
    const stepped = await server.publish(chain({ call: post(mock.url("/stepped")) }));
    const debug = "mutation($stepped: ID!) { startDebugSession(input: { workflowId: $stepped }) { id } }";
    const session = (await server.ask(debug, { stepped })).id;
    for (let step = 0; step < 2; step++) await server.ask(STEP, { id: session });
    const pin = 'mutation($stepped: ID!) { pinNodeData(input: { workflowId: $stepped, nodeId: "call", output: 7 }) {';
    await server.ask(`${pin} __typename } }`, { stepped });

    const add = chain({ add: assign({ name: "total", operation: "add", value: "{{ start }}" }) });
    const counter = await server.publish({ ...add, variables: { total: 0 }, conversationVariables: ["total"] });
    await start({ workflowId: counter, conversationId: "chat", input: 2, waitMs: 30_000 });

    const hooked = await triggered({ type: "webhook" }, { echo: set("{{ start }}") });
    const { webhookUrl } = await server.ask("query($hooked: ID!) { workflow(id: $hooked) { webhookUrl } }", { hooked });
    await triggered({ type: "schedule", cron: "* * * * * *" }, { call: post(mock.url("/tick")) });
    const file = await (await files("?name=a.bin", { method: "POST", body: BYTES })).json();
    const sleeping = await server.launch(await server.publish(chain({ nap: wait(2500), done: set("awake") })));
    const statuses = await Promise.all([running, queued, asking, sleeping].map((id) => server.execution(id)));
    expect(statuses.map(({ status }) => status)).toEqual(["RUNNING", "QUEUED", "WAITING", "WAITING"]);
    return { running, queued, asking, sleeping, stepped, session, counter, webhookUrl, file };
  }

  beforeAll(async () => {
    const [source, { url }] = await Promise.all([newEmbeddedLocation(), newServerLocation()]);
    folder = source.folder;
    const env = { DATABASE_URL: url };
    server = await ServerProcess.start({ home: { data: folder, env: {} }, env: { STEPGRAPH_SECRET_KEY: undefined } });
    const refused = await stepgraph(["move", "--data", folder], { env });
    const target = postgres(url);
    whileServed = { ...refused, schemas: (await target`select from pg_namespace where nspname = 'stepgraph'`).length };
    await target.end();

    work = await beginWork();
    await server.kill();
    moved = await stepgraph(["move", "--data", folder], { env });
    ticksBefore = mock.calls("/tick").length;
    secretKey = readFileSync(join(folder, "secret.key"), "utf8").trim();
    const home = { data: await newFolder(), env };
    server = await ServerProcess.start({ home, env: { STEPGRAPH_SECRET_KEY: secretKey } });
  }, 120_000);

  test("it was refused while a server had the folder, and made nothing", () => {
    expect(whileServed).toMatchObject({ code: 1, stderr: expect.stringContaining(`${folder} is in use`), schemas: 0 });
  });

  test("the user is told where the secret key is, and not to serve the folder again", () => {
    expect(moved).toMatchObject({ code: 0, stderr: expect.stringContaining("stepgraph.secrets: 1 row\n") });
    expect(moved.stdout).toContain(`STEPGRAPH_SECRET_KEY to the text in ${join(folder, "secret.key")}`);
    expect(moved.stdout).toContain(`Never serve ${folder} without DATABASE_URL`);
    expect(moved.stdout + moved.stderr).not.toContain(secretKey);
  });

  test("a running execution repeats only the call that was cut off, with its secret, and the queued one follows", async () => {
    for (const id of [work.running, work.queued]) expect((await server.ended(id)).status).toBe("SUCCEEDED");
    expect(mock.calls("/first")).toHaveLength(2);
    const [cut, repeated, next] = mock.calls("/cut").map(({ headers }) => headers);
    expect(repeated).toMatchObject({ "idempotency-key": cut?.["idempotency-key"], "x-token": "open-sesame" });
    expect(next?.["idempotency-key"]).toContain(work.queued);
  });

  test("a timer fires, and a question takes its answer", async () => {
    expect((await server.ended(work.sleeping)).output).toBe("awake");
    const id = work.asking;
    const { interactions } = await server.ask("query($id: ID!) { execution(id: $id) { interactions { id } } }", { id });
    await server.ask("mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { id } }", {
      input: { executionId: id, interactionId: interactions[0].id, answer: { n: "yes" } },
    });
    expect(await server.ended(id)).toMatchObject({ status: "SUCCEEDED", output: { n: "yes" } });
  });

  test("a paused session steps on, and a pin stands in for its node", async () => {
    expect((await server.ask(STEP, { id: work.session })).execution.status).toBe("SUCCEEDED");
    expect((await start({ workflowId: work.stepped, mode: "MANUAL", waitMs: 30_000 })).output).toBe(7);
    expect(mock.calls("/stepped")).toHaveLength(1);
  });

  test("a conversation remembers", async () => {
    const turn = await start({ workflowId: work.counter, conversationId: "chat", input: 3, waitMs: 30_000 });
    expect(turn.output).toEqual({ total: 5 });
  });

  test("a file has its bytes", async () => {
    expect(BYTES.equals(Buffer.from(await (await files(`/${work.file.$file}`)).arrayBuffer()))).toBe(true);
  });

  test("a webhook answers at its old path, and a schedule ticks", async () => {
    expect(await (await fetch(`${server.origin}${work.webhookUrl}?n=1`)).json()).toEqual({ n: "1" });
    await expect.poll(() => mock.calls("/tick").length, { timeout: 30_000 }).toBeGreaterThan(ticksBefore + 1);
  });
});
