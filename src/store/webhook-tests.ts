import type { SQL } from "drizzle-orm";
import { batchedByRef } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, lt, lte, not } from "./drizzle.js";
import { newId, type Ref } from "./ids.js";
import { webhookTests } from "./tables/triggers.js";
import { isToken, newToken } from "./tokens.js";

export type WebhookTestRow = typeof webhookTests.$inferSelect;
type Change = Partial<Pick<WebhookTestRow, "status" | "refusal" | "executionId" | "debugSessionId">>;

function isOpen(): SQL | undefined {
  return and(eq(webhookTests.status, "OPEN"), not(lte(webhookTests.expiresAt, new Date())));
}

export class WebhookTestStore {
  readonly find: (ref: Ref) => Promise<WebhookTestRow | undefined>;

  constructor(private readonly database: Database) {
    this.find = batchedByRef(webhookTests, (where) => database.orm.select().from(webhookTests).where(where));
  }

  async create(test: Pick<WebhookTestRow, "tenant" | "workflowId" | "mode" | "expiresAt">): Promise<WebhookTestRow> {
    const values = { ...test, id: newId(), token: newToken(), status: "OPEN" as const };
    const [row] = await this.database.orm.insert(webhookTests).values(values).returning();
    return row as WebhookTestRow;
  }

  async findOpen(token: string): Promise<WebhookTestRow | undefined> {
    if (!isToken(token)) return undefined;
    const where = and(eq(webhookTests.token, token), isOpen());
    return (await this.database.orm.select().from(webhookTests).where(where))[0];
  }

  /** False if it was not open. Of several callers, one gets true. */
  changeIfOpen(ref: Ref, change: Change): Promise<boolean> {
    return this.change(ref, change, isOpen());
  }

  async change({ tenant, id }: Ref, change: Change, condition?: SQL): Promise<boolean> {
    const where = and(eq(webhookTests.tenant, tenant), eq(webhookTests.id, id), condition);
    const rows = await this.database.orm.update(webhookTests).set(change).where(where).returning();
    return rows.length > 0;
  }

  /** Of all tenants. */
  async deleteExpiredBefore(time: Date): Promise<void> {
    await this.database.orm.delete(webhookTests).where(lt(webhookTests.expiresAt, time));
  }
}
