import { statusFailure } from "../../adapters/http/status.js";
import { defineNode } from "../../graph/node-type.js";
import { sendWithAuth } from "./http-auth.js";
import { httpConfig } from "./http-config.js";
import { readBody, storeBody } from "./http-reply.js";
import { buildRequest, checkRequest, isUpload } from "./http-request.js";
import { loadBody } from "./http-upload.js";

export const httpNode = defineNode({
  name: "http",
  description:
    "Calls a URL and gives the reply as `{ status, headers, body }`, with JSON parsed and a file stored. " +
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
    const { auth, readAs, allowErrorStatus } = context.config;
    const uploads = isUpload(context.config);
    const request = buildRequest(context, uploads);
    if (uploads) await loadBody(context, request);
    const reply = await (auth === undefined ? context.http.request(request) : sendWithAuth(context, request, auth));
    const value = readBody(request, reply, readAs);
    const body = value === undefined ? await storeBody(context.files, request, reply) : value;
    if (reply.status >= 400 && !allowErrorStatus) throw statusFailure(request, reply, body);
    return { status: reply.status, headers: reply.headers, body };
  },
});
