import { expect, test } from "vitest";
import { useApi } from "../support/api-server.js";
import { assign, chain, fail, graph, node, when } from "../support/graph.js";

const world = useApi();

const CONVERSATION = `query($workflowId: ID!, $mode: ExecutionMode, $after: String) {
  conversation(workflowId: $workflowId, conversationId: "ada", mode: $mode) {
    conversationId mode variables current { input } workflow { id }
    turns(first: 2, after: $after) { nodes { input } pageInfo { hasNextPage endCursor } } } }`;

const turn = (workflowId: string, input: unknown, more = {}) =>
  world.api.mutate("startExecution", { workflowId, input, conversationId: "ada", waitMs: 50_000, ...more }, "id");
const inputs = ({ nodes }) => nodes.map(({ input }) => input);

test("a conversation shows its variables and pages through its turns, without those of another mode", async () => {
  const { api } = world;
  const noting = chain({ note: assign({ name: "said", operation: "append", value: "{{ start }}" }) });
  const workflowId = await api.create({ ...noting, variables: { said: [] }, conversationVariables: ["said"] });
  expect(await api.ask(CONVERSATION, { workflowId })).toBeNull();
  for (const input of [1, 2, "a", "b", 3, "c"]) {
    await turn(workflowId, input, { mode: typeof input === "string" ? "MANUAL" : "PRODUCTION" });
  }
  await turn(workflowId, 4, { conversationId: "bo" });

  const { turns, ...conversation } = await api.ask(CONVERSATION, { workflowId });
  expect(conversation).toEqual({
    conversationId: "ada",
    mode: "PRODUCTION",
    variables: { said: [1, 2, 3] },
    current: null,
    workflow: { id: workflowId },
  });
  expect([inputs(turns), turns.pageInfo.hasNextPage]).toEqual([[3, 2], true]);
  const rest = (await api.ask(CONVERSATION, { workflowId, after: turns.pageInfo.endCursor })).turns;
  expect([inputs(rest), rest.pageInfo.hasNextPage]).toEqual([[1], false]);
  expect(inputs((await api.ask(CONVERSATION, { workflowId, mode: "MANUAL" })).turns)).toEqual(["c", "b"]);

  const list =
    'query($workflowId: ID) { executions(workflowId: $workflowId, conversationId: "bo") { nodes { input conversationId } } }';
  expect((await api.ask(list, { workflowId })).nodes).toEqual([{ input: 4, conversationId: "bo" }]);
  await expect(api.ask(list)).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
});

test("a child names its parent and its trigger, and a waiting turn is its conversation's current one", async () => {
  const { api } = world;
  const asking = await api.create(chain({ ask: node("human_input", { prompt: "Go?", fields: [{ name: "note" }] }) }));
  const workflowId = await api.create(chain({ child: node("subworkflow", { workflowId: asking }) }));
  const { id } = await turn(workflowId, "hello");
  const query = `query($id: ID!) { execution(id: $id) {
    trigger parent { id } interactions { execution { trigger conversationId parent { id } } } } }`;
  expect(await api.ask(query, { id })).toMatchObject({
    trigger: { type: "api" },
    parent: null,
    interactions: [{ execution: { trigger: { type: "subworkflow" }, conversationId: null, parent: { id } } }],
  });
  expect((await api.ask(CONVERSATION, { workflowId })).current).toEqual({ input: "hello" });
});

test("a version shows its bodies, rate limits and settings, and an error its round", async () => {
  const nodes = {
    each: node("for_each", { items: [1, 2] }),
    bad: when("$item === 2", { parentId: "each" }),
    no: fail("No.", { parentId: "each" }),
    call: node("http", { url: "https://example.com" }, { rateLimit: { calls: 5 } }),
  };
  const document = graph(nodes, "start > each > call > end", "bad.true > no");
  const id = await world.api.create({
    ...document,
    variables: { n: 1 },
    conversationVariables: ["n"],
    settings: { onFailure: "alert.json" },
  });
  const selection = `error { nodeId iteration } version { variables conversationVariables
    settings { maxConcurrency timeoutMs onFailure } nodes { parentId rateLimit { name calls periodMs } } }`;
  const { error, version } = await world.api.run(id, null, selection);
  expect(error).toEqual({ nodeId: "no", iteration: [1] });
  expect(version).toMatchObject({
    variables: { n: 1 },
    conversationVariables: ["n"],
    settings: { maxConcurrency: 32, timeoutMs: null, onFailure: "alert.json" },
  });
  expect(version.nodes.map(({ parentId }) => parentId)).toEqual([null, null, "each", "each", null, null]);
  expect(version.nodes[4].rateLimit).toEqual({ name: null, calls: 5, periodMs: 1000 });
});
