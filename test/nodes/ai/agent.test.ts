import { describe, expect, onTestFinished, test } from "vitest";
import { testRecording } from "../../../src/index.js";
import type { Json } from "../../../src/values/json.js";
import { begin, manual, origins, retry, standing } from "../../runtime/debug/debugging.js";
import { shownOf, textsOf } from "../../support/deltas.js";
import { atEveryStatement, FAULTS, restart } from "../../support/faults.js";
import { chain, diagnosticsOf, edge, end, graph, looping, node, set, start } from "../../support/graph.js";
import { startMockMcp } from "../../support/mock-mcp.js";
import { type ChatScript, failure, useMockModel } from "../../support/mock-model.js";
import { hang } from "../../support/mock-service.js";
import { eventually, PATIENCE_MS, type TestRuntime, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
const model = useMockModel();
const open = () => world.open({ defaultProvider: model.defaultProvider });

const agent = (tools: object[], config: object = {}, options?: object) =>
  node("agent", { model: "m", prompt: "Help.", tools, ...config }, options);
const calling = (...calls: [name: string, values: object | string][]): ChatScript => ({
  toolCalls: calls.map(([name, values]) => ({ name, arguments: values })),
});
const ID = [{ name: "id", type: "string", required: true }];
const lookUp = (more: object = {}) => ({
  name: "order",
  type: "http",
  description: "Finds an order.",
  parameters: ID,
  config: { url: world.mock.url("/order"), query: { id: "{{ $input.id }}" } },
  ...more,
});
const refund = (more: object = {}) => ({
  name: "refund",
  type: "http",
  parameters: [...ID, { name: "amount", type: "number" }],
  config: { url: world.mock.url("/refund"), json: "{{ $input }}" },
  approval: true,
  ...more,
});

/** What the model was told of its calls in its last request. */
const told = () =>
  model.requests
    .at(-1)
    ?.json.messages.filter(({ role }) => role === "tool")
    .map(({ content }) => content);
const refunds = () => world.mock.calls("/refund").map(({ body }) => JSON.parse(body));
const answer = (runtime: TestRuntime, { tenant, executionId, id }, choice: string) =>
  runtime.questions.answer({ tenant, id: executionId }, { interactionId: id, answer: choice });

describe("an agent", () => {
  test("calls its tools until the model answers, each call a node run", async () => {
    const runtime = await open();
    world.mock.on("/order", ({ url }) => ({ json: { found: url }, headers: { "set-cookie": "session=1" } }));
    model.reply(calling(["order", { id: "A 1" }], ["order", { id: 2 }]), "Both are on their way.");
    const execution = await runtime.run(chain({ agent: agent([lookUp()]) }));

    const results = ['{"found":"/order?id=A%201"}', '{"found":"/order?id=2"}'];
    expect(await runtime.outputOf(execution)).toMatchObject({
      text: "Both are on their way.",
      rounds: 2,
      usage: { inputTokens: 20, outputTokens: 10, cost: null },
      toolCalls: [
        { name: "order", arguments: { id: "A 1" }, result: results[0], isError: false },
        { name: "order", arguments: { id: 2 }, result: results[1], isError: false },
      ],
    });
    expect(told()).toEqual(results);
    expect(model.requests[0].json.tools[0].function).toMatchObject({
      name: "order",
      description: "Finds an order.",
      parameters: { properties: { id: { type: "string" } }, required: ["id"] },
    });
    expect(Object.keys(await origins(runtime, execution))).toEqual([
      ...["start", "agent", "agent/model:0", "agent/calls:0", "agent/route:0:0", "agent/route:0:1"],
      ...["agent/tool/order:0:0", "agent/tool/order:0:1", "agent/model:1", "agent/calls:1", "end"],
    ]);
    expect(await runtime.history.usage(execution)).toMatchObject({ calls: 2, totalTokens: 30 });
    expect((await runtime.history.edgeStates(execution)).map(({ edgeId }) => edgeId)).toEqual(["e0", "e1"]);
  });

  test("runs no tool on arguments that are wrong, and tells the model why", async () => {
    const runtime = await open();
    const strict = lookUp({ name: "strict", parameters: { type: "object", properties: { id: { type: "integer" } } } });
    model.reply(
      calling(["order", '{"id": "A'], ["order", "[]"], ["order", {}], ["strict", { id: "x" }], ["toString", {}]),
      "Sorry.",
    );
    await runtime.outputOf(await runtime.run(chain({ agent: agent([lookUp(), strict]) })));
    expect(world.mock.calls("/order")).toEqual([]);
    const reasons = ["not a valid JSON object", "not a valid JSON object", '"id" is required', "id must be", "no tool"];
    expect(told()).toEqual(reasons.map((reason) => expect.stringContaining(reason)));
  });

  test("fails when it is out of rounds, before the last tools run, and a retry with more rounds goes on", async () => {
    const runtime = await open();
    model.reply(calling(["order", { id: "1" }]), calling(["order", { id: "2" }]), "Done.");
    const make = (maxRounds: number) => chain({ agent: agent([lookUp()], { maxRounds, system: "It is {{ $now }}." }) });
    const workflow = await runtime.publish(make(2));
    const execution = await runtime.finish(workflow);
    expect(await runtime.errorOf(execution)).toMatchObject({ code: "agent.out_of_rounds", nodeId: "agent/calls" });
    expect(world.mock.calls("/order")).toHaveLength(1);

    await runtime.workflows.update(workflow, make(3), {});
    const again = await retry(runtime, execution, 2);
    expect(await runtime.outputOf(again)).toMatchObject({ text: "Done.", rounds: 3 });
    expect([model.requests.length, world.mock.calls("/order").length]).toEqual([3, 2]);
    expect(await runtime.history.usage(again)).toMatchObject({ calls: 1 });
  });

  test("gives a tool neither undeclared arguments nor ones that masking has changed", async () => {
    const runtime = await open();
    await runtime.secrets.set("default", "PIN", "1234");
    const config = { url: world.mock.url("/refund"), json: "{{ $input }}", headers: { pin: "{{ $secrets.PIN }}" } };
    const tools = [refund({ config, approval: false }), { name: "bare", type: "http", config }];
    model.reply(
      calling(["refund", { id: "A-91234" }], ["refund", { id: "A", amount: 1234 }], ["bare", { admin: true }]),
      "Done.",
    );
    await runtime.outputOf(await runtime.run(chain({ agent: agent(tools) })));
    expect(refunds()).toEqual([{}]);
    expect(told().slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining("value of a secret")));
  });

  test("cuts results before they outgrow a limit together, and bounds a look-up by its tool's timeout", async () => {
    const runtime = await world.open({ defaultProvider: model.defaultProvider, limits: { maxValueBytes: 100_000 } });
    world.mock.on("/order", () => ({ json: "x".repeat(60_000) }));
    model.reply(calling(["order", { id: "1" }], ["order", { id: "2" }]), "Done.");
    await runtime.outputOf(await runtime.run(chain({ agent: agent([lookUp()], { maxResultCharacters: 10 }) })));

    world.mock.on("/mcp", hang);
    const server = { name: "crm", type: "tool", config: { server: { url: world.mock.url("/mcp") } }, timeoutMs: 50 };
    const error = await runtime.errorOf(await runtime.run(chain({ agent: agent([server]) })));
    expect(error).toMatchObject({ code: "node.timeout", message: expect.stringContaining('"crm"') });
  });

  test.for(FAULTS)(
    "streams its answer and calls each tool under one key, after $name at any statement",
    async (fault) => {
      const pause = () => new Promise((resolve) => setTimeout(resolve, 5));
      model.onChat(({ json }) =>
        json.messages.length > 1
          ? { text: ["It ", pause, "is done."] }
          : { text: "Wait.", ...calling(["refund", { id: "A" }]) },
      );
      const nodes = { agent: agent([refund({ approval: false })]), say: node("reply", { text: "> {{ agent.text }}" }) };
      const document = graph(nodes, "start > agent", edge("agent", "say", { edgeType: "stream" }), "say > end");
      const prepare = async (first: TestRuntime) => {
        const [workflow, before] = [await first.publish(document), refunds().length];
        const start = (runtime: TestRuntime) => runtime.start(workflow, { idempotencyKey: "once" });
        async function check(runtime: TestRuntime) {
          const execution = await eventually(() => start(runtime));
          expect(shownOf(await runtime.events(execution), "say")).toBe("> It is done.");
          const keys = world.mock
            .calls("/refund")
            .slice(before)
            .map(({ headers }) => headers["idempotency-key"]);
          expect(new Set(keys).size).toBe(1);
        }
        return { act: () => start(first), check };
      };
      expect(await atEveryStatement(world, fault, prepare, { defaultProvider: model.defaultProvider })).toBeGreaterThan(
        5,
      );
    },
  );

  test("fails if its tool calls are cut at the token limit", async () => {
    const runtime = await open();
    model.reply({ ...calling(["order", { id: "1" }]), finish: "length" });
    await runtime.errorOf(await runtime.run(chain({ agent: agent([lookUp()]) })));
    expect(world.mock.calls("/order")).toEqual([]);
  });

  test("reports a tool's failure to the model, or fails by it, and retries each part by its own rule", async () => {
    const runtime = await open();
    world.mock.on("/order", () => ({ status: 503, json: { why: "stocktaking" } }));
    const once = { retry: { attempts: 2, delayMs: 1 } };
    model.reply(failure(500), calling(["order", { id: "1" }]), "It is down.");
    await runtime.outputOf(await runtime.run(chain({ agent: agent([lookUp(once)], {}, once) })));
    expect(told()).toEqual([expect.stringMatching(/failed: .* 503 .*stocktaking/)]);
    expect([model.requests.length, world.mock.calls("/order").length]).toEqual([3, 2]);

    model.reply(calling(["order", { id: "1" }]));
    const strict = await runtime.run(chain({ agent: agent([lookUp({ onError: "fail" })], {}, once) }));
    expect(await runtime.errorOf(strict)).toMatchObject({ code: "http.status", nodeId: "agent/tool/order" });
    expect(model.requests).toHaveLength(4);
  });

  test("offers a workflow by its own description and inputs", async () => {
    const runtime = await open();
    const child = chain({ start: start({ name: "n", type: "number", required: true }), end: end("{{ start.n * 2 }}") });
    const { id } = await runtime.publish({ ...child, description: "Doubles a number." });
    model.reply(calling(["double", { n: 21 }]), "42.");
    await runtime.run(chain({ agent: agent([{ name: "double", type: "subworkflow", config: { workflowId: id } }]) }));
    expect(model.requests[1].json.tools[0].function).toMatchObject({
      description: "Doubles a number.",
      parameters: { required: ["n"] },
    });
    expect(told()).toEqual(["42"]);
  });

  test("lets a tool read secrets, upstream nodes and the loop around it, and shows the model no secret", async () => {
    const runtime = await open();
    await runtime.secrets.set("default", "KEY", "very-secret-key");
    world.mock.on("/order", ({ url }) => ({ json: url }));
    const query = { key: "{{ $secrets.KEY }}", shop: "{{ $item }}{{ $index }}", by: "{{ before }}" };
    const tool = lookUp({ config: { url: world.mock.url("/order"), query } });
    model.reply(calling(["order", { id: "1" }]), "Done.");
    await runtime.outputOf(
      await runtime.run(looping(node("for_each", { items: ["x"] }), { before: set("me"), agent: agent([tool]) })),
    );
    expect(world.mock.calls("/order")[0].url).toBe("/order?key=very-secret-key&shop=x0&by=me");
    expect(told()).toEqual(["/order?key=***&shop=x0&by=me"]);
  });

  test("cuts a long result, checks its answer against a schema, and can be another's tool", async () => {
    const runtime = await open();
    const inner = { name: "expert", type: "agent", parameters: ID, config: { model: "m", prompt: "{{ $input.id }}" } };
    const schema = { type: "object", required: ["ok"] };
    model.reply(calling(["expert", { id: "Why?" }]), "0123456789", '{"ok":true}');
    const execution = await runtime.run(chain({ agent: agent([inner], { schema, maxResultCharacters: 4 }) }));
    expect(await runtime.outputOf(execution)).toMatchObject({ object: { ok: true } });
    expect(told()).toEqual(["0123\n[Cut off here: the whole result has 10 characters.]"]);
  });

  test("streams to a reply, where its answer replaces what it said on the way", async () => {
    const runtime = await open();
    model.reply({ text: "Let me look.", ...calling(["order", { id: "1" }]) }, { text: ["It has ", "shipped."] });
    const nodes = { agent: agent([lookUp()]), say: node("reply", { text: "{{ agent.text }}" }) };
    const document = graph(nodes, "start > agent", edge("agent", "say", { edgeType: "stream" }), "say > end");
    const events = await runtime.events(await runtime.run(document));
    const texts = { 1: "Let me look.", 2: "It has shipped." };
    expect([textsOf(events, "agent"), textsOf(events, "say")]).toEqual([texts, texts]);
  });

  test("remembers whole turns of a conversation, with their tool calls", async () => {
    const runtime = await open();
    const workflow = await runtime.publish(
      chain({ agent: agent([lookUp()], { prompt: "{{ start }}", memory: true }) }),
    );
    model.reply(calling(["order", { id: "1" }]), "Shipped.", "You're welcome.");
    for (const input of ["Where?", "Thanks."])
      await runtime.start(workflow, { input, conversationId: "c", waitMs: PATIENCE_MS });
    const roles = model.requests[2].json.messages.map(({ role }) => role);
    expect(roles).toEqual(["user", "assistant", "tool", "assistant", "user"]);
  });

  test("is stopped with its model's request", async () => {
    const runtime = await open();
    model.reply({ text: ["Hm", hang] });
    const execution = await runtime.start(await runtime.publish(chain({ agent: agent([]) })));
    await eventually(() => expect(model.requests).toHaveLength(1));
    await runtime.executions.stop(execution);
    await eventually(() => expect(model.requests[0].aborted).toBe(true));
    expect(await runtime.fates(execution)).toMatchObject({ agent: "STOPPED", "agent/model": "STOPPED" });
  });
});

