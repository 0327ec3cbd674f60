// Tries a subscription, mutations and a query across both subgraphs through the gateway. Exits with 1 on a failure.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { startStack } from "./stack.mjs";

setTimeout(() => assert.fail("The check took over a minute."), 60_000).unref();

const { url, key, stepgraph, stepgraphServer, close } = await startStack(0);

function post(query, variables, headers) {
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", authorization: `Bearer ${key}`, ...headers },
    body: JSON.stringify({ query, variables }),
  });
}

async function ask(query, variables, headers) {
  const { data, errors } = await (await post(query, variables, headers)).json();
  assert.equal(errors, undefined);
  return data;
}

async function* subscribe(query) {
  const { body } = await post(query, {}, { accept: "text/event-stream" });
  const input = Readable.fromWeb(body);
  try {
    for await (const line of createInterface({ input })) {
      if (!line.startsWith("data: {")) continue;
      const { data, errors } = JSON.parse(line.slice("data: ".length));
      assert.equal(errors, undefined);
      yield data.executionChanges;
    }
  } finally {
    input.destroy();
  }
}

async function nextWhere(changes, isWanted) {
  for (;;) {
    const { value, done } = await changes.next();
    assert.ok(!done, "The subscription ended.");
    if (isWanted(value)) return value;
  }
}

const START = `mutation($ticket: String!, $amount: JSON) {
  startExecution(input: { workflowId: "refund", input: { amount: $amount }, labels: { ticket: $ticket }, waitMs: 10000 }) {
    id status
  }
}`;
const ANSWER = `mutation($executionId: ID!, $interactionId: ID!) {
  resumeExecution(input: { executionId: $executionId, interactionId: $interactionId, answer: "yes", waitMs: 10000 }) {
    output
  }
}`;
const TICKETS = "{ tickets { id executions { status labels } } }";

try {
  const changes = subscribe(`subscription {
    executionChanges(labels: { ticket: "2" }) { kind execution { id status } interaction { id prompt } }
  }`);
  assert.equal((await changes.next()).value.kind, "LIVE");
  for (const [ticket, amount] of Object.entries({ 1: 10, 2: 20 })) {
    assert.equal((await ask(START, { ticket, amount })).startExecution.status, "WAITING");
  }
  const { execution, interaction } = await nextWhere(changes, ({ kind }) => kind === "QUESTION");
  assert.equal(interaction.prompt, "Refund 20?");
  const answered = await ask(ANSWER, { executionId: execution.id, interactionId: interaction.id });
  assert.deepEqual(answered.resumeExecution.output, { refunded: true });
  console.log("ok: mutations start runs, and answer a question");
  await nextWhere(changes, (change) => change.execution.status === "SUCCEEDED");
  await changes.return();
  console.log("ok: the subscription tells of the question, and of the end");

  let requests = 0;
  stepgraphServer.on("request", () => requests++);
  assert.deepEqual((await ask(TICKETS)).tickets, [
    { id: "1", executions: [{ status: "WAITING", labels: { ticket: "1" } }] },
    { id: "2", executions: [{ status: "SUCCEEDED", labels: { ticket: "2" } }] },
    { id: "3", executions: [] },
  ]);
  assert.equal(requests, 2, "One request finds the executions of all tickets, and one reads their fields.");
  console.log("ok: Ticket.executions resolves in one batch");

  const { secret } = await stepgraph.keys.create({ tenant: "other", scopes: ["READ"] });
  const { tickets } = await ask(TICKETS, {}, { authorization: `Bearer ${secret}` });
  assert.deepEqual(
    tickets.map(({ executions }) => executions),
    [[], [], []],
  );
  const refused = await (await post("{ executions { nodes { id } } }", {}, { authorization: "Bearer wrong" })).json();
  assert.equal(refused.errors[0].extensions.code, "UNAUTHENTICATED");
  console.log("ok: the caller's key decides what is found");

  const hidden = await (await post('mutation { setSecret(name: "a", value: "b") }')).json();
  assert.match(hidden.errors[0].message, /Cannot query field "setSecret"/);
  console.log("ok: administrative fields are hidden");
} finally {
  await close();
}
