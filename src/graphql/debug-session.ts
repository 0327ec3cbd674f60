import type { NamedBreakpoint } from "../engine/stepping.js";
import type { NextNode, Pause, PauseReason } from "../runtime/debug/pauses.js";
import type { DebugSession } from "../runtime/debug/sessions.js";
import { builder } from "./builder.js";
import { describedEnum } from "./enums.js";
import { ExecutionType } from "./execution.js";
import { ITERATION } from "./node-run.js";

export const CONDITION = "An expression; the session pauses before the node only where it is true.";

const PositionType = builder.objectRef<NextNode>("DebugPosition").implement({
  description: "A node that a debug session is paused before.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    isLive: t.exposeBoolean("isLive", {
      description: "Whether a step would make its side effect: it has one, and no pin or recording stands in for it.",
    }),
  }),
});

const BreakpointType = builder.objectRef<NamedBreakpoint>("DebugBreakpoint").implement({
  description: "A node before which `continueDebugSession` pauses.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    condition: t.exposeString("condition", { description: CONDITION, nullable: true }),
  }),
});

const ReasonEnum = describedEnum<PauseReason>("DebugPauseReason", "Why a debug session is paused.", {
  STEP: "It has just begun, or taken a step.",
  BREAKPOINT: "It ran on to a breakpoint.",
  UNRECORDED: "It is a replay, and ran on to a side effect that has no recording.",
  REQUESTED: "`pauseDebugSession` was called.",
});

const PauseType = builder.objectRef<Pause>("DebugPause").implement({
  description: "Why a debug session is paused where it is.",
  fields: (t) => ({
    reason: t.expose("reason", { description: "What made it pause.", type: ReasonEnum }),
    nodeId: t.id({
      description: "The node with the breakpoint, or without a recording.",
      nullable: true,
      resolve: ({ at }) => at?.nodeId,
    }),
    iteration: t.intList({ description: `That node's round. ${ITERATION}`, resolve: ({ at }) => at?.iteration ?? [] }),
    problem: t.exposeString("problem", {
      description: "Set where it paused because the breakpoint's condition failed, to that error's message.",
      nullable: true,
    }),
  }),
});

export const SessionType = builder.objectRef<DebugSession>("DebugSession").implement({
  description: "An execution that runs only when it is told to. It is stored, so it outlives a restart.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the session. Its execution has an id of its own." }),
    execution: t.expose("execution", {
      description: "The execution being stepped. Stepping back swaps it for a fork.",
      type: ExecutionType,
    }),
    nextNodes: t.field({
      description: "What the next step will run; empty during a step, and once the session has ended.",
      type: [PositionType],
      resolve: async ({ execution }, _, { runtime }) => (await runtime.history.pause(execution))?.nextNodes ?? [],
    }),
    pause: t.field({
      description: "Null where `nextNodes` is empty.",
      type: PauseType,
      nullable: true,
      resolve: ({ execution }, _, { runtime }) => runtime.history.pause(execution),
    }),
    breakpoints: t.field({
      description: "In the order in which they were given.",
      type: [BreakpointType],
      resolve: (session, _, { runtime }) => runtime.debugSessions.breakpointsOf(session),
    }),
  }),
});

export const sessionArgs = builder.args((t) => ({ id: t.id({ description: "The session's id.", required: true }) }));

builder.queryField("debugSession", (t) =>
  t.field({
    description: "One debug session; null if there is none with that id.",
    type: SessionType,
    nullable: true,
    args: sessionArgs,
    resolve: (_, { id }, { runtime, caller }) => runtime.debugSessions.find({ tenant: caller.tenant, id }),
  }),
);

builder.subscriptionField("debugSessionChanged", (t) =>
  t.field({
    description:
      "The session as it is, and again whenever it runs, pauses, ends, steps back or gets new breakpoints. " +
      "It completes when the session is stopped or expires.",
    type: SessionType,
    args: sessionArgs,
    subscribe: (_, { id }, { runtime, caller, signal }) =>
      runtime.sessionChanges.follow({ tenant: caller.tenant, id }, signal),
    resolve: (session: DebugSession) => session,
  }),
);
