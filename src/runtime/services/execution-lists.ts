import type { ExecutionMode, ExecutionStatus } from "../../engine/records.js";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import type { Execution, ExecutionStore } from "../../store/executions.js";
import { isId } from "../../store/ids.js";
import { type Page, type PageRequest, readPage } from "./page.js";
import { isConversationId } from "./starter.js";

export interface ExecutionFilter extends PageRequest {
  workflowId?: string | null;
  status?: readonly ExecutionStatus[] | null;
  /** Only beside `workflowId`: the turns of one conversation. */
  conversationId?: string | null;
  mode?: ExecutionMode;
}

export function listExecutions(
  store: ExecutionStore,
  tenant: string,
  filter: ExecutionFilter,
): Promise<Page<Execution>> {
  const workflowId = filter.workflowId ?? undefined;
  const status = filter.status ?? undefined;
  const conversationId = filter.conversationId ?? undefined;
  if (conversationId !== undefined && workflowId === undefined) {
    throw new StepgraphError("BAD_USER_INPUT", "A conversation belongs to a workflow: give `workflowId` too.");
  }
  const mayExist =
    (workflowId === undefined || isId(workflowId)) &&
    (conversationId === undefined || isConversationId(conversationId));
  return readPage<Execution>(filter, {
    kind: "execution",
    keyOf: ({ id }) => id,
    isKey: isId,
    read: async (limit, before) =>
      mayExist ? store.list({ tenant, limit, before, workflowId, status, conversationId, mode: filter.mode }) : [],
  });
}
