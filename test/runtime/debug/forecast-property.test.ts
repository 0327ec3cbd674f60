import { createHash } from "node:crypto";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Forecast } from "../../../src/runtime/debug/forecasts.js";
import type { Execution } from "../../../src/store/executions.js";
import type { JsonObject } from "../../../src/values/json.js";
import { type TestRuntime, useRuntimes } from "../../support/runtime.js";
import { manual, retry } from "./debugging.js";
import { documentOf, edited, edits, type Sketch, sketches } from "./random-workflow.js";

const world = useRuntimes();
const SEED = Number(process.env.TEST_SEED ?? 2027);
const RUNS = Number(process.env.TEST_RUNS ?? 30);

/** Its calls go to the mock. With `races`, some `set` nodes assign variables, whatever runs beside them. */
function documentWithCalls(sketch: Sketch, races: boolean): JsonObject {
  const document = documentOf(sketch);
  const nodes = (document.nodes as JsonObject[]).map((node) => {
    const config = node.config as JsonObject;
    if (node.type === "call")
      return { ...node, type: "http", config: { url: world.mock.url("/call"), method: "POST", json: config } };
    if (node.type !== "set" || !races) return node;
    return { ...node, type: "variable", config: { assign: [{ name: "x", value: String(config.values).length }] } };
  });
  return { ...document, nodes } as JsonObject;
}

async function expectToAgree(runtime: TestRuntime, forecast: Forecast, execution: Execution) {
  const { edges, hasNextPage } = await runtime.history.nodeRuns(execution, { first: 1000 });
  expect(hasNextPage).toBe(false);
  const runs = edges.map(({ node }) => node).filter(({ status }) => status !== "SKIPPED");
  const nothingFailed = runs.every(({ status }) => status === "SUCCEEDED");

  for (const { nodeId, outcome, counts, rounds, hasUnknownRounds } of forecast.nodes) {
    const own = runs.filter((run) => run.nodeId === nodeId);
    const executed = own.filter(({ origin }) => origin === "EXECUTED");
    const reused = own.filter(({ origin }) => origin === "REUSED");
    const said = (...outcomes: string[]) =>
      counts.reduce((sum, each) => sum + (outcomes.includes(each.outcome) ? each.count : 0), 0);
    const label = `${nodeId} ${outcome}`;
    if (!outcome.includes("RUN")) expect(executed, label).toEqual([]);
    if (outcome === "SKIPPED" || outcome === "OUTSIDE") expect(own, label).toEqual([]);
    expect(
      reused.filter(({ iteration }) => rounds.some((round) => round.join() === iteration.join())),
      label,
    ).toEqual([]);
    if (nothingFailed) expect(executed.length, label).toBeGreaterThanOrEqual(said("RUN"));
    if (hasUnknownRounds) continue;
    expect(executed.length, label).toBeLessThanOrEqual(said("RUN", "RUN_IF_REACHED", "MAY_RUN"));
    expect(reused.length, label).toBeLessThanOrEqual(said("REUSED", "MAY_RUN"));
  }
}

const changes = fc.record({ edit: edits, operation: fc.constantFrom("partial", "whole", "retry"), pick: fc.nat(999) });

test("a forecast never contradicts the run that follows it", async () => {
  const runtime = await world.open();
  let isDown = false;
  world.mock.on("/call", ({ body, count }, response) => {
    response.sendDate = false;
    const [digest] = createHash("sha256").update(body).digest();
    const { fault } = JSON.parse(body);
    const fails = (fault === "refused" || (fault === "down" && isDown)) && digest % 2 === 1;
    // The same request gets another answer now and then.
    return { status: fails ? 400 : 200, json: (digest + (count >> 2)) % 3 };
  });
  const seen = new Set<string>();
  const steps = fc.array(changes, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(
    sketches,
    fc.boolean(),
    fc.boolean(),
    steps,
    async (first, outage, races, script) => {
      let sketch = first;
      const workflow = await runtime.publish(documentWithCalls(sketch, races));
      isDown = outage;
      let earlier = await runtime.finish(workflow, { n: 1 });
      isDown = false;
      let route: string | undefined;

      for (const [number, { edit, operation, pick }] of script.entries()) {
        sketch = edited(sketch, edit, number);
        const document = documentWithCalls(sketch, races);
        const version = (await runtime.workflows.update(workflow, document)).workflow?.latestVersion;
        const ids = (document.nodes as JsonObject[]).map(({ id }) => id as string);
        if (operation !== "retry") route = operation === "partial" ? ids[pick % ids.length] : undefined;
        else if (route !== undefined && !ids.includes(route)) continue;
        const request = { workflowId: workflow.id, destinationNodeId: route, reuseExecutionId: earlier.id };

        const { forecasts } = runtime;
        const forecast = await (operation === "retry"
          ? forecasts.ofRetry(earlier, version)
          : forecasts.ofStart("default", request));
        earlier = await (operation === "retry" ? retry(runtime, earlier, version) : manual(runtime, workflow, request));
        expect(forecast.isComplete).toBe(true);
        await expectToAgree(runtime, forecast, earlier);
        for (const { outcome } of forecast.nodes) seen.add(outcome);
      }
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
  expect([...seen].sort()).toEqual(["MAY_RUN", "OUTSIDE", "REUSED", "RUN", "RUN_IF_REACHED", "SKIPPED"]);
}, 600_000);
