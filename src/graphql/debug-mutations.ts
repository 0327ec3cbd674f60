import { builder } from "./builder.js";
import { CONDITION, SessionType, sessionArgs } from "./debug-session.js";
import { withoutNulls } from "./without-nulls.js";

const BreakpointInput = builder.inputType("DebugBreakpointInput", {
  description: "A node before which `continueDebugSession` pauses.",
  fields: (t) => ({
    nodeId: t.id({ description: "The node's id in its workflow.", required: true }),
    condition: t.string({ description: CONDITION }),
  }),
});

const StartInput = builder.inputType("StartDebugSessionInput", {
  description: "What to debug.",
  fields: (t) => ({
    workflowId: t.id({
      description: "The workflow's id or key. Its latest version runs, with its pins.",
      required: true,
    }),
    input: t.field({ description: "Checked against the inputs that its `start` node declares.", type: "JSON" }),
    breakpoints: t.field({ description: "Where `continueDebugSession` pauses.", type: [BreakpointInput] }),
    replayExecutionId: t.id({
      description:
        "Replays that execution: its input, unless one is given, and the recorded outputs of its unchanged side effects.",
    }),
    entryNodeId: t.id({
      description: "Begins at this node; what it needs from upstream comes from pins or from the replayed execution.",
    }),
  }),
});

const seqArgs = builder.args((t) => ({
  ...sessionArgs,
  atSeq: t.int({
    description: "Refused with CONFLICT unless this is the execution's `lastSeq`, so a double click moves once.",
  }),
}));

const waitArgs = builder.args((t) => ({
  waitMs: t.int({ description: "Answers after this long at the latest, while the session goes on." }),
}));

builder.mutationFields((t) => ({
  startDebugSession: t.field({
    description: "Answers once the session is paused before its first node.",
    type: SessionType,
    args: { input: t.arg({ description: "What to debug.", type: StartInput, required: true }) },
    resolve: (_, { input }, { runtime, caller, traceparent }) =>
      runtime.debugSessions.start(caller.tenant, { ...withoutNulls(input), traceparent }),
  }),
  stepDebugSession: t.field({
    description:
      "Runs `nextNodes`, and answers once the session is paused again, has ended, or has an open question. " +
      "It sits out a `wait`.",
    type: SessionType,
    args: {
      ...seqArgs,
      ...waitArgs,
      nodeId: t.arg.id({ description: "Runs only this one of `nextNodes`." }),
      iteration: t.arg.intList({ description: "With `nodeId`: its round, where it is next in several." }),
    },
    resolve: (_, { id, ...step }, { runtime, caller }) =>
      runtime.debugSessions.step({ tenant: caller.tenant, id }, withoutNulls(step)),
  }),
  continueDebugSession: t.field({
    description: "Runs `nextNodes`, then on to the next breakpoint, and answers as a step does.",
    type: SessionType,
    args: { ...seqArgs, ...waitArgs },
    resolve: (_, { id, ...move }, { runtime, caller }) =>
      runtime.debugSessions.continue({ tenant: caller.tenant, id }, withoutNulls(move)),
  }),
  pauseDebugSession: t.field({
    description: "Makes a session that is running on pause before its next nodes. Answers once no call is in flight.",
    type: SessionType,
    args: { ...sessionArgs, ...waitArgs },
    resolve: (_, { id, ...patience }, { runtime, caller }) =>
      runtime.debugSessions.pause({ tenant: caller.tenant, id }, withoutNulls(patience)),
  }),
  stepBackDebugSession: t.field({
    description:
      "Undoes the last step or continue, also one that ended the run. Unchanged calls are not made again afterwards.",
    type: SessionType,
    args: seqArgs,
    resolve: (_, { id, ...move }, { runtime, caller }) =>
      runtime.debugSessions.stepBack({ tenant: caller.tenant, id }, withoutNulls(move)),
  }),
  setDebugVariable: t.field({
    description: "Sets one of `$vars` in a session that is at rest.",
    type: SessionType,
    args: {
      ...sessionArgs,
      name: t.arg.string({ description: "The variable's name.", required: true }),
      value: t.arg({ description: "Its new value.", type: "JSON" }),
    },
    resolve: (_, { id, name, value = null }, { runtime, caller }) =>
      runtime.debugSessions.setVariable({ tenant: caller.tenant, id }, name, value),
  }),
  setDebugBreakpoints: t.field({
    description: "Replaces the session's breakpoints, also while it is running on.",
    type: SessionType,
    args: {
      ...sessionArgs,
      breakpoints: t.arg({ description: "All that it is to have.", type: [BreakpointInput], required: true }),
    },
    resolve: (_, { id, breakpoints }, { runtime, caller }) =>
      runtime.debugSessions.setBreakpoints({ tenant: caller.tenant, id }, breakpoints),
  }),
  stopDebugSession: t.field({
    description: "Stops the session's execution. A session that has ended is answered as it is.",
    type: SessionType,
    args: sessionArgs,
    resolve: (_, { id }, { runtime, caller }) => runtime.debugSessions.stop({ tenant: caller.tenant, id }),
  }),
}));
