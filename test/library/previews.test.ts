import { afterAll, expect, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { chain } from "../support/graph.js";
import { newHome } from "../support/server-process.js";

const { data, env } = await newHome();
const { workflows, executions, previews, close } = await createStepgraph({ data, databaseUrl: env.DATABASE_URL });
afterAll(() => close({ graceMs: 0 }));

test("a host tries an expression and lists names, and its changes to a value reach no later preview", async () => {
  const workflow = await workflows.save(chain({}) as unknown as WorkflowDocument, { publish: true });
  const { id } = await executions.start(workflow.id, { input: { list: [1] }, waitMs: Infinity });
  const evaluate = () => previews.evaluate(id, "{{ start.list }}", { nodeId: "end" });
  ((await evaluate()).value as number[]).push(2);
  expect(await evaluate()).toEqual({ value: [1], error: null, iteration: [] });
  expect((await previews.scope(id, { nodeId: "end", path: ["start"] })).names).toMatchObject([
    { expression: "start.list", shape: { type: "list", size: 1 } },
  ]);
  await expect(previews.scope(id, { node: "end" } as never)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});
