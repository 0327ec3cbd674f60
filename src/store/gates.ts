import { given } from "./batching.js";
import type { Database, PreparedStatement } from "./database.js";
import { isDuplicateKey } from "./drivers/errors.js";
import { and, eq, sql } from "./drizzle.js";
import type { Ref } from "./ids.js";
import { executions } from "./tables/executions.js";

const MOST_AT_ONCE = 500;

const WORKFLOW = given("workflowId", "uuid");
const TENANT = given("tenant", "text");

/**
 * Gives the lowest free slots to the executions that have waited longest. A slot is unique among a workflow's
 * unfinished executions, so that two instances which do this at once can't exceed the limit, and neither holds a lock.
 */
const FILL_SLOTS = sql`
  with taken as (
    select slot from ${executions} where workflow_id = ${WORKFLOW} and slot is not null and finished_at is null
  ), waiting as (
    select id, row_number() over (order by queued_at, id) as place from (
      select id, queued_at from ${executions} where workflow_id = ${WORKFLOW} and gate = 'LIMIT' and status = 'QUEUED'
      order by queued_at, id
      limit least(greatest(${given("limit", "int")} - (select count(*) from taken), 0), ${sql.raw(String(MOST_AT_ONCE))})
    ) as oldest
  ), free as (
    select number, row_number() over (order by number) as place
    from generate_series(1, (select count(*) from taken) + (select count(*) from waiting)) as number
    where number not in (select slot from taken)
  ), opened as (
    update ${executions} as stored
    set gate = null, wake_at = to_timestamp(${given("now", "float8")}),
      slot = (select number from free join waiting using (place) where waiting.id = stored.id)
    where tenant = ${TENANT} and id = any(array(select id from waiting)) and gate = 'LIMIT' and status = 'QUEUED'
    returning id
  )
  select (select count(*) from waiting)::text, (select count(*) from opened)::text`;

/** Lets QUEUED executions through their gates, after which they wait only for a worker. */
export class GateStore {
  private readonly filling: PreparedStatement;

  constructor(private readonly database: Database) {
    this.filling = database.prepare(FILL_SLOTS);
  }

  /** For an execution whose turn it is in its conversation. If it is limited, it goes on to that gate. */
  async openTurn({ tenant, id }: Ref, isLimited: boolean, now: number): Promise<void> {
    const { gate, status } = executions;
    await this.database.orm
      .update(executions)
      .set(isLimited ? { gate: "LIMIT" } : { gate: null, wakeAt: new Date(now) })
      .where(and(eq(executions.tenant, tenant), eq(executions.id, id), eq(gate, "TURN"), eq(status, "QUEUED")));
  }

  /** Whether it let any of the workflow's executions through. */
  async fillSlots({ tenant, id: workflowId }: Ref, limit: number, now: number): Promise<boolean> {
    const parameters = { tenant, workflowId, limit: String(limit), now: String(Math.floor(now) / 1000) };
    let hasOpened = false;
    for (;;) {
      try {
        const [picked, opened] = ((await this.filling(parameters))[0] ?? []).map(Number);
        hasOpened ||= opened !== 0;
        // Those that another instance let through first may have taken other slots, and left these free.
        if (picked === opened && opened !== MOST_AT_ONCE) return hasOpened;
      } catch (error) {
        if (!isDuplicateKey(error)) throw error;
      }
    }
  }
}
