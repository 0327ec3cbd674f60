import { expect, test } from "vitest";
import { sql } from "../../../src/store/drizzle.js";
import { gate } from "../../support/database-tap.js";
import { ask, chain, end, fail, node, post, set } from "../../support/graph.js";
import { eventually, PATIENCE_MS, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
const CONFLICT = (message: string) => ({ code: "CONFLICT", message: expect.stringContaining(message) });
const count = async (table: string) => (await world.query(`select 1 from stepgraph.${table}`)).length;
const waitMs = PATIENCE_MS;

test("a deleted execution leaves no row, its neighbour stays whole, and its key starts a new run", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ end: end("{{ start }}") }));
  const request = { input: "private ".repeat(500), idempotencyKey: "once", conversationId: "chat", waitMs };
  const doomed = await runtime.start(workflow, request);
  const kept = await runtime.finish(workflow, "kept ".repeat(500));
  await world.query(`insert into stepgraph.telegram_marks (tenant, name, note) values
    ('default', 'question ${doomed.id}.2 17 0', ''), ('default', 'reply ${kept.id} 3 0', '')`);

  await expect(runtime.deletions.deleteExecution({ ...doomed, tenant: "other" })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
  await runtime.deletions.deleteExecution(doomed);

  expect(await world.dump()).not.toMatch(new RegExp(`${doomed.id}|private`));
  expect(await count("telegram_marks")).toBe(1);
  expect(await runtime.outputOf(kept)).toBe("kept ".repeat(500));
  await expect(runtime.deletions.deleteExecution(doomed)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect((await runtime.start(workflow, request)).id).not.toBe(doomed.id);
});

test("an unfinished run is kept, with its workflow, its ended child and that child's workflow", async () => {
  const runtime = await world.open();
  const { deletions } = runtime;
  const inner = await runtime.publish(chain({}));
  const outer = await runtime.publish(chain({ sub: node("subworkflow", { workflowId: inner.id }), ask: ask("Go?") }));
  const parent = await runtime.start(outer, { waitMs });
  const [child] = await runtime.executionsOf(inner);

  await expect(deletions.deleteExecution(parent)).rejects.toMatchObject(CONFLICT("has not ended"));
  await expect(deletions.deleteWorkflow(outer)).rejects.toMatchObject(CONFLICT(parent.id));
  await expect(deletions.deleteExecution(child)).rejects.toMatchObject(CONFLICT("is a sub-workflow"));
  await expect(deletions.deleteWorkflow(inner)).rejects.toMatchObject(CONFLICT("is a sub-workflow"));
  expect((await runtime.finish(inner)).status).toBe("SUCCEEDED");

  await runtime.executions.stop(parent);
  await deletions.deleteWorkflow(outer);
  expect((await runtime.executions.get(child)).status).toBe("SUCCEEDED");
});

test("an execution stays until its follow-up is done", async () => {
  const runtime = await world.open();
  const run = await runtime.run(chain({}));
  await world.query("update stepgraph.executions set wake_at = now() + interval '1 hour'");
  await expect(runtime.deletions.deleteExecution(run)).rejects.toMatchObject(CONFLICT("what follows its end"));
});

test("an unfinished retry keeps all its bases, and an ended one can't be retried without them", async () => {
  const runtime = await world.open();
  const { deletions, executions } = runtime;
  const workflow = await runtime.publish(chain({ a: set({ n: 1 }), b: fail("no") }));
  const first = await runtime.finish(workflow);
  const second = await executions.retry(first, { waitMs });
  await runtime.workflows.update(workflow, chain({ a: set({ n: 1 }), b: ask("Go?") }), { publish: true });
  const third = await executions.retry(second, { version: 2, waitMs });

  for (const basis of [first, second]) {
    await expect(deletions.deleteExecution(basis)).rejects.toMatchObject(CONFLICT("is the basis"));
  }
  await executions.stop(third);
  await deletions.deleteExecution(first);

  expect(await runtime.fates(second)).toMatchObject({ a: "SUCCEEDED", b: "FAILED" });
  await expect(executions.retry(third)).rejects.toMatchObject(CONFLICT(`builds on ${first.id}`));
});

test("a session goes with its execution, and keeps the run that it replays until then", async () => {
  const runtime = await world.open();
  const run = await runtime.run(chain({}));
  const session = await runtime.debugSessions.start("default", {
    workflowId: run.workflowId,
    replayExecutionId: run.id,
  });
  await runtime.debugSessions.stop(session);
  await expect(runtime.deletions.deleteExecution(run)).rejects.toMatchObject(CONFLICT("is the basis"));

  await runtime.deletions.deleteExecution(session.execution);
  await runtime.deletions.deleteExecution(run);
  expect(await runtime.debugSessions.find(session)).toBeUndefined();
  expect(await count("journal")).toBe(0);
});

