import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { chain, node } from "../../support/graph.js";
import { hang, type MockService, startMockService } from "../../support/mock-service.js";
import type { Bench } from "../bench.js";
import { residentMemory } from "../child.js";
import { timeOnce } from "../load.js";

type Server = Pick<Bench, "ask" | "publish" | "restartServer">;

const EXAMPLE = JSON.parse(readFileSync(new URL("../../../examples/nightly.json", import.meta.url), "utf8"));
const CONCURRENCY: number = EXAMPLE.nodes.find(({ id }) => id === "scores").config.concurrency;

const START = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id status } }";
const STATE = "query($id: ID!) { execution(id: $id) { status output error { message } } }";
const QUESTIONS = "query($id: ID!) { execution(id: $id) { interactions { id prompt } } }";
const ANSWER = "mutation($input: ResumeExecutionInput!) { resumeExecution(input: $input) { id } }";

const PATIENCE_MS = 600_000;

const idOf = (row: number) => String(row).padStart(6, "0");
const lineOf = (row: number) => `${idOf(row)},c${row}@example.com,Müller ${row}`;
const isDoubtful = (row: number) => row % 100 === 7;
const scoreOf = (row: number) => (isDoubtful(row) ? 0.4 : 0.95);
const choiceFor = (row: number) => (row % 200 === 7 ? "approve" : "reject");

/** The scoring API. From the halfway call on it answers none until `release`, so those in flight are known exactly. */
function serveScores(mock: MockService, rows: number[]) {
  const keysByRow = rows.map((): unknown[] => []);
  const held: number[] = [];
  let isReleased = false;
  mock.on("/sheet.csv", () => ({ body: ["id,email,name", ...rows.map(lineOf)].join("\n") }));
  mock.on("/score", ({ body, headers, count }) => {
    const row = Number(JSON.parse(body).id);
    keysByRow[row].push(headers["idempotency-key"]);
    if (isReleased || count <= rows.length / 2) return { json: { score: scoreOf(row) } };
    held.push(row);
    return hang();
  });

  /** Gives the number of calls that were repeated. */
  function check() {
    const expected = rows.map((row) => (held.includes(row) ? 2 : 1));
    const wrong = rows.filter((row) => keysByRow[row].length !== expected[row] || new Set(keysByRow[row]).size !== 1);
    assert.deepEqual(wrong, [], "Each row is called once, or twice under one key if it was in flight.");
    assert.equal(new Set(keysByRow.flat()).size, rows.length, "Each row has a key of its own.");
    return mock.calls("/score").length - rows.length;
  }
  const release = () => {
    isReleased = true;
  };
  return { isStalled: () => held.length >= CONCURRENCY, release, check };
}

async function waitUntil(server: Server, id: string, isReached: (status: string) => boolean) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(20)) {
    const { status, output, error } = await server.ask(STATE, { id });
    if (isReached(status)) return output;
    assert.match(status, /QUEUED|RUNNING|WAITING/, error?.message);
  }
  assert.fail("The job made no progress.");
}

/** Gives the time that each answer took. */
async function answerAll(server: Server, id: string, doubtful: number[]) {
  const { interactions } = await server.ask(QUESTIONS, { id });
  const asked = interactions.map(({ prompt }) => Number(/"id":"(\d+)"/.exec(prompt)?.[1]));
  assert.deepEqual(asked, doubtful, "Every doubtful row's question is open at once.");
  const times: number[] = [];
  for (const [index, question] of interactions.entries()) {
    const input = { executionId: id, interactionId: question.id, answer: choiceFor(asked[index]) };
    times.push(await timeOnce(() => server.ask(ANSWER, { input })));
  }
  return times;
}

async function checkResults(server: Server, mock: MockService, file: object, rows: number[]) {
  const workflowId = await server.publish(
    chain({ send: node("http", { url: mock.url("/out"), file: "{{ start }}" }) }),
  );
  await server.ask(START, { input: { workflowId, input: file, waitMs: PATIENCE_MS } });
  const lines = rows.map((row) => `${lineOf(row)},${scoreOf(row)},${isDoubtful(row) ? choiceFor(row) : "pass"}`);
  assert.deepEqual(mock.calls("/out")[0].body.trim().split(/\r?\n/), ["id,email,name,score,decision", ...lines]);
}

/** Runs examples/nightly.json, killing the server halfway through the calls and again before the answers. */
export async function runJob(server: Server, size: number) {
  const rows = Array.from({ length: size }, (_, row) => row);
  const doubtful = rows.filter(isDoubtful);
  const mock = await startMockService();
  try {
    const api = serveScores(mock, rows);
    const workflowId = await server.publish({ ...EXAMPLE, variables: { api: mock.url("") } });
    const { id } = await server.ask(START, { input: { workflowId, input: { sheetUrl: mock.url("/sheet.csv") } } });
    const firstHalfMs = await timeOnce(() => waitUntil(server, id, api.isStalled));

    api.release();
    const secondHalfMs = await timeOnce(async () => {
      await server.restartServer();
      await waitUntil(server, id, (status) => status === "WAITING" && mock.calls("/score").length >= size);
    });

    await server.restartServer();
    const answersMs = await answerAll(server, id, doubtful);
    const answeredAt = performance.now();
    const { output, files } = await waitUntil(server, id, (status) => status === "SUCCEEDED");
    const endMs = performance.now() - answeredAt;

    assert.deepEqual(output, { rows: size, reviewed: doubtful.length });
    await checkResults(server, mock, files.results, rows);
    return { firstHalfMs, secondHalfMs, answersMs, endMs, repeated: api.check() };
  } finally {
    await mock.close();
  }
}

/** The nightly example at full size. Its rate limit of 1,000 calls a second accounts for 52 s. */
export async function job(bench: Bench, size = 50_000) {
  const peaks: number[] = [];
  const notePeak = () => peaks.push(residentMemory(bench.server, "peak"));
  const server: Server = {
    ask: (query, variables) => bench.ask(query, variables),
    publish: (document) => bench.publish(document),
    restartServer() {
      notePeak();
      return bench.restartServer();
    },
  };
  const { firstHalfMs, secondHalfMs, answersMs, endMs, repeated } = await runJob(server, size);
  notePeak();

  const report = (label: string, value: number) =>
    bench.report(`job of ${size.toLocaleString("en-US")} rows, ${label}`, value);
  const lastAnswerMs = answersMs.at(-1) as number;
  report("start to the kill halfway (s)", firstHalfMs / 1000);
  report("kill to all questions open (s)", secondHalfMs / 1000);
  report("calls made twice", repeated);
  report("first answer after a restart (ms)", answersMs[0]);
  report("last answer (ms)", lastAnswerMs);
  report("last answer to the result file (ms)", lastAnswerMs + endMs);
  report("peak memory (MiB)", Math.max(...peaks));
}
