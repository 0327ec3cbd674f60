import { NodeError } from "../../errors/node-error.js";
import type { HttpReply, HttpRequest } from "../../graph/http-client.js";

const MAX_REDIRECTS = 20;
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

/** These go when the body goes. */
const BODY_HEADERS = new Set([
  "content-encoding",
  "content-language",
  "content-location",
  "content-type",
  "idempotency-key",
]);

/** Any header might hold a key, so another origin gets only those that are known not to. */
const CROSS_ORIGIN_HEADERS = new Set([
  "accept",
  "accept-encoding",
  "accept-language",
  "cache-control",
  "content-encoding",
  "content-language",
  "content-type",
  "idempotency-key",
  "range",
  "user-agent",
]);

export function isHttpUrl(url: URL): boolean {
  return url.protocol === "http:" || url.protocol === "https:";
}

export type ReplyHead = Pick<HttpReply, "status" | "headers">;

export function isRedirect({ status, headers }: ReplyHead): boolean {
  return REDIRECT_STATUSES.has(status) && headers.location !== undefined;
}

/** The request that a reply redirects to, by the Fetch standard's rules, or nothing when the reply is final. */
export function followRedirect(request: HttpRequest, reply: ReplyHead, followed: number): HttpRequest | undefined {
  if (!isRedirect(reply)) return undefined;
  if (followed === MAX_REDIRECTS) {
    throw new NodeError("http.redirect", `it was redirected more than ${MAX_REDIRECTS} times.`);
  }

  const url = resolveLocation(reply.headers.location ?? "", request.url);
  const sameOrigin = url.origin === request.url.origin;
  const asGet = becomesGet(request.method, reply.status);
  const kept = Object.entries(request.headers).filter(
    ([name]) => (sameOrigin || CROSS_ORIGIN_HEADERS.has(name)) && !(asGet && BODY_HEADERS.has(name)),
  );
  return {
    url,
    method: asGet ? "GET" : request.method,
    headers: Object.fromEntries(kept),
    body: asGet ? undefined : request.body,
    signal: request.signal,
  };
}

function becomesGet(method: string, status: number): boolean {
  if (status === 303) return method !== "GET" && method !== "HEAD";
  return (status === 301 || status === 302) && method === "POST";
}

function resolveLocation(header: string | string[], base: URL): URL {
  const [location = "", ...others] = new Set([header].flat());
  // A header arrives as one character a byte, and servers put raw UTF-8 in this one.
  const url = URL.parse(Buffer.from(location, "latin1").toString(), base.href);
  if (url === null || !isHttpUrl(url) || others.length > 0) {
    throw new NodeError("http.redirect", "the redirect's Location is not one http or https URL.");
  }
  return url;
}
