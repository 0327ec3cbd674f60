import { expect, test } from "vitest";
import { testRecording } from "../../src/index.js";
import { actorOf, telegramUser } from "../../src/runtime/access/actor.js";
import { serverUrl } from "../support/database.js";
import { ask, chain, diagnosticsOf, edge, end, fan, graph, node } from "../support/graph.js";
import { useMockModel } from "../support/mock-model.js";
import { hang } from "../support/mock-service.js";
import { BOT_TOKEN, mockTelegram } from "../support/mock-telegram.js";
import { eventually, type TestRuntime, useRuntimes } from "../support/runtime.js";

const world = useRuntimes();
const model = useMockModel();
const FORBIDDEN = { code: "FORBIDDEN" };
const token = (subject: string) => actorOf({ kind: "token", subject });
const answer = (runtime: TestRuntime, { tenant, executionId, id }, by, given: unknown = { value: 1 }) =>
  runtime.questions.answer({ tenant, id: executionId }, { interactionId: id, answer: given as never, by });

test("only those whom a question names may answer, and the workflow and its recording see who did", async () => {
  const runtime = await world.open();
  const document = chain({ q: ask("?", { answerers: "{{ start }}" }), end: end("{{ q.$answeredBy }}") });
  expect(diagnosticsOf(document)).toEqual([]);
  const execution = await runtime.start(await runtime.publish(document), { input: ["ada", 7, "key:k", "telegram:5"] });
  const [question] = await runtime.asked(execution);
  expect(question.answerers).toEqual(["ada", "7", "key:k", "telegram:5"]);

  const namedAda = actorOf({ kind: "key", id: "other", name: "ada" });
  const others = [
    token("Ada"),
    token("key:k"),
    token("telegram:5"),
    telegramUser(7),
    namedAda,
    actorOf({ kind: "firstKey" }),
    undefined,
  ];
  for (const by of others) await expect(answer(runtime, question, by)).rejects.toMatchObject(FORBIDDEN);
  await answer(runtime, question, token("ada"), { value: 1, $answeredBy: "eve" });
  expect(await runtime.outputOf(execution)).toBe("ada");
  expect((await testRecording(await runtime.exporter.export(execution), document)).message).toBe("");
});

test.each([[null], [[]], [[null]], [[""]], [""]])("answerers of %j fail the node, and open nothing", async (list) => {
  const runtime = await world.open();
  const q = ask("?", { answerers: "{{ start.list }}" }, { onError: "continue", fallback: "{{ $error.code }}" });
  const execution = await runtime.start(await runtime.publish(chain({ q, end: end("{{ q }}") })), { input: { list } });
  expect(await runtime.outputOf(execution)).toBe("node.config");
});

test("answerers whose wire brings nothing fail the node", async () => {
  const runtime = await world.open();
  const q = ask("?", {}, { onError: "continue", fallback: "{{ $error.message }}" });
  const nodes = {
    pick: node("if", { condition: "false" }),
    list: node("code", { language: "javascript", source: "function main() { return [1]; }" }),
    q,
    end: end("{{ q }}"),
  };
  const document = graph(nodes, "start > pick.false > q > end", "pick.true > list");
  (document.edges as object[]).push(edge("list", "q.answerers"));
  expect(await runtime.outputOf(await runtime.start(await runtime.publish(document)))).toContain("names nobody");
});

test("a form can't have the field that tells who answered", () => {
  expect(JSON.stringify(diagnosticsOf(chain({ q: ask("?", { fields: [{ name: "$answeredBy" }] }) })))).toContain(
    "node.config",
  );
});

test.runIf(serverUrl)("the instance that runs the execution checks an answer that another one took", async () => {
  const [owner, other] = [await world.open({ takeoverMs: 6000 }), await world.open({ takeoverMs: 6000 })];
  await Promise.all([owner.recover(), other.recover()]);
  world.mock.on("/stuck", hang);
  const nodes = { call: node("http", { url: world.mock.url("/stuck") }), q: ask("?", { answerers: ["ada"] }) };
  const execution = await owner.start(await owner.publish(fan(nodes)));
  const [question] = await owner.asked(execution);
  await expect(answer(other, question, token("eve"))).rejects.toMatchObject(FORBIDDEN);
  await answer(other, question, token("ada"));
  await owner.executions.stop(execution);
});

test("in a Telegram group, only the named member's message answers", async () => {
  const telegram = mockTelegram(world.mock);
  const runtime = await world.open();
  await runtime.secrets.set("default", "BOT_TOKEN", BOT_TOKEN);
  await runtime.recover();
  const start = node("start", {
    triggers: [{ type: "telegram", token: "{{ $secrets.BOT_TOKEN }}", apiUrl: world.mock.url("") }],
  });
  const q = ask("Sure?", { choices: ["Yes"], answerers: ["telegram:{{ start.from.id }}"] });
  await runtime.publish(graph({ start, q, end: end("By {{ q.$answeredBy }}") }, "start > q.Yes > end"));
  const exchange = [
    [5, "Sure?"],
    [6, "telegram:6"],
    [5, "By telegram:5"],
  ] as const;
  for (const [id, reply] of exchange) {
    telegram.write("Yes", -1, { from: { id } });
    await eventually(() => expect(telegram.texts().at(-1)).toContain(reply));
  }
  const { edges } = await runtime.audit.list("default", { actor: "telegram:6" });
  expect(edges.map(({ node }) => node.outcome)).toEqual(["REFUSED"]);
});

test("an agent's approval is for its answerers, and with none the tool doesn't run", async () => {
  const runtime = await world.open({ defaultProvider: model.defaultProvider });
  const tools = [
    { name: "pay", type: "set", config: { values: { paid: true } }, approval: { answerers: "{{ start.list }}" } },
  ];
  const agent = node("agent", { model: "m", prompt: "Pay.", tools });
  const workflow = await runtime.publish(chain({ agent, end: end("{{ agent.toolCalls }}") }));
  const start = (list: string[] | null) => {
    model.reply({ toolCalls: [{ name: "pay", arguments: {} }] }, "Done.");
    return runtime.start(workflow, { input: { list } });
  };
  const execution = await start(["ada"]);
  const [question] = await runtime.asked(execution);
  await expect(answer(runtime, question, token("eve"), "approve")).rejects.toMatchObject(FORBIDDEN);
  await answer(runtime, question, token("ada"), "approve");
  expect(await runtime.outputOf(execution)).toMatchObject([{ isError: false, answeredBy: "ada" }]);
  expect(JSON.stringify(model.requests.at(-1)?.json)).not.toContain("ada");
  expect(await runtime.outputOf(await start(null))).toMatchObject([
    { isError: true, result: expect.stringContaining("names nobody") },
  ]);
});
