import type { SQL } from "drizzle-orm";
import type { ExecutionMode } from "../engine/records.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { conversations } from "./tables/conversations.js";
import { executions } from "./tables/executions.js";

export interface ConversationRef {
  tenant: string;
  workflowId: string;
  mode: ExecutionMode;
  id: string;
}

export type ConversationRow = typeof conversations.$inferSelect;

function named({ tenant, workflowId, mode, id }: ConversationRef): SQL | undefined {
  const table = conversations;
  return and(eq(table.workflowId, workflowId), eq(table.mode, mode), eq(table.id, id), eq(table.tenant, tenant));
}

export class ConversationStore {
  constructor(private readonly database: Database) {}

  async find(ref: ConversationRef): Promise<ConversationRow | undefined> {
    const [row] = await this.database.orm.select().from(conversations).where(named(ref));
    return row;
  }

  async findOrCreate(ref: ConversationRef): Promise<ConversationRow> {
    const found = await this.find(ref);
    if (found) return found;
    const values = { ...ref, turn: 0, variables: "{}", updatedAt: new Date() };
    const [created] = await this.database.orm.insert(conversations).values(values).onConflictDoNothing().returning();
    return created ?? this.findOrCreate(ref);
  }

  /** Gives the turn to the oldest queued execution, or to none. Undefined if someone else moved it on first. */
  async passTurn(row: ConversationRow, variables: string | undefined): Promise<ConversationRow | undefined> {
    const oldest = sql`(
      select queued.id from ${executions} as queued
      where queued.gate = 'TURN' and queued.status = 'QUEUED' and queued.workflow_id = ${row.workflowId}::uuid
        and queued.conversation_id = ${row.id}::text and queued.mode = ${row.mode}::text
      order by queued.queued_at, queued.id limit 1
    )`;
    const [passed] = await this.database.orm
      .update(conversations)
      .set({ current: oldest, turn: row.turn + 1, variables, updatedAt: new Date() })
      .where(and(named(row), eq(conversations.turn, row.turn)))
      .returning();
    return passed;
  }
}
