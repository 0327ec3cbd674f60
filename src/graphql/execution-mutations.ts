import { builder } from "./builder.js";
import { ExecutionType, ModeEnum } from "./execution.js";
import { withoutNulls } from "./without-nulls.js";

const StartInput = builder.inputType("StartExecutionInput", {
  description: "What to run, and how long to wait for it.",
  fields: (t) => ({
    workflowId: t.id({ description: "The workflow's id or key.", required: true }),
    input: t.field({ description: "Checked against the inputs that its `start` node declares.", type: "JSON" }),
    mode: t.field({ description: "PRODUCTION or MANUAL.", type: ModeEnum, defaultValue: "PRODUCTION" }),
    version: t.int({
      description: "The version to run, in place of the mode's own. Any but the published one needs the scope DEBUG.",
    }),
    waitMs: t.int({ description: "How long to wait for its end or an open question. It runs on when the time is up." }),
    conversationId: t.string({
      description: "Runs of one workflow with the same id go one at a time, and share its conversation variables.",
    }),
    labels: t.field({
      description: "Your own names for it, to find it and its questions by: an object of up to 16 texts.",
      type: "JSON",
    }),
    idempotencyKey: t.string({
      description: "A second start with the same key and workflow answers with the first execution.",
    }),
    destinationNodeId: t.id({ description: "MANUAL only: run no further than this node, and give its output." }),
    reuseExecutionId: t.id({
      description:
        "MANUAL only: reuse this execution's results wherever nothing that they depend on has changed, " +
        "and its input unless one is given.",
    }),
  }),
});

const RetryInput = builder.inputType("RetryExecutionInput", {
  description: "An execution that has ended.",
  fields: (t) => ({
    executionId: t.id({ description: "The execution's id.", required: true }),
    version: t.int({ description: "The workflow version to run; by default the one that the execution ran." }),
    waitMs: t.int({ description: "How long to wait for its end or an open question. It runs on when the time is up." }),
  }),
});

builder.mutationFields((t) => ({
  startExecution: t.field({
    description:
      "Answers once the execution is stored or, with `waitMs`, once it ends, waits with an open question, or the time is up.",
    type: ExecutionType,
    args: { input: t.arg({ description: "What to run.", type: StartInput, required: true }) },
    resolve: (_, { input }, { runtime, caller, traceparent }) =>
      runtime.executions.start(caller.tenant, { ...withoutNulls(input), traceparent }),
  }),
  retryExecution: t.field({
    description:
      "A new execution that keeps what succeeded and runs the rest. Asking again for the same version answers with the first.",
    type: ExecutionType,
    args: { input: t.arg({ description: "What to retry.", type: RetryInput, required: true }) },
    resolve: (_, { input: { executionId: id, ...request } }, { runtime, caller, traceparent }) =>
      runtime.executions.retry({ tenant: caller.tenant, id }, { ...withoutNulls(request), traceparent }),
  }),
  stopExecution: t.field({
    description:
      "Aborts its calls in flight, stops its sub-workflows, and answers once it is STOPPED. One that has ended is answered as it is.",
    type: ExecutionType,
    args: { id: t.arg.id({ description: "The execution's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.executions.stop({ tenant: caller.tenant, id }),
  }),
}));
