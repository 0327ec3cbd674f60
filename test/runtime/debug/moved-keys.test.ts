import { expect, test } from "vitest";
import { chain, end, node } from "../../support/graph.js";
import { useRuntimes } from "../../support/runtime.js";
import { manual, origins } from "./debugging.js";

const world = useRuntimes();

test("a child's result is reused only while its key names the same workflow", async () => {
  const runtime = await world.open();
  const [old, next] = await Promise.all(["old", "new"].map((text) => runtime.publish(chain({ end: end(text) }))));
  await runtime.workflows.setKey(old, "child");
  const parent = await runtime.publish(chain({ child: node("subworkflow", { workflowId: "child" }) }));
  const first = await manual(runtime, parent);
  expect((await origins(runtime, await manual(runtime, parent, { reuseExecutionId: first.id }))).child).toBe("REUSED");

  await runtime.workflows.setKey(old, null);
  await runtime.workflows.setKey(next, "child");
  expect(await runtime.outputOf(await manual(runtime, parent, { reuseExecutionId: first.id }))).toBe("new");
});
