import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { NodeRun } from "../../src/runtime/history/node-run.js";
import { HEARTBEAT_MS } from "../../src/server/service.js";
import { AUTHORIZATION, blocksOf, resultsOf, useApi } from "../support/api-server.js";
import { gate } from "../support/database-tap.js";
import { chain, numbered, set, wait } from "../support/graph.js";
import { collect, eventually } from "../support/runtime.js";

const world = useApi();

/** An execution that has had four events and now waits, and a subscription to what follows. */
async function waiting(after = 4) {
  const workflowId = await world.api.create(chain({ nap: wait(3_600_000) }));
  const id = await world.api.launch(workflowId);
  return { workflowId, id, query: `subscription { executionEvents(executionId: "${id}", after: ${after}) { seq } }` };
}

describe("an event stream", () => {
  test("begins at once, tells proxies not to buffer it, and has heartbeats while nothing happens", async () => {
    const { query } = await waiting();
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
    const response = await world.api.openStream({ query });
    expect(Object.fromEntries(response.headers)).toMatchObject({
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-cache, no-transform",
      "x-accel-buffering": "no",
    });
    const blocks = blocksOf(response);
    for (let beat = 0; beat < 3; beat++) {
      expect((await blocks.next()).value).toBe(":");
      vi.advanceTimersByTime(HEARTBEAT_MS);
    }
    await blocks.return(undefined);
    await eventually(() => expect([world.api.watched(), vi.getTimerCount()]).toEqual([0, 0]));
  });

  test("ends its subscription if the client leaves while that is being set up", async () => {
    const { api } = world;
    const { query } = await waiting();
    const [held, left] = [gate(), new AbortController()];
    const { executions } = api.runtime;
    const get = executions.get.bind(executions);
    const slowGet = vi.spyOn(executions, "get").mockImplementation((ref) => held.opened.then(() => get(ref)));
    const opening = api.openStream({ query }, left.signal).catch(() => "left");
    await eventually(() => expect(api.watched()).toBe(1));
    left.abort();
    expect(await opening).toBe("left");
    await eventually(() => expect(api.watched()).toBe(0));
    held.open();
    await slowGet.mock.results[0].value;
    expect([await api.ask("{ __typename }"), api.watched(), api.logged]).toEqual(["Query", 0, []]);
  });
});

describe("a subscriber who does not read", () => {
  const NODES = 200;

  /** Some 50 MB of results, far more than a connection's buffers hold. */
  async function flood() {
    const workflowId = await world.api.create(chain(numbered(NODES - 2, () => set("{{ $input }}"))));
    const { id } = await world.api.run(workflowId, "x".repeat(250_000), "id");
    const produced = vi.spyOn(NodeRun.prototype, "output").mockClear();
    const query = `subscription { nodeExecuteAfter(executionId: "${id}") { seq nodeRun { output } } }`;
    /** How many results the server made before it stopped making any. */
    async function stalled() {
      await eventually(() => expect(produced).toHaveBeenCalled());
      let seen = 0;
      while (seen !== produced.mock.calls.length) {
        seen = produced.mock.calls.length;
        await sleep(150);
      }
      return seen;
    }
    return { query, stalled };
  }

  async function openUnread(query: string) {
    const headers = { authorization: AUTHORIZATION, "content-type": "application/json", accept: "text/event-stream" };
    const sent = request(`${world.api.origin}/graphql`, { method: "POST", headers }).end(JSON.stringify({ query }));
    return ((await once(sent, "response")) as [IncomingMessage])[0];
  }

  test("holds an event stream back, and later gets all of it", async () => {
    const { query, stalled } = await flood();
    const response = await openUnread(query);
    expect(await stalled()).toBeLessThan(NODES / 2);
    let count = 0;
    for await (const _ of resultsOf(new Response(Readable.toWeb(response) as ReadableStream))) count++;
    expect(count).toBe(NODES);
  });

  test("holds a socket back, and later gets all of it", async () => {
    const { query, stalled } = await flood();
    const peer = await world.api.connect();
    peer.socket.pause();
    const id = peer.begin({ query });
    expect(await stalled()).toBeLessThan(NODES / 2);
    peer.socket.resume();
    expect(await peer.finished(id)).toHaveLength(NODES);
  });

  test("does not keep the server from closing", async () => {
    const { query, stalled } = await flood();
    const [response, peer] = [await openUnread(query), await world.api.connect()];
    peer.socket.pause();
    peer.begin({ query });
    await stalled();
    await world.api.drain();
    peer.socket.resume();
    await expect(response.toArray()).rejects.toMatchObject({ code: "ECONNRESET" });
    expect((await peer.closed).code).toBe(1006);
  });
});

test("closing answers a waiting start, ends subscriptions with UNAVAILABLE, and refuses what comes after", async () => {
  const { api } = world;
  const { workflowId, query } = await waiting();
  const stream = await api.openStream({ query });
  const peer = await api.connect();
  const operation = peer.begin({ query });
  const started = api.run(workflowId, null, "status nodeRuns { nodes { nodeId } }");
  const count = `{ executions(workflowId: "${workflowId}", status: WAITING) { nodes { id } } }`;
  await eventually(async () => expect((await api.ask(count)).nodes).toHaveLength(2));
  await peer.finished(peer.begin({ query: count }));
  await api.drain();

  const unavailable = [{ errors: [{ extensions: { code: "UNAVAILABLE" } }] }];
  expect(await started).toEqual({ status: "WAITING", nodeRuns: { nodes: [{ nodeId: "start" }, { nodeId: "nap" }] } });
  expect(await collect(resultsOf(stream))).toMatchObject(unavailable);
  expect((await peer.closed).code).toBe(1001);
  expect(peer.results(operation)).toMatchObject(unavailable);
  const late = await api.post({ query: "{ __typename }" });
  expect([late.status, [await late.json()]]).toMatchObject([503, unavailable]);
  await expect(api.connect()).rejects.toThrow("503");
  expect(api.logged).toEqual([]);
});
