import { builder } from "./builder.js";
import { WorkflowType } from "./workflow.js";

builder.objectField(WorkflowType, "archivedAt", (t) =>
  t.expose("archivedAt", { description: "When it was archived; null unless it is.", type: "DateTime", nullable: true }),
);

builder.mutationFields((t) => ({
  archiveWorkflow: t.field({
    description: "Unpublishes it, refuses new runs and versions, and leaves it out of lists. Unfinished runs go on.",
    type: WorkflowType,
    args: { id: t.arg.id({ description: "The workflow's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.workflows.archive({ tenant, id }),
  }),
  unarchiveWorkflow: t.field({
    description: "Brings an archived workflow back, and publishes the version that was published before.",
    type: WorkflowType,
    args: { id: t.arg.id({ description: "The workflow's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.workflows.unarchive({ tenant, id }),
  }),
  deleteWorkflow: t.id({
    description:
      "Deletes it for good, with its versions and executions, and gives its id. CONFLICT while a run is unfinished.",
    args: { id: t.arg.id({ description: "The workflow's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller: { tenant } }) =>
      runtime.deletions.deleteWorkflow({ tenant, id }).then(() => id),
  }),
  deleteExecution: t.id({
    description: "Deletes an ended execution for good, and gives its id. CONFLICT while another run needs it.",
    args: { id: t.arg.id({ description: "The execution's id.", required: true }) },
    resolve: (_, { id }, { runtime, caller: { tenant } }) =>
      runtime.deletions.deleteExecution({ tenant, id }).then(() => id),
  }),
}));
