import type { ExecutionFailure, OutputOrigin, SkipReason } from "../engine/records.js";
import type { NodeRun, NodeRunStatus } from "../runtime/history/node-run.js";
import { builder } from "./builder.js";
import { connectionOf } from "./connection.js";
import { describedEnum } from "./enums.js";

export const ITERATION = "Indexes of the enclosing loops, outermost first; empty at the top level.";

export const NodeRunStatusEnum = describedEnum<NodeRunStatus>("NodeRunStatus", "How far a node run has come.", {
  RUNNING: "An attempt is in flight, or a container has rounds open.",
  WAITING: "It waits for a timer, a person, an event, a sub-workflow, its rate limit or its next attempt.",
  SUCCEEDED: "It gave an output.",
  FAILED: "Its last attempt failed. The execution goes on if the node's `onError` says so.",
  SKIPPED: "It did not run; `skipReason` says why.",
  STOPPED: "The execution, or its round, ended while it was running or waiting.",
});

const SkipReasonEnum = describedEnum<SkipReason>("NodeSkipReason", "Why a node did not run.", {
  BRANCH_NOT_TAKEN: "A node before it took another port, or an edge's condition was false.",
  UPSTREAM_FAILED: "A node before it failed.",
  UPSTREAM_NOT_RUN: "It is disabled, nothing starts it, or the nodes before it were skipped.",
  EXECUTION_ENDED: "The execution, or its round, failed or was stopped first.",
});

export const OriginEnum = describedEnum<OutputOrigin>("NodeOutputOrigin", "Where a node run's output came from.", {
  EXECUTED: "The node ran.",
  PINNED: "A fixed output stood in for the node.",
  REUSED: "It was taken from an earlier execution.",
});

export const FailureType = builder.objectRef<ExecutionFailure>("ExecutionError").implement({
  description: "Why a node run or an execution failed.",
  fields: (t) => ({
    code: t.exposeString("code", { description: "The kind of failure, such as `http.status`. Codes are stable." }),
    message: t.exposeString("message", { description: "What went wrong, with secrets masked." }),
    nodeId: t.exposeID("nodeId", {
      description:
        "The node that failed, which for a container is the one inside it; null for a timeout of the whole execution.",
      nullable: true,
    }),
    iteration: t.intList({
      description: `The round in which that node failed. ${ITERATION}`,
      resolve: ({ iteration }) => iteration ?? [],
    }),
  }),
});

export const NodeRunType = builder.objectRef<NodeRun>("NodeRun").implement({
  description: "What one node did in one execution or, inside a loop, in one round.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    status: t.expose("status", { description: "How far it has come.", type: NodeRunStatusEnum }),
    skipReason: t.expose("skipReason", { description: "Null unless SKIPPED.", type: SkipReasonEnum, nullable: true }),
    origin: t.expose("origin", { description: "Where its output came from.", type: OriginEnum }),
    attempts: t.exposeInt("attempts", { description: "How many attempts have started." }),
    input: t.field({
      description: "The config after templates and wires were filled in, secrets masked.",
      type: "JSON",
      nullable: true,
      resolve: (run) => run.input(),
    }),
    output: t.field({
      description: "What it gave, secrets masked; null until it ends.",
      type: "JSON",
      nullable: true,
      resolve: (run) => run.output(),
    }),
    ports: t.exposeStringList("ports", { description: "The ports by which its output went on." }),
    error: t.expose("error", {
      description: "Why it failed or, while it waits for another attempt, why the last one did.",
      type: FailureType,
      nullable: true,
    }),
    errorDetails: t.field({
      description: "What its failure carries beside the message, such as an HTTP reply.",
      type: "JSON",
      nullable: true,
      resolve: (run) => run.errorDetails(),
    }),
    logs: t.exposeStringList("logs", { description: "The lines that it logged." }),
    startedAt: t.expose("startedAt", { description: "Null if it was skipped.", type: "DateTime", nullable: true }),
    durationMs: t.exposeFloat("durationMs", {
      description: "From its start to its end, over all attempts; null until it ends, and if it was skipped.",
      nullable: true,
    }),
  }),
});

export const NodeRunConnectionType = connectionOf(NodeRunType);
