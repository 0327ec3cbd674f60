import { httpNode } from "../../../src/nodes/io/http.js";
import { openClient } from "../../adapters/http/client-setup.js";

/** Runs one attempt of the node on the real client, with the part of a context that it reads. */
export async function runHttp(config: object, signal = new AbortController().signal) {
  const context = {
    config: httpNode.config.parse(config),
    idempotencyKey: "run-1:call",
    cancellation: signal,
    http: openClient(),
  };
  return httpNode.run(context as never);
}
