import type { ModelTotal } from "../engine/usage.js";
import type { ExecutionUsage } from "../runtime/history/history.js";
import { builder } from "./builder.js";
import { ExecutionType } from "./execution.js";

// Counts are floats, since a long job can pass the 32 bits of an Int.
const UsageType = builder.interfaceRef<Omit<ExecutionUsage, "models">>("ExecutionUsageCounts").implement({
  description: "Tokens as the providers report them.",
  fields: (t) => ({
    calls: t.exposeInt("calls", { description: "The calls that got a reply, those of failed attempts among them." }),
    inputTokens: t.exposeFloat("inputTokens", { description: "With the cached ones." }),
    cachedInputTokens: t.exposeFloat("cachedInputTokens", { description: "Read from a provider's cache." }),
    outputTokens: t.exposeFloat("outputTokens", { description: "With those of reasoning." }),
    reasoningTokens: t.exposeFloat("reasoningTokens", { description: "Spent on reasoning." }),
    totalTokens: t.exposeFloat("totalTokens", { description: "Input and output together." }),
    cost: t.exposeFloat("cost", { description: "Of the calls that had a price; null if none had.", nullable: true }),
  }),
});

const ModelUsageType = builder.objectRef<ModelTotal>("ExecutionModelUsage").implement({
  description: "What an execution has used of one model.",
  interfaces: [UsageType],
  fields: (t) => ({
    provider: t.exposeString("provider", { description: "The provider's name." }),
    model: t.exposeString("model", { description: "The model's name." }),
  }),
});

const ExecutionUsageType = builder.objectRef<ExecutionUsage>("ExecutionUsage").implement({
  description: "What an execution has used of all models.",
  interfaces: [UsageType],
  fields: (t) => ({
    models: t.expose("models", { description: "In the order of their first use.", type: [ModelUsageType] }),
  }),
});

builder.objectField(ExecutionType, "usage", (t) =>
  t.field({
    description: "Of the calls that it made itself: a pinned or reused result uses nothing, and a child has its own.",
    type: ExecutionUsageType,
    resolve: (execution, _, { runtime }) => runtime.history.usage(execution),
  }),
);
