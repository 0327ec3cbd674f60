import type { SQL } from "drizzle-orm";
import { batchedByRef } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq } from "./drizzle.js";
import { newId, type Ref } from "./ids.js";
import { type Fork, writeFork } from "./journal/fork.js";
import { debugSessions } from "./tables/debug-sessions.js";

export type DebugSessionRow = typeof debugSessions.$inferSelect;

function named({ tenant, id }: Ref): SQL | undefined {
  return and(eq(debugSessions.tenant, tenant), eq(debugSessions.id, id));
}

export class DebugSessionStore {
  readonly find: (ref: Ref) => Promise<DebugSessionRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(debugSessions, (where) => database.orm.select().from(debugSessions).where(where));
  }

  async create(tenant: string, executionId: string, breakpoints: string): Promise<DebugSessionRow> {
    const row = { id: newId(), tenant, executionId, breakpoints, createdAt: new Date() };
    await this.database.orm.insert(debugSessions).values(row);
    return row;
  }

  async setBreakpoints(ref: Ref, breakpoints: string): Promise<void> {
    await this.database.orm.update(debugSessions).set({ breakpoints }).where(named(ref));
  }

  /** Stores the fork and makes it the session's execution, both or neither. False if the session has another by now. */
  moveToFork(ref: Ref, fork: Fork): Promise<boolean> {
    return this.database.orm.transaction(async (transaction) => {
      const moved = await transaction
        .update(debugSessions)
        .set({ executionId: fork.id })
        .where(and(named(ref), eq(debugSessions.executionId, fork.original.id)))
        .returning({ id: debugSessions.id });
      if (moved.length > 0) await writeFork(transaction, fork);
      return moved.length > 0;
    });
  }
}
