import { OUTPUT_PORT } from "../graph/plan.js";
import type { Pin } from "../store/pins.js";
import { builder } from "./builder.js";
import { withoutNulls } from "./without-nulls.js";
import { WorkflowType } from "./workflow.js";

const PinType = builder.objectRef<Pin>("WorkflowPin").implement({
  description: "A fixed output that stands in for a node in MANUAL runs and debug sessions.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    output: t.expose("output", { description: "What the node gives.", type: "JSON", nullable: true }),
    ports: t.stringList({ description: "The ports that it takes.", resolve: ({ ports }) => ports ?? [OUTPUT_PORT] }),
    pinnedAt: t.expose("pinnedAt", { description: "When it was set.", type: "DateTime" }),
  }),
});

builder.objectFields(WorkflowType, (t) => ({
  pinnedData: t.field({
    description: "The pinned outputs, by node id. They belong to no version, and PRODUCTION runs never see them.",
    type: "JSON",
    resolve: async (workflow, _, { runtime }) =>
      Object.fromEntries((await runtime.pins.of(workflow)).map(({ nodeId, output }) => [nodeId, output])),
  }),
  pins: t.field({
    description: "The same with their ports, oldest first.",
    type: [PinType],
    resolve: (workflow, _, { runtime }) => runtime.pins.of(workflow),
  }),
}));

const PinInput = builder.inputType("PinNodeDataInput", {
  description: "A node, and either an output or the execution to take one from.",
  fields: (t) => ({
    workflowId: t.id({ description: "The workflow's id or key.", required: true }),
    nodeId: t.id({ description: "A node of its latest version.", required: true }),
    output: t.field({ description: "What the node is to give.", type: "JSON" }),
    port: t.string({ description: "For a branching node, the port that it takes." }),
    fromExecutionId: t.id({
      description: "Takes the output, files included, and the ports from the node's run there.",
    }),
    iteration: t.intList({ description: "That run's round; by default the first in which the node succeeded." }),
  }),
});

builder.mutationFields((t) => ({
  pinNodeData: t.field({
    description: "Sets a node's pin, or replaces it.",
    type: WorkflowType,
    args: { input: t.arg({ description: "What to pin.", type: PinInput, required: true }) },
    resolve: (_, { input: { workflowId: id, ...request } }, { runtime, caller }) =>
      runtime.pins.pin({ tenant: caller.tenant, id }, withoutNulls(request)),
  }),
  unpinNodeData: t.field({
    description: "Removes a node's pin, if it has one.",
    type: WorkflowType,
    args: {
      workflowId: t.arg.id({ description: "The workflow's id or key.", required: true }),
      nodeId: t.arg.id({ description: "The node's id.", required: true }),
    },
    resolve: (_, { workflowId: id, nodeId }, { runtime, caller }) =>
      runtime.pins.unpin({ tenant: caller.tenant, id }, nodeId),
  }),
}));
