import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { ask, chain, fail, node } from "../support/graph.js";
import { withKey } from "../support/keys.js";
import { eventually, PATIENCE_MS } from "../support/runtime.js";

const world = useApi();

const start = (workflowId: string, labels: unknown, api: Pick<typeof world.api, "mutate"> = world.api) =>
  api.mutate("startExecution", { workflowId, labels, waitMs: PATIENCE_MS }, "id labels");

async function find(labels: unknown, api: Pick<typeof world.api, "ask"> = world.api): Promise<string[]> {
  const { nodes } = await api.ask("query($l: JSON) { executions(labels: $l) { nodes { id } } }", { l: labels });
  return nodes.map(({ id }: { id: string }) => id);
}

test("labels of any text are kept as given, and a filter needs all of its own, in its own tenant", async () => {
  const workflowId = await world.api.create(chain({}));
  const odd = JSON.parse('{"__proto__":"\\u0000\\u001f\\ud800","{a,\\"b}":"","票":"🎫","k":"v"}');
  const [a, b, none] = [await start(workflowId, odd), await start(workflowId, { k: "v" }), await start(workflowId, {})];
  const stored = await world.api.ask(`{ execution(id: "${a.id}") { labels } }`);
  expect([a.labels, stored.labels].map(Object.entries)).toEqual([Object.entries(odd), Object.entries(odd)]);
  expect(none.labels).toEqual({});

  expect(await find(odd)).toEqual([a.id]);
  expect(await find({ k: "v" })).toEqual([b.id, a.id]);
  expect(await find({ k: "v", 票: "🎫" })).toEqual([a.id]);
  const narrowed = `{ executions(workflowId: "${workflowId}", labels: { k: "v" }) { nodes { id } } }`;
  expect((await world.api.ask(narrowed)).nodes).toEqual([{ id: b.id }, { id: a.id }]);
  expect(await find({ k: "V" })).toEqual([]);
  expect(await find({ ...odd, k: "other" })).toEqual([]);
  expect(await find({ k: "v" }, await withKey(world.api, ["READ"], { tenant: "other" }))).toEqual([]);
});

test.each([
  [["a"], "BAD_USER_INPUT", "an object"],
  [{ ticket: 42 }, "BAD_USER_INPUT", '"ticket"'],
  [{ "": "a" }, "BAD_USER_INPUT", "empty"],
  [{ ["k".repeat(101)]: "a" }, "LIMIT_EXCEEDED", "100"],
  [{ k: "🎫".repeat(501) }, "LIMIT_EXCEEDED", "500"],
  [Object.fromEntries(Array.from({ length: 17 }, (_, n) => [n, ""])), "LIMIT_EXCEEDED", "16"],
])("bad labels are refused in a start and in a filter (%#)", async (labels, code, named) => {
  const refusal = { code, message: expect.stringContaining(named) };
  await expect(start(await world.api.create(chain({})), labels)).rejects.toMatchObject(refusal);
  await expect(find(labels)).rejects.toMatchObject(refusal);
});

test("a retry, a child and a failure's report inherit them, also after a wait", async () => {
  const { api } = world;
  const labels = { case: "🎫".repeat(500) };
  const child = node("subworkflow", { workflowId: await api.create(chain({ q: ask("Child?") })) });
  const parent = await start(await api.create(chain({ q: ask("Parent?"), child })), labels);
  const open = async () =>
    (await api.ask("query($labels: JSON) { interactions(labels: $labels) { nodes { id prompt } } }", { labels })).nodes;
  const [{ id: interactionId }] = await open();
  const answer = { executionId: parent.id, interactionId, answer: { value: 1 }, waitMs: PATIENCE_MS };
  expect(await api.mutate("resumeExecution", answer, "labels")).toEqual({ labels });
  await eventually(async () => expect(await open()).toMatchObject([{ prompt: "Child?" }]));

  const settings = { onFailure: await api.create(chain({})) };
  const failed = await start(await api.create({ ...chain({ no: fail("No.") }), settings }), { case: "failing" });
  await eventually(async () => expect(await find({ case: "failing" })).toHaveLength(2));
  expect(await api.mutate("retryExecution", { executionId: failed.id }, "labels")).toEqual({ labels: failed.labels });
});

test.each([
  ["executions", "id", ""],
  ["executions", "id", ', team: "a"'],
  ["interactions", "execution { id }", ', team: "a"'],
])("aliases of %s share one statement (%#)", async (field, selection, more) => {
  const { api } = world;
  const workflowId = await api.create(chain({ q: ask("?") }));
  const tickets = [0, 1, 2].map((n) => `${workflowId}/${n}`);
  const ids: string[] = [];
  for (const n of [0, 1, 1, 1]) ids.push((await start(workflowId, { ticket: tickets[n], team: "a" })).id);
  await start(workflowId, { ticket: more ? tickets[2] : "other", team: "b" });

  const lists = tickets.map(
    (ticket, n) => `t${n}: ${field}(first: 2, labels: { ticket: "${ticket}"${more} }) { nodes { ${selection} } }`,
  );
  world.statements.length = 0;
  const [{ data }] = await api.send("http", { query: `{ ${lists.join(" ")} }` });
  const found = [data.t0, data.t1, data.t2].map(({ nodes }) => nodes.map((each) => (each.execution ?? each).id));
  expect(found).toEqual([[ids[0]], field === "executions" ? [ids[3], ids[2]] : [ids[1], ids[2]], []]);
  expect(world.statements.filter((text) => /execution_labels|"labels" @>/.test(text))).toHaveLength(1);
});

test("a start without labels names no table of them, and a deleted execution leaves none behind", async () => {
  const { api } = world;
  const workflowId = await api.create(chain({}));
  await start(workflowId, null);
  expect(world.statements.filter((text) => text.includes("execution_labels"))).toEqual([]);

  const { id } = await start(workflowId, { gone: "soon" });
  const rows = () =>
    api.tap.database.orm.execute(`select from stepgraph.execution_labels where execution_id = '${id}'`);
  expect(await rows()).toHaveLength(1);
  await api.ask(`mutation { deleteExecution(id: "${id}") }`);
  expect(await rows()).toHaveLength(0);
});
