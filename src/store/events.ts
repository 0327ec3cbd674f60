import { batchedTexts, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, lt, not, sql } from "./drizzle.js";
import { events } from "./tables/waits.js";

export interface EventRef {
  tenant: string;
  /** A digest. */
  key: string;
}

const SELECT_PAYLOAD = sql`
  select query.i::text, payload from ${QUERIES} as query(i int, tenant text, key text),
  lateral (select payload from ${events} where tenant = query.tenant and key = query.key limit 1) as sent`;

export class EventStore {
  private readonly selectPayload: (ref: EventRef) => Promise<string[]>;

  constructor(private readonly database: Database) {
    this.selectPayload = batchedTexts(database, SELECT_PAYLOAD);
  }

  /** False if the key has its event already. */
  async add(ref: EventRef, payload: string): Promise<boolean> {
    const row = { ...ref, payload, sentAt: new Date(), delivered: false };
    const added = await this.database.orm
      .insert(events)
      .values(row)
      .onConflictDoNothing()
      .returning({ key: events.key });
    return added.length > 0;
  }

  async findPayload(ref: EventRef): Promise<string | undefined> {
    return (await this.selectPayload(ref))[0];
  }

  async markDelivered({ tenant, key }: EventRef): Promise<void> {
    const where = and(eq(events.tenant, tenant), eq(events.key, key), not(events.delivered));
    await this.database.orm.update(events).set({ delivered: true }).where(where);
  }

  /** Of all tenants. */
  listUndelivered(sentBefore?: number): Promise<EventRef[]> {
    const isOld = sentBefore === undefined ? undefined : lt(events.sentAt, new Date(sentBefore));
    return this.database.orm
      .select({ tenant: events.tenant, key: events.key })
      .from(events)
      .where(and(not(events.delivered), isOld));
  }
}
