import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { ask, chain, end } from "../support/graph.js";
import { type Client, outcomeOf, withKey } from "../support/keys.js";

const world = useApi();
const FIELDS = "id at action outcome errorCode actor keyName target detail";
const trail = async (client: Client, filter = "first: 100") =>
  (await client.ask(`{ auditEntries(${filter}) { nodes { ${FIELDS} } } }`)).nodes;
const lines = (entries: Record<string, string>[]) =>
  entries.map(({ action, outcome, errorCode, target, detail }) =>
    [action, outcome, errorCode, target, detail].filter(Boolean).join(" "),
  );

test("the trail lists who did what, holds no values, and outlives what it names", async () => {
  const ops = await withKey(world.api, undefined, { tenant: "acme", name: "ops" });
  const act = (text: string) => outcomeOf(ops, `mutation { ${text} }`);
  const id = await ops.create(chain({ q: ask("?"), end: end(1) }));
  const first = await ops.run(id, null, "id interactions { id }");
  const second = await ops.run(id, null, "id");
  const question = first.interactions[0].id;
  const answer = { executionId: first.id, interactionId: question, answer: { value: "hunter2" }, waitMs: 10_000 };
  await ops.mutate("resumeExecution", answer, "id");
  await ops.mutate("resumeExecution", answer, "id").catch(() => {});
  await act(`stopExecution(id: "${first.id}") { id }`);
  await act(`deleteWorkflow(id: "${id}")`);
  await act(`stopExecution(id: "${second.id}") { id }`);
  await act(`setWorkflowKey(id: "${id}", key: "w") { id }`);
  await act('pinNodeData(input: { workflowId: "w", nodeId: "q", output: { value: "hunter2" } }) { id }');
  await act('unpinNodeData(workflowId: "w", nodeId: "q") { id }');
  for (const verb of ["archive", "unarchive", "unpublish"]) await act(`${verb}Workflow(id: "w") { id }`);
  await act('publishWorkflow(input: { id: "w" }) { __typename }');
  await act('updateWorkflow(input: { id: "w", document: {}, publish: true }) { __typename }');
  await act(`deleteExecution(id: "${second.id}")`);
  await act('deleteWorkflow(id: "w")');
  await act('setSecret(name: "TOKEN", value: "hunter2-hunter2")');
  await act('a: deleteSecret(name: "TOKEN") b: deleteSecret(name: "TOKEN")');
  const key = await withKey(ops, ["READ"], { name: "ci" });
  expect(await outcomeOf(key, "{ auditEntries { nodes { id } } }")).toBe("FORBIDDEN");
  await act(`revokeApiKey(id: "${key.id}")`);

  const entries = await trail(ops);
  expect(lines(entries).reverse()).toEqual([
    `PUBLISH_WORKFLOW DONE ${id} 1`,
    `ANSWER_QUESTION DONE ${first.id} ${question}`,
    `ANSWER_QUESTION REFUSED CONFLICT ${first.id} ${question}`,
    `STOP_EXECUTION UNCHANGED ${first.id}`,
    `DELETE_WORKFLOW REFUSED CONFLICT ${id}`,
    `STOP_EXECUTION DONE ${second.id}`,
    `SET_WORKFLOW_KEY DONE ${id} w`,
    `PIN_NODE DONE ${id} q`,
    `UNPIN_NODE DONE ${id} q`,
    `ARCHIVE_WORKFLOW DONE ${id}`,
    `UNARCHIVE_WORKFLOW DONE ${id} 1`,
    `UNPUBLISH_WORKFLOW DONE ${id}`,
    `PUBLISH_WORKFLOW DONE ${id} 1`,
    `PUBLISH_WORKFLOW REFUSED BAD_USER_INPUT ${id}`,
    `DELETE_EXECUTION DONE ${second.id}`,
    `DELETE_WORKFLOW DONE ${id}`,
    "SET_SECRET DONE TOKEN",
    "DELETE_SECRET DONE TOKEN",
    "DELETE_SECRET UNCHANGED TOKEN",
    `CREATE_API_KEY DONE ${key.id} acme/ci`,
    `REVOKE_API_KEY DONE ${key.id}`,
  ]);
  for (const entry of entries) expect(entry).toMatchObject({ actor: `key:${ops.id}`, keyName: "ops" });
  expect(JSON.stringify(entries)).not.toContain("hunter2");

  expect(lines(await trail(ops, 'target: "TOKEN", outcome: DONE, action: DELETE_SECRET'))).toEqual([
    "DELETE_SECRET DONE TOKEN",
  ]);
  expect(await trail(ops, 'actor: "key:first"')).toEqual([]);
  const { at } = entries[9];
  expect(await trail(ops, `since: "${at}"`)).toEqual(entries.filter((entry) => entry.at >= at));
  expect(await trail(ops, `until: "${at}"`)).toEqual(entries.filter((entry) => entry.at < at));
  const { pageInfo } = await ops.ask("{ auditEntries(first: 5) { pageInfo { endCursor } } }");
  expect(await trail(ops, `after: "${pageInfo.endCursor}"`)).toEqual(entries.slice(5));
});

test("a name that no column could hold is refused as ever, and listed", async () => {
  const client = await withKey(world.api, undefined, { tenant: "odd" });
  const id = `\0${"x".repeat(10_000)}`;
  const archiving = client.ask("mutation($id: ID!) { archiveWorkflow(id: $id) { id } }", { id });
  await expect(archiving).rejects.toMatchObject({ code: "NOT_FOUND" });
  expect(await trail(client)).toMatchObject([{ outcome: "REFUSED", target: `\ufffd${"x".repeat(299)}` }]);
  expect(await outcomeOf(client, '{ auditEntries(since: "May") { nodes { id } } }')).toBe("BAD_USER_INPUT");
});
