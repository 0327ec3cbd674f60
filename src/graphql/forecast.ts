import { MAX_NAMED_NODES } from "../engine/forecast/doubt.js";
import {
  type ForecastOutcome,
  type ForecastReason,
  MAX_LISTED_ROUNDS,
  type NodeForecast,
} from "../engine/forecast/tally.js";
import type { EarlierResult } from "../runtime/debug/earlier-results.js";
import { FORECAST_BUDGET, type Forecast } from "../runtime/debug/forecasts.js";
import { builder } from "./builder.js";
import { connectionOf, pageArgs } from "./connection.js";
import { describedEnum } from "./enums.js";
import { ExecutionType } from "./execution.js";
import { NodeRunType } from "./node-run.js";
import { withoutNulls } from "./without-nulls.js";

const OutcomeEnum = describedEnum<ForecastOutcome>("NodeForecastOutcome", "What a run would do with a node.", {
  RUN: "It would run, unless a failure in another branch or round ends the run first.",
  RUN_IF_REACHED: "No earlier result serves, but whether the run gets there depends on the nodes in `waitsOn`.",
  MAY_RUN: "It runs if the nodes in `waitsOn` change what it reads, and is reused if they don't.",
  REUSED: "It would not run: if it is reached, an earlier result serves.",
  PINNED: "It would not run: if it is reached, its pin serves.",
  SKIPPED: "It would not be reached.",
  OUTSIDE: "It is outside the part that runs.",
});

const ReasonEnum = describedEnum<ForecastReason>("NodeForecastReason", "Why a node would or may run.", {
  DESTINATION: "The destination always runs.",
  NOT_RUN_BEFORE: "There is no earlier run of it in that round.",
  CONFIG_CHANGED: "Its type, config or declared outputs were edited.",
  INPUT_CHANGED: "A value that it reads is not what it was.",
  CHILD_CHANGED: "Another version of its sub-workflow is published.",
  DID_NOT_SUCCEED: "Its earlier run failed, was stopped or has not ended.",
  UPSTREAM: "What it reads is known only once other nodes have run.",
  CONTAINER: "A container is always entered; the nodes in it are reused round by round.",
  NOT_EXAMINED: "The forecast reached its limit first.",
});

const CountType = builder.objectRef<NodeForecast["counts"][number]>("NodeForecastCount").implement({
  description: "How many of a node's rounds have one outcome.",
  fields: (t) => ({
    outcome: t.expose("outcome", { description: "The outcome.", type: OutcomeEnum }),
    count: t.exposeInt("count", { description: "The number of rounds." }),
  }),
});

const NodeForecastType = builder.objectRef<NodeForecast>("NodeForecast").implement({
  description: "What a run would do with one node, and why.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    outcome: t.expose("outcome", {
      description: "In a loop, that of the round which is surest to run.",
      type: OutcomeEnum,
    }),
    reason: t.expose("reason", { description: "Null unless it would or may run.", type: ReasonEnum, nullable: true }),
    hasSideEffects: t.exposeBoolean("hasSideEffects", { description: "Whether running it reaches the outside world." }),
    waitsOn: t.exposeIDList("waitsOn", {
      description: `Up to ${MAX_NAMED_NODES} of the nodes whose unknown results decide it.`,
    }),
    changedInputs: t.exposeIDList("changedInputs", {
      description: `For INPUT_CHANGED: up to ${MAX_NAMED_NODES} nodes that it reads, whose outputs are not their last ones.`,
    }),
    counts: t.expose("counts", {
      description: "Its rounds by outcome. Outside loops there is one.",
      type: [CountType],
    }),
    rounds: t.field({
      description: `The first ${MAX_LISTED_ROUNDS} iterations in which it would run, if reached. Empty outside loops.`,
      type: t.listRef(t.listRef("Int")),
      resolve: ({ rounds }) => rounds,
    }),
    hasUnknownRounds: t.exposeBoolean("hasUnknownRounds", {
      description: "Whether its loop may have rounds that `counts` lacks, since its items or its end can't be known.",
    }),
  }),
});

const { nodeRuns, ms } = FORECAST_BUDGET;

const ForecastType = builder.objectRef<Forecast>("ExecutionForecast").implement({
  description: "What a run would do if it started now.",
  fields: (t) => ({
    version: t.exposeInt("version", { description: "The workflow version that would run." }),
    nodes: t.expose("nodes", { description: "One for each node, in the document's order.", type: [NodeForecastType] }),
    isComplete: t.exposeBoolean("isComplete", {
      description: `False if it gave up, after ${nodeRuns} node runs or ${ms} ms. The counts then go only that far.`,
    }),
    existingRetry: t.field({
      description: "Set if that retry was made already: `retryExecution` would answer with it, and run nothing.",
      type: ExecutionType,
      nullable: true,
      resolve: ({ existingRetryId: id }, _, { runtime, caller }) =>
        id === null ? null : runtime.executions.find({ tenant: caller.tenant, id }),
    }),
  }),
});

builder.queryFields((t) => ({
  forecastExecution: t.field({
    description:
      "Which nodes a MANUAL `startExecution` would run, and why. It stores nothing and makes no side effect.",
    type: ForecastType,
    args: {
      workflowId: t.arg.id({ description: "The workflow's id or key.", required: true }),
      input: t.arg({ description: "By default that of the execution to reuse.", type: "JSON" }),
      destinationNodeId: t.arg.id({ description: "Run no further than this node." }),
      reuseExecutionId: t.arg.id({ description: "The execution whose results would be reused." }),
    },
    resolve: (_, request, { runtime, caller }) => runtime.forecasts.ofStart(caller.tenant, withoutNulls(request)),
  }),
  forecastRetry: t.field({
    description: "Which nodes `retryExecution` would run, and why. It stores nothing and makes no side effect.",
    type: ForecastType,
    args: {
      executionId: t.arg.id({ description: "An execution that has ended.", required: true }),
      version: t.arg.int({ description: "The workflow version to run; by default the one that the execution ran." }),
    },
    resolve: (_, { executionId: id, version }, { runtime, caller }) =>
      runtime.forecasts.ofRetry({ tenant: caller.tenant, id }, version ?? undefined),
  }),
}));

const EarlierResultType = builder.objectRef<EarlierResult>("ExecutionEarlierResult").implement({
  description: "The last result of a node that an execution left out.",
  fields: (t) => ({
    nodeRun: t.expose("nodeRun", { description: "In a loop, the round that ended last.", type: NodeRunType }),
    execution: t.expose("execution", { description: "The execution that holds it.", type: ExecutionType }),
    configChanged: t.exposeBoolean("configChanged", { description: "Whether the node has been edited since." }),
  }),
});

const EarlierResultConnectionType = connectionOf(EarlierResultType);

builder.objectField(ExecutionType, "earlierResults", (t) =>
  t.field({
    description:
      "For each node outside the part that it runs, the last result in the executions that it builds on, " +
      "in the document's order.",
    type: EarlierResultConnectionType,
    args: pageArgs,
    resolve: (execution, page, { runtime }) => runtime.earlierResults.list(execution, page),
  }),
);
