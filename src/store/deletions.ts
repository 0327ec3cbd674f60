import type { SQL } from "drizzle-orm";
import { closeWorkflow, lockIfClosed, outwaitCommits } from "./closings.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { HOLD, HOLD_ON_WORKFLOW, type Hold } from "./holds.js";
import type { Ref } from "./ids.js";
import { arrayOf, rowsOf } from "./rows.js";
import { replaceSchedules } from "./schedules.js";
import { debugSessions } from "./tables/debug-sessions.js";
import { deletedExecutions, executionLabels, executions } from "./tables/executions.js";
import { telegramMarks } from "./tables/telegram.js";
import { webhookTests } from "./tables/triggers.js";
import { workflows } from "./tables/workflows.js";
import { newToken } from "./tokens.js";

type Orm = Database["orm"];

export interface Verdict {
  id: string;
  hold: Hold | null;
}

/** A start came between, and nothing was deleted. */
export const OVERTAKEN = "OVERTAKEN";

/** The planner overrates the recursive queries, and would spend far longer compiling them than they take. */
async function selectVerdicts(transaction: Orm, statement: SQL): Promise<Verdict[]> {
  await transaction.execute(sql`set local jit = off`);
  return rowsOf(transaction, statement);
}

function judge(transaction: Orm, tenant: string, ids: string[]): Promise<Verdict[]> {
  return selectVerdicts(
    transaction,
    sql`select id::text, ${HOLD} as hold from ${executions} as run where tenant = ${tenant} and id = any(${arrayOf(ids, "uuid")})`,
  );
}

function findHeld(transaction: Orm, workflow: Ref): Promise<Verdict[]> {
  return selectVerdicts(
    transaction,
    sql`select id::text, hold from (
      select id, ${HOLD_ON_WORKFLOW} as hold from ${executions} as run
      where tenant = ${workflow.tenant} and workflow_id = ${workflow.id}::uuid offset 0
    ) as judged where hold is not null limit 1`,
  );
}

function freeOf(verdicts: Verdict[]): string[] {
  return verdicts.filter(({ hold }) => hold === null).map(({ id }) => id);
}

/** Stepping back stores its fork under the lock of the session's row, and under no revision. */
async function lockSessions(transaction: Orm, tenant: string, which: SQL): Promise<void> {
  await transaction.execute(sql`
    select from ${debugSessions} where tenant = ${tenant} and execution_id in (
      select id from ${executions} where tenant = ${tenant} and mode = 'DEBUG' and ${which}
    ) for update`);
}

/** After this, no commit that an earlier owner of these executions still has in hand is under way, or can be taken. */
export async function fenceOut(database: Database, tenant: string, ids: string[]): Promise<void> {
  await database.orm.execute(
    sql`update ${executions} set epoch = epoch + 1 where tenant = ${tenant} and id = any(${arrayOf(ids, "uuid")})`,
  );
  await outwaitCommits(database);
}

/** Takes executions out of sight, with all that is small. Their journals are noted for `Remains`. */
export async function dropExecutions(transaction: Orm, tenant: string, ids: string[]): Promise<void> {
  if (ids.length === 0) return;
  await transaction.execute(sql`
    with gone as (
      delete from ${executions} where tenant = ${tenant} and id = any(${arrayOf(ids, "uuid")}) returning id, mode, conversation_id
    ), labels as (
      delete from ${executionLabels} where execution_id in (select id from gone)
    ), sessions as (
      delete from ${debugSessions} where tenant = ${tenant} and execution_id in (select id from gone where mode = 'DEBUG')
    ), tests as (
      delete from ${webhookTests}
      where tenant = ${tenant} and execution_id in (select id from gone where mode <> 'PRODUCTION')
    ), marks as (
      delete from ${telegramMarks}
      where exists (select from gone where conversation_id is not null) and tenant = ${tenant} and expires_at is null
        and left(split_part(name, ' ', 2), 36) in (select id::text from gone)
    )
    insert into ${deletedExecutions} (id) select id from gone on conflict do nothing`);
}

/** Decides on deletions, safely against starts. `closings.ts` says how. */
export class DeletionStore {
  constructor(private readonly database: Database) {}

  /**
   * Deletes those of a workflow's executions that nothing holds, and says of each that was stored what did. `areOld`
   * tells that they ended so long ago that no first commit of theirs can be sent again.
   */
  async deleteExecutions(workflow: Ref, ids: string[], areOld = false): Promise<Verdict[] | typeof OVERTAKEN> {
    const { orm } = this.database;
    const { tenant } = workflow;
    const first = await orm.transaction((transaction) => judge(transaction, tenant, ids));
    const free = freeOf(first);
    if (free.length === 0) return first;
    const closing = await closeWorkflow(this.database, workflow, "REUSE", areOld);
    if (closing === undefined) return [];
    const which = sql`id = any(${arrayOf(free, "uuid")})`;
    await fenceOut(this.database, tenant, free);
    return orm.transaction(async (transaction) => {
      if (!(await lockIfClosed(transaction, closing))) return OVERTAKEN;
      await lockSessions(transaction, tenant, which);
      const second = await judge(transaction, tenant, free);
      await dropExecutions(transaction, tenant, freeOf(second));
      return [...first.filter(({ hold }) => hold !== null), ...second];
    });
  }

  /** Takes a workflow out of sight, unless an execution holds it, which is then given. `Remains` removes the rest. */
  async deleteWorkflow(workflow: Ref): Promise<Verdict | typeof OVERTAKEN | undefined> {
    const { orm } = this.database;
    const { tenant, id } = workflow;
    const busy = await this.findBusy(orm, workflow);
    if (busy) return busy;
    const closing = await closeWorkflow(this.database, workflow, "ALL");
    if (closing === undefined) return undefined;
    await outwaitCommits(this.database);
    // Before the workflow is locked, since it reads every execution of it.
    const [held] = await orm.transaction((transaction) => findHeld(transaction, workflow));
    if (held) return held;
    return orm.transaction(async (transaction) => {
      if (!(await lockIfClosed(transaction, closing))) return OVERTAKEN;
      const isOwn = sql`workflow_id = ${id}::uuid`;
      await lockSessions(transaction, tenant, isOwn);
      const forked = await this.findBusy(transaction, workflow);
      if (forked) return forked;
      await transaction.execute(sql`
        delete from ${debugSessions} where tenant = ${tenant} and execution_id in (
          select id from ${executions} where tenant = ${tenant} and mode = 'DEBUG' and ${isOwn}
        )`);
      await transaction
        .delete(webhookTests)
        .where(and(eq(webhookTests.tenant, tenant), eq(webhookTests.workflowId, id)));
      await replaceSchedules(transaction, workflow, []);
      const unnamed = { key: null, webhookToken: newToken(), publishedVersion: null, listens: false };
      await transaction
        .update(workflows)
        .set({ ...unnamed, isDeleted: true, revision: sql`revision + 1` })
        .where(and(eq(workflows.tenant, tenant), eq(workflows.id, id)));
      return undefined;
    });
  }

  private async findBusy(orm: Orm, { tenant, id }: Ref): Promise<Verdict | undefined> {
    const [busy] = await rowsOf<Verdict>(
      orm,
      sql`select id::text, 'UNFINISHED' as hold from ${executions}
        where tenant = ${tenant} and workflow_id = ${id}::uuid and status in ('QUEUED', 'RUNNING', 'WAITING', 'PAUSED')
        limit 1`,
    );
    return busy;
  }
}
