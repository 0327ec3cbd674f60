import { z } from "zod";
import {
  EXECUTION_MODES,
  EXECUTION_STATUSES,
  type ExecutionMode,
  type ExecutionStatus,
  OUTPUT_ORIGINS,
  type OutputOrigin,
} from "../engine/records.js";
import { Comparison } from "../runtime/history/comparison.js";
import { NODE_RUN_STATUSES, type NodeRunStatus } from "../runtime/history/node-run.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked, copied, modeOption, refOf, waitMsOption, withWorkflowId } from "./arguments.js";
import type {
  Execution,
  ExecutionChange,
  ExecutionComparison,
  ExecutionDetails,
  ExecutionEvent,
  NodeRun,
} from "./results.js";
import {
  toDetails,
  toEvent,
  toExecution,
  toNodeRun,
  toNodeRunDifference,
  toQuestion,
  toValueDifference,
} from "./to-results.js";

export interface StartOptions {
  /** Copied as `JSON.stringify` sees it. */
  input?: unknown;
  /** PRODUCTION, the default, runs the published version; MANUAL runs the latest. */
  mode?: "PRODUCTION" | "MANUAL";
  /** The version to run, in place of the mode's own. */
  version?: number;
  /** How long to wait for its end or an open question, up to `Infinity`. Without this, the answer comes at once. */
  waitMs?: number;
  /** A second start with the same key and workflow answers with the first execution. */
  idempotencyKey?: string;
  /** Runs of one workflow with the same id go one at a time, and share its conversation variables. */
  conversationId?: string;
  /** Your own names for it, to find it and its questions by. Retries and sub-workflows inherit them. */
  labels?: Record<string, string>;
  /** MANUAL only: run no further than this node, and give its output. */
  destinationNodeId?: string;
  /** MANUAL only: reuse this execution's results where nothing that they depend on has changed, and its input. */
  reuseExecutionId?: string;
}

export interface RetryOptions {
  /** By default the one that the execution ran. */
  version?: number;
  waitMs?: number;
}

export interface EventOptions {
  /** Only the events with a higher `seq`. 0 by default. */
  after?: number;
  /** Ends the iteration, which then throws the signal's reason. The execution goes on. */
  signal?: AbortSignal;
}

export interface ListOptions {
  workflowId?: string;
  /** Needs `workflowId`. */
  conversationId?: string;
  /** Needs `workflowId`. */
  version?: number;
  status?: ExecutionStatus[];
  mode?: ExecutionMode;
  /** Those that have all of these. */
  labels?: Record<string, string>;
  /** The node that the execution's error names. */
  failedNodeId?: string;
  /** At this time or later. Text is ISO 8601: a date, or a time with its zone. */
  startedAfter?: Date | string;
  startedBefore?: Date | string;
}

export interface NodeRunOptions {
  nodeId?: string;
  status?: NodeRunStatus[];
  /** That round, with the rounds of the loops inside it. Empty for the runs outside all loops. */
  iteration?: number[];
  origin?: OutputOrigin;
}

export interface ExecutionCalls {
  /** Answers once the execution is stored. A run that fails is an execution with an `error`, not an exception. */
  start(workflowId: string, options?: StartOptions): Promise<Execution>;
  get(id: string): Promise<Execution | null>;
  /** As `get`, with its input, trigger, variables and edge states. */
  inspect(id: string): Promise<ExecutionDetails | null>;
  /** Aborts the calls in flight. One that has ended is answered as it is. */
  stop(id: string): Promise<Execution>;
  /** A new execution that keeps what succeeded and runs the rest. Asking again for the same version finds it. */
  retry(id: string, options?: RetryOptions): Promise<Execution>;
  /** Deletes an ended execution for good. Throws CONFLICT while another run needs it. */
  delete(id: string): Promise<void>;
  /** Newest first. */
  list(options?: ListOptions): AsyncIterable<Execution>;
  /** The executions that its `subworkflow` nodes started, newest first. */
  children(id: string): AsyncIterable<Execution>;
  /** Its retries, newest first. */
  retries(id: string): AsyncIterable<Execution>;
  /** In the order in which they began or were skipped. */
  nodeRuns(id: string, options?: NodeRunOptions): AsyncIterable<NodeRun>;
  /** Two executions of one workflow, of any versions. Node runs are matched by node id and round. */
  compare(leftId: string, rightId: string): Promise<ExecutionComparison>;
  /** Each event once and in order, stored ones first, until the execution ends. */
  events(id: string, options?: EventOptions): AsyncIterable<ExecutionEvent>;
  /** From now on, the status changes and new questions of all executions, or of those that the options name. */
  changes(
    options?: Pick<ListOptions, "workflowId" | "labels"> & Pick<EventOptions, "signal">,
  ): AsyncIterable<ExecutionChange>;
}

