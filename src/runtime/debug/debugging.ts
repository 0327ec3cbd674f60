import { Previews } from "../history/previews.js";
import type { Secrets } from "../services/secrets.js";
import type { Workflows } from "../services/workflows.js";
import type { Briefings } from "./briefings.js";
import { Pauses } from "./pauses.js";
import type { Pins } from "./pins.js";
import { SessionChanges } from "./session-changes.js";
import { DebugSessions, type SessionsOptions } from "./sessions.js";

export interface DebuggingParts extends SessionsOptions {
  workflows: Workflows;
  secrets: Secrets;
  pins: Pins;
  briefings: Briefings;
}

/** The services of the debugger. */
export interface Debugging {
  debugSessions: DebugSessions;
  sessionChanges: SessionChanges;
  pauses: Pauses;
  pins: Pins;
  previews: Previews;
}

export function createDebugging(parts: DebuggingParts): Debugging {
  const { store, versions, history, hub, pins } = parts;
  const debugSessions = new DebugSessions(parts);
  return {
    debugSessions,
    sessionChanges: new SessionChanges(hub, debugSessions, history),
    pauses: new Pauses(store.journal, versions),
    pins,
    previews: new Previews(parts),
  };
}
