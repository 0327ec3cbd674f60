import { actorOf } from "../runtime/access/actor.js";
import type { Interaction } from "../store/interaction.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { ExecutionType } from "./execution.js";
import { ITERATION } from "./node-run.js";

export const InteractionType = builder.objectRef<Interaction>("ExecutionInteraction").implement({
  description: "A question to a person.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the question in `resumeExecution`." }),
    execution: t.field({
      description: "The execution that asks. It may be a child of the one on which the question shows.",
      type: ExecutionType,
      resolve: ({ tenant, executionId }, _, { runtime }) => runtime.executions.get({ tenant, id: executionId }),
    }),
    nodeId: t.exposeID("nodeId", { description: "The node that asks." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    prompt: t.exposeString("prompt", { description: "The question's text." }),
    answerSchema: t.expose("answerSchema", { description: "JSON Schema of the answer.", type: "JSON" }),
    answerers: t.exposeStringList("answerers", {
      description: "Who may answer it. Null for anyone with the scope ANSWER.",
      nullable: true,
    }),
    askedAt: t.expose("askedAt", { description: "When it was asked.", type: "DateTime" }),
    expiresAt: t.expose("expiresAt", {
      description: "Null if it stays open for ever.",
      type: "DateTime",
      nullable: true,
    }),
  }),
});

const InteractionConnectionType = connectionOf(InteractionType);

builder.objectField(ExecutionType, "interactions", (t) =>
  t.field({
    description: "Its open questions and those of its sub-workflows, oldest first.",
    type: [InteractionType],
    resolve: (execution, _, { runtime }) => runtime.questions.of(execution),
  }),
);

builder.queryField("interactions", (t) =>
  t.field({
    description: "All open questions, oldest first.",
    type: InteractionConnectionType,
    args: {
      ...pageArgs,
      workflowId: t.arg.id({ description: "Only those that this workflow's own nodes ask." }),
      labels: t.arg({ description: "Only those whose execution has all of these labels.", type: "JSON" }),
    },
    resolve: (_, filter, { runtime, caller }) => runtime.questions.list(caller.tenant, filter),
  }),
);

const ResumeInput = builder.inputType("ResumeExecutionInput", {
  description: "An answer to an open question.",
  fields: (t) => ({
    executionId: t.id({ description: "The execution that asks, or one above it.", required: true }),
    interactionId: t.id({ description: "The question's id.", required: true }),
    answer: t.field({ description: "The text of a choice, or an object of a form's fields.", type: "JSON" }),
    waitMs: t.int({ description: "How long to wait for the execution's end or its next question." }),
  }),
});

builder.mutationFields((t) => ({
  resumeExecution: t.field({
    description:
      "Answers a node that waits for a person. The first valid answer wins; a later one is a CONFLICT. " +
      "One who is not among its `answerers` is FORBIDDEN.",
    type: ExecutionType,
    args: { input: t.arg({ description: "The answer.", type: ResumeInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) =>
      runtime.questions.answer(
        { tenant: caller.tenant, id: input.executionId },
        {
          interactionId: input.interactionId,
          answer: input.answer ?? null,
          waitMs: input.waitMs ?? undefined,
          by: actorOf(caller.identity),
        },
      ),
  }),
  sendEvent: t.boolean({
    description:
      "Gives a payload to every `wait_event` node that waits for the key, now or later. False for a repeat, which " +
      "is ignored.",
    args: {
      key: t.arg.string({ description: "Names the event.", required: true }),
      payload: t.arg({ description: "The output of the nodes that wait.", type: "JSON" }),
    },
    resolve: (_, { key, payload }, { runtime, caller }) => runtime.events.send(caller.tenant, key, payload ?? null),
  }),
}));
