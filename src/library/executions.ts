import { z } from "zod";
import { EXECUTION_STATUSES, type ExecutionStatus } from "../engine/records.js";
import { DEFAULT_TENANT } from "../runtime/runtime.js";
import type { Access } from "./access.js";
import { checked, copied, modeOption, refOf, waitMsOption } from "./arguments.js";
import type { Execution, ExecutionDetails, ExecutionEvent, NodeRun } from "./results.js";
import { toDetails, toEvent, toExecution, toNodeRun } from "./to-results.js";

export interface StartOptions {
  /** Copied as `JSON.stringify` sees it. */
  input?: unknown;
  /** PRODUCTION, the default, runs the published version; MANUAL runs the latest. */
  mode?: "PRODUCTION" | "MANUAL";
  /** How long to wait for its end or an open question, up to `Infinity`. Without this, the answer comes at once. */
  waitMs?: number;
  /** A second start with the same key and workflow answers with the first execution. */
  idempotencyKey?: string;
  /** Runs of one workflow with the same id go one at a time, and share its conversation variables. */
  conversationId?: string;
}

export interface EventOptions {
  /** Only the events with a higher `seq`. 0 by default. */
  after?: number;
  /** Ends the iteration, which then throws the signal's reason. The execution goes on. */
  signal?: AbortSignal;
}

export interface ExecutionCalls {
  /** Answers once the execution is stored. A run that fails is an execution with an `error`, not an exception. */
  start(workflowId: string, options?: StartOptions): Promise<Execution>;
  get(id: string): Promise<Execution | null>;
  /** As `get`, with its input, trigger, variables and edge states. */
  inspect(id: string): Promise<ExecutionDetails | null>;
  /** Aborts the calls in flight. One that has ended is answered as it is. */
  stop(id: string): Promise<Execution>;
  /** Newest first. `conversationId` needs `workflowId`. */
  list(options?: {
    workflowId?: string;
    conversationId?: string;
    status?: ExecutionStatus[];
  }): AsyncIterable<Execution>;
  /** In the order in which they began or were skipped. */
  nodeRuns(id: string, options?: { nodeId?: string }): AsyncIterable<NodeRun>;
  /** Each event once and in order, stored ones first, until the execution ends. */
  events(id: string, options?: EventOptions): AsyncIterable<ExecutionEvent>;
}

const startOptions = z.strictObject({
  input: z.unknown().optional(),
  mode: modeOption,
  waitMs: waitMsOption,
  idempotencyKey: z.string().optional(),
  conversationId: z.string().optional(),
});
const listOptions = z.strictObject({
  workflowId: z.string().optional(),
  conversationId: z.string().optional(),
  status: z.array(z.enum(EXECUTION_STATUSES)).optional(),
});
const nodeRunOptions = z.strictObject({ nodeId: z.string().optional() });
const eventOptions = z.strictObject({ after: z.int32().default(0), signal: z.instanceof(AbortSignal).optional() });

export function executionCalls(access: Access): ExecutionCalls {
  return {
    start: (workflowId, options = {}) =>
      access.call(async ({ executions, history }) => {
        const { input, ...how } = checked(startOptions, options);
        const request = { ...how, workflowId: refOf(workflowId).id, input: copied(input, "input") };
        return toExecution(await executions.start(DEFAULT_TENANT, request), history);
      }),

    get: (id) =>
      access.call(async ({ executions, history }) => {
        const execution = await executions.find(refOf(id));
        return execution ? toExecution(execution, history) : null;
      }),

    inspect: (id) =>
      access.call(async ({ executions, history }) => {
        const execution = await executions.find(refOf(id));
        return execution ? toDetails(execution, history) : null;
      }),

    stop: (id) =>
      access.call(async ({ executions, history }) => toExecution(await executions.stop(refOf(id)), history)),

    list: (options = {}) =>
      access.list(
        ({ executions }, after) => executions.list(DEFAULT_TENANT, { ...checked(listOptions, options), after }),
        (execution, { history }) => toExecution(execution, history),
      ),

    nodeRuns: (id, options = {}) =>
      access.list(
        async ({ executions, history }, after) =>
          history.nodeRuns(await executions.get(refOf(id)), { ...checked(nodeRunOptions, options), after }),
        toNodeRun,
      ),

    events(id, options = {}): AsyncIterable<ExecutionEvent> {
      const { after, signal } = checked(eventOptions, options);
      return access.follow(
        ({ subscriptions }) => subscriptions.executionEvents(refOf(id), after, signal),
        (event, { history }) => toEvent(event, history),
        signal,
      );
    },
  };
}
