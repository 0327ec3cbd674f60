import type { ExecutionChange } from "../runtime/history/changes.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";
import { ExecutionType } from "./execution.js";
import { InteractionType } from "./interaction.js";

const KindEnum = describedEnum<ExecutionChange["kind"]>("ExecutionChangeKind", "What a change tells.", {
  LIVE: "Comes first, and once. What is read after it needs only the changes that follow.",
  STATUS: "The execution is new, has another status, or has gone on and waits again.",
  QUESTION: "The execution has asked a question.",
});

const ChangeType = builder.objectRef<ExecutionChange>("ExecutionChange").implement({
  description: "News of one of the tenant's executions.",
  fields: (t) => ({
    kind: t.expose("kind", { description: "What it tells.", type: KindEnum }),
    execution: t.expose("execution", { description: "Null for LIVE.", type: ExecutionType, nullable: true }),
    interaction: t.expose("interaction", {
      description: "For QUESTION, the question. It may have been answered since.",
      type: InteractionType,
      nullable: true,
    }),
  }),
});

builder.subscriptionField("executionChanges", (t) =>
  t.field({
    description: "From now on, the status changes and new questions of all executions. A brief status may be left out.",
    type: ChangeType,
    args: {
      workflowId: t.arg.id({ description: "Only those of this workflow's own executions." }),
      labels: t.arg({ description: "Only those of executions that have all of these labels.", type: "JSON" }),
    },
    subscribe: (_, filter, { runtime, caller, signal }) =>
      runtime.subscriptions.executionChanges(caller.tenant, filter, signal),
    resolve: (change: ExecutionChange) => change,
  }),
);
