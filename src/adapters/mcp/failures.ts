import { ProtocolError, ProtocolErrorCode, SdkError, SdkErrorCode, SdkHttpError } from "@modelcontextprotocol/client";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import { isObject, type Json } from "../../values/json.js";
import { describeLimit, type Limits } from "../../values/limits.js";
import { tryParseJson } from "../../values/parse-json.js";
import { shorten } from "../../values/shorten.js";
import { statusFailure } from "../http/status.js";

const MAX_QUOTED_LENGTH = 2000;

/** The server refused a request unread, since it no longer knows the session. */
export class SessionExpired extends NodeError {
  constructor({ host }: URL) {
    super("tool.session", `The MCP server at ${host} does not know the session that it opened.`, { retryable: true });
  }
}

export function connectionLost({ host }: URL): NodeError {
  return new NodeError("http.network", `The connection to the MCP server at ${host} ended before its answer.`, {
    retryable: true,
  });
}

export function replyTooLarge({ host }: URL, limits: Limits): NodeError {
  const limit = describeLimit(limits, "maxValueBytes");
  return new NodeError("limit.exceeded", `The reply of the MCP server at ${host} is larger than ${limit}.`);
}

export function notMcp({ host }: URL, problem: string): NodeError {
  return new NodeError(
    "tool.protocol",
    `${host} did not answer as an MCP server: ${shorten(problem, MAX_QUOTED_LENGTH)}`,
  );
}

/** The body of a refusal, for a failure's details. */
export function refusalBody(text: string): Json {
  return tryParseJson(text) ?? shorten(text, MAX_QUOTED_LENGTH);
}

/** The HTTP status that a failure stands for, if any. */
export function statusOf({ code, details }: NodeError): number | undefined {
  return code === "http.status" && isObject(details) ? Number(details.status) : undefined;
}

/** Turns whatever the SDK threw into a `NodeError`. */
export function toFailure(error: unknown, url: URL): NodeError {
  if (error instanceof NodeError) return error;
  if (error instanceof Error && error.cause instanceof NodeError) return error.cause;
  if (error instanceof ProtocolError) return error.data instanceof NodeError ? error.data : refusal(error, url);
  // Below 400 it is a redirect that was not followed, which the SDK explains.
  if (error instanceof SdkHttpError && error.status >= 400) {
    const body = refusalBody(String(error.data.text ?? ""));
    return statusFailure({ method: "POST", url }, { status: error.status, headers: {} }, body);
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed) return connectionLost(url);
  return notMcp(url, messageOf(error));
}

/** A JSON-RPC error. "Invalid params" also stands for an unknown tool. */
function refusal({ code, message, data }: ProtocolError, { host }: URL): NodeError {
  return new NodeError(
    code === ProtocolErrorCode.InvalidParams ? "tool.arguments" : "tool.protocol",
    `The MCP server at ${host} refused the request (${code}): ${shorten(message, MAX_QUOTED_LENGTH)}`,
    { details: { code, data: data ?? null }, retryable: code === ProtocolErrorCode.InternalError },
  );
}
