import { afterAll, expect, test } from "vitest";
import { createStepgraph, type WorkflowDocument } from "../../src/index.js";
import { assign, chain, end, fail, graph, node, start } from "../support/graph.js";
import { collect } from "../support/runtime.js";
import { newHome } from "../support/server-process.js";

const { data, env } = await newHome();
const stepgraph = await createStepgraph({ data, databaseUrl: env.DATABASE_URL, limits: { maxValueBytes: 10_000 } });
const { workflows, executions, questions, conversations, files } = stepgraph;
afterAll(() => stepgraph.close({ graceMs: 0 }));

const publish = async (document: unknown) => (await workflows.save(document as WorkflowDocument, { publish: true })).id;
const run = (workflowId: string, more = {}) => executions.start(workflowId, { waitMs: Infinity, ...more });
const refusal = (code: string) => expect.objectContaining({ name: "StepgraphError", code });
const ASKING = chain({
  ask: node("human_input", { prompt: "How many?", fields: [{ name: "n", type: "number", required: true }] }),
});

test("a question is listed, shown on its execution and announced, and the first valid answer wins", async () => {
  const workflowId = await publish(ASKING);
  const { id, status } = await run(workflowId);
  const [question] = await questions.of(id);
  expect(status).toBe("WAITING");
  expect(question).toEqual({
    id: expect.any(String),
    executionId: id,
    answerers: null,
    workflowId,
    nodeId: "ask",
    iteration: [],
    prompt: "How many?",
    answerSchema: { type: "object", properties: { n: { type: "number" } }, required: ["n"] },
    askedAt: expect.any(Date),
    expiresAt: null,
  });
  expect(await collect(questions.list({ workflowId }))).toEqual([question]);

  await expect(questions.answer(question.id, { n: "many" })).rejects.toEqual(refusal("BAD_USER_INPUT"));
  await expect(questions.answer("nothing", {})).rejects.toEqual(refusal("NOT_FOUND"));
  expect((await questions.answer(question.id, { n: "2" }, { waitMs: Infinity })).output).toEqual({ n: 2 });
  await expect(questions.answer(question.id, { n: 3 })).rejects.toEqual(refusal("CONFLICT"));
  const asked = (await collect(executions.events(id))).filter(({ type }) => type === "InteractionRequested");
  expect(asked).toMatchObject([{ question: { ...question, askedAt: expect.any(Date) } }]);
  expect(await questions.of(id)).toEqual([]);
});

test("a child's question shows on its parent, whose end an answer can wait for", async () => {
  const parent = await run(await publish(chain({ child: node("subworkflow", { workflowId: await publish(ASKING) }) })));
  const [question] = await questions.of(parent.id);
  expect(await executions.inspect(question.executionId)).toMatchObject({
    parentId: parent.id,
    trigger: { type: "subworkflow", nodeId: "child" },
  });
  const done = await questions.answer(question.id, { n: 1 }, { executionId: parent.id, waitMs: Infinity });
  expect(done).toMatchObject({ id: parent.id, parentId: null, status: "SUCCEEDED", output: { n: 1 } });
});

test("an event that comes early is kept, and a repeat is ignored", async () => {
  expect([await stepgraph.sendEvent("paid", { n: 1 }), await stepgraph.sendEvent("paid", { n: 2 })]).toEqual([
    true,
    false,
  ]);
  expect((await run(await publish(chain({ paid: node("wait_event", { key: "paid" }) })))).output).toEqual({ n: 1 });
  await expect(stepgraph.sendEvent(7 as never)).rejects.toEqual(refusal("BAD_USER_INPUT"));
});

test("a conversation keeps its variables, apart for each mode", async () => {
  const counting = chain({ count: assign({ name: "n", operation: "add", value: 1 }) });
  const workflowId = await publish({ ...counting, variables: { n: 0 }, conversationVariables: ["n"] });
  const turns = [await run(workflowId, { conversationId: "ada" }), await run(workflowId, { conversationId: "ada" })];
  await run(workflowId);
  expect(await collect(executions.list({ workflowId, conversationId: "ada" }))).toEqual(turns.toReversed());
  expect(await conversations.get(workflowId, "ada")).toMatchObject({ id: "ada", variables: { n: 2 }, currentId: null });
  expect(await conversations.get(workflowId, "ada", { mode: "MANUAL" })).toBeNull();
});

test("a file goes through a run as a reference, and is read back as it was written", async () => {
  const bytes = Uint8Array.from([0, 255, 10]);
  const writing = files.write(bytes, { name: "Zoë.bin" });
  bytes.fill(1);
  const workflowId = await publish(
    chain({ start: start({ name: "file", type: "file" }), end: end("{{ start.file }}") }),
  );
  const { output } = await run(workflowId, { input: { file: await writing } });
  expect(output).toMatchObject({ name: "Zoë.bin", type: "application/octet-stream", size: 3 });
  expect(await files.read(output)).toEqual(Uint8Array.from([0, 255, 10]));

  await expect(files.read({ ...(await writing), $file: "0".repeat(64) })).rejects.toEqual(refusal("NOT_FOUND"));
  await expect(files.read("a.txt")).rejects.toEqual(refusal("BAD_USER_INPUT"));
  await expect(files.write("x".repeat(10_001), { name: "a" })).rejects.toEqual(refusal("LIMIT_EXCEEDED"));
});

test("an error inside a loop names its node and round", async () => {
  const nodes = { each: node("for_each", { items: [1] }), no: fail("No.", { parentId: "each" }) };
  const { error } = await run(await publish(graph(nodes, "start > each > end")));
  expect(error).toEqual({ code: "node.failed", message: "No.", nodeId: "no", iteration: [0] });
});
