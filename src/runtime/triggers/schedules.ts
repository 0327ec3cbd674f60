import { hasEnded } from "../../engine/records.js";
import { NodeError } from "../../errors/node-error.js";
import { isRefusal } from "../../errors/stepgraph-error.js";
import { nextTick } from "../../nodes/triggers/next-tick.js";
import type { ScheduleTrigger } from "../../nodes/triggers/schedule.js";
import { triggersOf } from "../../nodes/triggers/triggers.js";
import type { Execution } from "../../store/executions.js";
import type { Ref } from "../../store/ids.js";
import type { DueSchedule, ScheduleRow } from "../../store/schedules.js";
import type { Store } from "../../store/store.js";
import { Bell } from "../bell.js";
import { describeFault, type Log } from "../log.js";
import type { Starter } from "../services/starter.js";
import type { Versions } from "../services/versions.js";
import { WorkflowChanged } from "../services/workflows.js";
import { fillField, fillText } from "./trigger-fields.js";

const BATCH_SIZE = 200;

/** Looks this often in any case, for schedules that another instance published. */
const POLL_MS = 5000;
const RETRY_MS = 1000;

export type Schedule = ScheduleRow;

/**
 * Starts a run for each tick. Every instance does so, and none holds a lock: the tick is the run's idempotency key,
 * and the schedule moves on only after the start, so a crash between the two neither loses nor doubles it.
 */
export class Schedules {
  private watching: Promise<void> | undefined;
  private readonly bell = new Bell();
  private isClosed = false;

  constructor(
    private readonly store: Store,
    private readonly versions: Versions,
    private readonly starter: Starter,
    private readonly log: Log,
  ) {}

  /** Those of the published version. */
  listOf(workflow: Ref): Promise<Schedule[]> {
    return this.store.schedules.listOf(workflow);
  }

  start(): void {
    this.watching ??= this.watch();
  }

  /** Looks at the stored schedules again now. */
  nudge(): void {
    this.bell.ring();
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.nudge();
    await this.watching;
  }

  private async watch(): Promise<void> {
    while (!this.isClosed) {
      const delay = await this.fireDue().catch((error: unknown) => {
        if (!this.isClosed) this.log.warn(describeFault(error), "A schedule could not be served; trying again soon.");
        return RETRY_MS;
      });
      await this.bell.sleep(delay);
    }
  }

  /** Gives the time until the next look. */
  private async fireDue(): Promise<number> {
    const due = await this.store.schedules.listDue(Date.now(), BATCH_SIZE);
    const results = await Promise.allSettled(due.map((each) => this.fire(each)));
    for (const result of results) if (result.status === "rejected") throw result.reason;
    return Math.min(Math.max((await this.store.schedules.nextTime()) - Date.now(), 0), POLL_MS);
  }

  private async fire(due: DueSchedule): Promise<void> {
    const { schedule } = due;
    let run: Execution | undefined;
    try {
      run = await this.startRun(due);
    } catch (error) {
      // The tick stays due, unless the change took it away.
      if (error instanceof WorkflowChanged) return;
      if (!(error instanceof NodeError || isRefusal(error))) throw error;
      const fields = { workflowId: schedule.workflowId, code: error.code, problem: error.message };
      this.log.error(fields, "A schedule's run was refused.");
    }
    // A run stands for all ticks up to its start. That may be long ago, if a crash came right after it.
    const next = nextTick(schedule, Math.max(run?.startedAt ?? Date.now(), Number(schedule.nextAt)));
    await this.store.schedules.advance(schedule, next === undefined ? null : new Date(next), run?.id);
  }

  /** Undefined where the tick is skipped. */
  private async startRun({ schedule, workflow }: DueSchedule): Promise<Execution | undefined> {
    const { tenant, workflowId, slot, cron, timezone } = schedule;
    const { plan } = await this.versions.get({ tenant, workflowId, number: workflow.publishedVersion as number });
    const written: ScheduleTrigger | undefined = triggersOf(plan, "schedule")[slot];
    if (!written?.overlap && (await this.isLastRunGoing(schedule))) return undefined;

    const scheduledAt = (schedule.nextAt as Date).toISOString();
    const trigger = { type: "schedule", cron, timezone, scheduledAt };
    const { execution } = await this.starter.start({
      tenant,
      workflowId: workflow.id,
      revision: workflow.revision,
      mode: "PRODUCTION",
      input: fillField(written?.input ?? null, { trigger }),
      trigger,
      conversationId: fillText(written?.conversationId, { trigger }),
      idempotencyKey: `tick ${scheduledAt} of schedule ${slot}`,
    });
    return execution;
  }

  private async isLastRunGoing({ tenant, lastExecutionId: id }: Schedule): Promise<boolean> {
    const last = id === null ? undefined : await this.store.executions.find({ tenant, id });
    return last !== undefined && !hasEnded(last.status);
  }
}
