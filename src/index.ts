import type { TestOptions, TestResult } from "./library/recordings.js";
import type { Stepgraph, StepgraphOptions } from "./library/stepgraph.js";

export { z } from "zod";
export type { ExecutionMode, ExecutionStatus, SkipReason } from "./engine/records.js";
export { NodeError, type NodeErrorOptions } from "./errors/node-error.js";
export { type ErrorCode, StepgraphError } from "./errors/stepgraph-error.js";
export type { Container, Rounds, RoundsSummary } from "./graph/container.js";
export type { DataType } from "./graph/data-type.js";
export type { Diagnostic, DiagnosticCode } from "./graph/diagnostic.js";
export { type FileReference, type Files, isFileReference } from "./graph/files.js";
export type { Cancellation, HttpClient, HttpReply, HttpRequest } from "./graph/http-client.js";
export type { Knowledge, KnowledgeQuery, Passage } from "./graph/knowledge.js";
export type { ChatReply, ChatRequest, Message, Models, ModelUsage, Usage } from "./graph/models.js";
export {
  type Closable,
  deferredCondition,
  defineNode,
  jsonField,
  listField,
  type NodeContext,
  type NodePorts,
  type NodeReads,
  type NodeType,
  type OutputField,
} from "./graph/node-type.js";
export type { ToolSpec } from "./graph/tools.js";
export type {
  AwaitedChild,
  AwaitedEvent,
  ChildOutcome,
  Question as AwaitedAnswer,
  Resumption,
  Wait,
} from "./graph/wait.js";
export type { KeyCalls, KeyOptions } from "./library/api-keys.js";
export type { AuditCalls, AuditEntry, AuditFilter } from "./library/audit.js";
export type { ConversationCalls } from "./library/conversations.js";
export type { Breakpoint, DebugCalls, MoveOptions, SessionOptions, StepOptions } from "./library/debug.js";
export {
  InvalidDocumentError,
  type WorkflowDocument,
  type WorkflowEdge,
  type WorkflowNode,
} from "./library/documents.js";
export type {
  EventOptions,
  ExecutionCalls,
  ListOptions,
  NodeRunOptions,
  RetryOptions,
  StartOptions,
} from "./library/executions.js";
export type { FileCalls } from "./library/files.js";
export type { EarlierResult, Forecast, ForecastCalls, ForecastOptions, NodeForecast } from "./library/forecasts.js";
export type {
  KnowledgeBase,
  KnowledgeBaseInput,
  KnowledgeCalls,
  KnowledgeDocument,
  KnowledgeDocumentInput,
  KnowledgePassage,
  KnowledgeSearch,
} from "./library/knowledge.js";
export type { DefaultProvider, ModelCalls, ModelPrice, ModelProvider, ModelProviderInput } from "./library/models.js";
export type { PinCalls, PinOptions } from "./library/pins.js";
export type { ExpressionPreview, ExpressionScope, PreviewCalls, PreviewOptions } from "./library/previews.js";
export type { AnswerOptions, QuestionCalls } from "./library/questions.js";
export type { RecordingCalls, TestOptions, TestResult } from "./library/recordings.js";
export type * from "./library/results.js";
export type { SecretCalls } from "./library/secrets.js";
export type { SaveOptions, WorkflowCalls } from "./library/workflows.js";
export { defineTool, type HostTool, type ToolContext } from "./nodes/ai/tool-definition.js";
export type { ApiKey, NewApiKey } from "./runtime/access/api-keys.js";
export type { EdgeState, ExecutionUsage } from "./runtime/history/history.js";
export type { NodeRunStatus } from "./runtime/history/node-run.js";
export type { Log } from "./runtime/log.js";
export type { TracingOptions } from "./runtime/observe/tracing.js";
export type { TestDifference } from "./runtime/recorded/judge.js";
export type { Handler } from "./server/handler.js";
export type { HostCaller } from "./server/hosting.js";
export type { Mount } from "./server/mount.js";
export type { Json, JsonObject } from "./values/json.js";
export type { Limits } from "./values/limits.js";
export type { Stepgraph, StepgraphOptions };

/** Replays a recording against a workflow, offline. Each is a file's text, or its parsed content. */
export async function testRecording(
  recording: string | object,
  workflow: string | object,
  options: TestOptions = {},
): Promise<TestResult> {
  return (await import("./library/recordings.js")).runRecordedTest(recording, workflow, options);
}

/** Opens the database, and goes on with the executions that an earlier process left unfinished. */
export async function createStepgraph(options: StepgraphOptions = {}): Promise<Stepgraph> {
  // Loaded here, so that a module which only defines nodes stays light.
  const { openStepgraph } = await import("./library/stepgraph.js");
  return openStepgraph(options);
}
