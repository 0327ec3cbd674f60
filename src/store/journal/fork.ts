import type { Forked } from "../../engine/records.js";
import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import type { Execution } from "../executions.js";
import { executions } from "../tables/executions.js";
import { journal, journalValues } from "../tables/journal.js";
import { type Cursor, encodeChunk } from "./codec.js";
import { inline } from "./packed.js";

/** A new execution whose journal begins as another's does. */
export interface Fork {
  id: string;
  original: Execution;
  /** The end of what is copied. A chunk must end there. */
  upTo: Cursor;
  record: Forked;
  /** When the alarm takes it up, should nobody have claimed it by then. */
  wakeAt: number;
}

export async function writeFork(transaction: Database["orm"], fork: Fork): Promise<void> {
  const { id, original, upTo, record } = fork;
  const { tenant, workflowId, version, mode } = original;
  const end = { position: upTo.position + 1, lastSeq: upTo.seq };
  await transaction.insert(executions).values({
    id,
    tenant,
    workflowId,
    version,
    mode,
    status: "RUNNING",
    epoch: 0,
    ...end,
    startedAt: new Date(record.at),
    wakeAt: new Date(fork.wakeAt),
    basisId: original.id,
    basisKind: "STEP_BACK",
  });
  const isOriginals = sql`execution_id = ${original.id}::uuid and tenant = ${tenant}`;
  await transaction.execute(sql`
    insert into ${journal} (execution_id, tenant, last_seq, position, tags, records, rounds, span)
    select ${id}::uuid, tenant, last_seq, position, tags, records, rounds, span from ${journal}
    where ${isOriginals} and position <= ${upTo.position}::int`);
  await transaction.execute(sql`
    insert into ${journalValues} (execution_id, tenant, digest, value)
    select ${id}::uuid, tenant, digest, value from ${journalValues} where ${isOriginals}`);
  await transaction
    .insert(journal)
    .values({ executionId: id, tenant, ...end, records: encodeChunk(upTo, [record], inline) });
}
