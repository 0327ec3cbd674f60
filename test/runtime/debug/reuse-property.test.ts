import { createHash } from "node:crypto";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { z } from "zod";
import { hasEnded } from "../../../src/engine/records.js";
import { NodeError } from "../../../src/errors/node-error.js";
import { jsonField, type NodeType } from "../../../src/graph/node-type.js";
import type { Execution } from "../../../src/store/executions.js";
import type { JsonObject } from "../../../src/values/json.js";
import { PATIENCE_MS, type TestRuntime, useRuntimes } from "../../support/runtime.js";
import { documentOf, edited, edits, sketches } from "./random-workflow.js";

const world = useRuntimes();
const SEED = Number(process.env.TEST_SEED ?? 2027);
const RUNS = Number(process.env.TEST_RUNS ?? 30);

const service = { isDown: false, calls: new Map<string, number>() };

const callNode: NodeType = {
  name: "call",
  description: "Answers by its request alone, after a while that differs.",
  config: z.strictObject({ request: jsonField(), fault: z.string() }),
  sideEffects: true,
  reads: () => ({ input: false }),
  async run({ config, executionId }) {
    service.calls.set(executionId, (service.calls.get(executionId) ?? 0) + 1);
    const [first, second] = createHash("sha256").update(JSON.stringify(config.request)).digest();
    for (let turn = second % 4; turn > 0; turn--) await tick();
    const fails = config.fault === "refused" || (config.fault === "down" && service.isDown);
    if (fails && first % 2) throw new NodeError("call.failed", "no");
    return first;
  },
};

/** A node run, with what is known of it from the outside. A `call` and a `set` have all that they read in their input. */
async function runsOf(runtime: TestRuntime, execution: Execution) {
  const { nodes } = (await runtime.versions.of(execution)).document as { nodes: JsonObject[] };
  const runs = [];
  for (let after: string | undefined, more = true; more; ) {
    const page = await runtime.history.nodeRuns(execution, { first: 1000, after });
    for (const { node: run } of page.edges.filter(({ node }) => node.status !== "SKIPPED")) {
      const { type, config, onError } = nodes.find(({ id }) => id === run.nodeId) as JsonObject;
      const { nodeId, status, origin } = run;
      const fingerprint = JSON.stringify([type, config, await run.input()]);
      const isHandled = status === "FAILED" && run.ports.length > 0;
      runs.push({
        place: `${nodeId}[${run.iteration}]`,
        nodeId,
        type,
        status,
        origin,
        isHandled,
        onError,
        fingerprint,
      });
    }
    [after, more] = [page.edges.at(-1)?.cursor, page.hasNextPage];
  }
  return runs;
}

type Run = Awaited<ReturnType<typeof runsOf>>[number];
type Operation = "partial" | "retry" | "replay";

/** The reuse rule, said a second time. */
function shouldBeKept(run: Run, earlier: Run | undefined, operation: Operation, destination: string | undefined) {
  if (earlier?.fingerprint !== run.fingerprint || run.nodeId === destination) return false;
  if (operation === "replay" && run.type !== "call") return false;
  return earlier.status === "SUCCEEDED" || (earlier.isHandled && run.onError !== undefined && operation !== "partial");
}

async function resultOf({ history }: TestRuntime, execution: Execution) {
  const [output, variables] = await Promise.all([history.output(execution), history.variables(execution)]);
  return { status: execution.status, output, variables };
}

/** Continues to the end, which must make no call that it has not paused before. */
async function replay(runtime: TestRuntime, { workflowId, id }: Execution): Promise<Execution> {
  let session = await runtime.debugSessions.start("default", { workflowId, replayExecutionId: id });
  let announced = 0;
  while (!hasEnded(session.execution.status)) {
    announced += (await runtime.history.pause(session.execution))?.nextNodes.filter(({ isLive }) => isLive).length ?? 0;
    session = await runtime.debugSessions.continue(session);
    expect(service.calls.get(session.execution.id) ?? 0).toBe(announced);
  }
  return session.execution;
}

const changes = fc.record({
  edit: edits,
  operation: fc.constantFrom<Operation>("partial", "retry", "replay"),
  destination: fc.nat(999),
  hasNewInput: fc.boolean(),
});

