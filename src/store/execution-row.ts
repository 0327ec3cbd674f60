import type { BasisKind } from "../engine/records.js";
import type { Execution } from "./executions.js";
import type { Labels } from "./labels.js";
import type { executions } from "./tables/executions.js";

export function toExecution(row: typeof executions.$inferSelect): Execution {
  const { id, tenant, workflowId, version, mode, status, position, lastSeq, conversationId } = row;
  return {
    id,
    tenant,
    workflowId,
    version,
    mode,
    status,
    position,
    lastSeq,
    startedAt: row.startedAt.getTime(),
    finishedAt: row.finishedAt?.getTime() ?? null,
    conversationId,
    parent: row.ancestors && { ancestors: row.ancestors, run: row.parentRun as number },
    basis: row.basisId === null ? null : { id: row.basisId, kind: row.basisKind as BasisKind },
    labels: row.labels === null ? undefined : (JSON.parse(row.labels) as Labels),
  };
}
