import { z } from "zod";
import { DEFAULT_TENANT } from "../runtime/runtime.js";
import type { Access } from "./access.js";
import { checked, copied, refOf } from "./arguments.js";
import type { DebugSession } from "./results.js";
import { toSession } from "./to-results.js";

export interface StepOptions {
  /** Runs only this one of the next nodes. */
  nodeId?: string;
  /** The step is refused with CONFLICT unless this is the execution's `lastSeq`. */
  atSeq?: number;
}

export interface DebugCalls {
  /** On the latest version. Answers once the session is paused before `start`. */
  start(workflowId: string, options?: { input?: unknown }): Promise<DebugSession>;
  get(id: string): Promise<DebugSession | null>;
  /** Runs the next nodes, and answers once the session is paused again or has ended. */
  step(id: string, options?: StepOptions): Promise<DebugSession>;
  stop(id: string): Promise<DebugSession>;
}

const startOptions = z.strictObject({ input: z.unknown().optional() });
const stepOptions = z.strictObject({ nodeId: z.string().optional(), atSeq: z.int().optional() });

export function debugCalls(access: Access): DebugCalls {
  return {
    start: (workflowId, options = {}) =>
      access.call(async ({ debugSessions, history }) => {
        const input = copied(checked(startOptions, options).input, "input");
        const session = await debugSessions.start(DEFAULT_TENANT, { workflowId: refOf(workflowId).id, input });
        return toSession(session, history);
      }),

    get: (id) =>
      access.call(async ({ debugSessions, history }) => {
        const session = await debugSessions.find(refOf(id));
        return session ? toSession(session, history) : null;
      }),

    step: (id, options = {}) =>
      access.call(async ({ debugSessions, history }) =>
        toSession(await debugSessions.step(refOf(id), checked(stepOptions, options)), history),
      ),

    stop: (id) =>
      access.call(async ({ debugSessions, history }) => toSession(await debugSessions.stop(refOf(id)), history)),
  };
}
