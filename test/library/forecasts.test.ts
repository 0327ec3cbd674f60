import { afterAll, expect, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { chain, set } from "../support/graph.js";
import { collect } from "../support/runtime.js";
import { newHome } from "../support/server-process.js";

const { data, env } = await newHome();
const { workflows, executions, forecasts, close } = await createStepgraph({ data, databaseUrl: env.DATABASE_URL });
afterAll(() => close({ graceMs: 0 }));

test("a host forecasts a partial run and a retry, and reads the results that were left out", async () => {
  const workflow = await workflows.save(chain({ a: set(1) }) as unknown as WorkflowDocument, { publish: true });
  const { id } = await executions.start(workflow.id, { input: 1, waitMs: Infinity });
  const course = { destinationNodeId: "a", reuseExecutionId: id };
  expect((await forecasts.start(workflow.id, course)).nodes.map(({ outcome }) => outcome)).toEqual([
    "REUSED",
    "RUN",
    "OUTSIDE",
  ]);
  expect((await forecasts.retry(id)).nodes.map(({ outcome }) => outcome)).toEqual(["REUSED", "REUSED", "REUSED"]);
  await expect(forecasts.start(workflow.id, { destination: "a" } as never)).rejects.toMatchObject({
    code: "BAD_USER_INPUT",
  });

  const partial = await executions.start(workflow.id, { ...course, mode: "MANUAL", waitMs: Infinity });
  expect(await collect(forecasts.earlierResults(partial.id))).toMatchObject([
    { nodeRun: { nodeId: "end", output: 1 }, executionId: id },
  ]);
});
