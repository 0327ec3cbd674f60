import type { Schedule } from "../runtime/triggers/schedules.js";
import type { WebhookTest, WebhookTestMode, WebhookTestStatus } from "../runtime/triggers/webhook-tests.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";
import { ExecutionType } from "./execution.js";
import { WorkflowType } from "./workflow.js";

const ScheduleType = builder.objectRef<Schedule>("WorkflowSchedule").implement({
  description: "A schedule trigger of a published version.",
  fields: (t) => ({
    cron: t.exposeString("cron", { description: "Its pattern." }),
    timezone: t.exposeString("timezone", { description: "The zone in which the pattern is read." }),
    nextTickAt: t.expose("nextAt", { description: "Null if no tick is left.", type: "DateTime", nullable: true }),
    lastExecution: t.field({
      description: "The last run that it started.",
      type: ExecutionType,
      nullable: true,
      resolve: ({ tenant, lastExecutionId: id }, _, { runtime }) =>
        id === null ? null : runtime.executions.find({ tenant, id }),
    }),
  }),
});

builder.objectFields(WorkflowType, (t) => ({
  webhookUrl: t.string({
    description:
      "Null unless the published version has a webhook trigger. A path, unless STEPGRAPH_PUBLIC_URL is set. " +
      "Whoever knows it can start runs.",
    nullable: true,
    resolve: (workflow, _, { runtime }) => runtime.triggers.webhooks.urlOf(workflow),
  }),
  schedules: t.field({
    description: "The published version's schedules, in the document's order.",
    type: [ScheduleType],
    resolve: (workflow, _, { runtime }) => runtime.triggers.schedules.listOf(workflow),
  }),
}));

const TestMode = describedEnum<WebhookTestMode>("WorkflowWebhookTestMode", "What a test URL's request starts.", {
  MANUAL: "A MANUAL run, which answers as the webhook would.",
  DEBUG: "A debug session, paused before its first node. The sender gets 202.",
});

const TestStatus = describedEnum<WebhookTestStatus>("WorkflowWebhookTestStatus", "Whether a test URL still listens.", {
  OPEN: "It waits for a request.",
  CAUGHT: "It has taken its request.",
  CANCELLED: "It was cancelled first.",
  EXPIRED: "No request came in time.",
});

const TestType = builder.objectRef<WebhookTest>("WorkflowWebhookTest").implement({
  description: "A URL that takes one request into a workflow's latest version. It is kept for a day after it expires.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the test." }),
    url: t.exposeString("url", { description: "A path, unless STEPGRAPH_PUBLIC_URL is set." }),
    mode: t.expose("mode", { description: "What the request starts.", type: TestMode }),
    status: t.expose("status", { description: "Whether it still listens.", type: TestStatus }),
    expiresAt: t.expose("expiresAt", { description: "When it stops listening.", type: "DateTime" }),
    refusal: t.exposeString("refusal", {
      description: "Why the last request was turned away, which leaves the URL open.",
      nullable: true,
    }),
    execution: t.field({
      description: "The run that the request started. Its input is what was sent.",
      type: ExecutionType,
      nullable: true,
      resolve: ({ tenant, executionId: id }, _, { runtime }) =>
        id === null ? null : runtime.executions.find({ tenant, id }),
    }),
    request: t.field({
      description: "The request's method, query and headers, as `$trigger` has them.",
      type: "JSON",
      nullable: true,
      resolve: async ({ tenant, executionId: id }, _, { runtime }) => {
        const execution = id === null ? undefined : await runtime.executions.find({ tenant, id });
        return execution && runtime.history.trigger(execution);
      },
    }),
    debugSessionId: t.exposeID("debugSessionId", {
      description: "In DEBUG mode, the session that the request started.",
      nullable: true,
    }),
  }),
});

const OpenTestInput = builder.inputType("OpenWebhookTestInput", {
  description: "A test URL to open.",
  fields: (t) => ({
    workflowId: t.id({ description: "Its latest version must have a webhook trigger.", required: true }),
    mode: t.field({ description: "What the request starts.", type: TestMode, defaultValue: "MANUAL" }),
    expiresMs: t.int({ description: "How long it listens: ten minutes by default, a day at most." }),
  }),
});

const workflowArgs = builder.args((t) => ({ id: t.id({ description: "The workflow's id.", required: true }) }));
const testArgs = builder.args((t) => ({ id: t.id({ description: "The test's id.", required: true }) }));

builder.queryField("webhookTest", (t) =>
  t.field({
    description: "A test URL and what it caught; null if there is none with that id.",
    type: TestType,
    nullable: true,
    args: testArgs,
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.triggers.webhookTests.find({ tenant, id }),
  }),
);

builder.mutationFields((t) => ({
  unpublishWorkflow: t.field({
    description: "Ends a workflow's triggers and refuses new PRODUCTION runs. Those under way go on.",
    type: WorkflowType,
    args: workflowArgs,
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.workflows.unpublish({ tenant, id }),
  }),
  replaceWebhookUrl: t.field({
    description: "Gives a workflow a new `webhookUrl`. The old one stops working at once.",
    type: WorkflowType,
    args: workflowArgs,
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.triggers.webhooks.replaceUrl({ tenant, id }),
  }),
  openWebhookTest: t.field({
    description: "Opens a URL that takes one request into the latest version, published or not.",
    type: TestType,
    args: { input: t.arg({ description: "What to test.", type: OpenTestInput, required: true }) },
    resolve: (_, { input: { workflowId, mode, expiresMs } }, { runtime, caller: { tenant } }) =>
      runtime.triggers.webhookTests.open(tenant, {
        workflowId,
        mode: mode ?? undefined,
        expiresMs: expiresMs ?? undefined,
      }),
  }),
  cancelWebhookTest: t.field({
    description: "Closes a test URL. One that is no longer open is answered as it is.",
    type: TestType,
    args: testArgs,
    resolve: (_, { id }, { runtime, caller: { tenant } }) => runtime.triggers.webhookTests.cancel({ tenant, id }),
  }),
}));
