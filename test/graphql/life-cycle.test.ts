import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { ask, chain, end, fail, node } from "../support/graph.js";
import { PATIENCE_MS as waitMs } from "../support/runtime.js";

const world = useApi();
const TRIGGERS = [{ type: "webhook" }, { type: "schedule", cron: "0 3 1 1 *" }];
const LIVE = "published { number } webhookUrl schedules { cron }";

const act = (field: string, id: string, selection = "") =>
  world.api.ask(`mutation($id: ID!) { ${field}(id: $id) ${selection && `{ ${selection} }`} }`, { id });
const read = (field: string, id: string, selection: string) =>
  world.api.ask(`query($id: ID!) { ${field}(id: $id) { ${selection} } }`, { id });
const startWith = (input: object) => world.api.mutate("startExecution", { ...input, waitMs }, "id output");
const update = (id: string, document: object) =>
  world.api.mutate("updateWorkflow", { id, document, publish: true }, "workflow { id }");
const call = async (path: string) => (await fetch(world.api.origin + path, { method: "POST" })).status;

test("a chosen version runs, but in PRODUCTION only while the workflow is published", async () => {
  const workflowId = await world.api.create(chain({ end: end("one") }));
  await update(workflowId, chain({ end: end("two") }));
  expect((await startWith({ workflowId, version: 1 })).output).toBe("one");
  expect((await startWith({ workflowId, version: null })).output).toBe("two");
  for (const version of [0, 3])
    await expect(startWith({ workflowId, version })).rejects.toMatchObject({ code: "NOT_FOUND" });

  await act("unpublishWorkflow", workflowId, "id");
  await expect(startWith({ workflowId, version: 1 })).rejects.toMatchObject({ code: "CONFLICT" });
  expect((await startWith({ workflowId, version: 1, mode: "MANUAL" })).output).toBe("one");
});

test("publishing an older version brings its triggers back, under the same URL", async () => {
  const id = await world.api.create(chain({ start: node("start", { triggers: TRIGGERS }), end: end("one") }));
  const live = await read("workflow", id, LIVE);
  await update(id, chain({ end: end("two") }));
  expect(await call(live.webhookUrl)).toBe(404);

  await world.api.mutate("publishWorkflow", { id, version: 1 }, "workflow { id }");
  expect(await read("workflow", id, LIVE)).toEqual(live);
  expect(await call(live.webhookUrl)).toBe(200);
  expect((await startWith({ workflowId: id })).output).toBe("one");
});

test("an archived workflow takes nothing new, lets its runs end, and comes back as it was", async () => {
  const { api } = world;
  const document = chain({ start: node("start", { triggers: TRIGGERS }), ask: ask("Go?") });
  const id = await api.create(document);
  const live = await read("workflow", id, LIVE);
  const other = await world.serve();
  const waiting = await other.run(id, null, "id interactions { id }");
  expect(await call(live.webhookUrl)).toBe(202);
  const listed = async () => (await api.ask("{ workflows { nodes { id } } }")).nodes;

  const archived = await act("archiveWorkflow", id, `archivedAt ${LIVE}`);
  expect(archived).toEqual({ archivedAt: expect.any(String), published: null, webhookUrl: null, schedules: [] });
  expect(await act("archiveWorkflow", id, `archivedAt ${LIVE}`)).toEqual(archived);
  expect(await listed()).not.toContainEqual({ id });
  expect((await api.ask("{ workflows(archived: true) { nodes { id } } }")).nodes).toEqual([{ id }]);
  expect(await call(live.webhookUrl)).toBe(404);
  for (const refused of [
    () => other.run(id),
    () => startWith({ workflowId: id, mode: "MANUAL" }),
    () => api.mutate("startDebugSession", { workflowId: id }, "id"),
    () => api.mutate("publishWorkflow", { id }, "workflow { id }"),
    () => update(id, document),
  ]) {
    await expect(refused()).rejects.toMatchObject({ code: "CONFLICT", message: expect.stringContaining("archived") });
  }
  const answer = {
    executionId: waiting.id,
    interactionId: waiting.interactions[0].id,
    answer: { value: "yes" },
    waitMs,
  };
  expect(await other.mutate("resumeExecution", answer, "status")).toEqual({ status: "SUCCEEDED" });

  expect(await act("unarchiveWorkflow", id, `archivedAt ${LIVE}`)).toEqual({ archivedAt: null, ...live });
  expect(await listed()).toContainEqual({ id });
  expect(await call(live.webhookUrl)).toBe(202);
});

test("loading a changed file leaves an archived workflow as it is", async () => {
  const { workflows } = world.api.runtime;
  const { workflow } = await workflows.load("default", "file", chain({}));
  const archived = await workflows.archive(workflow ?? expect.fail());
  expect((await workflows.load("default", "file", chain({ end: end(2) }))).workflow).toEqual(archived);
});

test("links to a deleted execution or workflow read as null", async () => {
  const { api } = world;
  const inner = await api.create(chain({}));
  const outer = await api.create(chain({ sub: node("subworkflow", { workflowId: inner }), no: fail("no") }));
  const failed = await api.run(outer, null, "id children { nodes { id } }");
  const retry = await api.mutate("retryExecution", { executionId: failed.id, waitMs }, "id");

  expect(await act("deleteExecution", failed.id)).toBe(failed.id);
  expect(await read("execution", failed.id, "id")).toBeNull();
  expect(await read("execution", failed.children.nodes[0].id, "parent { id }")).toEqual({ parent: null });
  const links = "retryOf { id } basis { execution { id } } earlierResults { nodes { configChanged } }";
  expect(await read("execution", retry.id, links)).toEqual({
    retryOf: null,
    basis: { execution: null },
    earlierResults: { nodes: [] },
  });

  expect(await act("deleteWorkflow", outer)).toBe(outer);
  expect(await read("workflow", outer, "id")).toBeNull();
  expect(await read("execution", retry.id, "id")).toBeNull();
  await expect(act("deleteWorkflow", "nonsense")).rejects.toMatchObject({ code: "NOT_FOUND" });
});
