import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import type { HttpRequest } from "../../graph/http-client.js";
import { describeLimit, type Limits } from "../../values/limits.js";

const NETWORK_FAULTS = new Map([
  ["ECONNREFUSED", "the connection was refused"],
  ["ECONNRESET", "the connection was reset"],
  ["ENOTFOUND", "the host name is unknown"],
  ["EAI_AGAIN", "the host name could not be looked up"],
  ["ETIMEDOUT", "the host did not answer"],
  ["UND_ERR_SOCKET", "the connection closed before the reply was complete"],
  ["UND_ERR_DESTROYED", "the HTTP client was closed"],
  ["ERR_SSL_WRONG_VERSION_NUMBER", "the server does not speak TLS on that port; try http://"],
]);

/** "GET api.example.com/orders". The query and the credentials are left out, since they often hold keys. */
export function describeRequest({ method, url }: Pick<HttpRequest, "method" | "url">): string {
  return `${method} ${url.host}${url.pathname}`;
}

export function replyTooLarge(limits: Limits): NodeError {
  return new NodeError("limit.exceeded", `the reply is larger than ${describeLimit(limits, "maxValueBytes")}.`);
}

/** Turns whatever went wrong into a `NodeError` that names the request. `last` is where redirects had led it. */
export function requestFailure(error: unknown, first: HttpRequest, last: HttpRequest): NodeError {
  const detour = last === first ? "" : `, redirected to ${last.url.host},`;
  const failed = `${describeRequest(first)}${detour} failed:`;
  if (error instanceof NodeError) return new NodeError(error.code, `${failed} ${error.message}`);

  const code = codeOf(error);
  if (code === "UND_ERR_INVALID_ARG") return new NodeError("http.request", `${failed} ${messageOf(error)}.`);
  // When all of a name's addresses fail, the error has a code and an empty message.
  const fault = NETWORK_FAULTS.get(code) ?? (messageOf(error).replace(/[\s.:]+$/, "") || code);
  return new NodeError("http.network", `${failed} ${fault}.`, { retryable: true, cause: error });
}

export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}
