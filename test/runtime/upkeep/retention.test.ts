import { expect, test } from "vitest";
import { ask, chain, fail } from "../../support/graph.js";
import { eventually, skipTime, useRuntimes, PATIENCE_MS as waitMs } from "../../support/runtime.js";

const world = useRuntimes();
const DAY_MS = 86_400_000;
const stored = async () =>
  (await world.query("select id::text from stepgraph.executions order by id")).map(({ id }) => id);

// Ids never go back in time, so the test that skips the least comes first.
test("a chain of partial runs goes in one pass", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(chain({}));
  let reuseExecutionId: string | undefined;
  for (let count = 0; count < 3; count++) {
    reuseExecutionId = (await runtime.start(workflow, { mode: "MANUAL", reuseExecutionId, waitMs })).id;
  }
  skipTime(2 * DAY_MS);
  await (await world.open({ keepSucceededDays: 1 })).recover();
  await eventually(async () => expect(await stored()).toEqual([]));
});

test("runs go by their outcome and the age of their end, in every tenant, unless something needs them", async () => {
  skipTime(3 * DAY_MS);
  const runtime = await world.open();
  const fine = await runtime.publish(chain({}), "acme");
  const failing = await runtime.publish(chain({ no: fail("no") }));
  const asking = await runtime.publish(chain({ ask: ask("Go?") }));
  await Promise.all(Array.from({ length: 210 }, () => runtime.finish(fine)));
  const failed = await runtime.finish(failing);
  const basis = await runtime.finish(failing);
  await runtime.workflows.update(failing, chain({ no: ask("Go?") }));
  const retry = await runtime.executions.retry(basis, { version: 2, waitMs });
  const late = await runtime.start(asking, { waitMs });

  skipTime(8 * DAY_MS);
  const young = await runtime.finish(fine);
  const pruning = await world.open({ keepSucceededDays: 7, keepFailedDays: 30 });
  await pruning.recover();
  await eventually(async () => expect(await stored()).toEqual([failed, basis, retry, late, young].map(({ id }) => id)));
  await pruning.close();

  skipTime(23 * DAY_MS);
  await runtime.executions.stop(late);
  await (await world.open({ keepFailedDays: 30 })).recover();
  const kept = [basis, retry, late, young].map(({ id }) => id);
  await eventually(async () => {
    const journals = await world.query("select distinct execution_id::text as id from stepgraph.journal order by 1");
    expect(journals.map(({ id }) => id)).toEqual(kept);
  });
  expect(await stored()).toEqual(kept);
  expect(pruning.logged).toEqual([]);
});
