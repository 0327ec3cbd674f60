import type { JsonObject } from "../../values/json.js";
import { isBadRequest } from "./failures.js";

type Fetch = typeof globalThis.fetch;

/** Fields without which an answer is still the one that was asked for. */
const DISPENSABLE = /\b(stream_options|temperature|top_[pk]|(?:presence|frequency)_penalty|seed)\b/g;
const UNSUPPORTED = /unsupported|not support|not permitted|extra_forbidden|unrecognized|unknown (field|name|param)/i;

/** The body without what the message blames. Undefined if it blames nothing that can be done without. */
function mend(body: JsonObject, message: string): JsonObject | undefined {
  if (!UNSUPPORTED.test(message)) return undefined;
  const { max_tokens: most, ...rest } = body;
  if (most !== undefined && message.includes("max_completion_tokens")) return { ...rest, max_completion_tokens: most };
  const blamed: string[] = message.match(DISPENSABLE) ?? [];
  const kept = Object.entries(body).filter(([field]) => !blamed.includes(field));
  return kept.length < Object.keys(body).length ? Object.fromEntries(kept) : undefined;
}

/**
 * Sends a request again without the fields that the server doesn't support. Which those are depends on the server, the
 * model and its reasoning effort, and a deployment may have any name, so nothing but a refusal tells.
 */
export function withoutRefusedFields(fetch: Fetch): Fetch {
  const send: Fetch = async (url, init) => {
    try {
      return await fetch(url, init);
    } catch (error) {
      const mended = isBadRequest(error) && mend(JSON.parse(String(init?.body)) as JsonObject, error.message);
      if (!mended) throw error;
      return send(url, { ...init, body: JSON.stringify(mended) });
    }
  };
  return send;
}
