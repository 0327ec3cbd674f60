import { afterAll, expect, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { ask, chain, fail, graph, inside, node, when } from "../support/graph.js";
import { collect } from "../support/runtime.js";
import { newHome } from "../support/server-process.js";

const { data, env } = await newHome();
const stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL });
const { workflows, executions } = stepgraph;
afterAll(() => stepgraph.close({ graceMs: 0 }));

const publish = async (document: unknown) => (await workflows.save(document as WorkflowDocument, { publish: true })).id;
const run = (workflowId: string, input?: unknown) => executions.start(workflowId, { input, waitMs: Infinity });

test("a failed run is found, narrowed to its round, and compared with a good one", async () => {
  const body = inside("loop", { ok: when("$item > 0"), no: fail("No.") });
  const loop = node("for_each", { items: "{{ start }}", output: null });
  const workflowId = await publish(graph({ loop, ...body }, "start > loop > end", "ok.false > no"));
  const [good, bad] = [await run(workflowId, [1, 2]), await run(workflowId, [1, -2])];

  const filter = { workflowId, version: 1, failedNodeId: "no", startedAfter: good.startedAt };
  expect(await collect(executions.list(filter))).toEqual([bad]);
  expect(await collect(executions.nodeRuns(bad.id, { status: ["FAILED"], iteration: [1] }))).toMatchObject([
    { nodeId: "no", origin: "EXECUTED" },
  ]);

  const { differences, nodeRuns } = await executions.compare(good.id, bad.id);
  expect(differences.map(({ aspect }) => aspect)).toEqual(["STATUS", "INPUT", "OUTPUT", "ERROR"]);
  const [first] = await collect(nodeRuns);
  expect(first).toMatchObject({
    nodeId: "start",
    difference: { path: [1], left: 2, right: -2 },
    right: { output: [1, -2] },
  });
});

test("an execution leads to its children", async () => {
  const parent = await run(
    await publish(chain({ child: node("subworkflow", { workflowId: await publish(chain({})) }) })),
  );
  expect(await collect(executions.children(parent.id))).toMatchObject([{ parentId: parent.id, basis: null }]);
  expect(await collect(executions.retries(parent.id))).toEqual([]);
  await expect(collect(executions.children("nope"))).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a time that is none is refused by name", async () => {
  await expect(collect(executions.list({ startedAfter: new Date("?") }))).rejects.toThrow("startedAfter");
  await expect(collect(executions.list({ startedBefore: "yesterday" }))).rejects.toThrow("startedBefore");
});

test("a labelled run and its question are followed, and found", async () => {
  const labels = { ticket: "42" };
  const changes = executions.changes({ labels })[Symbol.asyncIterator]();
  expect((await changes.next()).value).toEqual({ kind: "LIVE" });
  const workflowId = await publish(chain({ q: ask("Refund?") }));
  await run(workflowId);
  const { id } = await executions.start(workflowId, { labels, waitMs: Infinity });

  const { kind, question, execution } = (await changes.next()).value;
  await changes.return?.();
  expect([kind, execution.id, execution.labels]).toEqual(["QUESTION", id, labels]);
  expect(await collect(stepgraph.questions.list({ labels }))).toEqual([question]);
  expect(await collect(executions.list({ labels }))).toEqual([execution]);
});
