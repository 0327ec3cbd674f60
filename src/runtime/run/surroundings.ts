import { setTimeout as sleep } from "node:timers/promises";
import type { Basis } from "../../engine/records.js";
import type { ExecutionState } from "../../engine/state.js";
import type { SecretValues } from "../../engine/task-view.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Files } from "../../graph/files.js";
import type { Cancellation, HttpClient } from "../../graph/http-client.js";
import type { Knowledge } from "../../graph/knowledge.js";
import type { Models } from "../../graph/models.js";
import type { Plan } from "../../graph/plan.js";
import type { Wait } from "../../graph/wait.js";
import { isTransient } from "../../store/drivers/errors.js";
import type { Parent } from "../../store/executions.js";
import type { Labels } from "../../store/labels.js";
import { isObject, type Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import type { RateLimiter } from "../services/rate-limiter.js";
import type { Masker } from "./masker.js";

export interface ChildRequest {
  tenant: string;
  workflowId: string;
  input: Json;
  trigger: Json;
  traceparent?: string;
  parent: Parent;
  labels: Labels | undefined;
  idempotencyKey: string;
  /** The child of the earlier run that this one repeats. */
  basis?: Pick<Basis, "kind" | "id">;
}

/** Whatever an execution can wait for: people, events and other executions. */
export interface Outside {
  /** Gives the child's id, or fails with a `NodeError`. A child that starts after the cancellation is stopped. */
  startChild(request: ChildRequest, cancellation: Cancellation): Promise<string>;
  /** That of the version which a child would run. Fails with a `NodeError`. */
  planOf(tenant: string, workflowId: string): Promise<Plan>;
  /** Whether `lookUp` could find anything for this wait. */
  mayHaveCome(wait: Wait): boolean;
  /** Called once the wait is committed. The execution stays in memory until this resolves. */
  lookUp(tenant: string, wait: Wait): Promise<{ payload: Json } | undefined>;
  /** Set where `lookUp` does not merely look, but resolves only when the thing comes. */
  lookUpWaits?: true;
  /** Nobody waits for this any more. */
  abandon(tenant: string, wait: Wait): void;
}

/** What nodes get from the process that runs them. */
export interface NodeServices {
  limits: Limits;
  httpOf(tenant: string): HttpClient;
  filesOf(tenant: string): Files;
  modelsOf(tenant: string): Models;
  knowledgeOf(tenant: string): Knowledge;
  rateLimiter: RateLimiter;
  outside: Outside;
}

/** What the attempts of one execution share. */
export interface Surroundings {
  state: ExecutionState;
  tenant: string;
  parent: Parent | null;
  labels?: Labels;
  services: NodeServices;
  secrets: SecretValues;
  /** Undefined where the workflow reads no secret. */
  masker: Masker | undefined;
}

/** Whether a run with this trigger is the child of a manual run or a debug session, however far down. */
export function isTest(trigger: Json): boolean {
  return isObject(trigger) && trigger.isTest === true;
}

const RETRY_MS = 250;

/** An outage of our own database is no failure of a node: it waits, as the commits do. */
export async function untilAvailable<Value>(cancellation: Cancellation, action: () => Promise<Value>): Promise<Value> {
  for (;;) {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof StepgraphError ? error.code === "UNAVAILABLE" : isTransient(error))) throw error;
    }
    await sleep(RETRY_MS);
    cancellation.throwIfAborted();
  }
}
