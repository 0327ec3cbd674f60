import type { SQL } from "drizzle-orm";
import type { Database, PreparedStatement } from "../database.js";
import { sql } from "../drizzle.js";
import { executions, journal, journalValues, workflows } from "../tables.js";
import type { EncodedAppend } from "./append.js";

// Each column of a batch travels as one text, its cells joined by a control character. JSON text never holds one,
// so neither side has anything to escape. An empty cell is null.
const SEPARATOR = "\x1f";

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
};
const CHUNK_COLUMNS = { id: "uuid", tenant: "text", last_seq: "int", position: "int", tags: "text[]", records: "text" };
const VALUE_COLUMNS = { id: "uuid", tenant: "text", digest: "text", value: "text" };

type Cells<Columns> = Record<keyof Columns, string | number | null | undefined>;

/** Rows on their way into the statement, column by column. */
class Batch<Columns extends Record<string, string>> {
  private readonly names: string[];

  constructor(
    private readonly name: string,
    private readonly columns: Columns,
  ) {
    this.names = Object.keys(columns);
  }

  /** A subquery that gives the rows back. */
  rows(): SQL {
    const split = this.names.map(
      (column) =>
        sql`unnest(string_to_array(${sql.placeholder(this.name + column)}::text, chr(31), '')) as ${sql.identifier(column)}`,
    );
    const cast = this.names.map((column) => sql`${sql.identifier(column)}::${sql.raw(String(this.columns[column]))}`);
    return sql`(select ${sql.join(cast, sql`, `)} from (select ${sql.join(split, sql`, `)}) as cells)`;
  }

  bind(rows: Cells<Columns>[], parameters: Record<string, string>): void {
    for (const column of this.names) parameters[this.name + column] = rows.map((row) => row[column]).join(SEPARATOR);
  }
}

const executionBatch = new Batch("execution_", EXECUTION_COLUMNS);
const chunkBatch = new Batch("chunk_", CHUNK_COLUMNS);
const valueBatch = new Batch("value_", VALUE_COLUMNS);

/**
 * The fence is the condition of the upsert: a row is written only under its current epoch, and chunks and values only
 * beside their row. Sending the statement twice changes nothing. An upsert always goes through the primary key, where
 * an UPDATE prepared while the table was small would go on scanning it.
 */
function commitStatement(withValues: boolean): SQL {
  const values = sql`, stored_values as (
    insert into ${journalValues} (execution_id, tenant, digest, value)
    select id, tenant, digest, value from ${valueBatch.rows()} as batch where id in (select id from accepted)
    on conflict do nothing
  )`;
  return sql`with accepted as (
    insert into ${executions} as stored (id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, started_at, finished_at, wake_at, idempotency_key)
    select id, tenant, workflow_id, version, mode, status, epoch, position, last_seq,
      owner, to_timestamp(started_at), to_timestamp(finished_at), to_timestamp(wake_at), idempotency_key
    from ${executionBatch.rows()} as batch
    where revision is null
      or revision = (select w.revision from ${workflows} as w where w.tenant = batch.tenant and w.id = batch.workflow_id)
      or (select true from ${executions} as e where e.tenant = batch.tenant and e.id = batch.id)
    on conflict (tenant, id) do update
    set status = excluded.status, position = excluded.position, last_seq = excluded.last_seq, owner = excluded.owner,
      finished_at = excluded.finished_at, wake_at = excluded.wake_at
    where stored.epoch = excluded.epoch and stored.position <= excluded.position
    returning id
  ), stored_chunks as (
    insert into ${journal} (execution_id, tenant, last_seq, position, tags, records)
    select id, tenant, last_seq, position, tags, records from ${chunkBatch.rows()} as batch
    where id in (select id from accepted)
    on conflict do nothing
  )${withValues ? values : sql``}
  select string_agg(id::text, ',') from accepted`;
}

function given(name: string, type: string): SQL {
  return sql`${sql.placeholder(name)}::text::${sql.raw(type)}`;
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
  insert into ${journal} (execution_id, tenant, last_seq, position, tags, records)
  select id, tenant, last_seq, position, nullif(${given("tags", "text")}, '')::text[], ${given("records", "text")}
  from accepted
  returning ''::text`;

function toArrayText(items: string[] | undefined): string | undefined {
  return items && `{${items.join()}}`;
}

function toSeconds(ms: number | null | undefined): number | undefined {
  return ms === null || ms === undefined ? undefined : ms / 1000;
}

/** Commits the appends of many executions in one statement. */
export class CommitStatement {
  private readonly goOn: PreparedStatement;
  private readonly plain: PreparedStatement;
  private readonly withValues: PreparedStatement;

  constructor(
    database: Database,
    private readonly instance: string,
  ) {
    this.goOn = database.prepare(GO_ON);
    this.plain = database.prepare(commitStatement(false));
    this.withValues = database.prepare(commitStatement(true));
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
    if (!chunk || !isOfKind) return false;
    const rows = await this.goOn({
      tenant: execution.tenant,
      id: execution.id,
      epoch: String(epoch),
      from: String(from.position),
      position: String(chunk.position),
      seq: String(chunk.seq),
      tags: toArrayText(chunk.tags) ?? "",
      records: chunk.text,
    });
    return rows.length > 0;
  }

  private async sendAll(batch: readonly EncodedAppend[]): Promise<Set<string>> {
    const executionRows: Cells<typeof EXECUTION_COLUMNS>[] = [];
    const chunkRows: Cells<typeof CHUNK_COLUMNS>[] = [];
    const valueRows: Cells<typeof VALUE_COLUMNS>[] = [];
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
      });
      for (const { seq, position, tags, text } of chunks) {
        chunkRows.push({ id, tenant, last_seq: seq, position, tags: toArrayText(tags), records: text });
      }
      for (const { digest, text } of values) valueRows.push({ id, tenant, digest, value: text });
    }

    const parameters: Record<string, string> = {};
    executionBatch.bind(executionRows, parameters);
    chunkBatch.bind(chunkRows, parameters);
    if (valueRows.length > 0) valueBatch.bind(valueRows, parameters);
    const [row] = await (valueRows.length > 0 ? this.withValues : this.plain)(parameters);
    return new Set(row?.[0]?.split(","));
  }
}
