import type { Database, PreparedStatement } from "../database.js";
import type { Execution } from "../executions.js";
import { digestOf } from "../ids.js";
import { labelArray } from "../labels.js";
import type { Append, EncodedAppend, OpenWait } from "./append.js";
import type { Batch, Cells } from "./batch.js";
import type { Cursor } from "./codec.js";
import {
  type CHUNK_COLUMNS,
  chunkBatch,
  commandBatch,
  commitStatement,
  type DRAFT_COLUMNS,
  draftBatch,
  type EXECUTION_COLUMNS,
  executionBatchOf,
  GO_ON,
  type LABEL_COLUMNS,
  labelledChunkBatch,
  type RARE_COLUMNS,
  type START_LABEL_COLUMNS,
  type VALUE_COLUMNS,
  type Variant,
  valueBatch,
  type WAIT_COLUMNS,
  waitBatch,
} from "./commit-sql.js";

const NONE: never[] = [];

function toArrayText(items: string[] | undefined): string | undefined {
  return items && `{${items.join()}}`;
}

function toSeconds(ms: number | null | undefined): number | undefined {
  return ms === null || ms === undefined ? undefined : ms / 1000;
}

function failedNodeOf({ last }: Execution): string | undefined {
  const nodeId = last?.kind === "ended" ? last.error?.nodeId : undefined;
  return typeof nodeId === "string" ? digestOf(nodeId) : undefined;
}

function waitRow(execution: Execution, run: number, open: OpenWait | undefined): Cells<typeof WAIT_COLUMNS> {
  const { id, tenant, workflowId, parent, labels } = execution;
  const { wait, nodeId, iteration } = open ?? {};
  const shown = wait?.kind === "question" && {
    nodeId,
    iteration,
    prompt: wait.prompt,
    answerSchema: wait.answerSchema,
    answerers: wait.answerers,
  };
  return {
    id,
    run,
    tenant,
    workflow_id: workflowId,
    kind: wait?.kind,
    lineage: `{${[...(parent?.ancestors ?? []), id].join()}}`,
    // Cut off as a Date does it. PostgreSQL would round, and a question's event would show another time than its list.
    since: toSeconds(open && Math.floor(open.since)),
    expires_at: toSeconds(open?.expiresAt && Math.floor(open.expiresAt)),
    event_key: wait?.kind === "event" ? digestOf(wait.key) : undefined,
    question: shown ? JSON.stringify(shown) : undefined,
    labels: shown && labels ? labelArray(tenant, labels) : undefined,
  };
}

function draftRow({ execution, from }: Append, first: Cursor): Cells<typeof DRAFT_COLUMNS> {
  return { id: execution.id, after_seq: first.seq, last_seq: from.seq, position: from.position };
}

interface Form {
  statement: PreparedStatement;
  executionBatch: Batch<typeof EXECUTION_COLUMNS>;
}

/** Commits the appends of many executions in one statement. */
export class CommitStatement {
  private readonly goOn: PreparedStatement;
  private readonly variants: Record<Variant, Form>;
  /** The same for a batch with a start that has labels, so that no other pays for them. */
  private readonly startLabelVariants: Record<Variant, Form>;

  constructor(
    database: Database,
    private readonly instance: string,
  ) {
    this.goOn = database.prepare(GO_ON);
    const prepareAll = (hasStartLabels: boolean): Record<Variant, Form> => {
      const prepare = (variant: Variant): Form => ({
        statement: database.prepare(commitStatement(variant, hasStartLabels)),
        executionBatch: executionBatchOf(variant, hasStartLabels),
      });
      return { plain: prepare("plain"), labelled: prepare("labelled"), full: prepare("full") };
    };
    this.variants = prepareAll(false);
    this.startLabelVariants = prepareAll(true);
  }

  /**
   * Gives the ids of the executions whose append was taken. A first append is taken if its workflow's revision still
   * stands, or if an earlier try stored it before the workflow changed.
   */
  async send(batch: readonly EncodedAppend[]): Promise<Set<string>> {
    const [first] = batch;
    if (first && batch.length === 1 && (await this.tryGoOn(first))) return new Set([first.append.execution.id]);
    return this.sendAll(batch);
  }

