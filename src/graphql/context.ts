import type { Caller } from "../runtime/access/caller.js";
import type { Runtime } from "../runtime/runtime.js";

export type { Caller };

/** What the resolvers of one operation share. It caches nothing: a subscription keeps it for as long as it lasts. */
export interface Context {
  runtime: Runtime;
  caller: Caller;
  /** Aborts when the client has left, on a transport that might otherwise never end its subscription. */
  signal?: AbortSignal;
  /** The W3C trace context of the request. */
  traceparent?: string;
}
