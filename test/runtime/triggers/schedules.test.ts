import { expect, it } from "vitest";
import type { Ref } from "../../../src/store/ids.js";
import { assign, chain, end, node, wait } from "../../support/graph.js";
import { eventually, type TestRuntime, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();

const YEARLY = "0 0 1 1 *";
const scheduled = (trigger: object, nodes = {}) =>
  chain({ start: node("start", { triggers: [{ type: "schedule", cron: YEARLY, ...trigger }] }), ...nodes });

async function open() {
  const runtime = await world.open();
  await runtime.recover();
  return runtime;
}

const runsOf = async ({ executions }: TestRuntime, { tenant, id }: Ref) =>
  (await executions.list(tenant, { workflowId: id })).edges.map(({ node }) => node).reverse();
const setTick = (at: string) => world.query(`update stepgraph.schedules set next_at = '${at}'`);

/** Makes a tick of the past due, and waits until the schedule has moved on from it. */
async function tick(at: string, workflow: Ref, ...runtimes: TestRuntime[]) {
  await setTick(at);
  for (const { triggers } of runtimes) triggers.schedules.nudge();
  await eventually(async () => {
    const [{ nextAt }] = await runtimes[0].triggers.schedules.listOf(workflow);
    expect(Number(nextAt)).toBeGreaterThan(Date.now());
  });
}

it("three instances start one run for each tick, with its input and trigger", async () => {
  const runtimes = await Promise.all([open(), open(), open()]);
  const [first] = runtimes;
  const trigger = {
    cron: "* * * * * *",
    timezone: "Europe/Berlin",
    overlap: true,
    input: { at: "{{ $trigger.scheduledAt }}" },
  };
  const workflow = await first.publish(
    scheduled(trigger, { end: end({ at: "{{ start.at }}", by: "{{ $trigger.type }}" }) }),
  );
  for (const { triggers } of runtimes) triggers.schedules.nudge();
  await eventually(async () => expect((await runsOf(first, workflow)).length).toBeGreaterThan(1));
  await first.workflows.unpublish(workflow);

  const outputs = await Promise.all((await runsOf(first, workflow)).map((run) => first.history.output(run)));
  expect(outputs[0]).toEqual({ at: expect.stringMatching(/\.000Z$/), by: "schedule" });
  expect(new Set(outputs.map((output) => JSON.stringify(output))).size).toBe(outputs.length);
  expect(runtimes.flatMap(({ logged }) => logged)).toEqual([]);
});

it("ticks missed while down become one run, even if the same timing is published before the start", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(scheduled({}));
  await setTick("2020-01-01T00:00Z");
  await runtime.workflows.update(workflow, scheduled({ input: "new" }), { publish: true });
  await runtime.recover();
  await eventually(async () =>
    expect((await runtime.triggers.schedules.listOf(workflow))[0].lastExecutionId).not.toBeNull(),
  );
  const [run, ...others] = await runsOf(runtime, workflow);
  expect([await runtime.history.output(run), others]).toEqual(["new", []]);
  expect(await runtime.history.trigger(run)).toMatchObject({ scheduledAt: "2020-01-01T00:00:00.000Z" });
  expect(Number((await runtime.triggers.schedules.listOf(workflow))[0].nextAt)).toBeGreaterThan(Date.now());
});

it("a crash between a tick's start and the schedule's move starts no second run", async () => {
  const runtime = await open();
  const workflow = await runtime.publish(scheduled({}));
  await tick("2020-01-01T00:00Z", workflow, runtime);
  await runtime.close();
  await world.query("update stepgraph.schedules set last_execution_id = null");
  const next = await open();
  await tick("2020-01-01T00:00Z", workflow, next);
  const runs = await runsOf(next, workflow);
  expect(runs).toHaveLength(1);
  expect(await next.triggers.schedules.listOf(workflow)).toMatchObject([{ lastExecutionId: runs[0].id }]);
});

it.each([
  [false, 1],
  [true, 2],
])("with overlap %s, two ticks during one run make %i runs", async (overlap, count) => {
  const runtime = await open();
  const workflow = await runtime.publish(scheduled({ overlap }, { nap: wait(3_600_000) }));
  await tick("2020-01-01T00:00Z", workflow, runtime);
  await tick("2021-01-01T00:00Z", workflow, runtime);
  const runs = await runsOf(runtime, workflow);
  expect(runs).toHaveLength(count);
  await runtime.executions.stop(runs[0]);
  await tick("2022-01-01T00:00Z", workflow, runtime);
  expect(await runsOf(runtime, workflow)).toHaveLength(count + 1);
});

it("a schedule that names a conversation keeps its watermark", async () => {
  const runtime = await open();
  const nodes = { count: assign({ name: "seen", operation: "add", value: 1 }), end: end("{{ $vars.seen }}") };
  const document = scheduled({ conversationId: "nightly" }, nodes);
  const workflow = await runtime.publish({ ...document, variables: { seen: 0 }, conversationVariables: ["seen"] });
  for (const [index, year] of [2020, 2021].entries()) {
    await tick(`${year}-01-01T00:00Z`, workflow, runtime);
    const run = await runtime.reaches((await runsOf(runtime, workflow))[index], "SUCCEEDED");
    expect(await runtime.history.output(run)).toBe(index + 1);
  }
});

it("publishing replaces a schedule, a draft leaves it, and unpublishing removes it", async () => {
  const { workflows, triggers, publish, start } = await world.open();
  const workflow = await publish(scheduled({}));
  const stored = async () =>
    (await triggers.schedules.listOf(workflow)).map(({ cron, nextAt }) => [cron, nextAt?.getUTCMonth()]);
  await workflows.update(workflow, scheduled({ cron: "0 0 1 7 *" }));
  expect(await stored()).toEqual([[YEARLY, 0]]);
  await workflows.publish(workflow);
  expect(await stored()).toEqual([["0 0 1 7 *", 6]]);
  await workflows.update(workflow, chain({}), { publish: true });
  expect(await stored()).toEqual([]);
  await workflows.publish(workflow, 1);
  expect(await stored()).toEqual([[YEARLY, 0]]);
  await workflows.unpublish(workflow);
  expect(await stored()).toEqual([]);
  await expect(start(workflow)).rejects.toMatchObject({ code: "CONFLICT" });
});

it("a tick whose run is refused is logged and passed over", async () => {
  const runtime = await open();
  const workflow = await runtime.publish(scheduled({ input: "{{ $trigger.missing }}" }));
  await tick("2020-01-01T00:00Z", workflow, runtime);
  expect(await runsOf(runtime, workflow)).toEqual([]);
  expect(runtime.logged[0]).toMatch(/refused.*expression.undefined/);
});
