import { STATUS_CODES } from "node:http";
import { NodeError } from "../../errors/node-error.js";
import type { HttpRequest } from "../../graph/http-client.js";
import type { Json } from "../../values/json.js";
import { describeRequest } from "./failures.js";
import type { ReplyHead } from "./redirects.js";

const SECONDS = /^\d{1,9}(\.\d+)?$/;
const WEEKDAY = /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun)/;

/** The failure for a status of 400 or above. Its details are the reply, as the node would have given it. */
export function statusFailure(
  request: Pick<HttpRequest, "method" | "url">,
  { status, headers }: ReplyHead,
  body: Json,
): NodeError {
  const answer = `${status} ${STATUS_CODES[status] ?? ""}`.trim();
  return new NodeError("http.status", `${describeRequest(request)} answered ${answer}.`, {
    details: { status, headers, body },
    retryable: status === 408 || status === 429 || (status >= 500 && status < 600),
    retryAfterMs: retryAfterMs([headers["retry-after"]].flat()[0]?.trim() ?? ""),
  });
}

export function retryAfterMs(header: string): number | undefined {
  if (SECONDS.test(header)) return Math.ceil(Number(header) * 1000);
  // Date.parse finds a date in nearly anything, and takes HTTP's oldest form, which names no zone, for local time.
  if (!WEEKDAY.test(header)) return undefined;
  const time = Date.parse(/ \d{4}$/.test(header) ? `${header} GMT` : header);
  return Number.isNaN(time) ? undefined : Math.max(0, time - Date.now());
}
