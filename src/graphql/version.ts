import type { WorkflowDocument } from "../graph/document.js";
import type { Version } from "../runtime/services/versions.js";
import { builder } from "./builder.js";
import { connectionOf } from "./connection.js";
import { DiagnosticType } from "./diagnostic.js";
import { GraphEdgeType, GraphNodeType } from "./graph.js";
import { FieldType } from "./port.js";

const SettingsType = builder.objectRef<WorkflowDocument["settings"]>("WorkflowSettings").implement({
  description: "A document's `settings`, with the defaults filled in.",
  fields: (t) => ({
    maxConcurrency: t.exposeFloat("maxConcurrency", {
      description: "How many nodes with side effects one execution has in flight.",
    }),
    timeoutMs: t.exposeFloat("timeoutMs", { description: "Bounds an execution's running time.", nullable: true }),
    onFailure: t.exposeString("onFailure", {
      description:
        "The workflow that is started when a production run fails or is stopped: its id, or its file's name.",
      nullable: true,
    }),
  }),
});

export const VersionType = builder.objectRef<Version>("WorkflowVersion").implement({
  description: "One saved document of a workflow. It never changes.",
  fields: (t) => ({
    number: t.exposeInt("number", { description: "1, 2, 3, … within its workflow." }),
    name: t.string({ description: "The document's name.", resolve: ({ plan }) => plan.document.name }),
    description: t.string({
      description: "The document's description.",
      nullable: true,
      resolve: ({ plan }) => plan.document.description,
    }),
    createdAt: t.expose("createdAt", { description: "When it was saved.", type: "DateTime" }),
    document: t.expose("document", { description: "As it was saved, with an editor's own keys.", type: "JSON" }),
    settings: t.field({
      description: "What holds for each of its executions.",
      type: SettingsType,
      resolve: ({ plan }) => plan.document.settings,
    }),
    variables: t.field({
      description: "The initial `$vars`.",
      type: "JSON",
      resolve: ({ plan }) => plan.document.variables,
    }),
    conversationVariables: t.stringList({
      description: "The names of the variables that last from one turn of a conversation to the next.",
      resolve: ({ plan }) => plan.document.conversationVariables,
    }),
    nodes: t.field({
      description: "In the document's order, those inside containers among them.",
      type: [GraphNodeType],
      resolve: ({ plan }) => plan.nodes.filter(({ part }) => !part),
    }),
    parts: t.field({
      description: "The nodes that agents are made of. Node runs, breakpoints and pins name them like any other.",
      type: [GraphNodeType],
      resolve: ({ plan }) => plan.nodes.filter(({ part }) => part),
    }),
    edges: t.field({
      description: "In the document's order.",
      type: [GraphEdgeType],
      resolve: ({ plan }) => plan.edges.filter(({ source }) => !source.part),
    }),
    inputs: t.field({
      description: "The fields that its `start` node declares; empty where it takes any JSON.",
      type: [FieldType],
      resolve: ({ plan }) => plan.inputs,
    }),
    outputs: t.field({
      description: "The fields that its `end` nodes declare in `outputs`, each name once.",
      type: [FieldType],
      resolve: ({ plan }) => {
        const declared = plan.root.lasts.flatMap(({ written }) => written.outputs ?? []);
        return [...new Map(declared.map((field) => [field.name, field])).values()];
      },
    }),
    diagnostics: t.field({
      description: "Its problems under today's node types. A version with an ERROR cannot be started.",
      type: [DiagnosticType],
      resolve: ({ plan }) => plan.diagnostics,
    }),
  }),
});

export const VersionConnectionType = connectionOf(VersionType);
