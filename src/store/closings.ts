import { setTimeout as sleep } from "node:timers/promises";
import { StepgraphError } from "../errors/stepgraph-error.js";
import type { Database } from "./database.js";
import { and, eq, not, sql } from "./drizzle.js";
import type { Ref } from "./ids.js";
import { rowsOf } from "./rows.js";
import { workflows } from "./tables/workflows.js";

// A start takes no lock, so a deletion can't shut it out with one. It takes three steps instead:
//
// 1. It closes the workflow under a new revision. A start that read an older one is refused at its first commit.
// 2. It waits for the commits that are under way, which may still see the older revision.
// 3. It looks for what speaks against it and deletes, in a transaction that finds the workflow still closed.
//
// A start that finds the workflow closed reopens it, so a deletion that a crash cuts off blocks nothing.

const POLL_MS = 5;
const MAX_POLLS = 3000;

export interface Closing extends Ref {
  since: number;
}

/**
 * Undefined if there is no such workflow. With `keepsRevision`, one that is closed already keeps its revision, and the
 * starts that are under way aren't made to begin again.
 */
export async function closeWorkflow(
  { orm }: Database,
  { tenant, id }: Ref,
  to: "REUSE" | "ALL",
  keepsRevision = false,
): Promise<Closing | undefined> {
  const [row] = await orm
    .update(workflows)
    .set({
      revision: keepsRevision ? sql`revision + (closed_to is null)::int` : sql`revision + 1`,
      closedTo: to === "ALL" ? to : sql`coalesce(closed_to, 'REUSE')`,
      closedSince: sql`coalesce(closed_since, revision + 1)`,
    })
    .where(and(eq(workflows.tenant, tenant), eq(workflows.id, id), not(workflows.isDeleted)))
    .returning({ since: workflows.closedSince });
  return row && { tenant, id, since: row.since as number };
}

/** Whether no start has reopened it. If so, none can before the transaction ends. */
export async function lockIfClosed(transaction: Database["orm"], { tenant, id, since }: Closing): Promise<boolean> {
  const rows = await transaction
    .select({ id: workflows.id })
    .from(workflows)
    .where(and(eq(workflows.tenant, tenant), eq(workflows.id, id), eq(workflows.closedSince, since)))
    .for("no key update");
  return rows.length > 0;
}

/** A statement has its table's lock before it takes its snapshot. Watching the locks holds nobody up, as taking one would. */
export async function outwaitCommits({ orm }: Database): Promise<void> {
  const writers = async (): Promise<string[]> => {
    const locks = await rowsOf<{ holder: string }>(
      orm,
      sql`select virtualtransaction as holder from pg_locks
        where relation = 'stepgraph.executions'::regclass and mode = 'RowExclusiveLock'
          and database = (select oid from pg_database where datname = current_database())`,
    );
    return locks.map(({ holder }) => holder);
  };
  let awaited = await writers();
  for (let polls = 0; awaited.length > 0; polls++) {
    if (polls === MAX_POLLS) {
      throw new StepgraphError(
        "UNAVAILABLE",
        "A long transaction is writing executions. Nothing was deleted; try again.",
      );
    }
    await sleep(POLL_MS);
    const current = await writers();
    awaited = awaited.filter((holder) => current.includes(holder));
  }
}
