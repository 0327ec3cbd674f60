import type { Runtime } from "../runtime/runtime.js";

export const PLAIN_TEXT = { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" };

export type PlainAnswer = [status: number, text: string];

/** The answer of `/healthz` or `/readyz`; undefined for any other path. */
export function checkHealth(runtime: Runtime, path: string | undefined): Promise<PlainAnswer> | undefined {
  if (path === "/healthz") return Promise.resolve([200, "alive"]);
  if (path !== "/readyz") return undefined;
  return runtime.isReady().then((isReady) => (isReady ? [200, "ready"] : [503, "not ready"]));
}
