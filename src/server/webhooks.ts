import type { IncomingMessage } from "node:http";
import type { Plugin } from "graphql-yoga";
import { NodeError } from "../errors/node-error.js";
import type { WebhookAnswer } from "../runtime/triggers/webhook-answers.js";
import type { WebhookRequest } from "../runtime/triggers/webhook-request.js";
import { WEBHOOK_TEST_PATH } from "../runtime/triggers/webhook-tests.js";
import { WEBHOOK_PATH } from "../runtime/triggers/webhooks.js";
import type { Json } from "../values/json.js";
import type { Limits } from "../values/limits.js";
import { bytesOf } from "./body.js";
import { HttpRefusal } from "./refusal.js";
import { pathOf, type Service } from "./service.js";
import { parseBody, parseForm } from "./webhook-body.js";

interface Reply {
  status: number;
  body: Json;
  headers?: Record<string, string>;
}

/** HEAD and OPTIONS come from link checkers and browsers, and must start nothing. */
const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"];

const STATUSES: Record<string, number> = {
  BAD_USER_INPUT: 400,
  UNAUTHENTICATED: 401,
  NOT_FOUND: 404,
  LIMIT_EXCEEDED: 413,
  UNAVAILABLE: 503,
};

const HEADERS = {
  "content-type": "application/json; charset=utf-8",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
};

function toWebhookRequest(
  token: string,
  request: Request,
  req: IncomingMessage | undefined,
  limits: Limits,
): WebhookRequest {
  const { method, url } = request;
  if (!METHODS.includes(method)) {
    throw new HttpRefusal(405, "BAD_USER_INPUT", `A webhook takes no ${method}.`, { allow: METHODS.join(", ") });
  }
  const query = url.includes("?") ? parseForm(url.slice(url.indexOf("?") + 1)) : {};
  const headers = new Map<string, string>();
  request.headers.forEach((value, name) => void headers.set(name.toLowerCase(), value));
  let reading: Promise<Buffer> | undefined;
  const bytes = (): Promise<Buffer> => {
    reading ??= bytesOf(request, req, limits);
    return reading;
  };
  return {
    token,
    method,
    query,
    headers,
    bytes,
    input: async (files) => (method === "GET" ? query : parseBody(await bytes(), headers, files)),
  };
}

function replyTo(answer: WebhookAnswer): Reply {
  if (answer.kind === "event") return { status: 202, body: { duplicate: !answer.isFirst } };
  const { executionId } = answer;
  const headers = { "stepgraph-execution-id": executionId };
  if (answer.kind === "output") return { status: 200, body: answer.output, headers };
  if (answer.kind === "accepted") return { status: 202, body: { executionId }, headers };
  return { status: 500, body: { error: { code: answer.code } }, headers };
}

/** A sender holds no key, so of a fault on this side it learns the code alone. */
function replyToError(error: unknown, { presentError, log }: Service): Reply {
  if (error instanceof NodeError) {
    log.error({ code: error.code, problem: error.message }, "A webhook's signature could not be checked.");
    return { status: 500, body: { error: { code: error.code } } };
  }
  const { message, extensions } = presentError(error);
  const code = String(extensions.code);
  const refusal = error instanceof HttpRefusal ? error : undefined;
  const status = refusal?.status ?? STATUSES[code] ?? 500;
  const headers = status === 503 ? { "retry-after": "1" } : refusal?.headers;
  return { status, body: { error: status === 500 ? { code } : { code, message } }, headers };
}

/** Serves webhooks and their test URLs. The URL stands in for a key. */
export function useWebhooks(service: Service): Plugin<object, { req?: IncomingMessage }> {
  const { runtime, activity } = service;

  async function serve(path: string, request: Request, req: IncomingMessage | undefined): Promise<Reply> {
    const isTest = path.startsWith(WEBHOOK_TEST_PATH);
    const token = pathOf(path).slice((isTest ? WEBHOOK_TEST_PATH : WEBHOOK_PATH).length);
    activity.begin();
    try {
      activity.assertOpen();
      const receiver = isTest ? runtime.triggers.webhookTests : runtime.triggers.webhooks;
      return replyTo(await receiver.receive(toWebhookRequest(token, request, req, runtime.limits)));
    } catch (error) {
      return replyToError(error, service);
    } finally {
      activity.end();
    }
  }

  return {
    onRequest({ url: { pathname }, request, serverContext, fetchAPI, endResponse }): void | Promise<void> {
      if (!pathname.startsWith(WEBHOOK_PATH) && !pathname.startsWith(WEBHOOK_TEST_PATH)) return;
      return serve(pathname, request, serverContext.req).then(({ status, body, headers }) =>
        endResponse(new fetchAPI.Response(JSON.stringify(body), { status, headers: { ...HEADERS, ...headers } })),
      );
    },
  };
}
