import { expect, onTestFinished, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { ask, chain, end, node } from "../support/graph.js";
import { collect } from "../support/runtime.js";
import { newHome } from "../support/server-process.js";

const document = chain({
  start: node("start", { triggers: [{ type: "webhook" }] }),
  q: ask("?", { answerers: ["ada"] }),
  end: end("{{ q }}"),
}) as unknown as WorkflowDocument;

test("the library takes keys for ids, says who answers, and keeps the trail", async () => {
  const { data, env } = await newHome();
  const stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL });
  onTestFinished(() => stepgraph.close({ graceMs: 0 }));
  const { workflows, executions, questions, conversations, pins, debug, forecasts, audit } = stepgraph;
  const { id } = await workflows.load("w", document);
  await workflows.load("w", document);
  const run = await executions.start("w", { conversationId: "c", waitMs: Infinity });
  expect(await collect(executions.list({ workflowId: "w" }))).toMatchObject([{ id: run.id }]);
  expect(await conversations.get("w", "c")).toMatchObject({ workflowId: id });

  const [question] = await collect(questions.list({ workflowId: "w" }));
  expect(question.answerers).toEqual(["ada"]);
  await expect(questions.answer(question.id, { value: 1 })).rejects.toMatchObject({ code: "FORBIDDEN" });
  const { output } = await questions.answer(question.id, { value: 1 }, { by: "ada", waitMs: Infinity });
  expect(output).toEqual({ value: 1, $answeredBy: "ada" });
  expect((await collect(audit.list())).map(({ action, actor, outcome }) => [action, actor, outcome])).toEqual([
    ["ANSWER_QUESTION", "ada", "DONE"],
    ["ANSWER_QUESTION", "system:library", "REFUSED"],
    ["PUBLISH_WORKFLOW", "system:library", "DONE"],
  ]);

  await pins.set("w", "q", { output: {} });
  expect(await pins.list("w")).toHaveLength(1);
  await pins.delete("w", "q");
  expect((await forecasts.start("w")).version).toBe(1);
  await debug.stop((await debug.start("w")).id);
  expect(await workflows.document("w")).toEqual(document);
  expect(await workflows.replaceWebhookUrl("w")).toBe(await workflows.webhookUrl("w"));
  expect(await workflows.save(document, { id: "w" })).toMatchObject({ id, latestVersion: 2 });
  for (const call of ["get", "publish", "unpublish", "archive", "unarchive"] as const) {
    expect(await workflows[call]("w")).toMatchObject({ id, key: "w" });
  }
  await workflows.setKey("w", "old");
  expect((await workflows.save(document, { key: "w" })).key).toBe("w");
  await workflows.delete("old");
  expect(await workflows.get(id)).toBeNull();
  expect(await collect(audit.list({ target: id, action: "DELETE_WORKFLOW" }))).toMatchObject([{ outcome: "DONE" }]);
});