test("an agent has a whole MCP server's tools, some behind approval, and leaves no session open", async () => {
  const runtime = await open();
  const tools = {
    "crm.find": { description: "Finds.", run: () => "Ada" },
    mail: { run: () => "Sent" },
    wipe: { run: () => "Gone" },
  };
  const server = await startMockMcp(tools, { speaks: "sessions" });
  onTestFinished(() => server.close());
  const crm = (more: object) => ({ name: "crm", type: "tool", config: { server: { url: server.url } }, ...more });
  model.reply(
    ({ json }) => calling([json.tools[0].function.name, { id: 1 }], ["crm_mail", {}], ["crm_wipe", {}]),
    "Done.",
  );
  const execution = await runtime.run(
    chain({ agent: agent([crm({ except: ["wipe"], approval: { tools: ["mail"] } })]) }),
  );
  const [question] = await runtime.asked(execution);
  expect(question.prompt).toBe("Allow mail with {}?");
  await answer(runtime, question, "approve");
  await runtime.outputOf(execution);

  const offered = model.requests[0].json.tools.map((tool) => tool.function.name);
  expect(offered).toEqual([expect.stringMatching(/^crm_crm_find_\w{8}$/), "crm_mail"]);
  expect(told()).toEqual(["Ada", "Sent", expect.stringContaining("no tool")]);
  expect(server.calls.map(({ name }) => name)).toEqual(["crm.find", "mail"]);
  await eventually(() => expect(server.held()).toEqual({ sessions: 0, responses: 0 }));

  const slip = await runtime.run(chain({ agent: agent([crm({ approval: { tools: ["mial"] } })]) }));
  expect(await runtime.errorOf(slip)).toMatchObject({ code: "agent.tools", message: expect.stringContaining("mial") });
});

