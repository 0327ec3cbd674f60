import { describe, expect, test } from "vitest";
import { project } from "../cli/files.js";
import { serverUrl } from "../support/database.js";
import { endings, newFleet, times } from "../support/fleet.js";
import { chain, node } from "../support/graph.js";
import { until } from "../support/server-process.js";

const CRASH_CODE = 7;

const moduleOf = (sideEffects: boolean) => `
  import { defineNode, z } from "stepgraph";
  export default defineNode({
    name: "crash",
    description: "Ends its process.",
    config: z.strictObject({}),
    sideEffects: ${sideEffects},
    run: () => process.exit(${CRASH_CODE}),
  });`;

describe.runIf(serverUrl).concurrent("a run that crashes its worker every time", () => {
  test.for([
    ["a side effect", true],
    ["a pure node", false],
  ] as const)("in %s fails after a few tries, and the runs beside it succeed", async ([, sideEffects], context) => {
    const fleet = await newFleet(context, { STEPGRAPH_TAKEOVER_MS: "1500" });
    const options = { cwd: await project({ "crash.mjs": moduleOf(sideEffects) }), args: ["--nodes", "crash.mjs"] };
    let crashes = 0;
    const supervise = async () => {
      while ((await fleet.spawn("worker", options).exited).code === CRASH_CODE) crashes++;
    };
    void supervise();
    const api = await fleet.serve("api", options);

    // A call outlasts every worker that the guilty run joins, and ends on one that is left in peace.
    fleet.mock.on("/long", async () => {
      await until(() => crashes > 0);
      await new Promise((resolve) => setTimeout(resolve, 500));
      return undefined;
    });
    const innocent = await api.publish(chain({ long: fleet.call("/long") }));
    const innocents = await times(3, () => api.launch(innocent));
    await fleet.called("/long", 3);
    const guilty = await api.launch(await api.publish(chain({ crash: node("crash") })));

    expect(await api.ended(guilty)).toMatchObject({ status: "FAILED", error: { code: "execution.crashed" } });
    expect(await endings(api, innocents)).toEqual(Array(3).fill("SUCCEEDED"));
    expect(crashes).toBeGreaterThan(2);
    // Each new event starts the count anew, and on a busy machine those of `start` may be committed in a later life.
    expect(crashes).toBeLessThanOrEqual(10);
  });
});
