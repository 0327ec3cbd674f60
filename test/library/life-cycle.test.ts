import { expect, onTestFinished, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { chain, end } from "../support/graph.js";
import { collect } from "../support/runtime.js";
import { newHome } from "../support/server-process.js";

const giving = (output: string) => chain({ end: end(output) }) as unknown as WorkflowDocument;

test("the library runs a chosen version, archives and deletes", async () => {
  const { data, env } = await newHome();
  const stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, keepSucceededDays: 30 });
  onTestFinished(() => stepgraph.close({ graceMs: 0 }));
  const { workflows, executions } = stepgraph;
  const { id } = await workflows.save(giving("one"), { publish: true });
  await workflows.save(giving("two"), { id, publish: true });
  const run = await executions.start(id, { version: 1, waitMs: Infinity });
  expect(run.output).toBe("one");

  await workflows.archive(id);
  expect(await collect(workflows.list())).toEqual([]);
  expect(await collect(workflows.list({ archived: true }))).toMatchObject([{ id, publishedVersion: null }]);
  expect((await workflows.unarchive(id)).publishedVersion).toBe(2);

  await executions.delete(run.id);
  expect(await executions.get(run.id)).toBeNull();
  await workflows.delete(id);
  expect(await workflows.get(id)).toBeNull();
});

test.each([0, 0.5, -1])("a retention of %d days is refused", async (keepFailedDays) => {
  await expect(createStepgraph({ keepFailedDays })).rejects.toThrow("options.keepFailedDays must be a whole number");
});
