import { StepgraphError } from "../errors/stepgraph-error.js";
import type { ExecutionEvent, NodeExecuteAfter, NodeOutputDelta } from "../runtime/history/events.js";
import { builder } from "./builder.js";
import { EventType, NodeExecuteAfterType, NodeOutputDeltaType } from "./event.js";

const AFTER = "The `seq` of the last event that the subscriber already has.";

const cursorArgs = builder.args((t) => ({
  executionId: t.id({ description: "The execution's id.", required: true }),
  after: t.int({ description: AFTER, defaultValue: 0 }),
}));

builder.subscriptionFields((t) => ({
  executionEvents: t.field({
    description: "Every event with a `seq` above `after`, stored ones first. It completes when the execution ends.",
    type: EventType,
    args: cursorArgs,
    subscribe: (_, { executionId, after }, { runtime, caller, signal }) =>
      runtime.subscriptions.executionEvents({ tenant: caller.tenant, id: executionId }, after ?? 0, signal),
    resolve: (event: ExecutionEvent) => event,
  }),
  replyDeltas: t.field({
    description: "What a chat user is to see: the deltas of one execution's `reply` nodes, as in `executionEvents`.",
    type: NodeOutputDeltaType,
    args: cursorArgs,
    subscribe: (_, { executionId, after }, { runtime, caller, signal }) =>
      runtime.subscriptions.replyDeltas({ tenant: caller.tenant, id: executionId }, after ?? 0, signal),
    resolve: (event: NodeOutputDelta) => event,
  }),
  nodeExecuteAfter: t.field({
    description:
      "One execution's node results, as in `executionEvents`; or, from now on, those of all executions of a workflow.",
    type: NodeExecuteAfterType,
    args: {
      executionId: t.arg.id({ description: "The execution to follow. Give this or `workflowId`." }),
      workflowId: t.arg.id({ description: "The workflow to follow. Give this or `executionId`." }),
      after: t.arg.int({ description: `${AFTER} With \`executionId\` only.`, defaultValue: 0 }),
    },
    subscribe: (_, { executionId, workflowId, after }, { runtime: { subscriptions }, caller: { tenant }, signal }) => {
      if (executionId && !workflowId) return subscriptions.nodeResults({ tenant, id: executionId }, after ?? 0, signal);
      if (executionId || !workflowId) {
        throw new StepgraphError("BAD_USER_INPUT", "Give either `executionId` or `workflowId`.");
      }
      if (after) {
        throw new StepgraphError("BAD_USER_INPUT", "`after` counts within one execution. Give it with `executionId`.");
      }
      return subscriptions.nodeResultsOfWorkflow({ tenant, id: workflowId }, signal);
    },
    resolve: (event: NodeExecuteAfter) => event,
  }),
}));
