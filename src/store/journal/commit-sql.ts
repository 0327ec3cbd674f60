import type { SQL } from "drizzle-orm";
import { given } from "../batching.js";
import { COMMITTED } from "../commands.js";
import { sql } from "../drizzle.js";
import { commands } from "../tables/cluster.js";
import { executionLabels, executions } from "../tables/executions.js";
import { journal, journalValues } from "../tables/journal.js";
import { waits } from "../tables/waits.js";
import { workflows } from "../tables/workflows.js";
import { Batch } from "./batch.js";

// The statements of a commit, and the batches of rows that they take.

export const EXECUTION_COLUMNS = {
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
export const RARE_COLUMNS = { basis_id: "uuid", basis_kind: "text", failed_node: "text", gate: "text" };
/** Only in the first append of an execution that was started with labels. */
export const START_LABEL_COLUMNS = { labels: "text", label_digests: "text[]" };
export const CHUNK_COLUMNS = { id: "uuid", tenant: "text", last_seq: "int", position: "int", records: "text" };
/** Null in a short journal, so the plain statement lacks them. */
export const LABEL_COLUMNS = { tags: "text[]", rounds: "int4multirange", span: "jsonb" };
export const VALUE_COLUMNS = { id: "uuid", tenant: "text", digest: "text", value: "text" };

/** A row with no kind ends a wait. */
export const WAIT_COLUMNS = {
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
  labels: "text[]",
};

/** The rows to remove. A chunk that replaces them ends at a later position, so a repeated commit leaves it alone. */
export const DRAFT_COLUMNS = { id: "uuid", after_seq: "int", last_seq: "int", position: "int" };

export const draftBatch = new Batch("draft_", DRAFT_COLUMNS);
export const commandBatch = new Batch("command_", { id: "uuid", execution_id: "uuid" });
export const waitBatch = new Batch("wait_", WAIT_COLUMNS);
export const chunkBatch = new Batch("chunk_", CHUNK_COLUMNS);
export const labelledChunkBatch = new Batch("chunk_", { ...CHUNK_COLUMNS, ...LABEL_COLUMNS });
export const valueBatch = new Batch("value_", VALUE_COLUMNS);

/**
 * Each column and table that a statement names costs time, even with no rows. `labelled` adds the labels of long
 * journals to `plain`, and `full` adds large values, waits, commands, the removal of drafts and the rare columns to that.
 */
export type Variant = "plain" | "labelled" | "full";

export function executionBatchOf(variant: Variant, hasStartLabels: boolean): Batch<typeof EXECUTION_COLUMNS> {
  return new Batch("execution_", {
    ...EXECUTION_COLUMNS,
    ...(variant === "full" && RARE_COLUMNS),
    ...(hasStartLabels && START_LABEL_COLUMNS),
  });
}

/**
 * The fence is the condition of the upsert: a row is written only under its current epoch, and chunks and values only
 * beside their row. Sending the statement twice changes nothing. An upsert always goes through the primary key, where
 * an UPDATE prepared while the table was small would go on scanning it. Only a first append may make the row, or a late
 * one would bring a deleted execution back.
 */
export function commitStatement(variant: Variant, hasStartLabels: boolean): SQL {
  const executionRows = executionBatchOf(variant, hasStartLabels).rows();
  const isFull = variant === "full";
  const labels = sql.raw(variant === "plain" ? "" : `, ${Object.keys(LABEL_COLUMNS).join(", ")}`);
  const rarer = sql`, stored_values as (
    insert into ${journalValues} (execution_id, tenant, digest, value)
    select id, tenant, digest, value from ${valueBatch.rows()} as batch where id in (select id from accepted)
    on conflict do nothing
  ), changed_waits as (
    select * from ${waitBatch.rows()} as batch where id in (select id from accepted)
  ), begun_waits as (
    insert into ${waits} (execution_id, run, tenant, workflow_id, kind, lineage, since, expires_at, event_key, question,
      labels)
    select id, run, tenant, workflow_id, kind, lineage, to_timestamp(since), to_timestamp(expires_at), event_key, question,
      labels
    from changed_waits where kind is not null
    on conflict (execution_id, run) do update
    set kind = excluded.kind, since = excluded.since, expires_at = excluded.expires_at,
      event_key = excluded.event_key, question = excluded.question, labels = excluded.labels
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
  const extras = [...(isFull ? Object.keys(RARE_COLUMNS) : []), ...(hasStartLabels ? ["labels"] : [])];
  const rareColumns = sql.raw(extras.map((column) => `, ${column}`).join(""));
  const startLabels = sql`, indexed_labels as (
    insert into ${executionLabels} (execution_id, digest)
    select id, unnest(label_digests) from ${executionRows} as batch where id in (select id from accepted)
    on conflict do nothing
  )`;
  return sql`with accepted as (
    insert into ${executions} as stored (id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, started_at, finished_at, wake_at, idempotency_key, conversation_id, ancestors, parent_run${rareColumns}
      ${isFull ? sql`, queued_at` : sql``})
    select id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, to_timestamp(started_at), to_timestamp(finished_at), to_timestamp(wake_at), idempotency_key,
      conversation_id, ancestors, parent_run${rareColumns}${isFull ? queuedAt : sql``}
    from ${executionRows} as batch
    where revision is not null
      and revision = (select w.revision from ${workflows} as w where w.tenant = batch.tenant and w.id = batch.workflow_id)
      or (select e.epoch = batch.epoch from ${executions} as e where e.tenant = batch.tenant and e.id = batch.id)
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
  )${isFull ? rarer : sql``}${hasStartLabels ? startLabels : sql``}
  select string_agg(id::text, ',') from accepted`;
}

/**
 * The same for the commonest commit of a run that has the server to itself: one chunk, while it runs on. Such a run
 * waits for a commit before each call, and this one takes a fifth less time.
 */
export const GO_ON = sql`with accepted as (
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
