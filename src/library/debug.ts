import { z } from "zod";
import type { DebugSession as StoredSession } from "../runtime/debug/sessions.js";
import type { Runtime } from "../runtime/runtime.js";
import { DEFAULT_TENANT } from "../runtime/tenants.js";
import type { Access } from "./access.js";
import { checked, copied, refOf, waitMsOption } from "./arguments.js";
import type { DebugSession } from "./results.js";
import { toExecution } from "./to-results.js";

export interface Breakpoint {
  nodeId: string;
  /** An expression; the session pauses before the node only where it is true. */
  condition?: string | null;
}

export interface SessionOptions {
  input?: unknown;
  breakpoints?: Breakpoint[];
  /** Replays that execution: its input, unless one is given, and the results of its unchanged side effects. */
  replayExecutionId?: string;
  /** Begins at this node; what it needs from upstream comes from pins or from the replayed execution. */
  entryNodeId?: string;
}

export interface MoveOptions {
  /** The move is refused with CONFLICT unless this is the execution's `lastSeq`. */
  atSeq?: number;
  /** Answers after this long at the latest, while the session goes on. */
  waitMs?: number;
}

export interface StepOptions extends MoveOptions {
  /** Runs only this one of the next nodes. */
  nodeId?: string;
  /** Its round, where it is next in several. */
  iteration?: number[];
}

export interface DebugCalls {
  /** On the latest version. Answers once the session is paused before its first node. */
  start(workflowId: string, options?: SessionOptions): Promise<DebugSession>;
  get(id: string): Promise<DebugSession | null>;
  /** Runs the next nodes, and answers once the session is paused again, has ended, or has an open question. */
  step(id: string, options?: StepOptions): Promise<DebugSession>;
  /** Runs the next nodes, and then on to a breakpoint. */
  continue(id: string, options?: MoveOptions): Promise<DebugSession>;
  /** Makes a session that is running on pause before its next nodes. */
  pause(id: string, options?: Pick<MoveOptions, "waitMs">): Promise<DebugSession>;
  /** Undoes the last step or continue. */
  stepBack(id: string, options?: Pick<MoveOptions, "atSeq">): Promise<DebugSession>;
  setVariable(id: string, name: string, value: unknown): Promise<DebugSession>;
  /** Replaces all of them. */
  setBreakpoints(id: string, breakpoints: Breakpoint[]): Promise<DebugSession>;
  stop(id: string): Promise<DebugSession>;
  /** The session as it is, and after each change, until it is stopped or the signal aborts. */
  changes(id: string, options?: { signal?: AbortSignal }): AsyncIterable<DebugSession>;
}

const breakpointList = z.array(z.strictObject({ nodeId: z.string(), condition: z.string().nullish() }));
const startOptions = z.strictObject({
  input: z.unknown().optional(),
  breakpoints: breakpointList.optional(),
  replayExecutionId: z.string().optional(),
  entryNodeId: z.string().optional(),
});
const moveOptions = z.strictObject({ atSeq: z.int().optional(), waitMs: waitMsOption });
const stepOptions = moveOptions.extend({ nodeId: z.string().optional(), iteration: z.array(z.int32()).optional() });
const pauseOptions = moveOptions.omit({ atSeq: true });
const backOptions = moveOptions.omit({ waitMs: true });
const changeOptions = z.strictObject({ signal: z.instanceof(AbortSignal).optional() });

async function toSession(session: StoredSession, { history, debugSessions }: Runtime): Promise<DebugSession> {
  const [execution, pause, breakpoints] = await Promise.all([
    toExecution(session.execution, history),
    history.pause(session.execution),
    debugSessions.breakpointsOf(session),
  ]);
  return {
    id: session.id,
    execution,
    nextNodes: structuredClone(pause?.nextNodes ?? []) as DebugSession["nextNodes"],
    pause: pause ? { reason: pause.reason, nodeId: pause.at?.nodeId ?? null, problem: pause.problem } : null,
    breakpoints: breakpoints.map(({ nodeId, condition = null }) => ({ nodeId, condition })),
  };
}

export function debugCalls(access: Access): DebugCalls {
  const act = (
    action: (sessions: Runtime["debugSessions"], runtime: Runtime) => Promise<StoredSession>,
  ): Promise<DebugSession> =>
    access.call(async (runtime) => toSession(await action(runtime.debugSessions, runtime), runtime));

  return {
    start: (workflowId, options = {}) =>
      act((sessions, { observer }) => {
        const { input, ...how } = checked(startOptions, options);
        return sessions.start(DEFAULT_TENANT, {
          ...how,
          workflowId: refOf(workflowId).id,
          input: copied(input, "input"),
          traceparent: observer.activeTraceparent(),
        });
      }),

    get: (id) =>
      access.call(async (runtime) => {
        const session = await runtime.debugSessions.find(refOf(id));
        return session ? toSession(session, runtime) : null;
      }),

    step: (id, options = {}) => act((sessions) => sessions.step(refOf(id), checked(stepOptions, options))),
    continue: (id, options = {}) => act((sessions) => sessions.continue(refOf(id), checked(moveOptions, options))),
    pause: (id, options = {}) => act((sessions) => sessions.pause(refOf(id), checked(pauseOptions, options))),
    stepBack: (id, options = {}) => act((sessions) => sessions.stepBack(refOf(id), checked(backOptions, options))),
    stop: (id) => act((sessions) => sessions.stop(refOf(id))),

    setVariable: (id, name, value) =>
      act((sessions) => sessions.setVariable(refOf(id), checked(z.string(), name, "name"), copied(value, "value"))),

    setBreakpoints: (id, breakpoints) =>
      act((sessions) => sessions.setBreakpoints(refOf(id), checked(breakpointList, breakpoints, "breakpoints"))),

    changes(id, options = {}): AsyncIterable<DebugSession> {
      const { signal } = checked(changeOptions, options);
      return access.follow(({ sessionChanges }) => sessionChanges.follow(refOf(id), signal), toSession, signal);
    },
  };
}
