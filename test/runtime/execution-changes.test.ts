import { expect, test } from "vitest";
import { MAX_EXECUTIONS_BEHIND } from "../../src/runtime/history/workflow-backlog.js";
import { newId } from "../../src/store/ids.js";
import { serverUrl } from "../support/database.js";
import { ask, chain, fan, node } from "../support/graph.js";
import { collect, eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

/** Gathers what a subscriber is told, leaving out the statuses that may be passed over. */
async function follow({ subscriptions }: TestRuntime, filter: object, tenant = "default") {
  const changes = await subscriptions.executionChanges(tenant, filter);
  const told: string[] = [];
  void (async () => {
    for await (const { kind, execution, interaction } of changes) {
      const word = interaction?.prompt ?? execution?.status ?? kind;
      if (word !== "RUNNING" && word !== "QUEUED") told.push(word);
    }
  })().catch((error) => told.push(error.code));
  return told;
}

const answer = ({ questions }: TestRuntime, { tenant, executionId, id }: Record<string, unknown>) =>
  questions.answer({ tenant, id: executionId }, { interactionId: id, answer: { value: 1 }, waitMs: PATIENCE_MS });

test("an inbox is told of new questions and statuses, of its own tenant, labels and workflow only", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(fan({ a: ask("A"), b: ask("B") }));
  const other = await runtime.publish(chain({}));
  const labels = { team: "billing" };
  const earlier = await runtime.start(workflow, { labels, waitMs: PATIENCE_MS });
  const [a, b] = await runtime.asked(earlier, 2);
  const byLabel = await follow(runtime, { labels });
  const byWorkflow = await follow(runtime, { workflowId: other.id });
  const stranger = await follow(runtime, {}, "other");

  await runtime.finish(other);
  await answer(runtime, a);
  await eventually(() => expect(byLabel).toEqual(["LIVE", "WAITING"]));
  await answer(runtime, b);
  await eventually(() => expect(byLabel.at(-1)).toBe("SUCCEEDED"));
  byLabel.length = 0;
  await runtime.start(workflow, { labels });
  await eventually(() => expect(byLabel.slice(0, 3)).toEqual(["A", "B", "WAITING"]));
  expect([byWorkflow, stranger]).toEqual([["LIVE", "SUCCEEDED"], ["LIVE"]]);
});

test.runIf(serverUrl)("it is told of a child's question that another instance asks", async () => {
  const api = await world.open({ takeoverMs: 6000, role: "api" });
  await api.recover();
  await (await world.open({ takeoverMs: 6000, role: "worker" })).recover();
  const child = node("subworkflow", { workflowId: (await api.publish(chain({ q: ask("Child?") }))).id });
  const labels = { ticket: "7" };
  const told = await follow(api, { labels });
  const parent = await api.start(await api.publish(chain({ child })), { labels });
  await eventually(() => expect(told).toContain("Child?"));
  await answer(api, (await api.asked(parent))[0]);
  await eventually(() =>
    expect(told.filter((word) => word !== "WAITING")).toEqual(["LIVE", "Child?", "SUCCEEDED", "SUCCEEDED"]),
  );
});

test("a subscriber that falls too far behind is ended", async () => {
  const runtime = await world.open();
  const execution = await runtime.run(chain({}));
  const changes = await runtime.subscriptions.executionChanges("default", {});
  for (let n = 0; n <= MAX_EXECUTIONS_BEHIND; n++) {
    runtime.subscriptions.hub.publish({ execution: { ...execution, id: newId() }, from: { seq: 0 } });
  }
  await expect(collect(changes)).rejects.toMatchObject({ code: "LIMIT_EXCEEDED" });
});
