// What the library's calls give: plain data, each a copy that the host may keep and change.

import type { BasisKind, ExecutionMode, ExecutionStatus, OutputOrigin, SkipReason } from "../engine/records.js";
import type { Diagnostic } from "../graph/diagnostic.js";
import type { PauseReason } from "../runtime/debug/pauses.js";
import type { Aspect } from "../runtime/history/comparison.js";
import type { EdgeState, ExecutionUsage } from "../runtime/history/history.js";
import type { NodeRunStatus } from "../runtime/history/node-run.js";
import type { Json, JsonObject } from "../values/json.js";

export interface Workflow {
  id: string;
  /** A name of your own, which can stand for `id`. */
  key: string | null;
  /** That of its latest version. */
  name: string;
  /** Versions count from 1. MANUAL runs and debug sessions use the latest. */
  latestVersion: number;
  /** The version that PRODUCTION runs use; null while none is published. */
  publishedVersion: number | null;
  /** Null unless it is archived. */
  archivedAt: Date | null;
  createdAt: Date;
  updatedAt: Date;
}

export interface SavedWorkflow extends Workflow {
  /** The problems that did not refuse the save. */
  warnings: Diagnostic[];
}

/** Why a node run or an execution failed. */
export interface ExecutionFailure {
  code: string;
  message: string;
  /** For a container, the node inside it that failed. Null for a timeout of the whole execution. */
  nodeId: string | null;
  /** The round in which that node failed. */
  iteration: number[];
}

/** News of any execution. LIVE comes first: what is read after it needs only the changes that follow. */
export type ExecutionChange =
  | { kind: "LIVE" }
  | { kind: "STATUS"; execution: Execution }
  | { kind: "QUESTION"; execution: Execution; question: Question };

/** One run of a workflow, as of one commit. */
export interface Execution {
  id: string;
  workflowId: string;
  version: number;
  mode: ExecutionMode;
  status: ExecutionStatus;
  conversationId: string | null;
  labels: Record<string, string>;
  /** The execution whose `subworkflow` node started it. */
  parentId: string | null;
  /** The earlier execution from which it takes results, and why. For a retry, `kind` is RETRY. */
  basis: { id: string; kind: BasisKind } | null;
  /** Null unless it has SUCCEEDED. */
  output: Json;
  /** Why it FAILED. */
  error: ExecutionFailure | null;
  /** The `seq` of its latest event. */
  lastSeq: number;
  startedAt: Date;
  finishedAt: Date | null;
}

/** An execution with the parts that take more reading. */
export interface ExecutionDetails extends Execution {
  input: Json;
  /** `$trigger`. */
  trigger: Json;
  /** `$vars`. */
  variables: JsonObject;
  edgeStates: EdgeState[];
  /** Of the model calls that it made itself. */
  usage: ExecutionUsage;
}

/** What one node did in an execution. */
export interface NodeRun {
  nodeId: string;
  /** Indexes of the enclosing loops, outermost first; empty at the top level. */
  iteration: number[];
  status: NodeRunStatus;
  skipReason: SkipReason | null;
  /** Where its output came from. */
  origin: OutputOrigin;
  attempts: number;
  /** The config with templates and wires filled in, secrets masked. */
  input: Json;
  output: Json;
  /** The ports by which its output went on. */
  ports: string[];
  /** While it waits for another attempt, why the last one failed. `details` is, for `http`, the reply. */
  error: (ExecutionFailure & { details: Json }) | null;
  logs: string[];
  /** Null for a skipped node. */
  startedAt: Date | null;
  /** Null until it has ended, and for a skipped node. */
  durationMs: number | null;
}

/** The first place at which two values differ. The order of keys is no difference. */
export interface ValueDifference {
  aspect: Aspect;
  /** The keys and indexes that lead there; empty for the values as a whole. */
  path: (string | number)[];
  /** Undefined where that side has no such key or item. */
  left: Json | undefined;
  right: Json | undefined;
}

