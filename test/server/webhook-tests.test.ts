import { expect, it } from "vitest";
import { useApi } from "../support/api-server.js";
import { chain, end } from "../support/graph.js";
import { eventually } from "../support/runtime.js";
import { hooked, publishHook, send } from "../support/webhook.js";

const world = useApi();

async function open(workflowId: string, options: object = {}) {
  const { id, url } = await world.api.mutate("openWebhookTest", { workflowId, ...options }, "id url");
  const fields = "status refusal request debugSessionId execution { mode status input }";
  return {
    url: world.api.origin + url,
    read: () => world.api.ask(`query($id: ID!) { webhookTest(id: $id) { ${fields} } }`, { id }),
    cancel: () => world.api.ask("mutation($id: ID!) { cancelWebhookTest(id: $id) { status } }", { id }),
  };
}

it("a test URL takes one request into a manual run of the latest version", async () => {
  const live = await publishHook(world.api, hooked({}, { end: end("published") }));
  await world.api.mutate(
    "updateWorkflow",
    { id: live.id, document: hooked({}, { end: end("draft") }) },
    "workflow { id }",
  );
  const { url, read, cancel } = await open(live.id);
  const key = { "idempotency-key": "a" };
  const answers = await Promise.all([1, 2, 3].map(() => send(`${url}?a=b`, { n: 1 }, key)));
  expect(answers.filter(([status]) => status !== 404)).toEqual([[200, "draft"]]);
  expect(await read()).toMatchObject({
    request: { query: { a: "b" } },
    execution: { mode: "MANUAL", input: { n: 1 } },
  });
  expect(await cancel()).toEqual({ status: "CAUGHT" });
  expect(await send(live.url, { n: 1 }, key)).toEqual([200, "published"]);
});

it("a test URL opens a debug session that has the request", async () => {
  const { url, read } = await open(await world.api.create(hooked(), false), { mode: "DEBUG" });
  expect((await send(url, { n: 1 }))[0]).toBe(202);
  const { debugSessionId: id, ...test } = await read();
  expect(test).toMatchObject({
    request: { type: "webhook" },
    execution: { mode: "DEBUG", status: "PAUSED", input: { n: 1 } },
  });
  const stepped = await world.api.ask("mutation($id: ID!) { stepDebugSession(id: $id) { nextNodes { nodeId } } }", {
    id,
  });
  expect(stepped.nextNodes).toEqual([{ nodeId: "end" }]);
});

it("a refused request leaves the URL open, and says why", async () => {
  const { url, read } = await open(await world.api.create(hooked({}, {}, [{ name: "n", required: true }])));
  expect((await send(url, {}))[0]).toBe(400);
  expect(await read()).toMatchObject({
    status: "OPEN",
    refusal: expect.stringContaining('"n" is required'),
    execution: null,
  });
  expect(await send(url, { n: 1 })).toEqual([200, { n: 1 }]);
  expect(await read()).toMatchObject({ status: "CAUGHT", refusal: null });
});

it("a cancelled or expired URL takes nothing", async () => {
  const id = await world.api.create(hooked());
  const [cancelled, expired] = [await open(id), await open(id, { expiresMs: 1 })];
  expect(await cancelled.cancel()).toEqual({ status: "CANCELLED" });
  await eventually(async () => expect((await expired.read()).status).toBe("EXPIRED"));
  expect([(await send(cancelled.url))[0], (await send(expired.url))[0]]).toEqual([404, 404]);
});

it("a test needs a webhook that starts runs, in the caller's tenant", async () => {
  for (const document of [chain({}), hooked({ eventKey: "{{ $input.id }}" })]) {
    await expect(open(await world.api.create(document))).rejects.toMatchObject({ code: "CONFLICT" });
  }
  const opening = world.api.runtime.triggers.webhookTests.open("other", {
    workflowId: await world.api.create(hooked()),
  });
  await expect(opening).rejects.toMatchObject({ code: "NOT_FOUND" });
});
