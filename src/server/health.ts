import type { Runtime } from "../runtime/runtime.js";
import type { Handler } from "./handler.js";

export const PLAIN_TEXT = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" };

export type PlainAnswer = [status: number, text: string];

/** The answer of `/healthz` or `/readyz`; undefined for any other path. */
export function checkHealth(runtime: Runtime, path: string | undefined): Promise<PlainAnswer> | undefined {
  if (path === "/healthz") return Promise.resolve([200, "alive"]);
  if (path !== "/readyz") return undefined;
  return runtime.isReady().then((isReady) => (isReady ? [200, "ready"] : [503, "not ready"]));
}

/** All that a worker serves. It loads no GraphQL. */
export function healthHandler(runtime: Runtime): Pick<Handler, "handleRequest" | "handleUpgrade"> {
  const elsewhere: PlainAnswer = [404, "This instance is a worker, and serves no API."];
  return {
    async handleRequest(request, response): Promise<void> {
      const [status, text] = (await checkHealth(runtime, request.url?.split("?")[0])) ?? elsewhere;
      response.writeHead(status, PLAIN_TEXT).end(`${text}\n`);
    },
    handleUpgrade: (_request, socket) => void socket.destroy(),
  };
}
