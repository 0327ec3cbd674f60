import { createHmac } from "node:crypto";
import { expect, it, onTestFinished } from "vitest";
import { openInstance } from "../../src/library/instance.js";
import { checkSettings } from "../../src/library/settings.js";
import { registryWith } from "../../src/nodes/custom.js";
import type { Workflow } from "../../src/runtime/services/workflows.js";
import { useApi } from "../support/api-server.js";
import { newEmbeddedLocation } from "../support/database.js";
import { chain, end, fail, node, post, wait } from "../support/graph.js";
import { startMockService } from "../support/mock-service.js";
import { eventually } from "../support/runtime.js";
import { hooked, publishHook, send } from "../support/webhook.js";

const world = useApi();

const change = (field: string, id: string) =>
  world.api.ask(`mutation($id: ID!) { ${field}(id: $id) { webhookUrl } }`, { id });
const ACCEPTED = [202, { executionId: expect.any(String) }];

it("the answer is the output, 400 for bad input, or 500 with the code alone", async () => {
  const inputs = [{ name: "n", type: "number", required: true }];
  const { url, runs } = await publishHook(world.api, hooked({}, { end: end("{{ start.n * 2 }}") }, inputs));
  expect(await send(url, new URLSearchParams({ n: "4" }))).toEqual([200, 8]);
  expect(await send(url, {})).toEqual([
    400,
    { error: { code: "BAD_USER_INPUT", message: 'The input is wrong: "n" is required.' } },
  ]);
  expect((await fetch(url, { method: "HEAD" })).status).toBe(405);
  expect(await runs()).toHaveLength(1);
  const failing = await publishHook(world.api, hooked({}, { stop: fail("internal detail") }));
  expect(await send(failing.url)).toEqual([500, { error: { code: "node.failed" } }]);
});

it("the answer is 202 under `accepted`, and once the run waits for a person, an event or a timer", async () => {
  const waits = [
    node("human_input", { prompt: "?", fields: [{ name: "a" }] }),
    node("wait_event", { key: "never" }),
    wait(60_000),
  ];
  for (const document of [hooked({ respond: "accepted" }), ...waits.map((pause) => hooked({}, { pause }))]) {
    expect(await send((await publishHook(world.api, document)).url)).toEqual(ACCEPTED);
  }
});

it("the answer waits for a call and for a sub-workflow, but not for that one's question", async () => {
  const mock = await startMockService();
  const calling = async (child: object) => {
    const nodes = {
      call: post(mock.url("/call")),
      child: node("subworkflow", { workflowId: await world.api.create(chain({ ...child })) }),
    };
    return send((await publishHook(world.api, hooked({}, nodes))).url);
  };
  expect(await calling({ nap: wait(30), end: end("done") })).toEqual([200, "done"]);
  expect(await calling({ ask: node("human_input", { prompt: "?", fields: [{ name: "a" }] }) })).toEqual(ACCEPTED);
  await mock.close();
});

