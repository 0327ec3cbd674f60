import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { chain, fail, looping, node, set } from "../support/graph.js";

const world = useApi();

test("a partial run is forecast, and shows the earlier results of what it left out", async () => {
  const { api } = world;
  const workflowId = await api.create(chain({ a: set(1), b: set(2) }));
  const { id } = await api.run(workflowId);
  const course = `workflowId: "${workflowId}", destinationNodeId: "a", reuseExecutionId: "${id}"`;
  expect(
    await api.ask(`{ forecastExecution(${course}, input: null) { isComplete nodes { outcome reason } } }`),
  ).toEqual({
    isComplete: true,
    nodes: [
      { outcome: "REUSED", reason: null },
      { outcome: "RUN", reason: "DESTINATION" },
      { outcome: "OUTSIDE", reason: null },
      { outcome: "OUTSIDE", reason: null },
    ],
  });
  const selection = "earlierResults(first: 1) { nodes { nodeRun { nodeId output } execution { id } configChanged } }";
  const partial = await api.ask(`mutation { startExecution(input: { ${course}, mode: MANUAL }) { ${selection} } }`);
  expect(partial.earlierResults.nodes).toEqual([
    { nodeRun: { nodeId: "b", output: 2 }, execution: { id }, configChanged: false },
  ]);
});

test("a retry is forecast round by round", async () => {
  const { api } = world;
  const { id } = await api.run(
    await api.create(looping(node("for_each", { items: [1, 2], onItemError: "null" }), { no: fail("No.") })),
  );
  const selection = "existingRetry { id } nodes { nodeId rounds counts { outcome count } }";
  const { nodes, existingRetry } = await api.ask(`{ forecastRetry(executionId: "${id}") { ${selection} } }`);
  expect(nodes[2]).toEqual({ nodeId: "no", rounds: [[0], [1]], counts: [{ outcome: "RUN", count: 2 }] });
  expect(existingRetry).toBeNull();
  await expect(api.ask(`{ forecastRetry(executionId: "${id}", version: 2) { version } }`)).rejects.toMatchObject({
    code: "NOT_FOUND",
  });
});
