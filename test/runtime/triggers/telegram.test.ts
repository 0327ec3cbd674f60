import { readFileSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import type { JsonObject } from "../../../src/values/json.js";
import { chain, diagnosticsOf, end, fail, graph, node } from "../../support/graph.js";
import { BOT_TOKEN, mockTelegram, refusal } from "../../support/mock-telegram.js";
import { eventually, useRuntimes } from "../../support/runtime.js";

const world = useRuntimes();
let telegram: ReturnType<typeof mockTelegram>;
beforeEach(() => {
  telegram = mockTelegram(world.mock);
});

const trigger = () => ({ type: "telegram", token: "{{ $secrets.BOT_TOKEN }}", apiUrl: world.mock.url("") });
const bot = (config = {}) => node("start", { triggers: [trigger()], ...config });
const echo = () => chain({ start: bot(), end: end("{{ start.text }}") });
const asking = (start: JsonObject) =>
  graph(
    { start, ask: node("human_input", { prompt: "Sure?", choices: ["Yes", "No"] }), end: end("Got {{ ask.choice }}") },
    "start > ask.Yes > end",
  );
const hears = (...texts: unknown[]) => eventually(() => expect(telegram.texts()).toEqual(texts));
const confirmed = () => eventually(() => expect(telegram.pending).toEqual([]));

async function open() {
  const runtime = await world.open();
  await runtime.secrets.set("default", "BOT_TOKEN", BOT_TOKEN);
  await runtime.recover();
  return runtime;
}

test("the manual's bot answers each chat in order, with that chat's variables", async () => {
  const document = JSON.parse(/```json\n(.*?)```/s.exec(readFileSync("docs/telegram.md", "utf8"))?.[1] ?? "");
  document.nodes[0].config.triggers[0].apiUrl = world.mock.url("");
  for (const text of ["a", "<b>{{ 1 }}", undefined]) telegram.write(text);
  await (await open()).publish(document);
  await hears("Message 1: a", "Message 2: <b>{{ 1 }}", "Message 3: (no text)");

  telegram.write("b", -5, { is_topic_message: true, message_thread_id: 7 });
  await eventually(() => expect(telegram.sent[3]).toEqual({ chat_id: -5, message_thread_id: 7, text: "Message 1: b" }));
  await confirmed();
  expect(await world.dump()).not.toContain("hunter2");
});

test("each reply node is sent once as it ends, before a later question, and in place of the output", async () => {
  const first = await open();
  const say = (text: string) => node("reply", { text });
  const nodes = {
    start: bot(),
    busy: say("One moment."),
    event: node("wait_event", { key: "go" }),
    found: say("Found it."),
    ask: node("human_input", { prompt: "Sure?", choices: ["Yes"] }),
    done: say("Done."),
  };
  const workflow = await first.publish(graph(nodes, "start > busy > event > found > ask.Yes > done > end"));
  telegram.write("refund");
  await hears("One moment.");
  await first.sendEvent("default", "go", null);
  await hears("One moment.", "Found it.", "Sure?");
  await eventually(async () => expect(await world.dump()).toContain("question "));
  await first.close(0);

  const second = await open();
  telegram.write("yes");
  await hears("One moment.", "Found it.", "Sure?", "Done.");
  await second.reaches((await second.executionsOf(workflow))[0], "SUCCEEDED");
  await second.close();
  expect(telegram.sent).toHaveLength(4);
});

test("a question waits for the replies before it, however slowly they are sent", async () => {
  const runtime = await open();
  const sent: string[] = [];
  const isWaiting = async () => expect((await runtime.executionsOf(workflow))[0].status).toBe("WAITING");
  world.mock.on(`/bot${BOT_TOKEN}/sendMessage`, async ({ body }) => {
    await eventually(isWaiting);
    sent.push(JSON.parse(body).text);
    return { json: { ok: true, result: {} } };
  });
  const say = (text: string) => node("reply", { text });
  const call = () => node("http", { url: world.mock.url("/call") });
  const ask = node("human_input", { prompt: "Sure?", fields: [] });
  const workflow = await runtime.publish(
    chain({ start: bot(), a: say("A"), x: call(), b: say("B"), y: call(), c: say("C"), ask }),
  );
  telegram.write("refund");
  await eventually(() => expect(sent).toEqual(["A", "B", "C", "Sure?"]));
});

test("a repeated update starts nothing, and ids that start anew are not lost", async () => {
  const runtime = await open();
  const workflow = await runtime.publish(echo());
  const update = telegram.write("once");
  await confirmed();
  telegram.pending.push(update);
  await confirmed();
  const polls = () => world.mock.calls(`/bot${BOT_TOKEN}/getUpdates`);
  await eventually(() => expect(JSON.parse(polls().at(-1)?.body ?? "")).not.toHaveProperty("offset"));
  telegram.numberFrom(3);
  telegram.write("anew");
  await hears("once", "anew");
  expect(await runtime.executionsOf(workflow)).toHaveLength(2);
});

test("the next message answers a question, also after a crash, and its repeat starts no turn", async () => {
  const first = await open();
  const workflow = await first.publish(asking(bot()));
  telegram.write("refund");
  await hears("Sure?");
  expect(telegram.sent[0].reply_markup).toMatchObject({ keyboard: [[{ text: "Yes" }], [{ text: "No" }]] });
  telegram.write("maybe");
  await confirmed();
  await first.close(0);

  const second = await open();
  const answer = telegram.write(" yes");
  await hears("Sure?", expect.stringContaining('one of "Yes", "No"'), "Got Yes");
  await confirmed();
  telegram.pending.push(answer);
  await confirmed();
  expect(await second.executionsOf(workflow)).toHaveLength(1);
});

test("a sub-workflow's question is put to the chat", async () => {
  const runtime = await open();
  const child = await runtime.publish(asking(node("start")));
  await runtime.publish(chain({ start: bot(), call: node("subworkflow", { workflowId: child.id }) }));
  telegram.write("go");
  await hears("Sure?");
  telegram.write("Yes");
  await hears("Sure?", "Got Yes");
});

test("forms are asked one at a time, and answered by their text or by lines", async () => {
  const one = node("human_input", { prompt: "Age?", fields: [{ name: "age", type: "number" }] });
  const two = node("human_input", { prompt: "Where?", fields: [{ name: "city" }, { name: "street" }] });
  const nodes = { start: bot(), one, two, end: end(["{{ one }}", "{{ two }}"]) };
  await (await open()).publish(graph(nodes, "start > one > end", "start > two > end"));
  telegram.write("hi");
  await hears("Age?");
  telegram.write("42");
  await hears("Age?", "Where?\n\ncity: …\nstreet: …");
  telegram.write("City: Oslo\nstreet: Gate 1\nback: left");
  await eventually(() =>
    expect(telegram.texts()[2]).toBe('[{"age":42},{"city":"Oslo","street":"Gate 1\\nback: left"}]'),
  );
});

test("a question that could not be sent is sent later", async () => {
  telegram.refusals.push(refusal(502, "Bad Gateway"));
  await (await open()).publish(asking(bot()));
  telegram.write("go");
  await hears("Sure?");
});

test("a long reply is cut between characters, and flood control is waited out", async () => {
  const text = `x${"😀".repeat(3000)}`;
  telegram.refusals.push(refusal(429, "Too Many Requests", { retry_after: 1 }));
  await (await open()).publish(echo());
  telegram.write(text);
  await eventually(() => expect(telegram.texts().join("")).toBe(text));
  expect(telegram.texts().map((piece) => piece.length)).toEqual([4095, 1906]);
});

test("a chat that blocked the bot holds up no other, and the log never shows the token", async () => {
  const runtime = await open();
  await runtime.publish(echo());
  telegram.refusals.push(refusal(403, "Forbidden: bot was blocked by the user"));
  telegram.write("lost");
  await eventually(() => expect(runtime.logged.join()).toContain("blocked by the user"));
  telegram.write("heard", 2);
  await hears("heard");

  world.mock.on(`/bot${BOT_TOKEN}/getUpdates`, (_, response) => void response.destroy());
  await eventually(() => expect(runtime.logged.join()).toContain("getUpdates failed: http.network"));
  expect(runtime.logged.join()).not.toContain("hunter2");
});

test("a failure shows its code alone, and a message that the inputs refuse is turned down", async () => {
  const start = bot({ inputs: [{ name: "text", required: true }] });
  await (await open()).publish(chain({ start, boom: fail("private") }));
  telegram.write("a");
  await hears("Sorry, that did not work (node.failed).");
  telegram.write(undefined);
  await eventually(() => expect(telegram.texts()[1]).toContain("can't take"));
  await confirmed();
});

test("a run through the API can't write to a chat, and unpublishing ends the polling", async () => {
  const runtime = await open();
  const workflow = await runtime.publish(echo());
  const input = { chat: { id: 1 }, text: "forged" };
  await runtime.start(workflow, { input, conversationId: "telegram:1", waitMs: 5000 });
  telegram.write("real");
  await hears("real");

  world.mock.on(`/bot${BOT_TOKEN}/getUpdates`, () => new Promise(() => {}));
  const lastPoll = () => world.mock.calls(`/bot${BOT_TOKEN}/getUpdates`).at(-1);
  const before = lastPoll();
  await eventually(() => expect(lastPoll()).not.toBe(before));
  await runtime.workflows.unpublish(workflow);
  await eventually(() => expect(lastPoll()?.aborted).toBe(true));
});

test("a workflow takes one bot", () => {
  const document = chain({ start: node("start", { triggers: [trigger(), trigger()] }) });
  expect(diagnosticsOf(document)).toMatchObject([
    { code: "node.config", message: expect.stringContaining("one telegram") },
  ]);
});

test("a token that is written out is not copied into the runs", async () => {
  const start = node("start", { triggers: [{ ...trigger(), token: BOT_TOKEN }] });
  await (await open()).publish(chain({ start, end: end("ok") }));
  telegram.write("a");
  await hears("ok");
  expect(JSON.stringify(await world.query("select records from stepgraph.journal"))).not.toContain("hunter2");
});
