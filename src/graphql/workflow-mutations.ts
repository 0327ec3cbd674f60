import type { Saved } from "../runtime/services/workflows.js";
import { builder } from "./builder.js";
import { DiagnosticType } from "./diagnostic.js";
import { WorkflowType } from "./workflow.js";

const PayloadType = builder.objectRef<Saved>("WorkflowPayload").implement({
  description: "What came of saving or publishing a workflow.",
  fields: (t) => ({
    workflow: t.expose("workflow", {
      description: "Null where the document was refused; `diagnostics` says why.",
      type: WorkflowType,
      nullable: true,
    }),
    diagnostics: t.expose("diagnostics", { description: "Every problem of the document.", type: [DiagnosticType] }),
  }),
});

const CreateInput = builder.inputType("CreateWorkflowInput", {
  description: "A new workflow.",
  fields: (t) => ({
    document: t.field({ description: "Its name, nodes and edges.", type: "JSON", required: true }),
    key: t.string({ description: "A name that can stand for its id. A CONFLICT if another workflow has it." }),
    publish: t.boolean({ description: "Publishes it at once.", defaultValue: false }),
  }),
});

const UpdateInput = builder.inputType("UpdateWorkflowInput", {
  description: "A new version of a workflow.",
  fields: (t) => ({
    id: t.id({ description: "The workflow's id or key.", required: true }),
    document: t.field({ description: "The whole document, not only what changed.", type: "JSON", required: true }),
    publish: t.boolean({ description: "Publishes the new version at once.", defaultValue: false }),
    baseVersion: t.int({ description: "The save is refused with CONFLICT unless this is still the latest version." }),
  }),
});

const PublishInput = builder.inputType("PublishWorkflowInput", {
  description: "The version to publish.",
  fields: (t) => ({
    id: t.id({ description: "The workflow's id or key.", required: true }),
    version: t.int({ description: "The version's number; the latest by default. An earlier one rolls back." }),
  }),
});

builder.mutationFields((t) => ({
  createWorkflow: t.field({
    description: "Stores a workflow as its version 1, unless the document has an ERROR.",
    type: PayloadType,
    args: { input: t.arg({ description: "What to store.", type: CreateInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) =>
      runtime.workflows.create(caller.tenant, input.document, {
        publish: input.publish ?? undefined,
        key: input.key ?? undefined,
      }),
  }),
  updateWorkflow: t.field({
    description:
      "Stores a new version, unless the document has an ERROR. Executions stay on the version they began on.",
    type: PayloadType,
    args: { input: t.arg({ description: "What to store.", type: UpdateInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) =>
      runtime.workflows.update({ tenant: caller.tenant, id: input.id }, input.document, {
        publish: input.publish ?? undefined,
        baseVersion: input.baseVersion ?? undefined,
      }),
  }),
  setWorkflowKey: t.field({
    description: "Gives a workflow a key, in place of the one that it had. A CONFLICT if another workflow has it.",
    type: WorkflowType,
    args: {
      id: t.arg.id({ description: "The workflow's id or key.", required: true }),
      key: t.arg.string({ description: "The new key. Without one, it has none from now on." }),
    },
    resolve: (_, { id, key }, { runtime, caller }) =>
      runtime.workflows.setKey({ tenant: caller.tenant, id }, key ?? null),
  }),
  publishWorkflow: t.field({
    description: "Makes a version the one that PRODUCTION runs use.",
    type: PayloadType,
    args: { input: t.arg({ description: "What to publish.", type: PublishInput, required: true }) },
    resolve: async (_, { input: { id, version } }, { runtime, caller: { tenant } }) => {
      const workflow = await runtime.workflows.publish({ tenant, id }, version ?? undefined);
      const { plan } = await runtime.versions.get({
        tenant,
        workflowId: id,
        number: workflow.publishedVersion as number,
      });
      return { workflow, diagnostics: plan.diagnostics };
    },
  }),
}));
