import type { Position } from "../runtime/history/history.js";
import type { DebugSession } from "../runtime/services/debug-sessions.js";
import { builder } from "./builder.js";
import { ExecutionType } from "./execution.js";
import { ITERATION } from "./node-run.js";

const PositionType = builder.objectRef<Position>("DebugPosition").implement({
  description: "A node that a debug session is paused before.",
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
  }),
});

const SessionType = builder.objectRef<DebugSession>("DebugSession").implement({
  description: "An execution that runs only when it is told to step. It is stored, so it outlives a restart.",
  fields: (t) => ({
    id: t.exposeID("id", { description: "Names the session. Its execution has an id of its own." }),
    execution: t.expose("execution", { description: "The execution being stepped.", type: ExecutionType }),
    nextNodes: t.field({
      description: "What the next step will run; empty during a step, and once the session has ended.",
      type: [PositionType],
      resolve: ({ execution }, _, { runtime }) => runtime.history.nextNodes(execution),
    }),
  }),
});

const StartInput = builder.inputType("StartDebugSessionInput", {
  description: "What to debug.",
  fields: (t) => ({
    workflowId: t.id({ description: "The workflow's id. Its latest version runs.", required: true }),
    input: t.field({ description: "Checked against the inputs that its `start` node declares.", type: "JSON" }),
  }),
});

const idArgs = builder.args((t) => ({ id: t.id({ description: "The session's id.", required: true }) }));

builder.queryField("debugSession", (t) =>
  t.field({
    description: "One debug session; null if there is none with that id.",
    type: SessionType,
    nullable: true,
    args: idArgs,
    resolve: (_, { id }, { runtime, caller }) => runtime.debugSessions.find({ tenant: caller.tenant, id }),
  }),
);

builder.mutationFields((t) => ({
  startDebugSession: t.field({
    description: "Answers once the session is paused before its first node.",
    type: SessionType,
    args: { input: t.arg({ description: "What to debug.", type: StartInput, required: true }) },
    resolve: (_, { input }, { runtime, caller }) => runtime.debugSessions.start(caller.tenant, input),
  }),
  stepDebugSession: t.field({
    description: "Runs `nextNodes`, and answers once the session is paused again or has ended. It sits out a `wait`.",
    type: SessionType,
    args: {
      ...idArgs,
      nodeId: t.arg.id({ description: "Runs only this one of `nextNodes`." }),
      atSeq: t.arg.int({
        description:
          "The step is refused with CONFLICT unless this is the execution's `lastSeq`, so a double click moves once.",
      }),
    },
    resolve: (_, { id, nodeId, atSeq }, { runtime, caller }) =>
      runtime.debugSessions.step(
        { tenant: caller.tenant, id },
        { nodeId: nodeId ?? undefined, atSeq: atSeq ?? undefined },
      ),
  }),
  stopDebugSession: t.field({
    description: "Stops the session's execution. A session that has ended is answered as it is.",
    type: SessionType,
    args: idArgs,
    resolve: (_, { id }, { runtime, caller }) => runtime.debugSessions.stop({ tenant: caller.tenant, id }),
  }),
}));
