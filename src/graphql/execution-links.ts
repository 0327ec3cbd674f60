import type { BasisKind } from "../engine/records.js";
import type { BasisLink } from "../store/executions.js";
import { builder } from "./builder.js";
import { pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";
import { ExecutionConnectionType, ExecutionType } from "./execution.js";

const BasisKindEnum = describedEnum<BasisKind>("ExecutionBasisKind", "Why an execution builds on an earlier one.", {
  REUSE: "It is a partial run, which keeps the results that are still good.",
  RETRY: "It runs again what failed there.",
  REPLAY: "It replays that one in a debug session.",
  STEP_BACK: "Its debug session stepped back from that one.",
});

const BasisType = builder.objectRef<BasisLink>("ExecutionBasis").implement({
  description: "The earlier execution from which one takes results.",
  fields: (t) => ({
    kind: t.expose("kind", { description: "Why it does.", type: BasisKindEnum }),
    execution: t.field({
      description: "The earlier execution; null if it is no longer stored.",
      type: ExecutionType,
      nullable: true,
      resolve: ({ id }, _, { runtime, caller }) => runtime.executions.find({ tenant: caller.tenant, id }),
    }),
  }),
});

builder.objectFields(ExecutionType, (t) => ({
  parent: t.field({
    description: "The execution whose `subworkflow` node started it, if one did.",
    type: ExecutionType,
    nullable: true,
    resolve: ({ tenant, parent }, _, { runtime }) =>
      parent && runtime.executions.find({ tenant, id: parent.ancestors.at(-1) as string }),
  }),
  children: t.field({
    description: "The executions that its `subworkflow` nodes started, newest first.",
    type: ExecutionConnectionType,
    args: pageArgs,
    resolve: ({ tenant, id }, page, { runtime }) => runtime.executions.list(tenant, { ...page, parentId: id }),
  }),
  basis: t.expose("basis", {
    description: "What it takes results from, if anything.",
    type: BasisType,
    nullable: true,
  }),
  retryOf: t.field({
    description: "The execution of which it is a retry, if it is one.",
    type: ExecutionType,
    nullable: true,
    resolve: ({ tenant, basis }, _, { runtime }) =>
      basis?.kind === "RETRY" ? runtime.executions.find({ tenant, id: basis.id }) : null,
  }),
  retries: t.field({
    description: "Its retries, newest first. A retry of a retry is listed on that one.",
    type: ExecutionConnectionType,
    args: pageArgs,
    resolve: ({ tenant, id }, page, { runtime }) => runtime.executions.list(tenant, { ...page, retryOf: id }),
  }),
}));
