import type { SQL } from "drizzle-orm";
import { batchedByRef } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, isNotNull, isNull, ne, or, sql } from "./drizzle.js";
import { dueInTurn } from "./due.js";
import { toExecution } from "./execution-row.js";
import type { Execution } from "./executions.js";
import type { Ref } from "./ids.js";
import { instances } from "./tables/cluster.js";
import { executions, type Gate } from "./tables/executions.js";

/** The right to write an execution's journal. A newer epoch ends it. */
export interface Claim {
  execution: Execution;
  epoch: number;
  /** What it still waits for, if it is QUEUED for more than a worker. */
  gate?: Gate;
  /** Whether it counts against its workflow's limit of runs. */
  hasSlot?: boolean;
  /** How many of its owners have died since its last event. */
  crashes?: number;
}

/** The live instance that runs an execution. */
export interface Holder {
  owner: string;
  epoch: number;
}

/** From this many crashes in a row, an execution goes on only on trial. */
export const SUSPECT_CRASHES = 2;

/** So many first-time suspects are tried together. After one more crash, each is tried alone. */
const TRIAL_GROUP = 32;

type Row = typeof executions.$inferSelect;

function toClaim(row: Row): Claim {
  return {
    execution: toExecution(row),
    epoch: row.epoch,
    gate: row.gate ?? undefined,
    hasSlot: row.slot !== null,
    crashes: row.crashedSeq === row.lastSeq ? (row.crashes ?? 0) : 0,
  };
}

function named({ tenant, id }: Ref): SQL | undefined {
  return and(eq(executions.tenant, tenant), eq(executions.id, id));
}

const NEXT_EPOCH = sql`${executions.epoch} + 1`;

/** Who owns which execution. Every change of owner raises the epoch, which fences the last one out. */
export class ClaimStore {
  private readonly claimRow: (ref: Ref) => Promise<Row | undefined>;
  private readonly claimQueuedRow: (ref: Ref) => Promise<Row | undefined>;
  private readonly findRow: (ref: Ref) => Promise<Row | undefined>;

  constructor(
    private readonly database: Database,
    private readonly instance: string,
    /** False where no other process can be using the database, so that any other owner is dead. */
    isShared: boolean,
  ) {
    const isFree = isShared ? or(isNull(executions.owner), eq(executions.owner, instance)) : undefined;
    this.claimRow = batchedByRef(executions, (where) => this.take(and(where, isNull(executions.finishedAt), isFree)));
    const isWaitingForWorker = and(eq(executions.status, "QUEUED"), isNull(executions.gate), isNull(executions.owner));
    this.claimQueuedRow = batchedByRef(executions, (where) => this.take(and(where, isWaitingForWorker)));
    this.findRow = batchedByRef(executions, (where) => database.orm.select().from(executions).where(where));
  }

  /** Takes an unfinished execution, unless another instance holds it. Undefined if it has ended or doesn't exist. */
  async claim(ref: Ref): Promise<Claim | Holder | undefined> {
    for (;;) {
      const claimed = await this.claimRow(ref);
      if (claimed) return toClaim(claimed);
      const row = await this.findRow(ref);
      if (row === undefined || row.finishedAt !== null) return undefined;
      if (row.owner !== null && row.owner !== this.instance) return { owner: row.owner, epoch: row.epoch };
    }
  }

  /** Takes a QUEUED execution that has passed its gates, unless another worker has. */
  async claimIfQueued(ref: Ref): Promise<Claim | undefined> {
    const claimed = await this.claimQueuedRow(ref);
    return claimed && toClaim(claimed);
  }

  /** Takes executions of a tenant that need a worker, from its workflows in turn. */
  async claimDue(tenant: string, now: number, limit: number): Promise<Claim[]> {
    const isPicked = sql`${executions.id} = any(array(${dueInTurn(tenant, now, limit)}))`;
    const rows = await this.take(and(eq(executions.tenant, tenant), isPicked));
    return rows.map(toClaim).sort((a, b) => (a.execution.id < b.execution.id ? -1 : 1));
  }

  /** Of all tenants: takes the next suspects to try together, those with the fewest crashes first. */
  async claimSuspects(limit: number): Promise<Claim[]> {
    const fewest = sql`(select min(crashes) from ${executions} where is_suspect)`;
    const size = sql`case when ${fewest} = ${SUSPECT_CRASHES} then ${Math.min(limit, TRIAL_GROUP)}::int else 1 end`;
    const picked = sql`select tenant, id from ${executions} where is_suspect and crashes = ${fewest}
      order by id limit ${size} for update skip locked`;
    return (await this.take(sql`(${executions.tenant}, ${executions.id}) in (${picked})`)).map(toClaim);
  }

  /** Whether the holder can still write the execution. If it has let go, this makes sure that it can't. */
  async isStillHeld(ref: Ref, { epoch }: Holder): Promise<boolean> {
    const { orm } = this.database;
    const isSame = and(named(ref), eq(executions.epoch, epoch), isNull(executions.finishedAt));
    await orm
      .update(executions)
      .set({ epoch: NEXT_EPOCH })
      .where(and(isSame, isNull(executions.owner)));
    return (await orm.select({ id: executions.id }).from(executions).where(isSame)).length > 0;
  }

  listOwn(): Promise<Ref[]> {
    const { tenant, id, owner } = executions;
    return this.database.orm.select({ tenant, id }).from(executions).where(eq(owner, this.instance));
  }

  /** Makes all that this instance still owns due for another. */
  async releaseOwn(now: number): Promise<void> {
    await this.database.orm
      .update(executions)
      .set({ owner: null, epoch: NEXT_EPOCH, wakeAt: new Date(now) })
      .where(eq(executions.owner, this.instance));
  }

  /** The same for the executions of dead instances, and counts that against each. Gives their number. */
  async releaseOrphans(now: number): Promise<number> {
    const { owner, crashes, crashedSeq, lastSeq } = executions;
    const count = sql`case when ${crashedSeq} = ${lastSeq} then ${crashes} + 1 else 1 end`;
    const isSuspect = sql`${count} >= ${SUSPECT_CRASHES}`;
    const released = await this.database.orm
      .update(executions)
      .set({
        owner: null,
        epoch: NEXT_EPOCH,
        crashes: count,
        crashedSeq: sql`${lastSeq}`,
        isSuspect: sql`nullif(${isSuspect}, false)`,
        wakeAt: sql`case when not ${isSuspect} then ${new Date(now).toISOString()}::timestamptz end`,
      })
      .where(and(isNotNull(owner), ne(owner, this.instance), sql`${owner} not in (select id from ${instances})`))
      .returning({ id: executions.id });
    return released.length;
  }

  private take(where: SQL | undefined): Promise<Row[]> {
    return this.database.orm
      .update(executions)
      .set({ owner: this.instance, wakeAt: null, isSuspect: null, epoch: NEXT_EPOCH })
      .where(where)
      .returning();
  }
}
