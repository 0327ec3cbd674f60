import { batchedByRef } from "./batching.js";
import type { Database } from "./database.js";
import { newId, type Ref } from "./ids.js";
import { debugSessions } from "./tables/debug-sessions.js";

export type DebugSessionRow = typeof debugSessions.$inferSelect;

export class DebugSessionStore {
  readonly find: (ref: Ref) => Promise<DebugSessionRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(debugSessions, (where) => database.orm.select().from(debugSessions).where(where));
  }

  async create(tenant: string, executionId: string): Promise<DebugSessionRow> {
    const row = { id: newId(), tenant, executionId, createdAt: new Date() };
    await this.database.orm.insert(debugSessions).values(row);
    return row;
  }
}
