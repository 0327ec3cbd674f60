import { v7 } from "uuid";
import type { AuditAction, AuditOutcome } from "./audit-terms.js";
import type { Database } from "./database.js";
import { and, desc, eq, lt, not } from "./drizzle.js";
import { newId, type Ref } from "./ids.js";
import { auditEntries } from "./tables/audit.js";

export type AuditEntry = typeof auditEntries.$inferSelect;

export interface AuditQuery {
  action?: AuditAction;
  outcome?: AuditOutcome;
  actor?: string;
  target?: string;
  /** In milliseconds since 1970. */
  since?: number;
  until?: number;
}

const LAST_TIME = 2 ** 48 - 1;

function timeOf(id: string): Date {
  return new Date(Number.parseInt(id.slice(0, 8) + id.slice(9, 13), 16));
}

function firstIdAt(time: number): string {
  return v7({ msecs: Math.min(Math.max(time, 0), LAST_TIME), seq: 0, random: new Uint8Array(16) });
}

export class AuditStore {
  constructor(private readonly database: Database) {}

  /** Stores an entry whose outcome is not known yet. */
  async begin(entry: Omit<AuditEntry, "id" | "at" | "outcome" | "errorCode">): Promise<Ref> {
    const id = newId();
    await this.database.orm.insert(auditEntries).values({ ...entry, id, at: timeOf(id), outcome: "UNKNOWN" });
    return { tenant: entry.tenant, id };
  }

  async end(
    { tenant, id }: Ref,
    change: Partial<Pick<AuditEntry, "outcome" | "target" | "detail" | "errorCode">>,
  ): Promise<void> {
    await this.database.orm
      .update(auditEntries)
      .set(change)
      .where(and(eq(auditEntries.tenant, tenant), eq(auditEntries.id, id)));
  }

  /** Newest first. */
  list(tenant: string, query: AuditQuery, limit: number, before: string | undefined): Promise<AuditEntry[]> {
    const { since, until } = query;
    const matches = (["action", "outcome", "actor", "target"] as const).map((column) => {
      const wanted = query[column];
      return wanted === undefined ? undefined : eq(auditEntries[column], wanted);
    });
    const where = and(
      eq(auditEntries.tenant, tenant),
      ...matches,
      since === undefined ? undefined : not(lt(auditEntries.id, firstIdAt(since))),
      until === undefined ? undefined : lt(auditEntries.id, firstIdAt(until)),
      before === undefined ? undefined : lt(auditEntries.id, before),
    );
    return this.database.orm.select().from(auditEntries).where(where).orderBy(desc(auditEntries.id)).limit(limit);
  }
}
