import { defineNode } from "../../graph/node-type.js";
import { httpConfig } from "./http-config.js";
import { readBody } from "./http-reply.js";
import { buildRequest, checkRequest } from "./http-request.js";
import { statusFailure } from "./http-status.js";

export const httpNode = defineNode({
  name: "http",
  description:
    "Calls a URL and gives the reply as `{ status, headers, body }`, with JSON parsed. " +
    "POST and PATCH carry an `Idempotency-Key` that stays the same across retries and crashes.",
  config: httpConfig,
  sideEffects: true,
  timeoutMs: 30_000,
  ports: () => ({
    type: "object",
    fields: [
      { name: "status", type: "number" },
      { name: "headers", type: "object" },
      { name: "body", type: "any" },
    ],
  }),
  check: checkRequest,
  async run(context) {
    const request = buildRequest(context);
    const reply = await context.http.request(request);
    const body = readBody(request, reply);
    if (reply.status >= 400 && !context.config.allowErrorStatus) throw statusFailure(request, reply, body);
    return { status: reply.status, headers: reply.headers, body };
  },
});
