import { describe, expect, test } from "vitest";
import { resultsOf, useApi } from "../support/api-server.js";
import { chain, set, wait } from "../support/graph.js";
import { eventually } from "../support/runtime.js";

const world = useApi();

const EVENTS = `subscription($id: ID!, $after: Int) { event: executionEvents(executionId: $id, after: $after) {
  __typename executionId seq at
  ... on NodeExecuteBefore { nodeId iteration }
  ... on NodeOutputDelta { nodeId iteration attempt text }
  ... on NodeExecuteAfter { nodeId iteration status itemCount nodeRun { output } }
  ... on InteractionRequested { interaction { id nodeId iteration prompt answerSchema } }
  ... on ExecutionFinished { execution { status output } } } }`;

describe.each(["sse", "socket"] as const)("over %s", (transport) => {
  const follow = async (query: string, variables: object) =>
    (await world.api.send(transport, { query, variables })).map(({ data }) => data.event);

  test("executionEvents gives every event and completes, and goes on from `after`", async () => {
    const id = await world.api.launch(
      await world.api.create(chain({ nap: wait(50), end: { type: "end", config: { output: [1, 2] } } })),
    );
    const events = await follow(EVENTS, { id, after: null });
    const common = (seq: number) => ({ executionId: id, seq, at: expect.stringMatching(/Z$/) });
    expect(events.map(({ seq }) => seq)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
    expect(events[0]).toEqual({ __typename: "ExecutionStarted", ...common(1) });
    expect(events.slice(5)).toEqual([
      { __typename: "NodeExecuteBefore", ...common(6), nodeId: "end", iteration: [] },
      {
        ...{ __typename: "NodeExecuteAfter", ...common(7), nodeId: "end", iteration: [] },
        ...{ status: "SUCCEEDED", itemCount: 2, nodeRun: { output: [1, 2] } },
      },
      { __typename: "ExecutionFinished", ...common(8), execution: { status: "SUCCEEDED", output: [1, 2] } },
    ]);
    expect(await follow(EVENTS, { id, after: 5 })).toEqual(events.slice(5));
    expect(await follow(EVENTS, { id, after: 8 })).toEqual([]);
    expect(world.api.watched()).toBe(0);
  });

  test("nodeExecuteAfter gives one execution's node results", async () => {
    const id = await world.api.launch(await world.api.create(chain({ a: set(1) })));
    const query =
      "subscription($id: ID) { event: nodeExecuteAfter(executionId: $id, after: 3) { nodeId seq at @skip(if: true) } }";
    expect(await follow(query, { id })).toEqual([
      { nodeId: "a", seq: 5 },
      { nodeId: "end", seq: 7 },
    ]);
  });

  test.each([
    ['executionEvents(executionId: "none")', "NOT_FOUND", /no execution/],
    ['executionEvents(executionId: "none", after: -1)', "BAD_USER_INPUT", /`after`/],
    ['nodeExecuteAfter(workflowId: "none")', "NOT_FOUND", /no workflow/],
    ["nodeExecuteAfter", "BAD_USER_INPUT", /either/],
    ['nodeExecuteAfter(workflowId: "a", executionId: "b")', "BAD_USER_INPUT", /either/],
    ['nodeExecuteAfter(workflowId: "a", after: 3)', "BAD_USER_INPUT", /within one execution/],
  ])("%s is refused with %s", async (call, code, message) => {
    const results = await world.api.send(transport, { query: `subscription { ${call} { seq } }` });
    expect(results).toMatchObject([{ errors: [{ message: expect.stringMatching(message), extensions: { code } }] }]);
    expect(world.api.watched()).toBe(0);
  });
});

test("nodeExecuteAfter follows all executions of a workflow from now on, on both transports", async () => {
  const { api } = world;
  const id = await api.create(chain({}));
  await api.run(id, "earlier");
  const query = "subscription($id: ID) { event: nodeExecuteAfter(workflowId: $id) { nodeId nodeRun { output } } }";
  const peer = await api.connect();
  const operation = peer.begin({ query, variables: { id } });
  await eventually(() => expect(api.watched()).toBe(1));
  const stream = resultsOf(await api.openStream({ query, variables: { id } }));

  for (const input of [1, 2]) await api.run(id, input);
  const expected = [1, 2].flatMap((output) =>
    ["start", "end"].map((nodeId) => ({ data: { event: { nodeId, nodeRun: { output } } } })),
  );
  for (const result of expected) expect((await stream.next()).value).toEqual(result);
  await eventually(() => expect(peer.results(operation)).toEqual(expected));
});
