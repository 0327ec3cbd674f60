import type { ExecutionMode, ExecutionStatus } from "../engine/records.js";
import type { EdgeState } from "../runtime/history/history.js";
import type { Execution } from "../store/executions.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";
import { FailureType, NodeRunConnectionType, NodeRunStatusEnum, OriginEnum } from "./node-run.js";
import { VersionType } from "./version.js";
import { WorkflowType } from "./workflow.js";

export const ModeEnum = describedEnum<ExecutionMode>("ExecutionMode", "How an execution was started.", {
  PRODUCTION: "On the published version.",
  MANUAL: "On the latest version, published or not.",
  DEBUG: "On the latest version, by `startDebugSession`.",
});

const StatusEnum = describedEnum<ExecutionStatus>("ExecutionStatus", "How far an execution has come.", {
  QUEUED:
    "It is stored, and waits for its turn in its conversation, under its workflow's limit of runs, or for a worker.",
  RUNNING: "A node is running, or about to.",
  WAITING: "Nothing can run until a timer is due, a person answers, or an event or a sub-workflow's result comes.",
  PAUSED: "Its debug session waits for a step.",
  SUCCEEDED: "It has ended with an output.",
  FAILED: "It has ended with an error.",
  STOPPED: "It was stopped before its end.",
});

const EdgeStatusEnum = describedEnum<EdgeState["status"]>("WorkflowEdgeStatus", "What became of an edge.", {
  WAITING: "Its source has not ended yet.",
  ACTIVE: "Its source took its port, and its condition held.",
  SKIPPED: "It was not taken.",
});

const EdgeStateType = builder.objectRef<EdgeState>("WorkflowEdgeState").implement({
  description: "One edge in one execution.",
  fields: (t) => ({
    edgeId: t.exposeID("edgeId", { description: "The edge's id in its version." }),
    status: t.expose("status", { description: "What became of it.", type: EdgeStatusEnum }),
  }),
});

export const ExecutionType = builder.objectRef<Execution>("Execution").implement({
  description: "One run of a workflow. All its fields show the same moment, which `lastSeq` names.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the execution." }),
    workflow: t.field({
      description: "The workflow that it runs, as it is now.",
      type: WorkflowType,
      resolve: ({ tenant, workflowId }, _, { runtime }) => runtime.workflows.get({ tenant, id: workflowId }),
    }),
    version: t.field({
      description: "The version that it runs, for life.",
      type: VersionType,
      resolve: (execution, _, { runtime }) => runtime.versions.of(execution),
    }),
    mode: t.expose("mode", { description: "How it was started.", type: ModeEnum }),
    status: t.expose("status", { description: "How far it has come.", type: StatusEnum }),
    trigger: t.field({
      description: "`$trigger`: how it began, as an object with a `type`, such as `api`, `webhook` or `subworkflow`.",
      type: "JSON",
      resolve: (execution, _, { runtime }) => runtime.history.trigger(execution),
    }),
    conversationId: t.exposeString("conversationId", {
      description: "The conversation of which it is a turn, if any.",
      nullable: true,
    }),
    labels: t.field({
      description: "The object of texts that it was started with. A retry and a sub-workflow's run inherit them.",
      type: "JSON",
      resolve: ({ labels }) => labels ?? {},
    }),
    input: t.field({
      description: "The input, as it was given.",
      type: "JSON",
      nullable: true,
      resolve: (execution, _, { runtime }) => runtime.history.input(execution),
    }),
    output: t.field({
      description: "That of the `end` that ran; of several, an object keyed by their ids. Null unless SUCCEEDED.",
      type: "JSON",
      nullable: true,
      resolve: (execution, _, { runtime }) => runtime.history.output(execution),
    }),
    error: t.field({
      description: "Why it failed.",
      type: FailureType,
      nullable: true,
      resolve: (execution, _, { runtime }) => runtime.history.error(execution),
    }),
    variables: t.field({
      description: "`$vars`, by name.",
      type: "JSON",
      resolve: (execution, _, { runtime }) => runtime.history.variables(execution),
    }),
    nodeRuns: t.field({
      description: "In the order in which they began or were skipped.",
      type: NodeRunConnectionType,
      args: {
        ...pageArgs,
        nodeId: t.arg.id({ description: "Only the runs of this node." }),
        status: t.arg({ description: "Only those with one of these statuses.", type: [NodeRunStatusEnum] }),
        iteration: t.arg.intList({
          description: "Only those in this round, or in the loops inside it. Empty for those outside all loops.",
        }),
        origin: t.arg({ description: "Only those whose output has this origin.", type: OriginEnum }),
      },
      resolve: (execution, filter, { runtime }) => runtime.history.nodeRuns(execution, filter),
    }),
    edgeStates: t.field({
      description: "What became of each edge, in the document's order. One in a loop shows its source's last round.",
      type: [EdgeStateType],
      resolve: (execution, _, { runtime }) => runtime.history.edgeStates(execution),
    }),
    lastSeq: t.exposeInt("lastSeq", { description: "The `seq` of its last event. Subscribe with it as `after`." }),
    startedAt: t.expose("startedAt", { description: "When it began.", type: "DateTime" }),
    finishedAt: t.expose("finishedAt", { description: "Null until it ends.", type: "DateTime", nullable: true }),
  }),
});

export const ExecutionConnectionType = connectionOf(ExecutionType);

const listArgs = builder.args((t) => ({
  ...pageArgs,
  status: t.field({ description: "Only those with one of these statuses.", type: [StatusEnum] }),
  conversationId: t.string({ description: "Only those of one workflow that were given this id, in any mode." }),
  labels: t.field({ description: "Only those that have all of these labels: an object of texts.", type: "JSON" }),
  mode: t.field({ description: "Only those of this mode.", type: ModeEnum }),
  version: t.int({ description: "Only those of one workflow that ran the version with this number." }),
  failedNodeId: t.id({ description: "Only those whose `error.nodeId` is this." }),
  startedAfter: t.field({ description: "Only those that began at this time or later.", type: "DateTime" }),
  startedBefore: t.field({ description: "Only those that began before this time.", type: "DateTime" }),
}));

builder.objectField(WorkflowType, "executions", (t) =>
  t.field({
    description: "Its executions, newest first.",
    type: ExecutionConnectionType,
    args: listArgs,
    resolve: ({ tenant, id }, filter, { runtime }) => runtime.executions.list(tenant, { ...filter, workflowId: id }),
  }),
);

builder.queryFields((t) => ({
  execution: t.field({
    description: "One execution; null if there is none with that id.",
    type: ExecutionType,
    nullable: true,
    args: { id: t.arg.id({ description: "The execution's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.executions.find({ tenant: caller.tenant, id }),
  }),
  executions: t.field({
    description: "The executions, newest first.",
    type: ExecutionConnectionType,
    args: { ...listArgs, workflowId: t.arg.id({ description: "Only those of this workflow." }) },
    resolve: (_, filter, { runtime, caller }) => runtime.executions.list(caller.tenant, filter),
  }),
}));
