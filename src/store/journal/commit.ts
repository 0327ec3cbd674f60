import type { SQL } from "drizzle-orm";
import { given } from "../batching.js";
import { COMMITTED } from "../commands.js";
import type { Database, PreparedStatement } from "../database.js";
import { sql } from "../drizzle.js";
import type { Execution } from "../executions.js";
import { digestOf } from "../ids.js";
import { commands } from "../tables/cluster.js";
import { executions } from "../tables/executions.js";
import { journal, journalValues } from "../tables/journal.js";
import { waits } from "../tables/waits.js";
import { workflows } from "../tables/workflows.js";
import type { Append, EncodedAppend, OpenWait } from "./append.js";
import { Batch, type Cells } from "./batch.js";
import type { Cursor } from "./codec.js";

const EXECUTION_COLUMNS = {
  id: "uuid",
  tenant: "text",
  workflow_id: "uuid",
  version: "int",
  mode: "text",
  status: "text",
  epoch: "int",
  position: "int",
  last_seq: "int",
  owner: "uuid",
  started_at: "float8",
  finished_at: "float8",
  wake_at: "float8",
  idempotency_key: "text",
  revision: "int",
  conversation_id: "text",
  ancestors: "uuid[]",
  parent_run: "int",
};
/** Null for most executions, so only the full statement has them. */
const RARE_COLUMNS = { basis_id: "uuid", basis_kind: "text", failed_node: "text", gate: "text" };
const CHUNK_COLUMNS = { id: "uuid", tenant: "text", last_seq: "int", position: "int", records: "text" };
/** Null in a short journal, so the plain statement lacks them. */
const LABEL_COLUMNS = { tags: "text[]", rounds: "int4multirange", span: "jsonb" };
const VALUE_COLUMNS = { id: "uuid", tenant: "text", digest: "text", value: "text" };

/** A row with no kind ends a wait. */
const WAIT_COLUMNS = {
  id: "uuid",
  run: "int",
  tenant: "text",
  workflow_id: "uuid",
  kind: "text",
  lineage: "uuid[]",
  since: "float8",
  expires_at: "float8",
  event_key: "text",
  question: "text",
};

/** The rows to remove. A chunk that replaces them ends at a later position, so a repeated commit leaves it alone. */
const DRAFT_COLUMNS = { id: "uuid", after_seq: "int", last_seq: "int", position: "int" };

const draftBatch = new Batch("draft_", DRAFT_COLUMNS);
const commandBatch = new Batch("command_", { id: "uuid", execution_id: "uuid" });
const waitBatch = new Batch("wait_", WAIT_COLUMNS);
const executionBatch = new Batch("execution_", EXECUTION_COLUMNS);
const fullExecutionBatch = new Batch("execution_", { ...EXECUTION_COLUMNS, ...RARE_COLUMNS });
const chunkBatch = new Batch("chunk_", CHUNK_COLUMNS);
const labelledChunkBatch = new Batch("chunk_", { ...CHUNK_COLUMNS, ...LABEL_COLUMNS });
const valueBatch = new Batch("value_", VALUE_COLUMNS);

/**
 * Each column and table that a statement names costs time, even with no rows. `labelled` adds the labels of long
 * journals to `plain`, and `full` adds large values, waits, commands, the removal of drafts and the rare columns to that.
 */
type Variant = "plain" | "labelled" | "full";

/**
 * The fence is the condition of the upsert: a row is written only under its current epoch, and chunks and values only
 * beside their row. Sending the statement twice changes nothing. An upsert always goes through the primary key, where
 * an UPDATE prepared while the table was small would go on scanning it.
 */
function commitStatement(variant: Variant): SQL {
  const isFull = variant === "full";
  const labels = sql.raw(variant === "plain" ? "" : `, ${Object.keys(LABEL_COLUMNS).join(", ")}`);
  const rarer = sql`, stored_values as (
    insert into ${journalValues} (execution_id, tenant, digest, value)
    select id, tenant, digest, value from ${valueBatch.rows()} as batch where id in (select id from accepted)
    on conflict do nothing
  ), changed_waits as (
    select * from ${waitBatch.rows()} as batch where id in (select id from accepted)
  ), begun_waits as (
    insert into ${waits} (execution_id, run, tenant, workflow_id, kind, lineage, since, expires_at, event_key, question)
    select id, run, tenant, workflow_id, kind, lineage, to_timestamp(since), to_timestamp(expires_at), event_key, question
    from changed_waits where kind is not null
    on conflict (execution_id, run) do update
    set kind = excluded.kind, since = excluded.since, expires_at = excluded.expires_at,
      event_key = excluded.event_key, question = excluded.question
  ), ended_waits as (
    delete from ${waits} where (execution_id, run) in (select id, run from changed_waits where kind is null)
  ), merged_drafts as (
    delete from ${journal} where ctid = any(array(
      select draft.ctid from ${draftBatch.rows()} as batch, lateral (
        select ctid from ${journal} as chunk
        where chunk.execution_id = batch.id and chunk.last_seq > batch.after_seq and chunk.last_seq <= batch.last_seq
          and chunk.position <= batch.position
        offset 0
      ) as draft
      where batch.id in (select id from accepted)
    ))
  ), done_commands as (
    update ${commands} set outcome = ${sql.raw(`'${COMMITTED}'`)} where id = any(array(
      select id from ${commandBatch.rows()} as batch where execution_id in (select id from accepted)
    ))
  )`;
  const queuedAt = sql`, case when gate is not null then clock_timestamp() end`;
  const rareColumns = sql.raw(isFull ? `, ${Object.keys(RARE_COLUMNS).join(", ")}` : "");
  return sql`with accepted as (
    insert into ${executions} as stored (id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, started_at, finished_at, wake_at, idempotency_key, conversation_id, ancestors, parent_run${rareColumns}
      ${isFull ? sql`, queued_at` : sql``})
    select id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, to_timestamp(started_at), to_timestamp(finished_at), to_timestamp(wake_at), idempotency_key,
      conversation_id, ancestors, parent_run${rareColumns}${isFull ? queuedAt : sql``}
    from ${(isFull ? fullExecutionBatch : executionBatch).rows()} as batch
    where revision is null
      or revision = (select w.revision from ${workflows} as w where w.tenant = batch.tenant and w.id = batch.workflow_id)
      or (select true from ${executions} as e where e.tenant = batch.tenant and e.id = batch.id)
    on conflict (tenant, id) do update
    set status = excluded.status, position = excluded.position, last_seq = excluded.last_seq, owner = excluded.owner,
      finished_at = excluded.finished_at, wake_at = excluded.wake_at
      ${sql.raw(isFull ? ", failed_node = excluded.failed_node" : "")}
    where stored.epoch = excluded.epoch and stored.position <= excluded.position
    returning id
  ), stored_chunks as (
    insert into ${journal} (execution_id, tenant, last_seq, position, records${labels})
    select id, tenant, last_seq, position, records${labels}
    from ${(variant === "plain" ? chunkBatch : labelledChunkBatch).rows()} as batch
    where id in (select id from accepted)
    on conflict do nothing
  )${isFull ? rarer : sql``}
  select string_agg(id::text, ',') from accepted`;
}

