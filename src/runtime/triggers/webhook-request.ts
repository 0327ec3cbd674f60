import type { Files } from "../../graph/files.js";
import type { Signature } from "../../nodes/triggers/webhook.js";
import type { Json, JsonObject } from "../../values/json.js";

/** An HTTP request to a webhook. Its body is not read until its URL is known to be a live one. */
export interface WebhookRequest {
  /** The unguessable part of its URL. */
  token: string;
  method: string;
  query: JsonObject;
  /** With their names in lower case. */
  headers: ReadonlyMap<string, string>;
  /** The body as it came. */
  bytes(): Promise<Uint8Array>;
  /** What the body, or a GET's query, stands for. */
  input(files: Pick<Files, "write">): Promise<Json>;
}

/** A bare `key` is no sign of one: `idempotency-key` and `x-event-key` are what a workflow wants to read. */
const CREDENTIAL =
  /(^|[-_])(auth|authorization|authentication|cookie|token|secret|password|credentials?|session|signature|hmac|jwt|(api|access|auth|client|private|secret|subscription|functions)[-_]?(key|token|secret))($|[-_])/i;

function isCredential(name: string): boolean {
  return CREDENTIAL.test(name.replaceAll(/(?<=[a-z])(?=[A-Z])/g, "-"));
}

/** `$trigger`. It is stored and shown, so it leaves out credentials, and the URL's own wherever a proxy repeats it. */
export function describeRequest(request: WebhookRequest, signature: Signature | undefined): JsonObject {
  const signatureHeader = signature?.scheme === "hmac" ? signature.header.toLowerCase() : undefined;
  const headers = [...request.headers].filter(
    ([name, value]) => name !== signatureHeader && !isCredential(name) && !value.includes(request.token),
  );
  const query = Object.entries(request.query).filter(([name]) => !isCredential(name));
  return {
    type: "webhook",
    method: request.method,
    query: Object.fromEntries(query),
    headers: Object.fromEntries(headers),
  };
}
