import type { Holder } from "./claims.js";
import type { Database } from "./database.js";
import { and, eq, isNotNull, isNull, lt } from "./drizzle.js";
import type { Ref } from "./ids.js";
import { commands } from "./tables/cluster.js";

export type CommandRow = typeof commands.$inferSelect;

/** The outcome that the commit of a command's records gives it. */
export const COMMITTED = "committed";

export class CommandStore {
  constructor(
    private readonly database: Database,
    private readonly instance: string,
  ) {}

  async put(id: string, execution: Ref, { owner, epoch }: Holder, body: string): Promise<void> {
    const row = { id, executionId: execution.id, tenant: execution.tenant, owner, epoch, body, sentAt: new Date() };
    await this.database.orm.insert(commands).values(row);
  }

  /** Those that wait for this instance, oldest first. */
  listOpen(): Promise<CommandRow[]> {
    const where = and(eq(commands.owner, this.instance), isNull(commands.outcome));
    return this.database.orm.select().from(commands).where(where).orderBy(commands.id);
  }

  /** For a command that wrote nothing. */
  async settle(id: string, outcome: string): Promise<void> {
    await this.database.orm
      .update(commands)
      .set({ outcome })
      .where(and(eq(commands.id, id), isNull(commands.outcome)));
  }

  /** Deletes a command that has an outcome, or with `evenIfOpen` any, and gives the outcome. */
  async collect(id: string, { evenIfOpen = false } = {}): Promise<string | undefined> {
    const [row] = await this.database.orm
      .delete(commands)
      .where(and(eq(commands.id, id), evenIfOpen ? undefined : isNotNull(commands.outcome)))
      .returning({ outcome: commands.outcome });
    return row?.outcome ?? undefined;
  }

  /** Those whose sender died. */
  async deleteSentBefore(time: number): Promise<void> {
    await this.database.orm.delete(commands).where(lt(commands.sentAt, new Date(time)));
  }
}
