import type {
  ExecutionEvent,
  ExecutionFinished,
  ExecutionStarted,
  InteractionRequested,
  NodeExecuteAfter,
  NodeExecuteBefore,
  NodeOutputDelta,
} from "../runtime/history/events.js";
import { builder } from "./builder.js";
import { ExecutionType } from "./execution.js";
import { InteractionType } from "./interaction.js";
import { ITERATION, NodeRunStatusEnum, NodeRunType } from "./node-run.js";

export interface Event extends Pick<ExecutionEvent, "executionId" | "seq" | "at"> {
  /** The name of its GraphQL type. */
  type: string;
}

export const EventType = builder.interfaceRef<Event>("ExecutionEvent").implement({
  description: "Something that happened in an execution. It is stored before anyone hears of it.",
  resolveType: (event) => event.type,
  fields: (t) => ({
    executionId: t.exposeID("executionId", { description: "The execution's id." }),
    seq: t.exposeInt("seq", { description: "1, 2, 3, … without gaps, within one execution." }),
    at: t.expose("at", { description: "When it happened.", type: "DateTime" }),
  }),
});

builder.objectRef<ExecutionStarted>("ExecutionStarted").implement({
  description: "An execution's first event.",
  interfaces: [EventType],
});

builder.objectRef<NodeExecuteBefore>("NodeExecuteBefore").implement({
  description: "A node began its first attempt. A skipped node has no such event.",
  interfaces: [EventType],
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
  }),
});

export const NodeOutputDeltaType = builder.objectRef<NodeOutputDelta>("NodeOutputDelta").implement({
  description: "A piece of a node's streamed text. Those of a `reply` may come before its NodeExecuteBefore.",
  interfaces: [EventType],
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    isReply: t.exposeBoolean("isReply", { description: "Whether it is for a chat user: the node is a `reply`." }),
    attempt: t.exposeInt("attempt", { description: "The pieces of a higher attempt replace the earlier text." }),
    text: t.exposeString("text", { description: "The piece." }),
  }),
});

export const NodeExecuteAfterType = builder.objectRef<NodeExecuteAfter>("NodeExecuteAfter").implement({
  description:
    "A node succeeded, failed, was skipped or was stopped. Select `nodeRun` for its data; the rest is cheap.",
  interfaces: [EventType],
  fields: (t) => ({
    nodeId: t.exposeID("nodeId", { description: "The node's id in its workflow." }),
    iteration: t.exposeIntList("iteration", { description: ITERATION }),
    status: t.expose("status", { description: "How it ended.", type: NodeRunStatusEnum }),
    itemCount: t.exposeInt("itemCount", { description: "The length of a list output, else 1; 0 without an output." }),
    nodeRun: t.expose("nodeRun", { description: "What it got and gave.", type: NodeRunType }),
  }),
});

builder.objectRef<InteractionRequested>("InteractionRequested").implement({
  description: "A node asked a person a question.",
  interfaces: [EventType],
  fields: (t) => ({
    interaction: t.field({
      description: "The question.",
      type: InteractionType,
      resolve: (event) => event.interaction(),
    }),
  }),
});

builder.objectRef<ExecutionFinished>("ExecutionFinished").implement({
  description: "An execution's last event.",
  interfaces: [EventType],
  fields: (t) => ({
    execution: t.expose("execution", { description: "The execution as it ended.", type: ExecutionType }),
  }),
});
