// The runtime shares its values between runs, records and caches, so everything that leaves it here is copied.

import type { ExecutionFailure as StoredFailure } from "../engine/records.js";
import { toJson } from "../nodes/custom.js";
import type * as compared from "../runtime/history/comparison.js";
import type * as events from "../runtime/history/events.js";
import type { History } from "../runtime/history/history.js";
import type { NodeRun as StoredNodeRun } from "../runtime/history/node-run.js";
import type { Workflow as StoredWorkflow } from "../runtime/services/workflows.js";
import type { Execution as StoredExecution } from "../store/executions.js";
import type { Interaction } from "../store/interaction.js";
import type { JsonObject } from "../values/json.js";
import type {
  Execution,
  ExecutionDetails,
  ExecutionEvent,
  ExecutionFailure,
  NodeExecuteAfter,
  NodeRun,
  NodeRunDifference,
  Question,
  ValueDifference,
  Workflow,
} from "./results.js";

function toDate(time: number | null): Date | null {
  return time === null ? null : new Date(time);
}

function toFailure({ code, message, nodeId, iteration = [] }: StoredFailure): ExecutionFailure {
  return { code, message, nodeId, iteration: [...iteration] };
}

export function toQuestion(interaction: Interaction): Question {
  const { id, executionId, workflowId, nodeId, iteration, prompt, answerSchema, askedAt, expiresAt } = interaction;
  return {
    id,
    executionId,
    workflowId,
    nodeId,
    iteration: [...iteration],
    prompt,
    answerSchema: toJson(answerSchema),
    answerers: interaction.answerers?.slice() ?? null,
    askedAt: new Date(askedAt),
    expiresAt: toDate(expiresAt),
  };
}

export function toWorkflow(workflow: StoredWorkflow): Workflow {
  const { id, key, name, latestVersion, publishedVersion, createdAt, updatedAt } = workflow;
  const archivedAt = workflow.archivedAt && new Date(workflow.archivedAt);
  return {
    id,
    key,
    name,
    latestVersion,
    publishedVersion,
    archivedAt,
    createdAt: new Date(createdAt),
    updatedAt: new Date(updatedAt),
  };
}

export async function toExecution(execution: StoredExecution, history: History): Promise<Execution> {
  const { id, workflowId, version, mode, status, conversationId, parent, lastSeq } = execution;
  const [output, error] = await Promise.all([history.output(execution), history.error(execution)]);
  return {
    id,
    workflowId,
    version,
    mode,
    status,
    conversationId,
    labels: { ...execution.labels },
    parentId: parent?.ancestors.at(-1) ?? null,
    basis: execution.basis && { id: execution.basis.id, kind: execution.basis.kind },
    output: toJson(output),
    error: error && toFailure(error),
    lastSeq,
    startedAt: new Date(execution.startedAt),
    finishedAt: toDate(execution.finishedAt),
  };
}

export async function toDetails(execution: StoredExecution, history: History): Promise<ExecutionDetails> {
  const [summary, input, trigger, variables, edgeStates, usage] = await Promise.all([
    toExecution(execution, history),
    history.input(execution),
    history.trigger(execution),
    history.variables(execution),
    history.edgeStates(execution),
    history.usage(execution),
  ]);
  return {
    ...summary,
    input: toJson(input),
    trigger: toJson(trigger),
    variables: toJson(variables) as JsonObject,
    edgeStates,
    usage,
  };
}

export async function toNodeRun(run: StoredNodeRun): Promise<NodeRun> {
  const { nodeId, status, skipReason, attempts, error, durationMs } = run;
  const [input, output, details] = await Promise.all([run.input(), run.output(), run.errorDetails()]);
  return {
    nodeId,
    iteration: [...run.iteration],
    status,
    skipReason,
    origin: run.origin,
    attempts,
    input: toJson(input),
    output: toJson(output),
    ports: [...run.ports],
    error: error && { ...toFailure(error), details: toJson(details) },
    logs: [...run.logs],
    startedAt: toDate(run.startedAt),
    durationMs,
  };
}

export function toValueDifference({ aspect, path, left, right }: compared.ValueDifference): ValueDifference {
  return { aspect, path: [...path], left: structuredClone(left), right: structuredClone(right) };
}

export async function toNodeRunDifference(found: compared.NodeRunDifference): Promise<NodeRunDifference> {
  const { nodeId, iteration, difference } = found;
  const [left, right] = await Promise.all([found.left && toNodeRun(found.left), found.right && toNodeRun(found.right)]);
  return { nodeId, iteration: [...iteration], left, right, difference: difference && toValueDifference(difference) };
}

export async function toNodeResult(event: events.NodeExecuteAfter): Promise<NodeExecuteAfter> {
  return { ...event, at: new Date(event.at), iteration: [...event.iteration], nodeRun: await toNodeRun(event.nodeRun) };
}

export async function toEvent(event: events.ExecutionEvent, history: History): Promise<ExecutionEvent> {
  const at = new Date(event.at);
  switch (event.type) {
    case "ExecutionStarted":
      return { ...event, at };
    case "NodeExecuteBefore":
    case "NodeOutputDelta":
      return { ...event, at, iteration: [...event.iteration] };
    case "NodeExecuteAfter":
      return toNodeResult(event);
    case "InteractionRequested": {
      const { type, executionId, seq } = event;
      return { type, executionId, seq, at, question: toQuestion(await event.interaction()) };
    }
    case "ExecutionFinished":
      return { ...event, at, execution: await toExecution(event.execution, history) };
  }
}
