import type { Diagnostic } from "../graph/diagnostic.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";

const SeverityEnum = describedEnum<Diagnostic["severity"]>("WorkflowDiagnosticSeverity", "How grave a problem is.", {
  ERROR: "The document can be neither saved nor run.",
  WARNING: "The document works, but probably not as it was meant to.",
});

export const DiagnosticType = builder.objectRef<Diagnostic>("WorkflowDiagnostic").implement({
  description: "One problem of a workflow's document.",
  fields: (t) => ({
    code: t.exposeString("code", { description: "The kind of problem, such as `graph.cycle`. Codes are stable." }),
    severity: t.expose("severity", { description: "Whether it refuses the save.", type: SeverityEnum }),
    message: t.exposeString("message", { description: "What is wrong, and how to mend it." }),
    nodeIds: t.exposeIDList("nodeIds", { description: "The nodes concerned." }),
    edgeId: t.exposeID("edgeId", { description: "The edge concerned.", nullable: true }),
    field: t.exposeString("field", {
      description: "The path of the key within its node, edge or document, such as `config.cases[0].port`.",
      nullable: true,
    }),
  }),
});

builder.queryField("validateWorkflow", (t) =>
  t.field({
    description: "Every problem of a document at once. It stores nothing.",
    type: [DiagnosticType],
    args: { document: t.arg({ description: "The workflow's document.", type: "JSON", required: true }) },
    resolve: (_, { document }, { runtime }) => runtime.workflows.validate(document),
  }),
);
