import { LRUCache } from "lru-cache";
import { NodeError } from "../../errors/node-error.js";
import { isRefusal, notFound } from "../../errors/stepgraph-error.js";
import type { Ref } from "../../store/ids.js";
import type { Store } from "../../store/store.js";
import type { Events } from "../services/events.js";
import type { Starter } from "../services/starter.js";
import type { Versions } from "../services/versions.js";
import { type Workflow, WorkflowChanged } from "../services/workflows.js";
import type { WebhookAnswer, WebhookAnswers } from "./webhook-answers.js";
import { type Hook, hookOf, noSuchWebhook, type WebhookIntake } from "./webhook-intake.js";
import type { WebhookRequest } from "./webhook-request.js";

export const WEBHOOK_PATH = "/webhooks/";

export interface WebhookOptions {
  store: Store;
  versions: Versions;
  starter: Starter;
  events: Events;
  intake: WebhookIntake;
  answers: WebhookAnswers;
  /** Without a last slash; empty where URLs are given as paths. */
  publicUrl: string;
}

/**
 * Takes requests to the URLs of published versions. A plain request reads nothing: its workflow is as last seen, and
 * the run's first commit checks that. Whatever else a request comes to is decided on a fresh read.
 */
export class Webhooks {
  private readonly lastSeen = new LRUCache<string, Workflow>({ max: 10_000 });

  constructor(private readonly options: WebhookOptions) {}

  /** Null unless the published version has a webhook trigger. */
  async urlOf(workflow: Workflow): Promise<string | null> {
    return (await this.publishedHook(workflow)) ? this.options.publicUrl + WEBHOOK_PATH + workflow.webhookToken : null;
  }

  /** The old URL stops working at once, on every instance. */
  async replaceUrl(ref: Ref): Promise<Workflow> {
    const { workflows } = this.options.store;
    const workflow = (await workflows.find(ref)) && (await workflows.replaceWebhookToken(ref));
    if (workflow === undefined) throw notFound("workflow", ref.id);
    return workflow;
  }

  async receive(request: WebhookRequest): Promise<WebhookAnswer> {
    const { token } = request;
    for (;;) {
      const seen = this.lastSeen.get(token);
      const workflow = seen ?? (await this.options.store.workflows.findByWebhookToken(token));
      const hook = workflow && (await this.publishedHook(workflow));
      if (!workflow || !hook) throw noSuchWebhook();
      if (!seen) this.lastSeen.set(token, workflow);
      try {
        return await this.deliver(workflow, hook, request, workflow === seen);
      } catch (error) {
        const isRefused = error instanceof NodeError || isRefusal(error);
        const isOutdated = error instanceof WorkflowChanged || (isRefused && seen && (await this.hasChanged(seen)));
        if (!isOutdated) throw error;
        this.lastSeen.delete(token);
      }
    }
  }

  private async deliver(
    workflow: Workflow,
    hook: Hook,
    request: WebhookRequest,
    mayBeStale: boolean,
  ): Promise<WebhookAnswer> {
    const { intake, starter, events, answers } = this.options;
    const { tenant } = workflow;
    const delivery = await intake.check(hook, request);
    const { input, trigger, idempotencyKey, conversationId, eventKey, uploads } = delivery;
    const confirm = async (): Promise<void> => {
      if (mayBeStale && (await this.hasChanged(workflow))) throw new WorkflowChanged();
    };
    if (uploads.size > 0 || eventKey !== undefined) {
      await confirm();
      await intake.storeUploads(tenant, delivery);
    }
    if (eventKey !== undefined) return { kind: "event", isFirst: await events.send(tenant, eventKey, input) };

    const started = await starter.start({
      tenant,
      workflowId: workflow.id,
      revision: workflow.revision,
      mode: "PRODUCTION",
      input,
      trigger,
      traceparent: request.headers.get("traceparent"),
      idempotencyKey,
      conversationId,
    });
    if (!started.isNew) await confirm();
    return answers.to(started, hook.written.respond);
  }

  private async hasChanged(workflow: Workflow): Promise<boolean> {
    return (await this.options.store.workflows.find(workflow))?.revision !== workflow.revision;
  }

  private async publishedHook({ tenant, id, publishedVersion: number }: Workflow): Promise<Hook | undefined> {
    // The workflow may have been deleted since it was last seen.
    const version = number === null ? undefined : await this.options.versions.find({ tenant, workflowId: id, number });
    return version && hookOf(version);
  }
}
