import type { Workflow } from "../runtime/services/workflows.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { VersionConnectionType, VersionType } from "./version.js";

export const WorkflowType = builder.objectRef<Workflow>("Workflow").implement({
  description: "A graph of nodes, with every version that was saved of it.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "The same for all its versions." }),
    key: t.exposeString("key", {
      description: "A name of your own, which can stand for `id` in any argument.",
      nullable: true,
    }),
    name: t.exposeString("name", { description: "The name in its latest version." }),
    createdAt: t.expose("createdAt", { description: "When its first version was saved.", type: "DateTime" }),
    updatedAt: t.expose("updatedAt", { description: "When it was last saved or published.", type: "DateTime" }),
    latest: t.field({
      description: "The version that MANUAL runs and debug sessions use.",
      type: VersionType,
      resolve: ({ tenant, id, latestVersion }, _, { runtime }) =>
        runtime.versions.get({ tenant, workflowId: id, number: latestVersion }),
    }),
    published: t.field({
      description: "The version that PRODUCTION runs use; null while none is published.",
      type: VersionType,
      nullable: true,
      resolve: ({ tenant, id, publishedVersion }, _, { runtime }) =>
        publishedVersion === null ? null : runtime.versions.get({ tenant, workflowId: id, number: publishedVersion }),
    }),
    version: t.field({
      description: "One version; null if there is none with that number.",
      type: VersionType,
      nullable: true,
      args: { number: t.arg.int({ description: "The version's number.", required: true }) },
      resolve: ({ tenant, id }, { number }, { runtime }) => runtime.versions.find({ tenant, workflowId: id, number }),
    }),
    versions: t.field({
      description: "Its versions, newest first.",
      type: VersionConnectionType,
      args: pageArgs,
      resolve: (workflow, page, { runtime }) => runtime.workflows.listVersions(workflow, page),
    }),
  }),
});

const WorkflowConnectionType = connectionOf(WorkflowType);

builder.queryFields((t) => ({
  workflow: t.field({
    description: "One workflow; null if there is none with that id or key.",
    type: WorkflowType,
    nullable: true,
    args: { id: t.arg.id({ description: "The workflow's id or key.", required: true }) },
    resolve: (_, { id }, { runtime, caller }) => runtime.workflows.find({ tenant: caller.tenant, id }),
  }),
  workflows: t.field({
    description: "The workflows, newest first.",
    type: WorkflowConnectionType,
    args: {
      ...pageArgs,
      search: t.arg.string({ description: "A part of the name, in any letter case." }),
      archived: t.arg.boolean({ description: "Lists the archived ones in place of the others." }),
    },
    resolve: (_, request, { runtime, caller }) => runtime.workflows.list(caller.tenant, request),
  }),
}));