test("a deleted workflow leaves no row, frees its key, and starts on no instance that had it in memory", async () => {
  const [runtime, other] = [await world.open(), await world.open()];
  const empty = await world.dump();
  const triggers = [{ type: "schedule", cron: "0 3 1 1 *" }, { type: "webhook" }];
  const document = chain({ start: node("start", { triggers }), a: set({ n: 1 }) });
  const workflow = (await runtime.workflows.load("default", "orders", document)).workflow ?? expect.fail();
  await other.executions.start("default", { workflowId: "orders", conversationId: "chat", waitMs });
  await Promise.all(Array.from({ length: 210 }, () => other.finish(workflow)));
  await runtime.debugSessions.stop(await runtime.debugSessions.start("default", { workflowId: workflow.id }));
  await runtime.triggers.webhookTests.open("default", { workflowId: workflow.id });

  await expect(runtime.deletions.deleteWorkflow({ ...workflow, tenant: "other" })).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
  await runtime.deletions.deleteWorkflow(workflow);

  await eventually(async () => expect(await world.dump()).toBe(empty));
  await expect(other.start(workflow)).rejects.toMatchObject({ code: "NOT_FOUND" });
  const again = await runtime.workflows.load("default", "orders", document);
  expect((await other.executions.start("default", { workflowId: "orders" })).workflowId).toBe(again.workflow?.id);
});

test("a start or a retry whose first commit comes after the deletion is refused", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({ no: fail("no") }));
  const failed = await runtime.finish(workflow);
  await runtime.workflows.update(workflow, chain({ call: post(world.mock.url("/call")) }), { publish: true });

  for (const [begin, remove] of [
    [() => runtime.executions.retry(failed, { version: 2 }), () => runtime.deletions.deleteExecution(failed)],
    [() => runtime.start(workflow), () => runtime.deletions.deleteWorkflow(workflow)],
  ]) {
    const held = runtime.tap.holdNextCommit();
    const refused = expect(begin()).rejects.toMatchObject({ code: "NOT_FOUND" });
    await held.reached;
    await remove();
    held.release();
    await refused;
  }
  expect(await count("executions")).toBe(0);
});

test.runIf(process.env.TEST_DATABASE_URL)(
  "a deletion waits for a first commit that is under way, and yields to it",
  async () => {
    const runtime = await world.open();
    const { id, workflowId } = await runtime.run(chain({}));
    const [written, mayCommit] = [gate(), gate()];
    const committing = world.database.orm.transaction(async (transaction) => {
      await transaction.execute(sql`
      insert into stepgraph.executions (id, workflow_id, started_at, version, epoch, position, last_seq, tenant, mode, status)
      select gen_random_uuid(), workflow_id, now(), 1, 1, 1, 1, tenant, mode, 'WAITING' from stepgraph.executions`);
      written.open();
      await mayCommit.opened;
    });
    await written.opened;
    const deleting = runtime.deletions.deleteWorkflow({ tenant: "default", id: workflowId });
    setTimeout(mayCommit.open, 200);

    await expect(deleting).rejects.toMatchObject(CONFLICT("has not ended"));
    await committing;
    expect(await runtime.executions.find({ tenant: "default", id })).toBeDefined();
  },
);

test("a crash at any statement leaves a workflow whole, or else the next start removes the rest", async () => {
  const runtime = await world.open();
  const outcomes = new Set<string>();
  for (let number = 1, isBroken = true; isBroken; number++) {
    const workflow = await runtime.publish(chain({ end: end("done") }));
    const run = await runtime.finish(workflow);
    const crashing = await world.open();
    const fault = crashing.tap.breakStatement(number, { isApplied: true, forGood: true });
    await crashing.deletions.deleteWorkflow(workflow).catch(() => {});
    isBroken = fault.isBroken;
    await crashing.close(0);

    if (await runtime.workflows.find(workflow)) {
      outcomes.add("whole");
      expect(await runtime.outputOf(run)).toBe("done");
      expect((await runtime.finish(workflow)).status).toBe("SUCCEEDED");
      await runtime.deletions.deleteWorkflow(workflow);
    } else {
      outcomes.add("gone");
      expect(await runtime.executions.find(run)).toBeUndefined();
      expect((await runtime.executions.list("default", {})).edges).toEqual([]);
      const next = await world.open();
      await next.recover();
      await eventually(async () => expect(await count("workflows")).toBe(0));
      await next.close(0);
    }
    expect(await Promise.all(["executions", "journal", "deleted_executions"].map(count))).toEqual([0, 0, 0]);
  }
  expect([...outcomes]).toEqual(["whole", "gone"]);
});

test("a long journal goes in statements of bounded size", async () => {
  const runtime = await world.open();
  const run = await runtime.run(chain({}));
  await world.query(`insert into stepgraph.journal (execution_id, last_seq, position, tenant, records)
    select '${run.id}', n, n, 'default', '[]' from generate_series(100, 1700) as n`);
  const sizes = [await count("journal")];
  runtime.tap.onStatement = async (send) => {
    const rows = await send();
    sizes.push(await count("journal"));
    return rows;
  };
  await runtime.deletions.deleteExecution(run);
  expect([...new Set(sizes)]).toEqual([1602, 1102, 602, 102, 0]);
});

test("an instance that still holds a deleted execution does not bring it back", async () => {
  const [stale, other] = [await world.open(), await world.open()];
  const workflow = await stale.publish(chain({ a: set({ n: 1 }) }));
  const session = await stale.debugSessions.start("default", { workflowId: workflow.id });
  await other.debugSessions.stop(session);
  await other.deletions.deleteExecution(session.execution);

  await expect(stale.debugSessions.step(session)).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await Promise.all(["executions", "journal"].map(count))).toEqual([0, 0]);
});
