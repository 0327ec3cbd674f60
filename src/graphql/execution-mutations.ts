import { builder } from "./builder.js";
import { ExecutionType, ModeEnum } from "./execution.js";

const StartInput = builder.inputType("StartExecutionInput", {
  description: "What to run, and how long to wait for it.",
  fields: (t) => ({
    workflowId: t.id({ description: "The workflow's id.", required: true }),
    input: t.field({ description: "Checked against the inputs that its `start` node declares.", type: "JSON" }),
    mode: t.field({ description: "PRODUCTION or MANUAL.", type: ModeEnum, defaultValue: "PRODUCTION" }),
    waitMs: t.int({ description: "How long to wait for its end or an open question. It runs on when the time is up." }),
    conversationId: t.string({
      description: "Runs of one workflow with the same id go one at a time, and share its conversation variables.",
    }),
    idempotencyKey: t.string({
      description: "A second start with the same key and workflow answers with the first execution.",
    }),
  }),
});

builder.mutationFields((t) => ({
  startExecution: t.field({
    description:
      "Answers once the execution is stored or, with `waitMs`, once it ends, waits with an open question, or the time is up.",
    type: ExecutionType,
    args: { input: t.arg({ description: "What to run.", type: StartInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) =>
      runtime.executions.start(caller.tenant, {
        workflowId: input.workflowId,
        input: input.input,
        conversationId: input.conversationId ?? undefined,
        mode: input.mode ?? undefined,
        waitMs: input.waitMs ?? undefined,
        idempotencyKey: input.idempotencyKey ?? undefined,
      }),
  }),
  stopExecution: t.field({
    description:
      "Aborts its calls in flight, stops its sub-workflows, and answers once it is STOPPED. One that has ended is answered as it is.",
    type: ExecutionType,
    args: { id: t.arg.id({ description: "The execution's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.executions.stop({ tenant: caller.tenant, id }),
  }),
}));
