import type { ServerContext } from "@modelcontextprotocol/server";
import type { Runtime } from "../runtime/runtime.js";
import type { Execution } from "../store/executions.js";

/** A loop ends thousands of nodes a second, and the specification asks servers not to flood. */
const INTERVAL_MS = 200;

/** Where the request asks for progress, reports how many nodes have ended. Gives the function that stops that. */
export function reportProgress(runtime: Runtime, execution: Execution, { mcpReq }: ServerContext): () => void {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return () => {};
  const stop = new AbortController();
  let latest = { progress: 0, message: `Run ${execution.id}` };
  let sent: typeof latest | undefined;

  const send = (): void => {
    if (sent === latest) return;
    sent = latest;
    // It fails only if the client has left.
    mcpReq.notify({ method: "notifications/progress", params: { progressToken, ...latest } }).catch(() => {});
  };

  async function follow(): Promise<void> {
    for await (const { nodeId, status } of await runtime.subscriptions.nodeResults(execution, 0, stop.signal)) {
      latest = { progress: latest.progress + 1, message: `${nodeId}: ${status}` };
    }
  }

  send();
  const timer = setInterval(send, INTERVAL_MS);
  // The call's result doesn't depend on its progress.
  follow().catch(() => {});
  return () => {
    clearInterval(timer);
    stop.abort();
  };
}
