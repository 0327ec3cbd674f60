import { describe, expect, test } from "vitest";
import { type Reply, resultsOf, useApi } from "../support/api-server.js";
import { chain, end, fail, graph, looping, node, set, when } from "../support/graph.js";
import { eventually, PATIENCE_MS } from "../support/runtime.js";

const world = useApi();

const SESSION = `id nextNodes { nodeId iteration } pause { reason } breakpoints { nodeId condition }
  execution { id status output variables lastSeq }`;
const ORIGINS = "id status output nodeRuns { nodes { origin } }";

const begin = (workflowId: string, more: object = {}) =>
  world.api.mutate("startDebugSession", { workflowId, ...more }, SESSION);
const send = (field: string, { id }: Reply, more = "") =>
  world.api.ask(`mutation { ${field}(id: "${id}" ${more}) { ${SESSION} } }`);
const standing = ({ execution, nextNodes }: Reply) =>
  [execution.status, ...nextNodes.map(({ nodeId, iteration }: Reply) => [nodeId, ...iteration].join(":"))].join(" ");
const originsOf = ({ nodeRuns }: Reply) => nodeRuns.nodes.map(({ origin }: Reply) => origin);

test("a session runs to a breakpoint, takes a variable, and steps back from its end", async () => {
  const document = looping(node("for_each", { items: [1, 2, 3] }), { times: set("{{ $item * $vars.n }}") });
  const session = await begin(await world.api.create({ ...document, variables: { n: 1 } }));
  const breakpoints = 'breakpoints: [{ nodeId: "times", condition: "$index === 2" }]';
  expect((await send("setDebugBreakpoints", session, breakpoints)).breakpoints).toEqual([
    { nodeId: "times", condition: "$index === 2" },
  ]);
  const caught = await send("continueDebugSession", session);
  expect([standing(caught), caught.pause.reason]).toEqual(["PAUSED times:2", "BREAKPOINT"]);
  expect((await send("continueDebugSession", session)).execution.output.results).toEqual([1, 2, 3]);

  const back = await send("stepBackDebugSession", session);
  expect([standing(back), back.execution.id === caught.execution.id]).toEqual(["PAUSED times:2", false]);
  expect((await send("setDebugVariable", session, 'name: "n", value: 10')).execution.variables).toEqual({ n: 10 });
  expect((await send("continueDebugSession", session)).execution.output.results).toEqual([1, 2, 30]);
});

test("a session that is running on can be paused while it waits", async () => {
  const session = await begin(await world.api.create(chain({ go: node("wait_event", { key: "go" }) })));
  await send("continueDebugSession", session, "waitMs: 0");
  expect(standing(await send("pauseDebugSession", session))).toBe("WAITING");
  await world.api.runtime.events.send("default", "go", null);
  await eventually(async () => {
    const paused = await world.api.ask(`{ debugSession(id: "${session.id}") { ${SESSION} } }`);
    expect([standing(paused), paused.pause?.reason]).toEqual(["PAUSED end", "REQUESTED"]);
  });
});

test.each([
  ["setDebugBreakpoints", 'breakpoints: [{ nodeId: "none" }]', "BAD_USER_INPUT", /"none"/],
  ["setDebugBreakpoints", 'breakpoints: [{ nodeId: "end", condition: "$secrets.KEY" }]', "BAD_USER_INPUT", /secret/],
  ["setDebugVariable", 'name: "", value: 1', "BAD_USER_INPUT", /name/],
  ["stepDebugSession", 'nodeId: "end"', "CONFLICT", /not next/],
  ["stepDebugSession", "waitMs: -1", "BAD_USER_INPUT", /waitMs/],
  ["continueDebugSession", "atSeq: 9", "CONFLICT", /moved on/],
  ["stepBackDebugSession", "", "CONFLICT", /no step/],
])("%s(%s) is refused, and changes nothing", async (field, more, code, message) => {
  const session = await begin(await world.api.create(chain({})));
  await expect(send(field, session, more)).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await world.api.ask(`{ debugSession(id: "${session.id}") { ${SESSION} } }`)).toEqual(session);
});

test("a pin holds in a manual run until it is removed, and never in production", async () => {
  const { api } = world;
  const nodes = { check: when(false), yes: end("yes"), end: end("no") };
  const workflowId = await api.create(graph(nodes, "start > check.true > yes", "check.false > end"));
  const outputIn = async (mode: string) =>
    (await api.mutate("startExecution", { workflowId, mode, waitMs: PATIENCE_MS }, "output")).output;
  await api.mutate("pinNodeData", { workflowId, nodeId: "check", output: 1, port: "true" }, "id");
  expect([await outputIn("MANUAL"), await outputIn("PRODUCTION")]).toEqual(["yes", "no"]);
  await api.ask(`mutation { unpinNodeData(workflowId: "${workflowId}", nodeId: "check") { id } }`);
  expect(await outputIn("MANUAL")).toBe("no");
});

test("a failed execution is retried on the mended version, and begun again at a node", async () => {
  const { api } = world;
  const workflowId = await api.create(chain({ a: set(1), b: fail("No.") }));
  const failed = await api.run(workflowId);
  const document = chain({ a: set(1), b: set("{{ a + 1 }}") });
  await api.mutate("updateWorkflow", { id: workflowId, document }, "workflow { id }");
  const request = { executionId: failed.id, version: 2, waitMs: PATIENCE_MS };
  const retried = await api.mutate("retryExecution", request, ORIGINS);
  expect([retried.output, originsOf(retried)]).toEqual([2, ["REUSED", "REUSED", "EXECUTED", "EXECUTED"]]);

  const session = await begin(workflowId, { replayExecutionId: failed.id, entryNodeId: "b" });
  expect(standing(session)).toBe("PAUSED b");
  expect((await send("continueDebugSession", session)).execution.output).toBe(2);
});

describe.each(["sse", "socket"] as const)("over %s", (transport) => {
  /** The results so far, and the subscription's end. */
  async function subscribe(query: string) {
    if (transport === "socket") {
      const peer = await world.api.connect();
      const id = peer.begin({ query });
      return { results: () => peer.results(id), end: () => peer.finished(id) };
    }
    const results: Reply[] = [];
    const reading = (async () => {
      for await (const result of resultsOf(await world.api.openStream({ query }))) results.push(result);
    })();
    return { results: () => results, end: () => reading };
  }

  test("debugSessionChanged follows a session through a step back and its end, until it is stopped", async () => {
    const session = await begin(await world.api.create(chain({ a: set(1) })));
    const { results, end } = await subscribe(
      `subscription { debugSessionChanged(id: "${session.id}") { ${SESSION} } }`,
    );
    const told = (expected: Reply) =>
      eventually(() => expect(results().at(-1)).toEqual({ data: { debugSessionChanged: expected } }));
    await told(session);
    await told(await send("stepDebugSession", session));
    await told(await send("setDebugBreakpoints", session, 'breakpoints: [{ nodeId: "a" }]'));
    await told(await send("continueDebugSession", session));
    await told(await send("stepBackDebugSession", session));
    await told(await send("stepBackDebugSession", session));
    expect(results().map(({ data }) => data.debugSessionChanged.execution.status)).not.toContain("STOPPED");
    await told(await send("stopDebugSession", session));
    await end();
    await eventually(() => expect(world.api.watched()).toBe(0));
  });

  test("debugSessionChanged refuses an unknown session", async () => {
    const results = await world.api.send(transport, { query: 'subscription { debugSessionChanged(id: "no") { id } }' });
    expect(results).toMatchObject([{ errors: [{ extensions: { code: "NOT_FOUND" } }] }]);
  });
});