  /** False if the append is of another kind, or was not taken. The general statement then has the last word. */
  private async tryGoOn({ append, chunks, values }: EncodedAppend): Promise<boolean> {
    const { execution, epoch, from } = append;
    const [chunk] = chunks;
    const isOfKind = chunks.length === 1 && values.length === 0 && append.wasRunning && execution.status === "RUNNING";
    if (!chunk || !isOfKind || !append.owned || append.waits || append.commands || append.replaces) return false;
    const rows = await this.goOn({
      tenant: execution.tenant,
      id: execution.id,
      epoch: String(epoch),
      from: String(from.position),
      position: String(chunk.position),
      seq: String(chunk.seq),
      tags: toArrayText(chunk.tags) ?? "",
      rounds: chunk.rounds ?? "",
      span: chunk.span ? JSON.stringify(chunk.span) : "",
      records: chunk.text,
    });
    return rows.length > 0;
  }

  private async sendAll(batch: readonly EncodedAppend[]): Promise<Set<string>> {
    const executionRows: Cells<typeof EXECUTION_COLUMNS & typeof RARE_COLUMNS & typeof START_LABEL_COLUMNS>[] = [];
    const chunkRows: Cells<typeof CHUNK_COLUMNS & typeof LABEL_COLUMNS>[] = [];
    const valueRows: Cells<typeof VALUE_COLUMNS>[] = [];
    const waitRows: Cells<typeof WAIT_COLUMNS>[] = [];
    const draftRows = batch.flatMap(({ append }) =>
      append.replaces ? [draftRow(append, append.replaces.from)] : NONE,
    );
    for (const { append, chunks, values } of batch) {
      const { execution, admission } = append;
      const { id, tenant } = execution;
      const labels = admission && execution.labels;
      executionRows.push({
        id,
        tenant,
        workflow_id: execution.workflowId,
        version: execution.version,
        mode: execution.mode,
        status: execution.status,
        epoch: append.epoch,
        position: execution.position,
        last_seq: execution.lastSeq,
        owner: append.owned ? this.instance : undefined,
        started_at: toSeconds(execution.startedAt),
        finished_at: toSeconds(execution.finishedAt),
        wake_at: toSeconds(append.wakeAt),
        idempotency_key: admission?.idempotencyKey,
        revision: admission?.revision,
        conversation_id: execution.conversationId,
        ancestors: execution.parent && `{${execution.parent.ancestors.join()}}`,
        parent_run: execution.parent?.run,
        basis_id: execution.basis?.id,
        basis_kind: execution.basis?.kind,
        failed_node: failedNodeOf(execution),
        gate: admission?.gate,
        labels: labels && JSON.stringify(labels),
        label_digests: labels && labelArray(tenant, labels),
      });
      for (const { seq, position, tags, rounds, span, text } of chunks) {
        chunkRows.push({
          id,
          tenant,
          last_seq: seq,
          position,
          tags: toArrayText(tags),
          rounds,
          span: span && JSON.stringify(span),
          records: text,
        });
      }
      for (const { digest, text } of values) valueRows.push({ id, tenant, digest, value: text });
      for (const [run, open] of append.waits ?? []) waitRows.push(waitRow(execution, run, open));
    }

    const parameters: Record<string, string> = {};
    const commandRows = batch.flatMap(({ append }) =>
      append.commands ? append.commands.map((id) => ({ id, execution_id: append.execution.id })) : NONE,
    );
    const isFull =
      valueRows.length + waitRows.length + commandRows.length + draftRows.length > 0 ||
      executionRows.some((row) => row.basis_id ?? row.failed_node ?? row.gate);
    const variant = isFull ? "full" : chunkRows.some((row) => row.tags) ? "labelled" : "plain";
    const form = (executionRows.some((row) => row.labels) ? this.startLabelVariants : this.variants)[variant];
    form.executionBatch.bind(executionRows, parameters);
    (variant === "plain" ? chunkBatch : labelledChunkBatch).bind(chunkRows, parameters);
    if (isFull) {
      valueBatch.bind(valueRows, parameters);
      waitBatch.bind(waitRows, parameters);
      commandBatch.bind(commandRows, parameters);
      draftBatch.bind(draftRows, parameters);
    }
    const [row] = await form.statement(parameters);
    return new Set(row?.[0]?.split(","));
  }
}
