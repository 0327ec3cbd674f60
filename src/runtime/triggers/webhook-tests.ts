import { NodeError } from "../../errors/node-error.js";
import { notFound, StepgraphError } from "../../errors/stepgraph-error.js";
import type { Ref } from "../../store/ids.js";
import type { WebhookTestRow } from "../../store/webhook-tests.js";
import type { DebugSessions } from "../debug/sessions.js";
import type { Started } from "../services/starter.js";
import type { Workflows } from "../services/workflows.js";
import type { WebhookAnswer } from "./webhook-answers.js";
import { type Delivery, type Hook, hookOf, noSuchWebhook } from "./webhook-intake.js";
import type { WebhookRequest } from "./webhook-request.js";
import type { WebhookOptions } from "./webhooks.js";

export const WEBHOOK_TEST_PATH = "/webhook-tests/";

const DEFAULT_EXPIRY_MS = 600_000;
const DAY_MS = 86_400_000;

export type WebhookTestMode = WebhookTestRow["mode"];
export type WebhookTestStatus = WebhookTestRow["status"] | "EXPIRED";

/** A URL that takes one request into the latest version. */
export interface WebhookTest extends Omit<WebhookTestRow, "token" | "status"> {
  url: string;
  status: WebhookTestStatus;
}

export interface WebhookTestRequest {
  workflowId: string;
  mode?: WebhookTestMode;
  expiresMs?: number;
}

export class WebhookTests {
  constructor(private readonly options: WebhookOptions & { workflows: Workflows; debugSessions: DebugSessions }) {}

  async open(tenant: string, request: WebhookTestRequest): Promise<WebhookTest> {
    const { workflowId, mode = "MANUAL", expiresMs = DEFAULT_EXPIRY_MS } = request;
    if (!(expiresMs >= 1 && expiresMs <= DAY_MS)) {
      throw new StepgraphError("BAD_USER_INPUT", `\`expiresMs\` must be from 1 to ${DAY_MS}, which is a day.`);
    }
    await this.latestHook({ tenant, id: workflowId });
    const { webhookTests } = this.options.store;
    await webhookTests.deleteExpiredBefore(new Date(Date.now() - DAY_MS));
    const expiresAt = new Date(Date.now() + expiresMs);
    return this.show(await webhookTests.create({ tenant, workflowId, mode, expiresAt }));
  }

  async find(ref: Ref): Promise<WebhookTest | undefined> {
    const row = await this.options.store.webhookTests.find(ref);
    return row && this.show(row);
  }

  /** One that is no longer open is answered as it is. */
  async cancel(ref: Ref): Promise<WebhookTest> {
    const test = await this.find(ref);
    if (test === undefined) throw notFound("webhook test", ref.id);
    await this.options.store.webhookTests.changeIfOpen(ref, { status: "CANCELLED" });
    return (await this.find(ref)) ?? test;
  }

  /** A request that is refused leaves the URL open, and the reason with it. */
  async receive(request: WebhookRequest): Promise<WebhookAnswer> {
    const { store, intake, answers } = this.options;
    const test = await store.webhookTests.findOpen(request.token);
    if (test === undefined) throw noSuchWebhook();
    let hook: Hook;
    let started: Started;
    try {
      hook = await this.latestHook({ tenant: test.tenant, id: test.workflowId });
      started = await this.take(test, await intake.check(hook, request), request.headers.get("traceparent"));
    } catch (error) {
      if (error instanceof StepgraphError || error instanceof NodeError) {
        await store.webhookTests.changeIfOpen(test, { refusal: JSON.stringify(error.message) });
      }
      throw error;
    }
    return answers.to(started, hook.written.respond);
  }

  /** It has no idempotency key, with which it could find a production run, or stand in for a later one. */
  private async take(test: WebhookTestRow, delivery: Delivery, traceparent?: string): Promise<Started> {
    const { store, intake, starter, debugSessions } = this.options;
    const { tenant, workflowId, mode } = test;
    const { input, trigger, conversationId } = delivery;
    if (!(await store.webhookTests.changeIfOpen(test, { status: "CAUGHT" }))) throw noSuchWebhook();
    let started: Started;
    let debugSessionId: string | undefined;
    try {
      await intake.storeUploads(tenant, delivery);
      if (mode === "MANUAL") {
        started = await starter.start({ tenant, workflowId, mode, input, trigger, conversationId, traceparent });
      } else {
        const session = await debugSessions.start(tenant, { workflowId, input, trigger, traceparent });
        started = { execution: session.execution, isNew: true };
        debugSessionId = session.id;
      }
    } catch (error) {
      await store.webhookTests.change(test, { status: "OPEN" });
      throw error;
    }
    await store.webhookTests.change(test, { executionId: started.execution.id, debugSessionId, refusal: null });
    // The run has had time to move on.
    return { ...started, isNew: false };
  }

  private async latestHook(ref: Ref): Promise<Hook> {
    const { tenant, id: workflowId, latestVersion: number } = await this.options.workflows.get(ref);
    const hook = hookOf(await this.options.versions.get({ tenant, workflowId, number }));
    if (hook === undefined) {
      throw new StepgraphError("CONFLICT", "The latest version has no webhook trigger. Add one to its start node.");
    }
    if (hook.written.eventKey === undefined) return hook;
    throw new StepgraphError("CONFLICT", "A webhook with an eventKey starts no run to test. Try it with sendEvent.");
  }

  private show({ token, status, refusal, ...rest }: WebhookTestRow): WebhookTest {
    return {
      ...rest,
      url: this.options.publicUrl + WEBHOOK_TEST_PATH + token,
      status: status === "OPEN" && rest.expiresAt.getTime() <= Date.now() ? "EXPIRED" : status,
      refusal: refusal && (JSON.parse(refusal) as string),
    };
  }
}
