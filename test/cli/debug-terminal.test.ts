import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, expect, test } from "vitest";
import { ask, chain, end, post, set, wait } from "../support/graph.js";
import { hang, startMockService } from "../support/mock-service.js";
import { until } from "../support/server-process.js";
import { converse, lacksScript, onTerminal } from "./conversation.js";
import { project } from "./files.js";

const CTRL_C = "\u0003";
/** Two signals closer than this count as one. */
const ECHO_MS = 300;

const mock = await startMockService();
afterAll(() => mock.close());

const cwd = await project({
  "slow.json": chain({ slow: post(mock.url("/slow")), after: set({}) }),
  "stuck.json": chain({ stuck: post(mock.url("/stuck")) }),
  "nap.json": chain({ nap: wait(3_600_000) }),
  "ask.json": chain({ ask: ask("Name?"), end: end("{{ ask.value }}") }),
  "names.json": chain({ basket: set({ cents: 4711 }), total: set({}) }),
});
const options = { cwd, env: { STEPGRAPH_ALLOW_HOSTS: "127.0.0.1" } };

test("Ctrl-C during a continue pauses once the call in flight has ended", async () => {
  const session = converse(["debug", "slow.json"], options);
  mock.on("/slow", async () => {
    session.signal("SIGINT");
    await session.shows(/Pausing once the calls in flight have ended/);
    return {};
  });
  session.type("c\n");
  await session.shows(/slow +succeeded.*\nPaused by Ctrl-C.\nNext: after\n/);
  session.type("c\nq\n");
  expect((await session.exited).code).toBe(0);
});

test("a second Ctrl-C quits, and aborts the call", async () => {
  mock.on("/stuck", hang);
  const session = converse(["debug", "stuck.json"], options);
  session.type("c\n");
  await until(() => mock.calls("/stuck").length > 0);
  session.signal("SIGINT");
  await session.shows(/Ctrl-C again quits/);
  await sleep(ECHO_MS);
  session.signal("SIGINT");
  expect(await session.exited).toEqual({ code: 1, screen: expect.stringMatching(/The run was stopped.\n$/) });
  await until(() => mock.calls("/stuck")[0].aborted);
});

test("Ctrl-C gives the prompt back during a long timer, and back leaves the timer", async () => {
  const session = converse(["debug", "nap.json"], options);
  session.type("s\ns\n");
  await session.shows(/nap +running/);
  session.signal("SIGINT");
  await session.shows(/Waiting: nap until \d{4}-.*\nNo node is next yet/);
  session.type("back\n");
  await session.shows(/Stepped back.\nNext: nap\n/);
  session.signal("SIGTERM");
  expect((await session.exited).code).toBe(1);
});

test.skipIf(lacksScript)("on a terminal, Ctrl-C puts a question off until the next move", async () => {
  const session = onTerminal(["debug", "ask.json"], options);
  await session.shows(/\(debug\) /);
  session.type("c\r");
  await session.shows(/Name\?.*value/s);
  session.type(`half${CTRL_C}`);
  await session.shows(/Waiting: ask for an answer.*\(debug\) /s);
  session.type("p 6 * 7\r");
  await session.shows(/\n42\r/);
  session.type("c\r");
  await session.shows(/\n42\r.*Name\?.*value/s);
  session.type("Ada\r");
  await session.shows(/output: "Ada".*\(debug\) /s);
  session.type("\u0004");
  expect((await session.exited).code).toBe(0);
});

test.skipIf(lacksScript)("on a terminal, Tab completes commands, nodes and names, and Ctrl-C quits", async () => {
  const session = onTerminal(["debug", "names.json"], options);
  await session.shows(/\(debug\) /);
  // Keys that come together are taken for a paste, in which Tab is text.
  for (const [keys, shown] of [
    ["br", /\) .*br$/],
    ["\t", /break$/],
    [" to", /to$/],
    ["\t", /total$/],
    ["\rc\r", /Next: total.*\(debug\) /s],
    ["p 1 + bas", /bas$/],
    ["\t", /basket$/],
    [".", /basket\.$/],
    ["\t", /cents$/],
    ["\r", /\n4712\r/],
  ] as const) {
    session.type(keys);
    await session.shows(shown);
  }
  session.type(CTRL_C);
  expect(await session.exited).toEqual({ code: 1, screen: expect.stringContaining("The run was stopped.") });
});
