import { STATUS_CODES } from "node:http";
import {
  APICallError,
  InvalidArgumentError,
  InvalidResponseDataError,
  JSONParseError,
  TypeValidationError,
  UnsupportedFunctionalityError,
} from "@ai-sdk/provider";
import { NodeError } from "../../errors/node-error.js";
import { messageOf } from "../../errors/stepgraph-error.js";
import { quote } from "../../graph/diagnostic.js";
import { isObject, type Json, type JsonObject } from "../../values/json.js";
import { tryParseJson } from "../../values/parse-json.js";
import { retryAfterMs } from "../http/status.js";
import type { Provider } from "./provider.js";

/** These come as a 429, but waiting doesn't end them. */
const OUT_OF_MONEY = new Set(["insufficient_quota", "credit_balance_exhausted", "enforced_spend_limit_reached"]);

/** An error inside a stream has no status. These types of OpenAI's and Anthropic's blame the request. */
const LASTING_TYPES = /^(invalid_request|authentication|permission|not_found|billing)_error$|^request_too_large$/;

export function describe({ name }: Provider): string {
  return `The provider ${quote(name)}`;
}

/** Servers say `{ error: { message } }`, `{ error: "…" }`, `{ message }` or `{ detail }`, and Google may say it in a list. */
function readFault(body: Json | undefined): JsonObject {
  const [first] = [body].flat();
  const fault = isObject(first) ? (first.error ?? first) : first;
  return isObject(fault) ? fault : { message: fault ?? null };
}

function wordsOf({ message, detail }: JsonObject): string {
  const words = message ?? detail ?? "";
  return (typeof words === "string" ? words : JSON.stringify(words)).trim();
}

/** The most particular of the provider's own names for the fault. */
function reasonOf({ details, code, status, type }: JsonObject): string | null {
  const names = [isObject(details) ? details.error_code : null, code, status, type];
  return names.find((name): name is string => typeof name === "string" && !/^\d*$/.test(name)) ?? null;
}

function isPassing(status: number): boolean {
  return status === 408 || status === 409 || status === 429 || status >= 500;
}

/** Google names the delay in the error's details, as "34s". */
function retryInfoMs({ details }: JsonObject): number | undefined {
  const delay = [details].flat().find((detail) => isObject(detail) && detail.retryDelay !== undefined);
  return isObject(delay) ? retryAfterMs(String(delay.retryDelay).replace(/s$/, "")) : undefined;
}

function delayOf(headers: Headers): number | undefined {
  const exact = Number(headers.get("retry-after-ms"));
  return exact > 0 && Number.isFinite(exact) ? Math.ceil(exact) : retryAfterMs(headers.get("retry-after") ?? "");
}

export function isHtml({ headers }: Response): boolean {
  return /^text\/html/i.test(headers.get("content-type") ?? "");
}

export function statusFailure(provider: Provider, response: Response, text: string): NodeError {
  const { status, headers } = response;
  const fault = readFault(isHtml(response) ? null : (tryParseJson(text) ?? text));
  const reason = reasonOf(fault);
  // OpenAI's and Anthropic's own clients obey this header.
  const advice = headers.get("x-should-retry");
  const mayPass = advice === "true" || (advice !== "false" && isPassing(status));
  const answer = `${status} ${STATUS_CODES[status] ?? ""}`.trim();
  const words = wordsOf(fault);
  const hint = status === 404 && reason === null ? ` (Is ${provider.baseUrl} the right base URL?)` : "";
  return new NodeError("model.status", `${describe(provider)} answered ${answer}${words ? `: ${words}` : "."}${hint}`, {
    details: { provider: provider.name, status, reason },
    retryable: mayPass && !OUT_OF_MONEY.has(reason ?? ""),
    retryAfterMs: delayOf(headers) ?? retryInfoMs(fault),
  });
}

/** Whether the provider refused the request for what is in it. */
export function isBadRequest(error: unknown): error is NodeError {
  if (!(error instanceof NodeError) || error.code !== "model.status" || !isObject(error.details)) return false;
  return error.details.status === 400 || error.details.status === 422;
}

/** An error that the provider reports after it has answered 200. */
export function reportedFailure(provider: Provider, body: Json): NodeError {
  const fault = readFault(body);
  const reason = reasonOf(fault);
  const code = Number(fault.code);
  const status = code >= 400 && code < 600 ? code : null;
  const mayPass = status === null ? !LASTING_TYPES.test(String(fault.type)) : isPassing(status);
  return new NodeError("model.status", `${describe(provider)} reported an error: ${wordsOf(fault) || reason}`, {
    details: { provider: provider.name, status, reason },
    retryable: mayPass && !OUT_OF_MONEY.has(reason ?? ""),
    retryAfterMs: retryInfoMs(fault),
  });
}

export function invalidReply(provider: Provider, problem: string): NodeError {
  return new NodeError("model.invalid_reply", `${describe(provider)} ${problem}`, {
    details: { provider: provider.name },
  });
}

/** `reason` is the provider's, if it gave one. */
export function incompleteReply(provider: Provider, reason?: string): NodeError {
  const why = reason ? `with the reason ${quote(reason)}` : "without a finish reason";
  return new NodeError("model.incomplete", `${describe(provider)} broke its reply off ${why}.`, {
    details: { provider: provider.name, reason: reason || null },
    retryable: true,
  });
}

/** The SDK wraps what our own code throws beneath it. */
function findOwn(error: unknown): NodeError | undefined {
  if (error instanceof NodeError) return error;
  return error instanceof Error ? findOwn(error.cause) : undefined;
}

/** Turns whatever a call threw into a `NodeError`. */
export function toFailure(provider: Provider, error: unknown): NodeError {
  const details = { provider: provider.name };
  const own = findOwn(error);
  if (own) return own;
  if (UnsupportedFunctionalityError.isInstance(error)) {
    return new NodeError("model.unsupported", `${describe(provider)} can't take this: ${error.message}`, { details });
  }
  if (InvalidArgumentError.isInstance(error)) {
    const problem = messageOf(error.cause ?? error);
    return new NodeError("model.request", `${describe(provider)} can't take these options: ${problem}`, { details });
  }
  const unreadable = [APICallError, InvalidResponseDataError, JSONParseError, TypeValidationError];
  if (unreadable.some((kind) => kind.isInstance(error))) {
    const { cause } = error as Error;
    const problem = messageOf(APICallError.isInstance(error) ? (cause ?? error) : error).split("\n")[0];
    return invalidReply(provider, `sent a reply that doesn't follow its protocol: ${problem}`);
  }
  return new NodeError("model.request", `${describe(provider)} could not be called: ${messageOf(error)}`, { details });
}
