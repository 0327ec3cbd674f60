import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newFolder } from "../support/database.js";
import { type ChatScript, type ModelCall, useMockModel } from "../support/mock-model.js";
import { hang } from "../support/mock-service.js";
import { Command, PROJECT, ServerProcess, stepgraph, until } from "../support/server-process.js";

const model = useMockModel();
const ANSWER = "I have refunded 53.95.";

/** A copy of the example that calls a demo API of its own. */
async function setUp() {
  const demo = new Command([join(PROJECT, "examples/demo-api.mjs"), "0"]);
  const [api] = await demo.prints(/http:\S+(?=\n)/);
  const folder = await newFolder();
  const document = JSON.parse(readFileSync(join(PROJECT, "examples/support.json"), "utf8"));
  writeFileSync(join(folder, "support.json"), JSON.stringify({ ...document, variables: { api } }));
  cpSync(join(PROJECT, "examples/knowledge"), join(folder, "knowledge"), { recursive: true });
  const refunds = async () => (await (await fetch(`${api}/orders/A-1001?customer=c1`)).json()).refunds;
  return { folder, refunds };
}

/** Which of the ticket's four model calls a request is. */
function stageOf({ json }: ModelCall) {
  if (!json.tools) return "triage";
  return ["look", "refund", "answer"][json.messages.filter(({ role }) => role === "tool").length];
}

const SCRIPTS: Record<string, ChatScript> = {
  triage: { text: '{"reason":"A broken kettle.","class":"order"}' },
  look: { toolCalls: [{ name: "find_order", arguments: { orderId: "A-1001" } }] },
  refund: { toolCalls: [{ name: "refund", arguments: { orderId: "A-1001", cents: 5395, reason: "It came broken." } }] },
  answer: { text: ["I have ", "refunded 53.95."] },
};

async function repliesOf(server: ServerProcess, id: string) {
  const query = "subscription($id: ID!) { replyDeltas(executionId: $id) { attempt text } }";
  const text = await (await server.post(query, { id }, { accept: "text/event-stream" })).text();
  const texts = {};
  for (const [, json] of text.matchAll(/^data: ?(\{.*)$/gm)) {
    const { attempt, text } = JSON.parse(json).data.replyDeltas;
    texts[attempt] = (texts[attempt] ?? "") + text;
  }
  return texts;
}

test("the support example goes through approval, SIGKILL and replay, and repeats no finished call", async () => {
  const { folder, refunds } = await setUp();
  model.onChat((call) => SCRIPTS[stageOf(call)]);
  let server = await ServerProcess.start({ args: ["--load", folder], env: model.env });
  const id = await server.launch("support.json");
  const execution = (fields: string) => server.ask(`query($id: ID!) { execution(id: $id) { ${fields} } }`, { id });
  const question = await until(async () => (await execution("interactions { id prompt }")).interactions[0]);
  expect([question.prompt, await refunds()]).toEqual(["Refund 53.95 on A-1001? It came broken.", []]);
  expect(model.requests[1].json.messages[0].content).toContain("An item that arrives broken is refunded in full");

  model.reply({ text: ["Good news", hang] });
  const { lastSeq } = await server.ask(
    "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { lastSeq } }",
    { input: { executionId: id, interactionId: question.id, answer: "approve" } },
  );
  const query = "subscription($id: ID!, $after: Int) { replyDeltas(executionId: $id, after: $after) { text } }";
  const live = await server.post(query, { id, after: lastSeq }, { accept: "text/event-stream" });
  for await (const text of (live.body as ReadableStream).pipeThrough(new TextDecoderStream())) {
    if (text.includes("Good news")) break;
  }
  server = await server.restart();

  expect(await repliesOf(server, id)).toEqual({ 1: "Good news", 2: ANSWER });
  expect(await execution("status output usage { calls totalTokens }")).toEqual({
    status: "SUCCEEDED",
    output: { text: ANSWER },
    usage: { calls: 4, totalTokens: 60 },
  });
  const calls = ["triage", "look", "refund", "answer", "answer"];
  expect([model.requests.map(stageOf), await refunds()]).toEqual([calls, [5395]]);

  const { workflow } = await execution("workflow { id }");
  const session = await server.ask(
    "mutation($input: StartDebugSessionInput!) { startDebugSession(input: $input) { id } }",
    { input: { workflowId: workflow.id, replayExecutionId: id } },
  );
  const { execution: replay } = await server.ask(
    "mutation($id: ID!) { continueDebugSession(id: $id) { execution { id status output usage { calls } } } }",
    session,
  );
  expect(replay).toMatchObject({ status: "SUCCEEDED", output: { text: ANSWER }, usage: { calls: 0 } });
  expect(await repliesOf(server, replay.id)).toEqual({ 1: ANSWER });
  expect([model.requests.map(stageOf), await refunds()]).toEqual([calls, [5395]]);
});

test("it runs in a terminal too, where a refund that is rejected is not paid", async () => {
  const { folder, refunds } = await setUp();
  model.onChat((call) => (stageOf(call) === "answer" ? "I am sorry.\r\nThat was declined." : SCRIPTS[stageOf(call)]));
  const env = { ...model.env, STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" };
  const { code, stderr } = await stepgraph(["run", "support.json"], { cwd: folder, env, input: "reject\n" });
  expect(code, stderr).toBe(0);
  expect(stderr.match(/says: .*/g)).toEqual(["says: I am sorry.", "says: That was declined."]);
  expect(stderr).not.toContain("warning");
  expect(await refunds()).toEqual([]);
});

test("without a model it names the two variables", async () => {
  const { code, stderr } = await stepgraph(["run", join(PROJECT, "examples/support.json")], { cwd: await newFolder() });
  expect([code, stderr.trim().split("\n").at(-1)]).toEqual([
    1,
    expect.stringMatching(/OPENAI_BASE_URL.*OPENAI_API_KEY/),
  ]);
});
