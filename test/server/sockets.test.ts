import { once } from "node:events";
import { createClient } from "graphql-ws";
import { expect, test, vi } from "vitest";
import { WebSocket } from "ws";
import { HEARTBEAT_MS } from "../../src/server/service.js";
import { AUTHORIZATION, TestSocket, useApi } from "../support/api-server.js";
import { chain, wait } from "../support/graph.js";
import { collect, eventually } from "../support/runtime.js";

const world = useApi();
const TYPENAME = { query: "{ __typename }" };
const ANSWER = { data: { __typename: "Query" } };
const addressOf = (path: string) => world.api.origin.replace("http", "ws") + path;

async function endless() {
  const id = await world.api.launch(await world.api.create(chain({ nap: wait(3_600_000) })));
  return { query: `subscription { executionEvents(executionId: "${id}") { seq } }` };
}

test("the graphql-ws client runs mutations and subscriptions on one socket", async () => {
  const connectionParams = { authorization: AUTHORIZATION };
  const client = createClient({ url: addressOf("/graphql"), webSocketImpl: WebSocket, connectionParams, lazy: false });
  const workflowId = await world.api.create(chain({}));
  const [{ data }] = await collect(
    client.iterate({ query: `mutation { run: startExecution(input: { workflowId: "${workflowId}" }) { id } }` }),
  );
  const results = await collect(
    client.iterate({ query: `subscription { event: nodeExecuteAfter(executionId: "${data.run.id}") { nodeId } }` }),
  );
  await client.dispose();
  expect(results).toEqual(["start", "end"].map((nodeId) => ({ data: { event: { nodeId } } })));
});

test("the key may also be spelt as a header, or come in the handshake", async () => {
  const { origin } = world.api;
  for (const peer of [
    await new TestSocket(origin).init({ Authorization: AUTHORIZATION }),
    await new TestSocket(origin, { headers: { authorization: AUTHORIZATION } }).init({}),
  ]) {
    expect(await peer.finished(peer.begin(TYPENAME))).toEqual([ANSWER]);
  }
});

test.each([{}, { authorization: "Bearer wrong" }, { authorization: [AUTHORIZATION] }])(
  "a socket that opens with %j is closed as UNAUTHENTICATED",
  async (params) => {
    const peer = await new TestSocket(world.api.origin).init(params);
    expect(await peer.closed).toEqual({ code: 4403, reason: expect.stringMatching(/^UNAUTHENTICATED: /) });
    expect(peer.messages).toEqual([]);
  },
);

test("an operation without a key before it is not run", async () => {
  for (const first of [[], ['{"type":"connection_init"}']]) {
    const peer = new TestSocket(world.api.origin);
    await once(peer.socket, "open");
    for (const message of first) peer.socket.send(message);
    peer.begin({ query: 'mutation { setSecret(name: "A", value: "a") }' });
    expect([(await peer.closed).code, peer.messages]).toEqual([first.length ? 4403 : 4401, []]);
  }
  expect(await world.api.ask("{ secrets { name } }")).toEqual([]);
});

test("a large message is not read from a client that has shown no key", async () => {
  const peer = await new TestSocket(world.api.origin).init({
    authorization: AUTHORIZATION,
    padding: "x".repeat(1_000_000),
  });
  expect([(await peer.closed).code, peer.messages]).toEqual([1006, []]);
});

test("a message past the body limit closes the socket with 1009", async () => {
  const api = await world.serve({ limits: { maxBodyBytes: 200_000 } });
  const peer = await api.connect();
  expect(await peer.finished(peer.begin(JSON.stringify(TYPENAME).padEnd(190_000)))).toEqual([ANSWER]);
  peer.begin(JSON.stringify(TYPENAME).padEnd(200_000));
  expect((await peer.closed).code).toBe(1009);
});

test.each(["{", "null", '{"type":"nonsense"}', '{"type":"connection_ack"}', '{"type":"subscribe","payload":{}}'])(
  "%j is no operation, and closes the socket with 4400",
  async (message) => {
    const peer = await world.api.connect();
    peer.socket.send(message);
    expect((await peer.closed).code).toBe(4400);
    expect(world.api.logged).toEqual([]);
  },
);

test("a subscription ends when its client completes it, even during its set-up, or leaves", async () => {
  const { api } = world;
  const body = await endless();
  const peer = await api.connect();
  const complete = (id: string) => peer.socket.send(JSON.stringify({ id, type: "complete" }));
  const open = async () => {
    const id = peer.begin(body);
    await eventually(() => expect([peer.results(id).length, api.watched()]).toEqual([4, 1]));
    return id;
  };

  const early = peer.begin(body);
  complete(early);
  complete(await open());
  await eventually(() => expect(api.watched()).toBe(0));
  expect(peer.results(early)).toEqual([]);
  await open();
  peer.socket.terminate();
  await eventually(() => expect(api.watched()).toBe(0));
});

test("a socket that answers no ping is ended, with its subscriptions, and an idle one that does stays", async () => {
  const { api } = world;
  const body = await endless();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const [alive, dead] = [await api.connect(), await api.connect({ autoPong: false })];
  const received = once(dead.socket, "message");
  dead.begin(body);
  await received;
  for (let beat = 0; beat < 3; beat++) {
    const pinged = once(alive.socket, "ping");
    vi.advanceTimersByTime(HEARTBEAT_MS);
    await pinged;
    // By the time that this is answered, the pong has arrived.
    await api.ask("{ secrets { name } }");
  }
  expect((await dead.closed).code).toBe(1006);
  await eventually(() => expect(api.watched()).toBe(0));
  expect(await alive.finished(alive.begin(TYPENAME))).toEqual([ANSWER]);
});

test("a client that asks without reading is not heard until it reads", async () => {
  const { api } = world;
  const { id } = await api.run(await api.create(chain({})), "x".repeat(20_000_000), "id");
  const output = vi.spyOn(api.runtime.history, "output");
  const peer = await api.connect();
  peer.socket.pause();
  const large = peer.begin({ query: `{ execution(id: "${id}") { output } }` });
  await eventually(() => expect(output.mock.settledResults).toMatchObject([{ type: "fulfilled" }]));
  const next = peer.begin({ query: 'mutation { setSecret(name: "HEARD", value: "a") }' });
  for (let round = 0; round < 5; round++) expect(await api.ask("{ secrets { name } }")).toEqual([]);
  peer.socket.resume();
  expect(await peer.finished(large)).toHaveLength(1);
  expect(await peer.finished(next)).toEqual([{ data: { setSecret: true } }]);
});

test("another path, and the older subscriptions protocol, are refused", async () => {
  await expect(once(new WebSocket(addressOf("/other")), "open")).rejects.toThrow("404");
  await expect(once(new WebSocket(addressOf("/graphql"), "graphql-ws"), "open")).rejects.toThrow("subprotocol");
});
