import type { Log } from "../runtime/log.js";
import type { Runtime } from "../runtime/runtime.js";
import type { Activity } from "./activity.js";
import type { Authenticate } from "./authenticate.js";
import type { Callers } from "./callers.js";
import type { PresentError } from "./errors.js";
import type { Operations } from "./operations.js";

/** What the transports share, so that they behave alike. */
export interface Service {
  runtime: Runtime;
  authenticate: Authenticate;
  callers: Callers;
  operations: Operations;
  presentError: PresentError;
  activity: Activity;
  log: Log;
}

export const GRAPHQL_PATH = "/graphql";

/** Proxies commonly drop a connection that has been silent for 30 or 60 seconds. */
export const HEARTBEAT_MS = 15_000;

/** A request target without its query or a last slash. */
export function pathOf(target = ""): string {
  const query = target.indexOf("?");
  const path = query === -1 ? target : target.slice(0, query);
  return path.endsWith("/") ? path.slice(0, -1) : path;
}
