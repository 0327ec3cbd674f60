import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { serverUrl } from "../support/database.js";
import { complaints, endings, NO_TAKEOVER, newFleet } from "../support/fleet.js";
import { chain, wait } from "../support/graph.js";

const START = "mutation($input: StartExecutionInput!) { startExecution(input: $input) { id status } }";

describe.runIf(serverUrl).concurrent("SIGTERM", () => {
  test("a rolling restart under load repeats no call and loses no run", async (context) => {
    const fleet = await newFleet(context, { ...NO_TAKEOVER, STEPGRAPH_MAX_EXECUTIONS: "3" });
    fleet.mock.on("/call", () => sleep(60, undefined));
    const servers = await Promise.all([fleet.serve(), fleet.serve()]);
    const call = fleet.call("/call");
    const workflowId = await servers[0].publish(chain({ a: call, b: call, nap: wait(10), c: call }));

    const ids: string[] = [];
    let isLoading = true;
    const callers = Array.from({ length: 10 }, async (_, caller) => {
      for (let turn = caller; isLoading; turn++) {
        await servers[turn % 2].ask(START, { input: { workflowId, waitMs: 40_000 } }).then(
          ({ id }) => ids.push(id),
          (error) => {
            // Refused by an instance that is leaving or has left.
            if (error.code !== "UNAVAILABLE" && error.message !== "fetch failed") throw error;
          },
        );
      }
    });
    for (const [index, leaving] of servers.entries()) {
      await fleet.called("/call", fleet.mock.calls("/call").length + 15);
      expect((await leaving.kill("SIGTERM")).code).toBe(0);
      expect(complaints(leaving)).toEqual([]);
      servers[index] = await fleet.serve();
    }
    isLoading = false;
    await Promise.all(callers);

    expect(await endings(servers[0], ids)).toEqual(ids.map(() => "SUCCEEDED"));
    // So no caller whose run was stored went without an answer.
    expect(await fleet.sql`select from stepgraph.executions`).toHaveLength(ids.length);
    const keys = fleet.keys("/call");
    expect([keys.length, new Set(keys).size]).toEqual([ids.length * 3, ids.length * 3]);
  });

  test("a call that outlasts the grace time is handed over, and its caller answered", async (context) => {
    const fleet = await newFleet(context, { ...NO_TAKEOVER, STEPGRAPH_GRACE_MS: "300" });
    const [leaving, staying] = await Promise.all([fleet.serve(), fleet.serve()]);
    const release = fleet.hold("/slow");
    const workflowId = await leaving.publish(chain({ slow: fleet.call("/slow") }));
    const waiting = leaving.ask(START, { input: { workflowId, waitMs: 60_000 } });
    await fleet.called("/slow");

    expect((await leaving.kill("SIGTERM")).code).toBe(0);
    const { id, status } = await waiting;
    expect(status).toBe("RUNNING");
    await fleet.called("/slow", 2);
    release();
    expect(await endings(staying, [id])).toEqual(["SUCCEEDED"]);
    expect(new Set(fleet.keys("/slow")).size).toBe(1);
  });
});