/** One node in one round, in which two executions differ. */
export interface NodeRunDifference {
  nodeId: string;
  iteration: number[];
  /** Null where that execution has no such run. */
  left: NodeRun | null;
  right: NodeRun | null;
  /** The first, looking at status, input, output and error in turn. Null if only one has the run. */
  difference: ValueDifference | null;
}

/** Two executions of one workflow, each as it was when they were compared. */
export interface ExecutionComparison {
  left: Execution;
  right: Execution;
  /** One for each of their own status, input, output and error that differs. */
  differences: ValueDifference[];
  /** Those that differ, in the order of the run. They are read as far as the host iterates. */
  nodeRuns: AsyncIterable<NodeRunDifference>;
}

/** A question to a person. */
export interface Question {
  id: string;
  /** The execution that asks, which may be a child of the one on which the question shows. */
  executionId: string;
  workflowId: string;
  nodeId: string;
  iteration: number[];
  prompt: string;
  /** JSON Schema of the answer. */
  answerSchema: Json;
  /** Who may answer it; null for anyone. */
  answerers: string[] | null;
  askedAt: Date;
  expiresAt: Date | null;
}

/** The runs of one workflow and mode that share a `conversationId`. */
export interface Conversation {
  id: string;
  workflowId: string;
  mode: ExecutionMode;
  /** As its last successful turn left them. */
  variables: JsonObject;
  /** The execution whose turn it is; null between turns. */
  currentId: string | null;
  updatedAt: Date;
}

interface EventBase {
  executionId: string;
  /** 1, 2, 3, … without gaps, within one execution. */
  seq: number;
  at: Date;
}

export interface ExecutionStarted extends EventBase {
  type: "ExecutionStarted";
}

/** A node began. A skipped one has no such event. */
export interface NodeExecuteBefore extends EventBase {
  type: "NodeExecuteBefore";
  nodeId: string;
  iteration: number[];
}

/** A piece of a node's text. The pieces of a higher `attempt` replace the text so far. */
export interface NodeOutputDelta extends EventBase {
  type: "NodeOutputDelta";
  nodeId: string;
  iteration: number[];
  /** Whether it is for a chat user: the node is a `reply`. */
  isReply: boolean;
  attempt: number;
  text: string;
}

/** A node succeeded, failed, was skipped or was stopped. */
export interface NodeExecuteAfter extends EventBase {
  type: "NodeExecuteAfter";
  nodeId: string;
  iteration: number[];
  status: NodeRunStatus;
  /** The length of a list output, else 1; 0 without an output. */
  itemCount: number;
  nodeRun: NodeRun;
}

/** A node asked a person a question. */
export interface InteractionRequested extends EventBase {
  type: "InteractionRequested";
  question: Question;
}

export interface ExecutionFinished extends EventBase {
  type: "ExecutionFinished";
  execution: Execution;
}

export type ExecutionEvent =
  ExecutionStarted | NodeExecuteBefore | NodeOutputDelta | NodeExecuteAfter | InteractionRequested | ExecutionFinished;

export interface DebugSession {
  id: string;
  /** Stepping back swaps it for a fork. */
  execution: Execution;
  /** What the next step will run. `isLive` marks a side effect for which no pin or recording stands in. */
  nextNodes: { nodeId: string; iteration: number[]; isLive: boolean }[];
  /** Why it is paused; null where `nextNodes` is empty. `problem` is why a breakpoint's condition failed. */
  pause: { reason: PauseReason; nodeId: string | null; problem: string | null } | null;
  breakpoints: { nodeId: string; condition: string | null }[];
}

/** A fixed output that stands in for a node in manual runs and debug sessions. */
export interface Pin {
  nodeId: string;
  output: Json;
  ports: string[];
  pinnedAt: Date;
}

/** No call ever gives a secret's value. */
export interface Secret {
  name: string;
  updatedAt: Date;
}
