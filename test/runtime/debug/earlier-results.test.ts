import { expect, test } from "vitest";
import type { Execution } from "../../../src/store/executions.js";
import { graph, inside, node, set } from "../../support/graph.js";
import { type TestRuntime, useRuntimes } from "../../support/runtime.js";
import { begin, manual } from "./debugging.js";

const world = useRuntimes();

const branches = (a: number, b: number) =>
  graph(
    { a: set(a), b: set(b), loop: node("for_each", { items: [5, 6] }), ...inside("loop", { c: set("{{ $item }}") }) },
    "start > a > end",
    "start > b > loop > end",
  );

async function shown({ earlierResults }: TestRuntime, execution: Execution, first = 100) {
  const all: Record<string, unknown[]> = {};
  for (let after: string | undefined, more = true; more; ) {
    const page = await earlierResults.list(execution, { first, after });
    for (const { nodeRun, execution: holder, configChanged } of page.edges.map(({ node }) => node)) {
      all[[nodeRun.nodeId, ...nodeRun.iteration].join(":")] = [await nodeRun.output(), holder.id, configChanged];
    }
    [after, more] = [page.edges.at(-1)?.cursor, page.hasNextPage];
  }
  return all;
}

test("what partial runs leave out stays visible, each result from the last execution that has it", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(branches(1, 1));
  const whole = await runtime.finish(workflow);
  await runtime.workflows.update(workflow, branches(2, 1));
  const toA = await manual(runtime, workflow, { destinationNodeId: "a", reuseExecutionId: whole.id });
  await runtime.workflows.update(workflow, branches(3, 2));
  const toB = await manual(runtime, workflow, { destinationNodeId: "b", reuseExecutionId: toA.id });

  for (const first of [1, 100]) {
    expect(await shown(runtime, toB, first)).toEqual({
      a: [2, toA.id, true],
      loop: [{ results: [5, 6], errors: [] }, whole.id, false],
      "c:1": [6, whole.id, false],
      end: [expect.anything(), whole.id, false],
    });
  }
  expect(await shown(runtime, whole)).toEqual({});
  expect(await shown(runtime, await manual(runtime, workflow, { reuseExecutionId: toB.id }))).toEqual({});

  const vantage = await runtime.previews.at(toB, { nodeId: "end" });
  expect(await vantage.evaluate("{{ [a, b, loop.results] }}")).toMatchObject({ value: [2, 2, [5, 6]] });
});

test("a session that begins at a node shows the results of what it passed over", async () => {
  const runtime = await world.open();
  const workflow = await runtime.publish(branches(1, 1));
  const { id } = await runtime.finish(workflow);
  const { execution } = await begin(runtime, workflow, { entryNodeId: "loop", replayExecutionId: id });
  expect(await shown(runtime, execution)).toMatchObject({ start: [null, id, false] });
});
