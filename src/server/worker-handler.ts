import { randomUUID } from "node:crypto";
import { createAuthenticate } from "./authenticate.js";
import type { Handler, HandlerOptions } from "./handler.js";
import { checkHealth, PLAIN_TEXT, type PlainAnswer } from "./health.js";
import { answerMetrics, METRICS_PATH } from "./metrics.js";
import { pathOf } from "./service.js";

interface WorkerOptions extends Pick<HandlerOptions, "runtime" | "jwt" | "log"> {
  /** A worker makes none. Without it, only stored keys and tokens are valid there. */
  adminKey: string | undefined;
}

const ELSEWHERE: PlainAnswer = [404, "This instance is a worker, and serves no API."];

/** All that a worker serves: health and metrics. It loads no GraphQL. */
export function workerHandler(options: WorkerOptions): Pick<Handler, "handleRequest" | "handleUpgrade"> {
  const { runtime, adminKey = randomUUID(), jwt, log } = options;
  const service = { runtime, log, authenticate: createAuthenticate({ adminKey, keys: runtime.keys.known, jwt, log }) };
  return {
    async handleRequest(request, response): Promise<void> {
      const path = pathOf(request.url);
      if (path === METRICS_PATH) {
        const { status, headers, text } = await answerMetrics(service, request.method, request.headers.authorization);
        response.writeHead(status, headers).end(text);
      } else {
        const [status, text] = (await checkHealth(runtime, path)) ?? ELSEWHERE;
        response.writeHead(status, PLAIN_TEXT).end(`${text}\n`);
      }
    },
    handleUpgrade: (_request, socket) => void socket.destroy(),
  };
}
