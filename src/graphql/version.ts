import type { Version } from "../runtime/services/versions.js";
import { builder } from "./builder.js";
import { connectionOf } from "./connection.js";
import { DiagnosticType } from "./diagnostic.js";
import { GraphEdgeType, GraphNodeType } from "./graph.js";
import { FieldType } from "./port.js";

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
    nodes: t.field({
      description: "In the document's order.",
      type: [GraphNodeType],
      resolve: ({ plan }) => plan.nodes,
    }),
    edges: t.field({
      description: "In the document's order.",
      type: [GraphEdgeType],
      resolve: ({ plan }) => plan.edges,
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
