import { batched, groupRows } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, inArray, lte, min, sql } from "./drizzle.js";
import type { Ref } from "./ids.js";
import { schedules } from "./tables/triggers.js";
import { workflows } from "./tables/workflows.js";

export type ScheduleRow = typeof schedules.$inferSelect;
export type NewSchedule = Pick<ScheduleRow, "cron" | "timezone" | "nextAt">;

/** A schedule with its workflow, both as of one moment. */
export interface DueSchedule {
  schedule: ScheduleRow;
  workflow: typeof workflows.$inferSelect;
}

/** One whose timing stays keeps its next tick, so that publishing loses none that is due. */
export async function replaceSchedules(transaction: Database["orm"], ref: Ref, wanted: NewSchedule[]): Promise<void> {
  const { tenant, id: workflowId } = ref;
  const isLeftOver = and(eq(schedules.workflowId, workflowId), sql`slot >= ${wanted.length}::int`);
  await transaction.delete(schedules).where(isLeftOver);
  if (wanted.length === 0) return;
  const isUnchanged = sql`(${schedules.cron}, ${schedules.timezone}) = (excluded.cron, excluded.timezone)`;
  await transaction
    .insert(schedules)
    .values(wanted.map((schedule, slot) => ({ ...schedule, tenant, workflowId, slot })))
    .onConflictDoUpdate({
      target: [schedules.workflowId, schedules.slot],
      set: {
        cron: sql`excluded.cron`,
        timezone: sql`excluded.timezone`,
        nextAt: sql`case when ${isUnchanged} then ${schedules.nextAt} else excluded.next_at end`,
      },
    });
}

export class ScheduleStore {
  /** In the order of the document. */
  readonly listOf: (workflow: Ref) => Promise<ScheduleRow[]>;

  constructor(private readonly database: Database) {
    this.listOf = batched(async (refs) => {
      const ids = refs.map(({ id }) => id);
      const rows = await database.orm
        .select()
        .from(schedules)
        .where(inArray(schedules.workflowId, ids))
        .orderBy(schedules.slot);
      const groups = groupRows(ids, rows, (row) => ids.indexOf(row.workflowId));
      return refs.map(({ tenant, id }) => groups[ids.indexOf(id)]?.filter((row) => row.tenant === tenant) ?? []);
    });
  }

  /** Of all tenants, the longest overdue first. */
  listDue(now: number, limit: number): Promise<DueSchedule[]> {
    return this.database.orm
      .select({ schedule: schedules, workflow: workflows })
      .from(schedules)
      .innerJoin(workflows, and(eq(workflows.tenant, schedules.tenant), eq(workflows.id, schedules.workflowId)))
      .where(lte(schedules.nextAt, new Date(now)))
      .orderBy(schedules.nextAt)
      .limit(limit);
  }

  /** Infinity if there is none. */
  async nextTime(): Promise<number> {
    const [row] = await this.database.orm.select({ at: min(schedules.nextAt) }).from(schedules);
    return row?.at?.getTime() ?? Infinity;
  }

  /** Moves on from the tick that was read, unless another instance or a new version has. A run is noted either way. */
  async advance(seen: ScheduleRow, nextAt: Date | null, executionId: string | undefined): Promise<void> {
    const isAsSeen = and(
      eq(schedules.nextAt, seen.nextAt as Date),
      eq(schedules.cron, seen.cron),
      eq(schedules.timezone, seen.timezone),
    );
    await this.database.orm
      .update(schedules)
      .set({
        nextAt: sql`case when ${isAsSeen} then ${nextAt?.toISOString() ?? null}::text::timestamptz else next_at end`,
        lastExecutionId: sql`greatest(last_execution_id, ${executionId ?? null}::text::uuid)`,
      })
      .where(and(eq(schedules.workflowId, seen.workflowId), eq(schedules.slot, seen.slot)));
  }
}