describe("approval", () => {
  test("two calls wait side by side, each for its own answer, across a restart", async () => {
    const first = await open();
    model.reply(
      calling(["refund", { id: "A", amount: 5 }], ["refund", { id: "B", amount: 9 }], ["refund", { id: "C" }]),
      "Done.",
    );
    const execution = await first.start(await first.publish(chain({ agent: agent([refund()]) })));
    const [a, b, c] = await first.asked(execution, 3);
    expect(a).toMatchObject({ nodeId: "agent/approval/refund", prompt: 'Allow refund with {"id":"A","amount":5}?' });
    await expect(answer(first, a, "yes")).rejects.toMatchObject({ code: "BAD_USER_INPUT" });
    await answer(first, c, "approve");
    await eventually(() => expect(refunds()).toHaveLength(1));
    await first.reaches(execution, "WAITING");

    const runtime = await restart(world, first, { defaultProvider: model.defaultProvider });
    await answer(runtime, b, "reject");
    expect(model.requests).toHaveLength(1);
    await answer(runtime, a, "approve");
    await runtime.outputOf(execution);
    expect(refunds()).toEqual([
      { id: "C", amount: null },
      { id: "A", amount: 5 },
    ]);
    expect(told()).toEqual(['{"ok":true}', expect.stringContaining("rejected"), '{"ok":true}']);
  });

  test("is reused by a retry of the same call, but not once the tool would do something else", async () => {
    const runtime = await open();
    world.mock.on("/refund", () => ({ status: 400 }));
    const make = (json: string) =>
      chain({ agent: agent([refund({ onError: "fail", config: { url: world.mock.url("/refund"), json } })]) });
    const workflow = await runtime.publish(make("{{ start }}"));
    model.reply(calling(["refund", { id: "A" }]));
    const execution = await runtime.finish(workflow, "Ada");
    await answer(runtime, (await runtime.asked(execution))[0], "approve");
    await runtime.errorOf(execution);
    await runtime.errorOf(await retry(runtime, execution));
    expect(refunds()).toEqual(["Ada", "Ada"]);

    await runtime.asked(await manual(runtime, workflow, { reuseExecutionId: execution.id, input: "Bob" }));
    await runtime.workflows.update(workflow, make("{{ start }}!"), {});
    await runtime.asked(await retry(runtime, execution, 2));
    expect([refunds().length, model.requests.length]).toEqual([2, 1]);
  });

  test("in every round stores each step a few times, and not once for each round", async () => {
    const runtime = await open();
    const rounds = 60;
    world.mock.on("/refund", ({ count }) => ({ json: String(count).padEnd(500, "x") }));
    model.onChat(({ count }) => (count > rounds ? "Done." : calling(["refund", { id: "A" }])));
    let execution = await runtime.finish(
      await runtime.publish(chain({ agent: agent([refund()], { maxRounds: 100 }) })),
    );
    while (execution.status === "WAITING") {
      const [{ id }] = await runtime.asked(execution);
      execution = await runtime.questions.answer(execution, {
        interactionId: id,
        answer: "approve",
        waitMs: PATIENCE_MS,
      });
    }
    expect(await runtime.outputOf(execution)).toMatchObject({ rounds: rounds + 1 });
    const [{ size }] = await world.query("select sum(length(value))::int as size from stepgraph.journal_values");
    expect(size).toBeLessThan(rounds * 500 * 15);
  });

  test("is asked only where its condition holds; one that expires, or can't be judged, runs nothing", async () => {
    const runtime = await open();
    const approval = { when: "$input.amount > 10", prompt: "Pay {{ $input.amount }}?", expiresMs: 30 };
    const tool = refund({ approval, parameters: { type: "object" } });
    model.reply(calling(["refund", { amount: 5 }], ["refund", { amount: 50 }], ["refund", {}]), "Done.");
    const execution = await runtime.start(await runtime.publish(chain({ agent: agent([tool]) })));
    await runtime.outputOf(execution);
    expect(refunds()).toEqual([{ amount: 5 }]);
    expect(told().slice(1)).toEqual([
      expect.stringContaining("No answer came"),
      expect.stringContaining("not approved"),
    ]);
    const asked = (await runtime.events(execution)).filter((event) => event.type === "InteractionRequested");
    expect(await Promise.all(asked.map(async (event) => (await event.interaction()).prompt))).toEqual(["Pay 50?"]);
  });
});

