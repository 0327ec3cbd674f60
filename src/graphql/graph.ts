import type { DocumentNode, EdgeType } from "../graph/document.js";
import type { PlanEdge, PlanNode } from "../graph/plan.js";
import type { Json } from "../values/json.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";
import { FieldType, PortType } from "./port.js";

type Option<Key extends keyof DocumentNode> = NonNullable<DocumentNode[Key]>;

const JoinEnum = describedEnum<Option<"join">>(
  "WorkflowNodeJoin",
  "Which incoming edges a node needs in order to run.",
  {
    any: "At least one active edge that starts it.",
    all: "Every incoming edge must be active.",
  },
);

const OnErrorEnum = describedEnum<Option<"onError">>("WorkflowNodeOnError", "What follows a node's last failure.", {
  fail: "The execution fails or, inside a container, the round.",
  port: "The node takes its `error` port.",
  continue: "The node takes its `output` port with its `fallback`.",
});

const EdgeTypeEnum = describedEnum<EdgeType>("WorkflowEdgeType", "What an edge does beside making its target wait.", {
  execute_data: "It starts the target and carries a value.",
  execute: "It starts the target and carries nothing.",
  data: "It carries a value and starts nothing.",
  stream: "As EXECUTE_DATA, and a `reply` at its end passes the source's text on as that is written.",
});

const PositionType = builder.objectRef<Option<"position">>("WorkflowNodePosition").implement({
  description: "Where an editor draws a node.",
  fields: (t) => ({
    x: t.exposeFloat("x", { description: "From the left." }),
    y: t.exposeFloat("y", { description: "From the top." }),
  }),
});

const RetryType = builder.objectRef<Option<"retry">>("WorkflowNodeRetry").implement({
  description: "How a node is tried again after a failure.",
  fields: (t) => ({
    attempts: t.exposeInt("attempts", { description: "The most attempts, counting the first." }),
    delayMs: t.exposeFloat("delayMs", { description: "The wait before the second attempt." }),
    backoff: t.exposeFloat("backoff", { description: "Multiplies the wait after each further attempt." }),
    when: t.exposeString("when", { description: "An expression that says which failures to retry.", nullable: true }),
  }),
});

const RateLimitType = builder.objectRef<Option<"rateLimit">>("WorkflowNodeRateLimit").implement({
  description: "How often a node's attempts may start, over all executions.",
  fields: (t) => ({
    name: t.exposeString("name", {
      description: "Nodes with the same name share the limit, across workflows. Null where it is the node's own.",
      nullable: true,
    }),
    calls: t.exposeInt("calls", { description: "The most attempts in any period." }),
    periodMs: t.exposeFloat("periodMs", { description: "The length of the period." }),
  }),
});

export const GraphNodeType = builder.objectRef<PlanNode>("WorkflowNode").implement({
  description: "A node of one version's graph.",
  fields: (t) => ({
    nodeId: t.exposeID("id", {
      description: "Unique within its workflow only, hence not called `id`: client caches merge objects by `id`.",
    }),
    type: t.string({ description: "The name of its node type.", resolve: ({ written }) => written.type }),
    label: t.string({
      description: "Its name for people; its id by default.",
      resolve: ({ written }) => written.label ?? written.id,
    }),
    parentId: t.id({
      description: "The `nodeId` of the container in whose body it lies; null at the top level.",
      nullable: true,
      resolve: ({ written }) => written.parentId,
    }),
    ownerId: t.id({
      description: "For one of a version's `parts`, the `nodeId` of the node that it is a part of.",
      nullable: true,
      resolve: ({ part }) => part?.owner.id,
    }),
    position: t.field({
      description: "Null unless the document places it.",
      type: PositionType,
      nullable: true,
      resolve: ({ written }) => written.position,
    }),
    config: t.field({
      description: "As it was written, templates included.",
      type: "JSON",
      resolve: ({ written }) => written.config,
    }),
    inputs: t.expose("inputPorts", { description: "The ports where an edge can end.", type: [PortType] }),
    outputs: t.expose("outputPorts", { description: "The ports where an edge can begin.", type: [PortType] }),
    declaredOutputs: t.field({
      description: "The fields that the document declares in this node's `outputs`. They are checked when it runs.",
      type: [FieldType],
      resolve: ({ written }) => written.outputs ?? [],
    }),
    sideEffects: t.boolean({
      description: "Whether it acts on the outside world.",
      resolve: ({ type }) => type.sideEffects ?? false,
    }),
    disabled: t.boolean({ description: "A disabled node is skipped.", resolve: ({ written }) => written.disabled }),
    join: t.field({
      description: "Which incoming edges it needs.",
      type: JoinEnum,
      resolve: ({ written }) => written.join ?? "any",
    }),
    timeoutMs: t.float({
      description: "Bounds one attempt: its own setting, or else its type's.",
      nullable: true,
      resolve: ({ written, type }) => written.timeoutMs ?? type.timeoutMs,
    }),
    retry: t.field({
      description: "Null if it is tried once.",
      type: RetryType,
      nullable: true,
      resolve: ({ written }) => written.retry,
    }),
    rateLimit: t.field({
      description: "Null if it has none.",
      type: RateLimitType,
      nullable: true,
      resolve: ({ written }) => written.rateLimit,
    }),
    onError: t.field({
      description: "What follows its last failure.",
      type: OnErrorEnum,
      resolve: ({ written }) => written.onError,
    }),
    fallback: t.field({
      description: "Its output after a failure, under CONTINUE.",
      type: "JSON",
      nullable: true,
      resolve: ({ written }) => written.fallback,
    }),
  }),
});

export const GraphEdgeType = builder.objectRef<PlanEdge>("WorkflowEdge").implement({
  description: "An edge of one version's graph.",
  fields: (t) => ({
    edgeId: t.exposeID("id", { description: "Unique within its version; `e<index>` unless the document names it." }),
    source: t.expose("source", { description: "The node where it begins.", type: GraphNodeType }),
    target: t.expose("target", { description: "The node where it ends.", type: GraphNodeType }),
    sourceHandle: t.exposeString("sourceHandle", { description: "The source's port, or a field of its output." }),
    targetHandle: t.exposeString("targetHandle", { description: "`input`, or the config field that it fills." }),
    edgeType: t.expose("edgeType", { description: "Whether it starts and carries.", type: EdgeTypeEnum }),
    condition: t.field({
      description: "As it was written: an expression, or `{ field, operator, value }`. Null if it has none.",
      type: "JSON",
      nullable: true,
      resolve: ({ written }) => written.condition as Json | undefined,
    }),
  }),
});
