import { NodeError } from "../../errors/node-error.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { checkInput } from "../../graph/check-input.js";
import type { Plan } from "../../graph/plan.js";
import { triggersOf } from "../../nodes/triggers/triggers.js";
import type { WebhookTrigger } from "../../nodes/triggers/webhook.js";
import { exceededLimit } from "../../values/extent.js";
import type { Json } from "../../values/json.js";
import type { Limits } from "../../values/limits.js";
import { type FileBytes, filesOf } from "../services/files.js";
import type { Secrets } from "../services/secrets.js";
import type { Version } from "../services/versions.js";
import { verifySignature } from "./signature.js";
import { fillSecret, fillText } from "./trigger-fields.js";
import { describeRequest, type WebhookRequest } from "./webhook-request.js";

/** A version that has a webhook trigger. */
export interface Hook {
  tenant: string;
  plan: Plan;
  written: WebhookTrigger;
}

/** A request that has passed its checks. Nothing of it is stored yet. */
export interface Delivery {
  input: Json;
  trigger: Json;
  idempotencyKey: string | undefined;
  conversationId: string | undefined;
  eventKey: string | undefined;
  /** The bytes of the files that the input names, by their digests. */
  uploads: Map<string, Uint8Array>;
}

export function hookOf({ tenant, plan }: Version): Hook | undefined {
  const [written] = triggersOf(plan, "webhook");
  return written && { tenant, plan, written };
}

/** An unknown, replaced and unpublished URL look alike. */
export function noSuchWebhook(): StepgraphError {
  return new StepgraphError("NOT_FOUND", "No webhook listens at this URL.");
}

/** Checks a request against a webhook trigger, in the same way for its URL and for a test URL. */
export class WebhookIntake {
  constructor(
    private readonly secrets: Secrets,
    private readonly files: FileBytes,
    private readonly limits: Limits,
  ) {}

  /** A `StepgraphError` is the sender's fault; a `NodeError`, such as a missing secret, the workflow's. */
  async check(hook: Hook, request: WebhookRequest): Promise<Delivery> {
    const { signature } = hook.written;
    if (signature) {
      if (request.method === "GET") {
        throw new StepgraphError("UNAUTHENTICATED", "A signature covers only a body. Send the request by POST.");
      }
      const secret = await fillSecret(this.secrets, hook.tenant, signature.secret);
      verifySignature(signature, secret, { headers: request.headers, body: await request.bytes() });
    }
    try {
      return await this.read(hook, request);
    } catch (error) {
      if (!(error instanceof NodeError)) throw error;
      throw new StepgraphError(error.code === "limit.exceeded" ? "LIMIT_EXCEEDED" : "BAD_USER_INPUT", error.message);
    }
  }

  async storeUploads(tenant: string, { uploads }: Delivery): Promise<void> {
    for (const [digest, bytes] of uploads) await this.files.put(tenant, digest, bytes);
  }

  private async read({ tenant, plan, written }: Hook, request: WebhookRequest): Promise<Delivery> {
    const uploads = new Map<string, Uint8Array>();
    const held: FileBytes = {
      find: async (_, digest) => uploads.get(digest),
      put: async (_, digest, bytes) => void uploads.set(digest, bytes),
    };
    const input = await request.input(filesOf(held, tenant, this.limits));
    // The start checks the input too, but by then the files are stored and the expressions have read it.
    if (uploads.size > 0 && written.eventKey === undefined) checkInput(plan, input, this.limits);
    const excess =
      (written.idempotencyKey ?? written.conversationId ?? written.eventKey) && exceededLimit(input, this.limits);
    if (excess) throw new StepgraphError("LIMIT_EXCEEDED", `The input ${excess}.`);

    const { headers } = request;
    const trigger = describeRequest(request, written.signature);
    const occasion = { input, trigger };
    // Standard Webhooks keeps a message's id across its redeliveries, and signs it.
    const key =
      fillText(written.idempotencyKey, occasion) ||
      headers.get(written.signature?.scheme === "standard" ? "webhook-id" : "idempotency-key");
    return {
      input,
      trigger,
      // Kept apart from other keys, or a sender could ask for the output of a run that it never started.
      idempotencyKey: key ? `webhook ${key}` : undefined,
      conversationId: fillText(written.conversationId, occasion),
      eventKey: written.eventKey && (fillText(written.eventKey, occasion) ?? ""),
      uploads,
    };
  }
}
