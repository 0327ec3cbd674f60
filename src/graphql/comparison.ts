import {
  type Aspect,
  Comparison,
  type NodeRunDifference,
  type ValueDifference,
} from "../runtime/history/comparison.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";
import { ExecutionType } from "./execution.js";
import { ITERATION, NodeRunType } from "./node-run.js";

const AspectEnum = describedEnum<Aspect>("ExecutionComparedAspect", "A part of an execution or of a node run.", {
  STATUS: "Its `status`.",
  INPUT: "Its `input`.",
  OUTPUT: "Its `output`.",
  ERROR: "Its `error`: the code, message, node and round.",
});

const ValueDifferenceType = builder.objectRef<ValueDifference>("ExecutionValueDifference").implement({
  description: "The first place at which two values differ. The order of keys is no difference.",
  fields: (t) => ({
    aspect: t.expose("aspect", { description: "Which values.", type: AspectEnum }),
    path: t.field({
      description: "A list of the keys and indexes that lead there; empty for the values as a whole.",
      type: "JSON",
      resolve: ({ path }) => [...path],
    }),
    left: t.expose("left", { description: "What `a` has there.", type: "JSON", nullable: true }),
    right: t.expose("right", { description: "What `b` has there.", type: "JSON", nullable: true }),
    hasLeft: t.boolean({
      description: "False if `a` has no such key or item, as opposed to null.",
      resolve: ({ left }) => left !== undefined,
    }),
    hasRight: t.boolean({ description: "The same for `b`.", resolve: ({ right }) => right !== undefined }),
  }),
});

const NodeRunDifferenceType = builder.objectRef<NodeRunDifference>("NodeRunDifference").implement({
  description: "One node in one round, in which two executions differ.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    left: t.expose("left", { description: "Its run in `a`; null if none.", type: NodeRunType, nullable: true }),
    right: t.expose("right", { description: "Its run in `b`; null if none.", type: NodeRunType, nullable: true }),
    difference: t.expose("difference", {
      description: "The first, looking at status, input, output and error in turn. Null if only one has the run.",
      type: ValueDifferenceType,
      nullable: true,
    }),
  }),
});

const NodeRunDifferenceConnectionType = connectionOf(NodeRunDifferenceType);

const ComparisonType = builder.objectRef<Comparison>("ExecutionComparison").implement({
  description: "Two executions of one workflow, side by side.",
  fields: (t) => ({
    left: t.expose("left", { description: "The execution `a`.", type: ExecutionType }),
    right: t.expose("right", { description: "The execution `b`.", type: ExecutionType }),
    differences: t.field({
      description: "One for each of their own status, input, output and error that differs.",
      type: [ValueDifferenceType],
      resolve: (comparison) => comparison.differences(),
    }),
    nodeRuns: t.field({
      description: "The node runs that differ, in the order of `a`. One that only `b` has stands where it ran there.",
      type: NodeRunDifferenceConnectionType,
      args: pageArgs,
      resolve: (comparison, page) => comparison.nodeRuns(page),
    }),
  }),
});

builder.queryField("compareExecutions", (t) =>
  t.field({
    description:
      "Compares two executions of one workflow, of any versions. Node runs are matched by node id and round.",
    type: ComparisonType,
    args: {
      a: t.arg.id({ description: "The id of the execution on the left.", required: true }),
      b: t.arg.id({ description: "The id of the execution on the right.", required: true }),
    },
    resolve: async (_, { a, b }, { runtime: { executions, history }, caller: { tenant } }) => {
      const [left, right] = await Promise.all([executions.get({ tenant, id: a }), executions.get({ tenant, id: b })]);
      return new Comparison(history, left, right);
    },
  }),
);