const startOptions = z.strictObject({
  input: z.unknown().optional(),
  mode: modeOption,
  version: z.int32().optional(),
  waitMs: waitMsOption,
  idempotencyKey: z.string().optional(),
  conversationId: z.string().optional(),
  labels: z.unknown().optional(),
  destinationNodeId: z.string().optional(),
  reuseExecutionId: z.string().optional(),
});
const retryOptions = z.strictObject({ version: z.int32().optional(), waitMs: waitMsOption });
const timeOption = z
  .union([z.date().transform((date) => date.toISOString()), z.string()], "it must be a valid Date, or text")
  .optional();
const listOptions = z.strictObject({
  workflowId: z.string().optional(),
  conversationId: z.string().optional(),
  status: z.array(z.enum(EXECUTION_STATUSES)).optional(),
  version: z.int32().optional(),
  mode: z.enum(EXECUTION_MODES).optional(),
  labels: z.unknown().optional(),
  failedNodeId: z.string().optional(),
  startedAfter: timeOption,
  startedBefore: timeOption,
});
const nodeRunOptions = z.strictObject({
  nodeId: z.string().optional(),
  status: z.array(z.enum(NODE_RUN_STATUSES)).optional(),
  iteration: z.array(z.int32()).optional(),
  origin: z.enum(OUTPUT_ORIGINS).optional(),
});
const eventOptions = z.strictObject({ after: z.int32().default(0), signal: z.instanceof(AbortSignal).optional() });
const changeOptions = listOptions
  .pick({ workflowId: true, labels: true })
  .extend({ signal: eventOptions.shape.signal });

function changes(access: Access, options: unknown): AsyncIterable<ExecutionChange> {
  const { signal, ...filter } = checked(changeOptions, options);
  return access.follow(
    ({ subscriptions }) => subscriptions.executionChanges(DEFAULT_TENANT, filter, signal),
    async (change, { history }): Promise<ExecutionChange> => {
      if (change.execution === null) return { kind: "LIVE" };
      const execution = await toExecution(change.execution, history);
      if (change.interaction === null) return { kind: "STATUS", execution };
      return { kind: "QUESTION", execution, question: toQuestion(change.interaction) };
    },
    signal,
  );
}

function linked(access: Access, link: "parentId" | "retryOf", id: string): AsyncIterable<Execution> {
  return access.list(
    async ({ executions }, after) =>
      executions.list(DEFAULT_TENANT, { [link]: (await executions.get(refOf(id))).id, after }),
    (execution, { history }) => toExecution(execution, history),
  );
}

function compare(access: Access, leftId: string, rightId: string): Promise<ExecutionComparison> {
  return access.call(async ({ executions, history }) => {
    const [leftRef, rightRef] = [refOf(leftId), refOf(rightId)];
    const comparison = new Comparison(
      history,
      ...(await Promise.all([executions.get(leftRef), executions.get(rightRef)])),
    );
    const [left, right, differences] = await Promise.all([
      toExecution(comparison.left, history),
      toExecution(comparison.right, history),
      comparison.differences(),
    ]);
    const nodeRuns = {
      [Symbol.asyncIterator]: () => access.list((_, after) => comparison.nodeRuns({ after }), toNodeRunDifference),
    };
    return { left, right, differences: differences.map(toValueDifference), nodeRuns };
  });
}

export function executionCalls(access: Access): ExecutionCalls {
  return {
    start: (workflowId, options = {}) =>
      access.call(async ({ executions, history, observer }) => {
        const traceparent = observer.activeTraceparent();
        const { input, ...how } = checked(startOptions, options);
        const request = { ...how, workflowId: refOf(workflowId).id, input: copied(input, "input"), traceparent };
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

    retry: (id, options = {}) =>
      access.call(async ({ executions, history, observer }) => {
        const request = { ...checked(retryOptions, options), traceparent: observer.activeTraceparent() };
        return toExecution(await executions.retry(refOf(id), request), history);
      }),

    delete: (id) => access.call(({ deletions }) => deletions.deleteExecution(refOf(id))),

    list: (options = {}) =>
      access.list(
        async ({ executions, workflows }, after) =>
          executions.list(DEFAULT_TENANT, {
            ...(await withWorkflowId(workflows, checked(listOptions, options))),
            after,
          }),
        (execution, { history }) => toExecution(execution, history),
      ),

    nodeRuns: (id, options = {}) =>
      access.list(
        async ({ executions, history }, after) =>
          history.nodeRuns(await executions.get(refOf(id)), { ...checked(nodeRunOptions, options), after }),
        toNodeRun,
      ),

    children: (id) => linked(access, "parentId", id),
    changes: (options = {}) => changes(access, options),
    retries: (id) => linked(access, "retryOf", id),
    compare: (leftId, rightId) => compare(access, leftId, rightId),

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