describe("debugging an agent", () => {
  test("steps through each call, back, and replays them without a request", async () => {
    const runtime = await open();
    const { debugSessions } = runtime;
    const workflow = await runtime.publish(chain({ agent: agent([lookUp()]) }));
    model.reply(calling(["order", { id: "1" }]), "Shipped.");
    let session = await begin(runtime, workflow);
    const stops: string[] = [];
    for (let steps = 0; steps < 7; steps++) {
      session = await debugSessions.step(session, {});
      stops.push((await standing(runtime, session)).replace("PAUSED ", ""));
    }
    expect(stops).toEqual([
      "agent",
      "agent/model:0",
      "agent/calls:0",
      "agent/route:0:0",
      "agent/tool/order:0:0",
      "agent/model:1",
      "end",
    ]);

    session = await debugSessions.stepBack(session, {});
    expect(await standing(runtime, session)).toBe("PAUSED agent/model:1");
    const { execution } = await debugSessions.continue(session, {});
    expect(await runtime.outputOf(execution)).toMatchObject({ text: "Shipped." });

    const replay = await debugSessions.continue(
      await begin(runtime, workflow, { replayExecutionId: execution.id }),
      {},
    );
    expect(await runtime.outputOf(replay.execution)).toEqual(await runtime.outputOf(execution));
    expect([model.requests.length, world.mock.calls("/order").length]).toEqual([2, 1]);
  });

  test("is forecast, previewed, begun at, and kept as a recorded test", async () => {
    const runtime = await open();
    const make = (prompt: string, path = "/order") =>
      chain({
        agent: agent([lookUp({ config: { url: world.mock.url(path) } })], { prompt }),
        after: set("{{ agent.text }}"),
      });
    const workflow = await runtime.publish(make("Help."));
    model.reply(calling(["order", { id: "1" }]), "Shipped.");
    const execution = await runtime.finish(workflow);

    const recording = await runtime.exporter.export(execution);
    expect((await testRecording(recording, make("Help."))).message).toBe("");
    expect((await testRecording(recording, make("Help!"))).message).toContain("agent/model");
    const vantage = await runtime.previews.at(execution, { nodeId: "agent/tool/order", iteration: [0, 0] });
    expect(await vantage.evaluate("{{ $input.id }}")).toMatchObject({ value: "1" });

    const outcomes = async (document: Json) => {
      await runtime.workflows.update(workflow, document, {});
      const { nodes, isComplete } = await runtime.forecasts.ofStart("default", {
        workflowId: workflow.id,
        reuseExecutionId: execution.id,
      });
      expect(isComplete).toBe(true);
      return Object.fromEntries(nodes.map(({ nodeId, outcome }) => [nodeId, outcome]));
    };
    expect(await outcomes(make("Help."))).toMatchObject({
      "agent/model": "REUSED",
      "agent/tool/order": "REUSED",
      after: "REUSED",
    });
    expect(await outcomes(make("Help.", "/other"))).toMatchObject({ "agent/tool/order": "RUN", after: "MAY_RUN" });
    expect(await outcomes(make("Help!"))).toMatchObject({
      "agent/model": "RUN",
      "agent/tool/order": "MAY_RUN",
      after: "MAY_RUN",
    });

    model.reply("Once.", "Anew.");
    const lastRun = await manual(runtime, workflow);
    const entered = await begin(runtime, workflow, { replayExecutionId: execution.id, entryNodeId: "after" });
    expect(await runtime.outputOf((await runtime.debugSessions.continue(entered, {})).execution)).toBe("Shipped.");
    expect(
      await runtime.outputOf(
        await manual(runtime, workflow, { destinationNodeId: "agent", reuseExecutionId: lastRun.id }),
      ),
    ).toMatchObject({
      text: "Anew.",
    });
    model.reply(calling(["order", { id: "2" }]), calling(["order", { id: "2" }]));
    const upTo = async (destinationNodeId: string) =>
      runtime.outputOf(await manual(runtime, workflow, { destinationNodeId }));
    expect(await upTo("agent/model")).toMatchObject({ calls: [{ name: "order" }] });
    expect(await upTo("agent/tool/order")).toMatchObject({ status: 200 });
    expect(runtime.logged).toEqual([]);
  });

  test("takes a pin for a tool, for the model or for the whole agent", async () => {
    const runtime = await open();
    const nodes = { agent: agent([lookUp()]), say: node("reply", { text: "{{ agent.text }}" }) };
    const workflow = await runtime.publish(chain(nodes));
    const said = async (nodeId: string, output: Json) => {
      await runtime.pins.pin(workflow, { nodeId, output });
      return shownOf(await runtime.events(await manual(runtime, workflow)), "say");
    };
    model.reply(calling(["order", { id: "1" }]), "Asked.");
    expect([await said("agent/tool/order", { status: 200, body: "Pinned." }), told()]).toEqual(["Asked.", ["Pinned."]]);
    expect(await said("agent/model", { text: "By the model's pin." })).toBe("By the model's pin.");
    expect(await said("agent/model", { text: 5, calls: [null] })).toBe("");
    expect(await said("agent", { text: "By its own." })).toBe("By its own.");
    expect([model.requests.length, world.mock.calls("/order").length, runtime.logged]).toEqual([2, 0, []]);
  });
});

