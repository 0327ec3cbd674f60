import type { ExecutionMode, ExecutionStatus } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution, ExecutionStore } from "../../store/executions.js";
import { isId } from "../../store/ids.js";
import { toLabels } from "./labels.js";
import { type Page, type PageRequest, readPage } from "./page.js";
import { isConversationId } from "./starter.js";
import { timeOf } from "./time-filter.js";

export interface ExecutionFilter extends PageRequest {
  workflowId?: string | null;
  /** Only beside `workflowId`: the turns of one conversation. */
  conversationId?: string | null;
  /** Only beside `workflowId`. */
  version?: number | null;
  status?: readonly ExecutionStatus[] | null;
  mode?: ExecutionMode | null;
  /** An object of texts, all of which an execution must have. */
  labels?: unknown;
  /** The node that the execution's error names. */
  failedNodeId?: string | null;
  /** ISO 8601 text. The first is part of the range, the second is not. */
  startedAfter?: string | null;
  startedBefore?: string | null;
  /** The children of this execution. */
  parentId?: string;
  /** The retries of this execution. */
  retryOf?: string;
}

function refuse(message: string): never {
  throw new StepgraphError("BAD_USER_INPUT", message);
}

/** Newest first. */
export function listExecutions(
  store: ExecutionStore,
  tenant: string,
  filter: ExecutionFilter,
): Promise<Page<Execution>> {
  const { parentId, retryOf } = filter;
  const workflowId = filter.workflowId ?? undefined;
  const conversationId = filter.conversationId ?? undefined;
  const version = filter.version ?? undefined;
  const [startedAfter, startedBefore] = [timeOf(filter, "startedAfter"), timeOf(filter, "startedBefore")];
  if (workflowId === undefined) {
    if (conversationId !== undefined) refuse("A conversation belongs to a workflow: give `workflowId` too.");
    if (version !== undefined) refuse("A `version` belongs to a workflow: give `workflowId` too.");
  }
  if (version !== undefined && version < 1) refuse("`version` must be 1 or more.");
  if ((startedAfter ?? -Infinity) > (startedBefore ?? Infinity))
    refuse("`startedAfter` is later than `startedBefore`.");

  const mayExist =
    [workflowId, parentId, retryOf].every((id) => id === undefined || isId(id)) &&
    (conversationId === undefined || isConversationId(conversationId));
  const query = {
    tenant,
    workflowId,
    conversationId,
    parentId,
    retryOf,
    version,
    labels: toLabels(filter.labels),
    status: filter.status ?? undefined,
    mode: filter.mode ?? undefined,
    failedNodeId: filter.failedNodeId ?? undefined,
    startedAfter,
    startedBefore,
  };
  return readPage<Execution>(filter, {
    kind: "execution",
    keyOf: ({ id }) => id,
    isKey: isId,
    read: async (limit, before) => (mayExist ? store.list({ ...query, limit, before }) : []),
  });
}
