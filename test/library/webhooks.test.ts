import { afterAll, expect, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { chain, node } from "../support/graph.js";
import { newHome } from "../support/server-process.js";

const { data, env } = await newHome();
const stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, publicUrl: "http://localhost:4000" });
afterAll(() => stepgraph.close({ graceMs: 0 }));

test("the handler serves a workflow's webhook URL until it is replaced, or the workflow is unpublished", async () => {
  const { workflows } = stepgraph;
  const document = chain({ start: node("start", { triggers: [{ type: "webhook" }] }) });
  const { id } = await workflows.load("hook", document as unknown as WorkflowDocument);
  const handler = await stepgraph.handler();
  const call = (url: string | null) => handler.fetch(new Request(`${url}?name=Ada`));

  const first = await workflows.webhookUrl(id);
  expect(await (await call(first)).json()).toEqual({ name: "Ada" });
  const second = await workflows.replaceWebhookUrl(id);
  expect([(await call(first)).status, (await call(second)).status]).toEqual([404, 200]);
  await workflows.unpublish(id);
  expect([await workflows.webhookUrl(id), (await call(second)).status]).toEqual([null, 404]);
});