it("$trigger has the method, query and headers, less credentials", async () => {
  const { url, path } = await publishHook(world.api, hooked({}, { end: end("{{ $trigger }}") }));
  const hidden = {
    authorization: "hush",
    cookie: "hush",
    "x-api-key": "hush",
    "x-gitlab-token": "hush",
    "X-AuthToken": "hush",
    "X-ApiSecret": "hush",
    "x-original-url": path,
  };
  const [, trigger] = await send(
    `${url}?page=2&access_token=hush&clientSecret=hush&userPassword=hush`,
    {},
    { ...hidden, "X-Event-Key": "push" },
  );
  expect(trigger).toMatchObject({
    type: "webhook",
    method: "POST",
    query: { page: "2" },
    headers: { "x-event-key": "push" },
  });
  expect(JSON.stringify(trigger)).not.toMatch(/hush|webhooks\//);
});

it("a null within a key refuses the request, so that no sender gets another's answer", async () => {
  const { url } = await publishHook(world.api, hooked({ idempotencyKey: "order-{{ $input.id }}" }));
  const [status] = await send(url, { id: null });
  expect(status).toBe(400);
});

it("a redelivery starts nothing, by its header or by an expression", async () => {
  const byHeader = await publishHook(world.api, hooked());
  await world.api.mutate("startExecution", { workflowId: byHeader.id, input: "private", idempotencyKey: "a" }, "id");
  const answers = await Promise.all([1, 1, 1].map((n) => send(byHeader.url, { n }, { "Idempotency-Key": "a" })));
  expect([...answers, await send(byHeader.url, { n: 2 }, { "Idempotency-Key": "a" })]).toEqual(
    Array(4).fill([200, { n: 1 }]),
  );
  expect(await byHeader.runs()).toHaveLength(2);

  const { url, runs } = await publishHook(world.api, hooked({ idempotencyKey: "{{ $input.id }}" }));
  for (const id of [0, 0, 2]) await send(url, { id });
  expect(await send(url, { ID: 3 })).toMatchObject([400, { error: { message: expect.stringContaining("$input.id") } }]);
  expect(await runs()).toHaveLength(2);
});

it("an expression names the conversation", async () => {
  const { url, runs } = await publishHook(world.api, hooked({ conversationId: "user-{{ $input.user }}" }));
  expect(await send(url, { user: 7 })).toEqual([200, { user: 7 }]);
  expect(await runs()).toMatchObject([{ conversationId: "user-7" }]);
});

it("a signature is checked on the raw bytes, against the secret as it is now, before anything is stored", async () => {
  const signature = { scheme: "hmac", header: "X-Sum", secret: "{{ $secrets.HOOK }}" };
  const { url, runs } = await publishHook(world.api, hooked({ signature }));
  const body = '{ "a":  1.0 }';
  const signed = (key: string) =>
    send(url, body, {
      "content-type": "application/json",
      "x-sum": createHmac("sha256", key).update(body).digest("hex"),
    });
  expect(await signed("first")).toEqual([500, { error: { code: "secret.missing" } }]);
  await world.api.runtime.secrets.set("default", "HOOK", "first");
  expect(await signed("first")).toEqual([200, { a: 1 }]);
  await world.api.runtime.secrets.set("default", "HOOK", "second");

  world.statements.length = 0;
  expect([(await signed("first"))[0], (await send(url, Buffer.from([1])))[0], (await fetch(url)).status]).toEqual([
    401, 401, 401,
  ]);
  expect(world.statements.filter((text) => !text.trim().startsWith("select"))).toEqual([]);
  const [run, ...others] = await runs();
  expect(others).toEqual([]);
  expect(JSON.stringify(await world.api.runtime.history.trigger(run))).not.toContain("x-sum");
});

it("with an eventKey the request goes to the run that waits for it, once", async () => {
  const { api } = world;
  const waiting = await api.launch(await api.create(chain({ paid: node("wait_event", { key: "paid-7" }) })));
  const { url, runs } = await publishHook(api, hooked({ eventKey: "paid-{{ $input.order }}" }));
  expect(await send(url, { order: 7, sum: 5 })).toEqual([202, { duplicate: false }]);
  expect(await send(url, { order: 7, sum: 6 })).toEqual([202, { duplicate: true }]);
  const output = () => api.ask("query($id: ID!) { execution(id: $id) { output } }", { id: waiting });
  await eventually(async () => expect(await output()).toEqual({ output: { order: 7, sum: 5 } }));
  expect(await runs()).toEqual([]);
});

it("a plain request costs one statement", async () => {
  const { url } = await publishHook(world.api, hooked());
  await send(url);
  world.statements.length = 0;
  expect(await send(url, { n: 1 })).toEqual([200, { n: 1 }]);
  expect(world.statements).toHaveLength(1);
});

it.each(["replaceWebhookUrl", "unpublishWorkflow"])(
  "after %s, another instance refuses the old URL at once",
  async (field) => {
    const other = await world.serve();
    const cases: [object, (url: string) => ReturnType<typeof send>][] = [
      [{}, (url) => send(url)],
      [{}, (url) => send(url, {}, { "idempotency-key": "a" })],
      [{}, (url) => send(url, "{", { "content-type": "application/json" })],
      [{}, (url) => send(url, Buffer.from([1]))],
      [{ eventKey: "{{ $now }}" }, (url) => send(url)],
    ];
    for (const [trigger, request] of cases) {
      const { id, path } = await publishHook(world.api, hooked(trigger));
      expect((await request(other.origin + path))[0]).not.toBe(404);
      const { webhookUrl } = await change(field, id);
      expect((await request(other.origin + path))[0]).toBe(404);
      if (field === "unpublishWorkflow") expect(webhookUrl).toBeNull();
      else expect((await request(other.origin + webhookUrl))[0]).not.toBe(404);
    }
  },
);

it("a new version keeps the URL, and its signature is required at once on another instance", async () => {
  const other = await world.serve();
  const { id, path } = await publishHook(world.api, hooked());
  const statusAfter = async (document: object, publish = true) => {
    await world.api.mutate("updateWorkflow", { id, document, publish }, "workflow { id }");
    return (await send(other.origin + path))[0];
  };
  const signed = hooked({ signature: { scheme: "stripe", secret: "whsec_a" } });
  expect([
    await statusAfter(signed, false),
    await statusAfter(signed),
    await statusAfter(hooked()),
    await statusAfter(chain({})),
  ]).toEqual([200, 401, 200, 404]);
});

it("the API shows the next tick, and no URL without a webhook", async () => {
  const triggers = [{ type: "schedule", cron: "0 3 1 1 *", timezone: "Asia/Tokyo" }];
  const id = await world.api.create(chain({ start: node("start", { triggers }) }));
  const query =
    "query($id: ID!) { workflow(id: $id) { webhookUrl schedules { timezone nextTickAt lastExecution { id } } } }";
  expect(await world.api.ask(query, { id })).toEqual({
    webhookUrl: null,
    schedules: [{ timezone: "Asia/Tokyo", nextTickAt: expect.stringMatching(/-12-31T18:00:00/), lastExecution: null }],
  });
});

it("a handler built on fetch serves webhooks too", async () => {
  const { path } = await publishHook(world.api, hooked());
  const response = await world.api.handler.fetch(
    new Request(`http://localhost${path}`, { method: "PUT", body: "hello" }),
  );
  expect(await response.json()).toBe("hello");
});

it("with a public URL, a webhook's URL and a test's are absolute", async () => {
  const settings = checkSettings(
    { data: (await newEmbeddedLocation()).folder, publicUrl: "https://example.com/flows/" },
    String,
  );
  const { runtime, close } = await openInstance({ settings, registry: registryWith(), log: console });
  onTestFinished(() => close(0));
  const workflow = (await runtime.workflows.create("default", hooked(), { publish: true })).workflow as Workflow;
  expect(await runtime.triggers.webhooks.urlOf(workflow)).toMatch(
    /^https:\/\/example.com\/flows\/webhooks\/[\w-]{32}$/,
  );
  const { url } = await runtime.triggers.webhookTests.open("default", { workflowId: workflow.id });
  expect(url).toMatch(/^https:\/\/example.com\/flows\/webhook-tests\//);
});

it("the public URL is an http URL, kept without its last slash", () => {
  expect(checkSettings({ publicUrl: "https://Example.com/flows/" }, String).publicUrl).toBe(
    "https://example.com/flows",
  );
  for (const publicUrl of ["example.com", "localhost:4000", "https://example.com/?a"]) {
    expect(() => checkSettings({ publicUrl }, String)).toThrow(/publicUrl must be a URL/);
  }
});
