import type { SQL } from "drizzle-orm";
import { END_STATUSES } from "../engine/records.js";
import { batchedByRef, given } from "./batching.js";
import type { Database, PreparedStatement } from "./database.js";
import { and, eq, inArray, isNotNull, sql } from "./drizzle.js";
import { toExecution } from "./execution-row.js";
import type { Execution } from "./executions.js";
import type { Ref } from "./ids.js";
import { executions, OWES_FOLLOW_UP, WANTS_WORKER } from "./tables/executions.js";

// An execution's `wake_at` says when it needs a worker or, if it has ended or is at a gate, when its follow-up is overdue.

/** So many due executions tell their workflows. Past that, a backlog may hide the others, and every workflow is asked. */
const SAMPLE_SIZE = 200;
const SAMPLE_LIMIT = sql.raw(String(SAMPLE_SIZE));

function sampleOf(isDue: SQL): SQL {
  return sql`
    select tenant, workflow_id from ${executions} where ${WANTS_WORKER} and ${isDue}
    order by wake_at limit ${SAMPLE_LIMIT}`;
}

/** For each workflow that has executions with a time to wake, the earliest. It skips through the index. */
function lanes(tenant?: string): SQL {
  const isOwn = tenant === undefined ? sql`true` : sql`tenant = ${tenant}`;
  // Beside an equal tenant, a comparison of rows would scan from the tenant's first entry at every step.
  const isNext =
    tenant === undefined
      ? sql`(tenant, workflow_id) > (lanes.tenant, lanes.workflow_id)`
      : sql`workflow_id > lanes.workflow_id`;
  const first = (after: SQL): SQL => sql`
    select tenant, workflow_id, wake_at from ${executions} where ${WANTS_WORKER} and ${isOwn} and ${after}
    order by tenant, workflow_id, wake_at limit 1`;
  return sql`recursive lanes as (
    (${first(sql`true`)})
    union all
    select next.* from lanes, lateral (${first(isNext)}) as next
  )`;
}

/** Selects and locks the ids of a tenant's due executions: the oldest of each workflow, then the second oldest… */
export function dueInTurn(tenant: string, now: number, limit: number): SQL {
  const isDue = sql`wake_at <= ${new Date(now).toISOString()}::timestamptz`;
  const isBacklog = sql`(select count(*) = ${SAMPLE_LIMIT} from sample)`;
  return sql`
    with ${lanes(tenant)}, sample as (${sampleOf(isDue)}),
    chosen as (
      select workflow_id, random() as lot from (
        select distinct workflow_id from sample where tenant = ${tenant} and not ${isBacklog}
        union all
        select workflow_id from lanes where ${isDue} and ${isBacklog}
      ) as wanting order by lot limit ${limit}
    )
    select due.id from chosen, lateral (
      select id, wake_at from ${executions}
      where ${WANTS_WORKER} and tenant = ${tenant} and workflow_id = chosen.workflow_id and ${isDue} and owner is null
      order by wake_at limit ${limit} for update skip locked
    ) as due
    order by row_number() over (partition by chosen.workflow_id order by due.wake_at), lot limit ${limit}`;
}

const NOW = sql`to_timestamp(${given("now", "float8")})`;

const SELECT_SAMPLE = sampleOf(sql`wake_at <= ${NOW}`);

const SELECT_TENANTS = sql`with ${lanes()} select distinct tenant from lanes where wake_at <= ${NOW}`;

const SELECT_NEXT = sql`select (extract(epoch from least(
  (select min(wake_at) from ${executions} where ${WANTS_WORKER} and wake_at > ${NOW}),
  (select min(wake_at) from ${executions} where ${OWES_FOLLOW_UP})
)) * 1000)::text`;

/** What is due, of all tenants. */
export class DueStore {
  /** Notes that all which follows an execution's queueing, or its end, is done. */
  readonly clearFollowUp: (execution: Execution) => Promise<unknown>;
  private readonly selectSample: PreparedStatement;
  private readonly selectTenants: PreparedStatement;
  private readonly selectNext: PreparedStatement;

  constructor(private readonly database: Database) {
    this.selectSample = database.prepare(SELECT_SAMPLE);
    this.selectTenants = database.prepare(SELECT_TENANTS);
    this.selectNext = database.prepare(SELECT_NEXT);
    const clearing = (condition: SQL | undefined): ((ref: Ref) => Promise<unknown>) =>
      batchedByRef(executions, (where) =>
        database.orm.update(executions).set({ wakeAt: null }).where(and(where, condition)).returning(),
      );
    // One that has passed its gate, or has ended, has something else due by now.
    const clearGated = clearing(and(eq(executions.status, "QUEUED"), isNotNull(executions.gate)));
    const clearEnded = clearing(inArray(executions.status, [...END_STATUSES]));
    this.clearFollowUp = (execution) => (execution.status === "QUEUED" ? clearGated : clearEnded)(execution);
  }

  /** Those with an execution that needs a worker. */
  async listTenants(now: number): Promise<string[]> {
    const parameters = { now: String(Math.floor(now) / 1000) };
    const sample = await this.selectSample(parameters);
    const rows = sample.length < SAMPLE_SIZE ? sample : await this.selectTenants(parameters);
    return [...new Set(rows.map(([tenant]) => tenant as string))];
  }

  /** The first timer after `now`, or the first follow-up. Infinity for none. */
  async nextTime(now: number): Promise<number> {
    const [row] = await this.selectNext({ now: String(Math.floor(now) / 1000) });
    return Number(row?.[0] ?? Infinity);
  }

  /** Gives overdue follow-ups, and puts them off until then, so that each is taken by one instance. */
  async takeFollowUps(now: number, until: number, limit: number): Promise<Execution[]> {
    const overdue = sql`
      select tenant, id from ${executions} where ${OWES_FOLLOW_UP} and wake_at <= ${new Date(now).toISOString()}::timestamptz
      order by wake_at limit ${limit} for update skip locked`;
    const rows = await this.database.orm
      .update(executions)
      .set({ wakeAt: new Date(until) })
      .where(sql`(${executions.tenant}, ${executions.id}) in (${overdue})`)
      .returning();
    return rows.map(toExecution);
  }
}
