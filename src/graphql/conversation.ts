import type { Conversation } from "../runtime/services/conversations.js";
import { builder } from "./builder.js";
import { pageArgs } from "./connection.js";
import { ExecutionConnectionType, ExecutionType, ModeEnum } from "./execution.js";
import { WorkflowType } from "./workflow.js";

const ConversationType = builder.objectRef<Conversation>("WorkflowConversation").implement({
  description: "The runs of one workflow and mode that share a `conversationId`. They go one at a time, in order.",
  fields: (t) => ({
    conversationId: t.exposeString("id", {
      description: "Unique within its workflow and mode only, hence not called `id`.",
    }),
    workflow: t.field({
      description: "The workflow that it belongs to.",
      type: WorkflowType,
      resolve: ({ tenant, workflowId }, _, { runtime }) => runtime.workflows.get({ tenant, id: workflowId }),
    }),
    mode: t.expose("mode", { description: "That of its turns.", type: ModeEnum }),
    variables: t.expose("variables", {
      description: "Its `conversationVariables`, as its last successful turn left them.",
      type: "JSON",
    }),
    current: t.field({
      description: "The execution whose turn it is; null between turns.",
      type: ExecutionType,
      nullable: true,
      resolve: ({ tenant, currentId }, _, { runtime }) =>
        currentId === null ? null : runtime.executions.find({ tenant, id: currentId }),
    }),
    turns: t.field({
      description: "Its history: its executions, newest first, the queued ones among them.",
      type: ExecutionConnectionType,
      args: pageArgs,
      resolve: ({ tenant, workflowId, id, mode }, page, { runtime }) =>
        runtime.executions.list(tenant, { ...page, workflowId, conversationId: id, mode }),
    }),
    updatedAt: t.expose("updatedAt", { description: "When a turn last began or ended.", type: "DateTime" }),
  }),
});

builder.queryField("conversation", (t) =>
  t.field({
    description: "One conversation; null until its first turn begins.",
    type: ConversationType,
    nullable: true,
    args: {
      workflowId: t.arg.id({ description: "The workflow's id or key.", required: true }),
      conversationId: t.arg.string({ description: "As its runs were given it.", required: true }),
      mode: t.arg({
        description: "Each mode has conversations of its own.",
        type: ModeEnum,
        defaultValue: "PRODUCTION",
      }),
    },
    resolve: (_, { workflowId, conversationId: id, mode }, { runtime, caller: { tenant } }) =>
      runtime.conversations.find({ tenant, workflowId, id, mode: mode ?? "PRODUCTION" }),
  }),
);
