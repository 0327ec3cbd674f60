import {
  type CallToolResult,
  type ListToolsResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import { IDENTITY } from "../adapters/mcp/identity.js";
import type { Actor } from "../runtime/access/actor.js";
import { actingAs } from "../runtime/audit/acting.js";
import { RESULT_TOOL } from "../runtime/mcp/tool-names.js";
import { WorkflowTools } from "../runtime/mcp/workflow-tools.js";
import { traceparentIn } from "../runtime/observe/trace-context.js";
import type { Execution } from "../store/executions.js";
import type { JsonObject } from "../values/json.js";
import { reportProgress } from "./mcp-progress.js";
import { askLater, errorResult, RESULT_TOOL_DEFINITION, resultOf } from "./mcp-results.js";
import type { Service } from "./service.js";

/** Who calls, and how. */
export interface Visit {
  tenant: string;
  actor: Actor;
  /** How long a call waits for its run. */
  waitMs: number;
  /** The request's header. */
  traceparent: string | undefined;
  /** Runs `call` with a signal that aborts when the client cancels the request, where the client can. */
  cancellable<Result>(context: ServerContext, call: (cancellation?: AbortSignal) => Promise<Result>): Promise<Result>;
}

interface Call {
  name: string;
  args: JsonObject;
  context: ServerContext;
  traceparent: string | undefined;
  cancellation?: AbortSignal;
}

/** The MCP server of one HTTP request. */
export function createToolServer(service: Service, visit: Visit): Server {
  const server = new Server(IDENTITY, { capabilities: { tools: {} } });
  server.setRequestHandler("tools/list", ({ params }) => listTools(service, visit, params?.cursor));
  server.setRequestHandler("tools/call", async ({ params }, context) => {
    const traceparent = traceparentIn(params._meta) ?? visit.traceparent;
    const call = { name: params.name, args: (params.arguments ?? {}) as JsonObject, context, traceparent };
    service.activity.begin();
    try {
      // Whoever only asks after a run doesn't stop it by leaving.
      if (call.name === RESULT_TOOL) return await callTool(service, visit, call);
      return await visit.cancellable(context, (cancellation) => callTool(service, visit, { ...call, cancellation }));
    } finally {
      service.activity.end();
    }
  });
  return server;
}

async function listTools(service: Service, { tenant }: Visit, cursor: string | undefined): Promise<ListToolsResult> {
  try {
    const { tools, nextCursor } = await new WorkflowTools(service.runtime, tenant).list(cursor);
    const own = cursor === undefined && tools.length > 0 ? [RESULT_TOOL_DEFINITION] : [];
    return { tools: [...(tools as Tool[]), ...own], nextCursor };
  } catch (error) {
    const { message, extensions } = service.presentError(error);
    throw extensions.code === "BAD_USER_INPUT"
      ? new ProtocolError(ProtocolErrorCode.InvalidParams, "The cursor is not one of this list's.")
      : new ProtocolError(ProtocolErrorCode.InternalError, message);
  }
}

async function callTool(service: Service, visit: Visit, call: Call): Promise<CallToolResult> {
  const { runtime, presentError } = service;
  const { tenant } = visit;
  const { name, args } = call;
  let execution: Execution | undefined;
  try {
    if (name !== RESULT_TOOL) execution = await new WorkflowTools(runtime, tenant).start(name, args, call.traceparent);
    else if (typeof args.executionId !== "string") return errorResult('Give the id of the run as "executionId".');
    else execution = await runtime.executions.get({ tenant, id: args.executionId });
    return await resultOf(runtime, await follow(service, execution, visit, call));
  } catch (error) {
    const { message, extensions } = presentError(error);
    if (execution) return errorResult(`${message} ${askLater(execution.id)}`, { executionId: execution.id });
    const code = String(extensions.code);
    if (code === "NOT_FOUND" && name !== RESULT_TOOL) throw new ProtocolError(ProtocolErrorCode.InvalidParams, message);
    // A model can do nothing about these, and a client may try again.
    if (code === "UNAVAILABLE" || code === "INTERNAL_SERVER_ERROR") {
      throw new ProtocolError(ProtocolErrorCode.InternalError, message);
    }
    return errorResult(message);
  }
}

/** Until the run ends or asks a person, the time is up, or the process stops. */
async function follow(
  { runtime, presentError }: Service,
  execution: Execution,
  { actor, waitMs }: Visit,
  { context, cancellation }: Call,
): Promise<Execution> {
  // Nobody is left to hear of a failure, and `presentError` logs those that matter.
  const stop = (): void => void actingAs(runtime, actor).executions.stop(execution).catch(presentError);
  if (cancellation?.aborted) stop();
  cancellation?.addEventListener("abort", stop);
  const endProgress = reportProgress(runtime, execution, context);
  try {
    return await runtime.executions.settle({ execution, isNew: false }, waitMs);
  } finally {
    endProgress();
    cancellation?.removeEventListener("abort", stop);
  }
}
