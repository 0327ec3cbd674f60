import { Previews } from "../history/previews.js";
import { Exporter } from "../recorded/exporter.js";
import type { Conversations } from "../services/conversations.js";
import type { Secrets } from "../services/secrets.js";
import type { Workflows } from "../services/workflows.js";
import type { Briefings } from "./briefings.js";
import { EarlierResults } from "./earlier-results.js";
import { Forecasts } from "./forecasts.js";
import type { Pins } from "./pins.js";
import { SessionChanges } from "./session-changes.js";
import { DebugSessions, type SessionsOptions } from "./sessions.js";

export interface DebuggingParts extends SessionsOptions {
  workflows: Workflows;
  secrets: Secrets;
  pins: Pins;
  briefings: Briefings;
  conversations: Conversations;
}

/** The services of the debugger. */
export interface Debugging {
  debugSessions: DebugSessions;
  sessionChanges: SessionChanges;
  pins: Pins;
  previews: Previews;
  forecasts: Forecasts;
  earlierResults: EarlierResults;
  exporter: Exporter;
}

export function createDebugging(parts: DebuggingParts): Debugging {
  const { history, hub, pins } = parts;
  const debugSessions = new DebugSessions(parts);
  const earlierResults = new EarlierResults(parts);
  return {
    debugSessions,
    sessionChanges: new SessionChanges(hub, debugSessions, history),
    pins,
    previews: new Previews({ ...parts, earlierValue: (...place) => earlierResults.outputOf(...place) }),
    forecasts: new Forecasts(parts),
    earlierResults,
    exporter: new Exporter(parts),
  };
}