/**
 * The same for the commonest commit of a run that has the server to itself: one chunk, while it runs on. Such a run
 * waits for a commit before each call, and this one takes a fifth less time.
 */
const GO_ON = sql`with accepted as (
    update ${executions} set position = ${given("position", "int")}, last_seq = ${given("seq", "int")}
    where tenant = ${given("tenant", "text")} and id = ${given("id", "uuid")} and status = 'RUNNING'
      and epoch = ${given("epoch", "int")} and position = ${given("from", "int")}
    returning id, tenant, last_seq, position
  )
  insert into ${journal} (execution_id, tenant, last_seq, position, tags, rounds, span, records)
  select id, tenant, last_seq, position, nullif(${given("tags", "text")}, '')::text[],
    nullif(${given("rounds", "text")}, '')::int4multirange, nullif(${given("span", "text")}, '')::jsonb,
    ${given("records", "text")}
  from accepted
  returning ''::text`;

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
  const { id, tenant, workflowId, parent } = execution;
  const { wait, nodeId, iteration } = open ?? {};
  const shown = wait?.kind === "question" && {
    nodeId,
    iteration,
    prompt: wait.prompt,
    answerSchema: wait.answerSchema,
  };
  return {
    id,
    run,
    tenant,
    workflow_id: workflowId,
    kind: wait?.kind,
    lineage: `{${[...(parent?.ancestors ?? []), id].join()}}`,
    since: toSeconds(open?.since),
    expires_at: toSeconds(open?.expiresAt),
    event_key: wait?.kind === "event" ? digestOf(wait.key) : undefined,
    question: shown ? JSON.stringify(shown) : undefined,
  };
}

function draftRow({ execution, from }: Append, first: Cursor): Cells<typeof DRAFT_COLUMNS> {
  return { id: execution.id, after_seq: first.seq, last_seq: from.seq, position: from.position };
}

/** Commits the appends of many executions in one statement. */
export class CommitStatement {
  private readonly goOn: PreparedStatement;
  private readonly variants: Record<Variant, PreparedStatement>;

  constructor(
    database: Database,
    private readonly instance: string,
  ) {
    this.goOn = database.prepare(GO_ON);
    const prepare = (variant: Variant): PreparedStatement => database.prepare(commitStatement(variant));
    this.variants = { plain: prepare("plain"), labelled: prepare("labelled"), full: prepare("full") };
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
    const executionRows: Cells<typeof EXECUTION_COLUMNS & typeof RARE_COLUMNS>[] = [];
    const chunkRows: Cells<typeof CHUNK_COLUMNS & typeof LABEL_COLUMNS>[] = [];
    const valueRows: Cells<typeof VALUE_COLUMNS>[] = [];
    const waitRows: Cells<typeof WAIT_COLUMNS>[] = [];
    const draftRows = batch.flatMap(({ append }) =>
      append.replaces ? [draftRow(append, append.replaces.from)] : NONE,
    );
    for (const { append, chunks, values } of batch) {
      const { execution, admission } = append;
      const { id, tenant } = execution;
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
    (isFull ? fullExecutionBatch : executionBatch).bind(executionRows, parameters);
    const variant = isFull ? "full" : chunkRows.some((row) => row.tags) ? "labelled" : "plain";
    (variant === "plain" ? chunkBatch : labelledChunkBatch).bind(chunkRows, parameters);
    if (isFull) {
      valueBatch.bind(valueRows, parameters);
      waitBatch.bind(waitRows, parameters);
      commandBatch.bind(commandRows, parameters);
      draftBatch.bind(draftRows, parameters);
    }
    const [row] = await this.variants[variant](parameters);
    return new Set(row?.[0]?.split(","));
  }
}