describe("saving an agent", () => {
  const tool = { name: "t", type: "http", config: { url: "https://example.com" } };
  test.each([
    [{ ...tool, config: {} }, "node.config", "config.tools[0].config.url"],
    [{ ...tool, config: { url: "{{ nobody.url }}" } }, "expression.unknown_reference", "config.tools[0].config.url"],
    [{ ...tool, config: { url: "{{ $item }}" } }, "expression.unknown_reference", "config.tools[0].config.url"],
    [{ ...tool, type: "htp" }, "node.unknown_type", "config.tools[0].type"],
    [{ ...tool, name: "get order" }, "node.config", "config.tools[0].name"],
    [{ ...tool, aproval: true }, "node.config", "config.tools[0]"],
    [{ ...tool, approval: { when: "1 +" } }, "expression.syntax", "config.tools[0].approval.when"],
    [{ ...tool, approval: { tools: ["t"] } }, "node.config", "config"],
    [{ ...tool, parameters: { type: "thing" } }, "node.config", "config"],
    [{ name: "t", type: "break" }, "node.config", "config.tools[0].type"],
    [{ name: "t", type: "if", config: { condition: true } }, "node.config", "config.tools[0].type"],
    [
      { name: "t", type: "subworkflow", config: { workflowId: "{{ $input.id }}" } },
      "node.config",
      "config.tools[0].config",
    ],
    [
      { name: "t", type: "subworkflow", config: { workflowId: "{{ ( }}" } },
      "expression.syntax",
      "config.tools[0].config.workflowId",
    ],
  ])("reports the problem of %j once, where it was written", (written, code, field) => {
    expect(diagnosticsOf(chain({ agent: agent([written]) }))).toMatchObject([{ code, field, nodeIds: ["agent"] }]);
  });

  test("refuses two tools of one name, a node put inside it, and a join that could start it by mistake", () => {
    expect(diagnosticsOf(chain({ agent: agent([tool, tool]) }))).toMatchObject([
      { message: expect.stringContaining("same name") },
    ]);
    const intruder = graph({ agent: agent([]), other: set(1, { parentId: "agent" }) }, "start > agent > end");
    expect(diagnosticsOf(intruder)).toMatchObject([{ nodeIds: ["other"], field: "parentId" }]);
    const joined = graph(
      { check: node("if", { condition: true }), agent: agent([]) },
      "start > check",
      "check.true > agent",
      "start > agent > end",
    );
    expect(diagnosticsOf(joined)).toMatchObject([{ code: "node.ambiguous_join", severity: "ERROR" }]);
  });
});
