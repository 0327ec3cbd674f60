import { expect, test } from "vitest";
import { chain, post, wait } from "../support/graph.js";
import { useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

test("another tenant's ids are answered like ids that do not exist", async () => {
  const runtime = await world.open();
  const { workflows, executions, versions, subscriptions, debugSessions } = runtime;
  const document = chain({ a: wait(900) });
  const workflow = await runtime.publish(document, "owner");
  const session = await debugSessions.start("owner", { workflowId: workflow.id });
  // So short a wait keeps it in memory, where the tenant must be checked too.
  const execution = await runtime.start(workflow, { idempotencyKey: "k" });
  const [theirWorkflow, theirExecution, theirSession] = [workflow, execution, session].map(({ id }) => ({
    tenant: "other",
    id,
  }));

  const attempts = [
    executions.stop(theirExecution),
    executions.stop({ tenant: "other", id: session.execution.id }),
    runtime.start(theirWorkflow),
    runtime.start(theirWorkflow, { idempotencyKey: "k" }),
    workflows.update(theirWorkflow, document),
    workflows.publish(theirWorkflow),
    subscriptions.executionEvents(theirExecution, 0),
    subscriptions.nodeResultsOfWorkflow(theirWorkflow),
    debugSessions.start("other", { workflowId: workflow.id }),
    debugSessions.step(theirSession),
    debugSessions.stop(theirSession),
  ];
  const codes = await Promise.all(attempts.map((attempt) => attempt.catch(({ code }) => code)));
  expect(codes).toEqual(attempts.map(() => "NOT_FOUND"));

  const finds = [
    workflows.find(theirWorkflow),
    executions.find(theirExecution),
    debugSessions.find(theirSession),
    versions.find({ tenant: "other", workflowId: workflow.id, number: 1 }),
  ];
  const [own, ...found] = await Promise.all([executions.find(execution), ...finds]);
  expect([own?.id, found]).toEqual([execution.id, finds.map(() => undefined)]);
  const lists = [
    workflows.list("other", {}),
    executions.list("other", {}),
    executions.list("other", { workflowId: workflow.id }),
  ];
  expect((await Promise.all(lists)).flatMap(({ edges }) => edges as unknown[])).toEqual([]);
  await runtime.reaches(execution, "SUCCEEDED");
});

test("a run reads the secrets of its own tenant alone", async () => {
  const runtime = await world.open();
  await runtime.secrets.set("a", "KEY", "of-a");
  await runtime.secrets.set("b", "KEY", "of-b");
  const document = chain({ call: post(world.mock.url("/a?k={{ $secrets.KEY }}")) });
  const workflows = await Promise.all(["a", "b", "c"].map((tenant) => runtime.publish(document, tenant)));
  const ended = await Promise.all(workflows.map((workflow) => runtime.finish(workflow)));

  expect(ended.map(({ status }) => status)).toEqual(["SUCCEEDED", "SUCCEEDED", "FAILED"]);
  expect(
    world.mock
      .calls("/a")
      .map(({ url }) => url)
      .sort(),
  ).toEqual(["/a?k=of-a", "/a?k=of-b"]);
  expect([await runtime.secrets.list("c"), await runtime.secrets.delete("c", "KEY")]).toEqual([[], false]);
});
