import { finished, type Readable } from "node:stream";
import { NodeError } from "../../errors/node-error.js";
import type { Cancellation, HttpRequest } from "../../graph/http-client.js";
import { describeLimit, type Limits } from "../../values/limits.js";
import { decodeStream } from "./content-encoding.js";
import { requestFailure } from "./failures.js";
import type { OpenReply } from "./open-exchange.js";
import { followRedirect, isHttpUrl, isRedirect } from "./redirects.js";

type Fetch = typeof globalThis.fetch;

/** A stream of events is many times the size of the text that it carries, but no reader should buffer without end. */
const MAX_BODY_IN_VALUES = 4;
const READ_AHEAD = new ByteLengthQueuingStrategy({ highWaterMark: 64 * 1024 });
const BODILESS_STATUSES = new Set([204, 205, 304]);
const MAX_STATUS = 599;

const NEVER_ABORTS: Cancellation = {
  reason: undefined,
  throwIfAborted(): void {},
  addEventListener(): void {},
  removeEventListener(): void {},
};

/** A standard `fetch` over `send`. It and its body fail with a `NodeError`, or with the signal's reason. */
export function createFetch(limits: Limits, send: (request: HttpRequest) => Promise<OpenReply>): Fetch {
  return async (input, init) => {
    const { first, redirect } = await readArguments(input, init);
    let current = first;
    let reply: OpenReply | undefined;

    // This also keeps `input` alive: a Request's signal stops following its source once the Request is collected.
    const failure = (error: unknown): unknown => {
      const signal = signalOf(input, init);
      return signal?.aborted ? signal.reason : requestFailure(error, first, current);
    };

    try {
      for (let followed = 0; ; followed++) {
        reply = await send(current);
        if (redirect === "error" && isRedirect(reply)) {
          throw new NodeError("http.redirect", "it was redirected, and this request follows no redirect.");
        }
        const next = redirect === "follow" ? followRedirect(current, reply, followed) : undefined;
        if (next === undefined) {
          const body = hasBody(current, reply) ? toWebStream(reply, limits, failure) : null;
          if (body === null) reply.body.resume();
          return toResponse(body, reply, current.url, followed > 0);
        }
        reply.body.destroy();
        current = next;
      }
    } catch (error) {
      reply?.body.destroy();
      throw failure(error);
    }
  };
}

function signalOf(...[input, init]: Parameters<Fetch>): AbortSignal | null | undefined {
  return init?.signal === undefined && input instanceof Request ? input.signal : init?.signal;
}

async function readArguments(
  ...[input, init]: Parameters<Fetch>
): Promise<{ first: HttpRequest; redirect: Request["redirect"] }> {
  const url = URL.parse(input instanceof Request ? input.url : String(input));
  // Checked here because Request's own errors quote the URL and the headers, which often hold keys.
  if (url === null || !isHttpUrl(url) || url.username !== "" || url.password !== "") {
    throw new NodeError("http.request", "The URL must be an http or https URL without a user name or password.");
  }
  let request: Request;
  try {
    request = new Request(input, { ...init, signal: null });
  } catch {
    throw new NodeError("http.request", `The request to ${url.host} has an invalid method, header or body.`);
  }

  // Read whole, since a redirect may have it sent again.
  const body = request.body === null ? undefined : typeof init?.body === "string" ? init.body : await bytesOf(request);
  const headers = { accept: "*/*", "user-agent": "Stepgraph", ...Object.fromEntries(request.headers) };
  const signal = signalOf(input, init) ?? NEVER_ABORTS;
  return { first: { url, method: request.method, headers, body, signal }, redirect: request.redirect };
}

async function bytesOf(request: Request): Promise<Uint8Array> {
  return new Uint8Array(await request.arrayBuffer());
}

function hasBody({ method }: HttpRequest, { status }: OpenReply): boolean {
  return method !== "HEAD" && !BODILESS_STATUSES.has(status);
}

function toWebStream(reply: OpenReply, limits: Limits, failure: (error: unknown) => unknown): ReadableStream {
  const encoding = reply.headers["content-encoding"];
  const decoded: Readable = encoding === undefined ? reply.body : decodeStream(reply.body, encoding);
  let room = limits.maxValueBytes * MAX_BODY_IN_VALUES;
  let isOver = false;

  function stop(): void {
    isOver = true;
    reply.body.destroy();
    decoded.destroy();
  }

  function start(controller: ReadableStreamDefaultController<Uint8Array>): void {
    const fail = (error: unknown): void => {
      stop();
      controller.error(failure(error));
    };
    // Unlike a listener, this also hears of a failure that came in one packet with the headers.
    finished(decoded, (error) => {
      if (isOver) return;
      if (error) return fail(error);
      controller.close();
      stop();
    });
    decoded.on("data", (chunk: Buffer) => {
      if (isOver) return;
      room -= chunk.length;
      if (room < 0) return fail(bodyTooLarge(limits));
      controller.enqueue(chunk);
      if ((controller.desiredSize ?? 0) <= 0) decoded.pause();
    });
  }

  return new ReadableStream<Uint8Array>({ start, pull: () => void decoded.resume(), cancel: stop }, READ_AHEAD);
}

function bodyTooLarge(limits: Limits): NodeError {
  const limit = describeLimit(limits, "maxValueBytes");
  return new NodeError("limit.exceeded", `the reply is more than ${MAX_BODY_IN_VALUES} times ${limit}.`);
}

function toResponse(body: ReadableStream | null, reply: OpenReply, url: URL, redirected: boolean): Response {
  const { status } = reply;
  if (status > MAX_STATUS)
    throw new NodeError("http.reply", `the reply has the status ${status}, which is not HTTP's.`);
  // A Response refuses a reason phrase beyond Latin-1.
  const response = new Response(body, { status, statusText: reply.statusText.replace(/[^\x20-\x7e]/g, "") });
  for (const [name, values] of Object.entries(reply.headers)) {
    for (const value of [values].flat()) response.headers.append(name, value);
  }
  return Object.defineProperties(response, {
    url: { value: url.href.replace(/#.*/, "") },
    redirected: { value: redirected },
  });
}
