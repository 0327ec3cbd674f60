import { afterAll, beforeAll, expect, test } from "vitest";
import { nested } from "../support/any-json.js";
import { chain, end, looping, node, numbered, set } from "../support/graph.js";
import { ADMIN_KEY, ServerProcess } from "../support/server-process.js";

// Every limit has its default, and is tried just past it.

const MIB = 1024 * 1024;
const START = `mutation($input: StartExecutionInput!) { startExecution(input: $input) { status output error { code message } } }`;

const POST = { method: "POST", headers: { "content-type": "application/json", authorization: `Bearer ${ADMIN_KEY}` } };

let server: ServerProcess;
let echo: string;
beforeAll(async () => {
  server = await ServerProcess.start({ env: { NODE_OPTIONS: "--max-old-space-size=256" } });
  echo = await server.publish(chain({ end: end("{{ start }}") }));
});
afterAll(() => server.kill());

const start = (workflowId: string, input: unknown) =>
  server.ask(START, { input: { workflowId, input, waitMs: 30_000 } });
/** For a value that JSON.stringify could not write. */
async function startWithText(json: string) {
  const body = `{"query":${JSON.stringify(START)},"variables":{"input":{"workflowId":"${echo}","input":${json}}}}`;
  const [{ message, extensions }] = (await (await fetch(`${server.origin}/graphql`, { ...POST, body })).json()).errors;
  return { message, code: extensions.code };
}
const errorOfRun = async (document: object, input: unknown = null) =>
  (await start(await server.publish(document), input)).error;

/** Calls itself until its input has counted down to 0. */
async function recursion(): Promise<string> {
  const id = await server.publish(chain({}));
  const again = node("subworkflow", { workflowId: id, input: "{{ start - 1 }}" });
  const document = chain({ again });
  document.edges[0].condition = "start > 0";
  await server.ask("mutation($input: UpdateWorkflowInput!) { updateWorkflow(input: $input) { workflow { id } } }", {
    input: { id, document, publish: true },
  });
  return id;
}

const aliases = Array.from({ length: 201 }, (_, at) => `a${at}: __typename`).join(" ");
const pin = (output: string) =>
  server.ask("mutation($input: PinNodeDataInput!) { pinNodeData(input: $input) { id } }", {
    input: { workflowId: echo, nodeId: "start", output },
  });

test.for<[limit: string, attempt: () => Promise<unknown>]>([
  ["33,554,432 bytes (STEPGRAPH_MAX_BODY_BYTES)", () => start(echo, "x".repeat(32 * MIB))],
  [
    "33,554,432 bytes (STEPGRAPH_MAX_VALUE_BYTES)",
    () => errorOfRun(chain({ copies: set({ all: Array(32).fill("{{ start }}") }) }), "x".repeat(MIB)),
  ],
  ["200 (STEPGRAPH_MAX_DEPTH)", () => start(echo, nested(201))],
  ["200 (STEPGRAPH_MAX_DEPTH)", () => startWithText(`${"[".repeat(15 * MIB)}${"]".repeat(15 * MIB)}`)],
  ["20,000 (STEPGRAPH_MAX_NODES)", () => server.publish(chain(numbered(19_999, () => set({}))))],
  [
    "1,000,000 (STEPGRAPH_MAX_ROUNDS)",
    () => errorOfRun(looping(node("for_each", { items: "{{ start }}" }), { each: set({}) }), Array(1_000_001).fill(0)),
  ],
  ["16 (STEPGRAPH_MAX_CHILD_DEPTH)", async () => (await start(await recursion(), 17)).error],
  ["1,048,576 bytes (STEPGRAPH_MAX_PIN_BYTES)", () => pin("x".repeat(MIB - 1))],
  [
    "25 (STEPGRAPH_MAX_OPERATION_DEPTH)",
    () => server.ask(`{ execution(id: 1) { ${"parent {".repeat(24)} id ${"}".repeat(24)} } }`),
  ],
  [
    "1,000,000 (STEPGRAPH_MAX_OPERATION_COST)",
    () => server.ask("{ executions(first: 1000) { nodes { nodeRuns(first: 899) { nodes { nodeId } } } } }"),
  ],
  ["200 (STEPGRAPH_MAX_OPERATION_ALIASES)", () => server.ask(`{ ${aliases} }`)],
  ["1,000,000 characters", () => server.ask("{ __typename }".padEnd(1_000_001))],
  ["50,000 tokens", () => server.ask(`{ ${"a ".repeat(49_999)} }`)],
])("past the limit of %s, the refusal names it and another client's run goes on", async ([limit, attempt]) => {
  const waiting = await server.publish(chain({ hold: node("wait", { ms: 3_600_000 }) }));
  const held = await server.launch(waiting);
  const events = server.events(held);

  const [refusal, other] = await Promise.all([attempt().catch((error) => error), start(echo, "still here")]);
  expect(refusal).toMatchObject({
    code: expect.stringMatching(/^(LIMIT_EXCEEDED|limit\.exceeded|subworkflow\.failed)$/),
    message: expect.stringContaining(`limit of ${limit}`),
  });
  expect(other.output).toBe("still here");

  await server.ask("mutation($id: ID!) { stopExecution(id: $id) { id } }", { id: held });
  expect((await events).at(-1).__typename).toBe("ExecutionFinished");
});

test("others are answered while a body without a length arrives, and it is refused before it ends", async () => {
  const { readable, writable } = new TransformStream();
  const upload = writable.getWriter();
  const refusal = fetch(`${server.origin}/graphql`, {
    ...POST,
    body: readable,
    duplex: "half",
  } as RequestInit);
  for (let part = 0; part < 4; part++) {
    await upload.write(Buffer.alloc(8 * MIB, " "));
    expect((await start(echo, part)).output).toBe(part);
  }
  await upload.write(Buffer.from(" "));
  const response = await refusal;
  expect([response.status, await response.text()]).toEqual([413, expect.stringContaining("STEPGRAPH_MAX_BODY_BYTES")]);
});
