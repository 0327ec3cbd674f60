import { expect } from "vitest";
import type { DebugSession, SessionRequest } from "../../../src/runtime/debug/sessions.js";
import type { Execution } from "../../../src/store/executions.js";
import type { Ref } from "../../../src/store/ids.js";
import type { Json } from "../../../src/values/json.js";
import { node } from "../../support/graph.js";
import { PATIENCE_MS, type TestRuntime } from "../../support/runtime.js";

export const send = (url: string, json: Json = null, options?: object) =>
  node("http", { url, method: "POST", json }, options);

export const begin = (runtime: TestRuntime, { id }: Ref, request: Partial<SessionRequest> = {}) =>
  runtime.debugSessions.start("default", { workflowId: id, ...request });

export const manual = (runtime: TestRuntime, workflow: Ref, request: object = {}) =>
  runtime.start(workflow, { mode: "MANUAL", waitMs: PATIENCE_MS, ...request });

export const retry = (runtime: TestRuntime, execution: Ref, version?: number) =>
  runtime.executions.retry(execution, { version, waitMs: PATIENCE_MS });

/** "PAUSED a b:1": its status, and its next nodes with their rounds. */
export async function standing({ history }: TestRuntime, { execution }: DebugSession): Promise<string> {
  const next = (await history.pause(execution))?.nextNodes ?? [];
  return [execution.status, ...next.map(({ nodeId, iteration }) => [nodeId, ...iteration].join(":"))].join(" ");
}

/** Where each node run's output came from, or why it was skipped. */
export async function origins({ history }: TestRuntime, execution: Execution): Promise<Record<string, string>> {
  const { edges } = await history.nodeRuns(execution, { first: 1000 });
  return Object.fromEntries(
    edges.map(({ node: run }) => [[run.nodeId, ...run.iteration].join(":"), run.skipReason ?? run.origin]),
  );
}

export const refusal = (code: string, text: string) => ({ code, message: expect.stringContaining(text) });
