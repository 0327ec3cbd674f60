import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { atEveryStatement, FAULTS } from "../support/faults.js";
import { ask, chain, fail, node, set } from "../support/graph.js";
import { eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();

type Workflow = Awaited<ReturnType<TestRuntime["publish"]>>;

const reportingTo = ({ id }: { id: string }, nodes: Parameters<typeof chain>[0]) => ({
  ...chain(nodes),
  settings: { onFailure: id },
});

/** The handler's runs, once nothing is running or owed. */
async function reportsOf(runtime: TestRuntime, handler: Workflow) {
  const busy = "select from stepgraph.executions where owner is not null or wake_at is not null";
  await eventually(async () => expect(await world.query(busy)).toHaveLength(0));
  return runtime.executionsOf(handler);
}

test("onFailure gets a failed run's id, input, error and outputs", async () => {
  const runtime = await world.open();
  const handler = await runtime.publish(chain({}));
  const failed = await runtime.run(reportingTo(handler, { a: set("booked"), b: fail("No seats.") }), { trip: 1 });
  const [report, ...others] = await reportsOf(runtime, handler);
  expect(others).toEqual([]);
  expect(await runtime.outputOf(report)).toMatchObject({
    executionId: failed.id,
    status: "FAILED",
    input: { trip: 1 },
    error: { code: "node.failed", message: "No seats.", nodeId: "b" },
    outputs: { start: { trip: 1 }, a: "booked" },
  });
});

test("it is started for a stopped run, but not for a success, a manual run or a manual run's child", async () => {
  const runtime = await world.open();
  const handler = await runtime.publish(chain({}));
  const failing = await runtime.publish(reportingTo(handler, { a: fail("no") }));
  const above = await runtime.publish(chain({ a: node("subworkflow", { workflowId: failing.id }) }));
  await runtime.run(reportingTo(handler, {}));
  for (const each of [failing, above]) await runtime.start(each, { mode: "MANUAL", waitMs: PATIENCE_MS });
  expect(await reportsOf(runtime, handler)).toEqual([]);

  await runtime.executions.stop(await runtime.run(reportingTo(handler, { a: ask("?") })));
  const [report] = await reportsOf(runtime, handler);
  expect(await runtime.outputOf(report)).toMatchObject({ status: "STOPPED", error: null });
});

test("outputs that together pass the limit are left out by name, largest first", async () => {
  const runtime = await world.open({ limits: { maxValueBytes: 10_000 } });
  const handler = await runtime.publish(chain({}));
  const nodes = { small: set("{{ 'x'.repeat(4000) }}"), large: set("{{ 'x'.repeat(8000) }}"), a: fail("no") };
  await runtime.run(reportingTo(handler, nodes));
  const [report] = await reportsOf(runtime, handler);
  expect(await runtime.outputOf(report)).toMatchObject({ outputs: { small: "x".repeat(4000) }, omitted: ["large"] });
});

test("a workflow that is its own onFailure runs twice, and no more", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({}));
  await runtime.workflows.update(workflow, reportingTo(workflow, { a: fail("no") }), { publish: true });
  await runtime.finish(workflow);
  expect(await reportsOf(runtime, workflow)).toHaveLength(2);
});

test("nor does the chain go on through a child of the handler", async () => {
  const runtime = await world.open();
  const handler = await runtime.publish(chain({}));
  const failing = await runtime.publish(reportingTo(handler, { a: fail("no") }));
  const again = node("subworkflow", { workflowId: failing.id, input: null });
  await runtime.workflows.update(handler, chain({ again }), { publish: true });
  await runtime.finish(failing);
  await sleep(100);
  expect(await reportsOf(runtime, handler)).toHaveLength(1);
});

test("another tenant's workflow is not started, and the log says so", async () => {
  const runtime = await world.open();
  const foreign = await runtime.publish(chain({}), "other");
  await runtime.run(reportingTo(foreign, { a: fail("no") }));
  expect(await reportsOf(runtime, foreign)).toEqual([]);
  expect(runtime.logged).toEqual([expect.stringContaining("settings.onFailure was refused")]);
});

test.each(FAULTS)("it is started once after $name at any statement", async (fault) => {
  const statements = await atEveryStatement(world, fault, async (first) => {
    const handler = await first.publish(chain({}));
    const workflow = await first.publish(reportingTo(handler, { a: fail("no") }));
    const request = { idempotencyKey: "once" };
    return {
      act: () => first.start(workflow, request),
      async check(runtime) {
        await runtime.reaches(await runtime.start(workflow, request), "FAILED");
        expect(await reportsOf(runtime, handler)).toHaveLength(1);
      },
    };
  });
  expect(statements).toBeGreaterThan(5);
});
