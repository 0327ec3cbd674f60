import { given } from "./batching.js";
import type { Database, PreparedStatement } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { rateLimits, rateSlots } from "./tables/rate-limits.js";
import { unwindTurns } from "./unwind-turns.js";

export interface Reservation {
  tenant: string;
  /** A digest. */
  name: string;
  calls: number;
  periodMs: number;
  /** How many turns are wanted; at most `calls`. */
  count: number;
  now: number;
}

export interface UnusedTurns extends Pick<Reservation, "tenant" | "name" | "periodMs"> {
  turns: number[];
}

/** The lock on the limit's row makes all processes take their turns one after another. */
const RESERVE = sql`
  with counted as (
    insert into ${rateLimits} as stored (tenant, name, turns)
    values (${given("tenant", "text")}, ${given("name", "text")}, ${given("count", "bigint")})
    on conflict (tenant, name) do update set turns = stored.turns + excluded.turns
    returning tenant, name, turns
  )
  insert into ${rateSlots} as stored (tenant, name, slot, taken_at)
  select tenant, name, (turns - back) % ${given("calls", "int")}, ${given("now", "float8")}
  from counted, generate_series(1, ${given("count", "int")}) as back
  on conflict (tenant, name, slot) do update
  set taken_at = greatest(stored.taken_at + ${given("periodMs", "float8")}, excluded.taken_at)
  returning taken_at::text`;

export class RateLimitStore {
  private readonly statement: PreparedStatement;

  constructor(private readonly database: Database) {
    this.statement = database.prepare(RESERVE);
  }

  giveBack({ tenant, name, periodMs, turns }: UnusedTurns): Promise<void> {
    const ofLimit = and(eq(rateSlots.tenant, tenant), eq(rateSlots.name, name));
    return this.database.orm.transaction(async (transaction) => {
      await transaction
        .select()
        .from(rateLimits)
        .where(and(eq(rateLimits.tenant, tenant), eq(rateLimits.name, name)))
        .for("update");
      const slots = await transaction.select().from(rateSlots).where(ofLimit);
      const times = unwindTurns(
        slots.map(({ takenAt }) => takenAt),
        turns,
        periodMs,
      );
      const changed = slots.flatMap(({ slot, takenAt }, index) =>
        times[index] === takenAt ? [] : [{ n: slot, t: times[index] }],
      );
      await transaction
        .update(rateSlots)
        .set({ takenAt: sql`changed.t` })
        .from(sql`json_to_recordset(${JSON.stringify(changed)}::text::json) as changed(n int, t float8)`)
        .where(and(ofLimit, sql`slot = changed.n`));
    });
  }

  /** The times from which the calls may start, earliest first. */
  async reserve(reservation: Reservation): Promise<number[]> {
    const values = Object.fromEntries(Object.entries(reservation).map(([name, value]) => [name, String(value)]));
    return (await this.statement(values)).map(([time]) => Number(time)).sort((a, b) => a - b);
  }
}