test("after any edit, a partial run, a retry or a replay gives what a fresh run gives, and keeps all it can", async () => {
  const runtime = await world.open({ nodeTypes: [callNode] });
  const seen = { REUSED: 0, EXECUTED: 0 };
  const property = fc.asyncProperty(
    sketches,
    fc.boolean(),
    fc.array(changes, { minLength: 1, maxLength: 3 }),
    async (first, beginsInOutage, steps) => {
      let [sketch, input] = [first, { n: 1 }];
      const workflow = await runtime.publish(documentOf(sketch));
      const manual = (request: object) => runtime.start(workflow, { mode: "MANUAL", waitMs: PATIENCE_MS, ...request });
      service.isDown = beginsInOutage;
      let earlier = await runtime.finish(workflow, input);
      service.isDown = false;
      let route: string | undefined;
      const recorded = new Map((await runsOf(runtime, earlier)).map((run) => [run.place, run]));

      for (const [number, { edit, operation, destination: pick, hasNewInput }] of steps.entries()) {
        sketch = edited(sketch, edit, number);
        const document = documentOf(sketch);
        const version = (await runtime.workflows.update(workflow, document)).workflow?.latestVersion;
        const ids = (document.nodes as JsonObject[]).map(({ id }) => id as string);
        const destination = operation === "partial" ? ids[ids.length - 1 - (pick % ids.length)] : undefined;
        // A retry of a partial run goes to the same node.
        if (operation === "retry" && route !== undefined && !ids.includes(route)) continue;
        if (operation !== "retry") route = destination;
        const given = operation === "partial" && hasNewInput ? { n: input.n + 1 } : undefined;
        input = given ?? input;

        const execution = await {
          partial: () => manual({ input: given, destinationNodeId: destination, reuseExecutionId: earlier.id }),
          retry: () => runtime.executions.retry(earlier, { version, waitMs: PATIENCE_MS }),
          replay: () => replay(runtime, earlier),
        }[operation]();
        const fresh = await manual({ input, destinationNodeId: route });
        expect(await resultOf(runtime, execution)).toEqual(await resultOf(runtime, fresh));

        const runs = await runsOf(runtime, execution);
        for (const run of runs.filter(({ type }) => type === "call" || type === "set")) {
          const origin = shouldBeKept(run, recorded.get(run.place), operation, destination) ? "REUSED" : "EXECUTED";
          expect(`${run.place} ${run.origin}`).toBe(`${run.place} ${origin}`);
          seen[origin]++;
        }
        const made = runs.filter(({ type, origin }) => type === "call" && origin === "EXECUTED");
        expect(service.calls.get(execution.id) ?? 0).toBe(made.length);
        for (const run of runs) recorded.set(run.place, run);
        earlier = execution;
      }
    },
  );
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
  expect(Math.min(seen.REUSED, seen.EXECUTED)).toBeGreaterThan(RUNS);
}, 600_000);

test("however a session steps forth and back, it ends as a plain run does, and makes each call once", async () => {
  const runtime = await world.open({ nodeTypes: [callNode] });
  const moves = fc.array(fc.constantFrom("step", "step", "one", "continue", "back", "back"), {
    maxLength: 12,
    size: "max",
  });
  const property = fc.asyncProperty(sketches, moves, fc.nat(999), async (sketch, script, pick) => {
    const document = documentOf(sketch);
    const workflow = await runtime.publish(document);
    const plain = await runtime.finish(workflow, { n: 1 });
    // A failed call is no recording, and which calls a failure cuts off depends on the order of the steps.
    fc.pre((await runsOf(runtime, plain)).every(({ status, isHandled }) => status === "SUCCEEDED" || isHandled));
    const nodes = document.nodes as { id: string }[];
    const breakpoints = [{ nodeId: nodes[pick % nodes.length].id }];
    const { debugSessions: sessions } = runtime;
    let session = await sessions.start("default", { workflowId: workflow.id, input: { n: 1 }, breakpoints });
    const ids = new Set([session.execution.id]);
    const stands: unknown[] = [];

    for (const move of script) {
      const next = (await runtime.history.pause(session.execution))?.nextNodes;
      const stand = [next?.map(({ nodeId, iteration }) => [nodeId, iteration]), session.execution.lastSeq];
      if (move === "back" && stands.length > 0) {
        session = await sessions.stepBack(session);
        const again = (await runtime.history.pause(session.execution))?.nextNodes;
        const { lastSeq } = session.execution;
        expect([again?.map(({ nodeId, iteration }) => [nodeId, iteration]), lastSeq]).toEqual(stands.pop());
      } else if (move !== "back" && next) {
        stands.push(stand);
        const only = move === "one" ? next.at(-1) : undefined;
        session = await (move === "continue" ? sessions.continue(session) : sessions.step(session, only));
      }
      ids.add(session.execution.id);
    }
    while (!hasEnded(session.execution.status)) session = await sessions.continue(session);

    expect(await resultOf(runtime, session.execution)).toEqual(await resultOf(runtime, plain));
    const made = [...ids].reduce((sum, id) => sum + (service.calls.get(id) ?? 0), 0);
    expect(made).toBe(service.calls.get(plain.id) ?? 0);
  });
  await fc.assert(property, { seed: SEED, numRuns: RUNS });
}, 600_000);
