import type { EndStatus } from "../engine/records.js";
import type { Database } from "./database.js";
import { and, desc, eq, lt, sql } from "./drizzle.js";
import { EXECUTIONS_PER_BATCH } from "./remains.js";
import { executions } from "./tables/executions.js";
import { workflows } from "./tables/workflows.js";

export interface AgedQuery {
  tenant: string;
  status: EndStatus;
  /** In milliseconds since 1970. */
  endedBefore: number;
  /** The `next` of the page before. */
  before?: string;
}

export interface AgedPage {
  runs: { id: string; workflowId: string }[];
  /** Undefined on the last page. */
  next: string | undefined;
}

/** The lowest id that is made at that time. */
function firstIdAt(time: number): string {
  return Math.max(Math.floor(time), 0).toString(16).padStart(12, "0").padEnd(32, "0");
}

/** Finds the executions that have outlived their retention. */
export class AgedStore {
  constructor(private readonly database: Database) {}

  async listTenants(): Promise<string[]> {
    const rows = await this.database.orm.selectDistinct({ tenant: workflows.tenant }).from(workflows);
    return rows.map(({ tenant }) => tenant);
  }

  /**
   * Newest first, so that an execution comes before its basis. No index has the time of the end, since every run would
   * pay for it. But an id holds the time of the start, so younger runs are never read.
   */
  async list({ tenant, status, endedBefore, before = firstIdAt(endedBefore) }: AgedQuery): Promise<AgedPage> {
    const { id, workflowId, finishedAt } = executions;
    // No index holds the succeeded alone. Sorting them out afterwards keeps a page's cost bounded.
    const isIndexed = status === "SUCCEEDED" ? undefined : eq(executions.status, status);
    const rows = await this.database.orm
      .select({ id, workflowId, finishedAt, status: executions.status })
      .from(executions)
      .where(and(eq(executions.tenant, tenant), lt(id, sql`${before}::text::uuid`), isIndexed))
      .orderBy(desc(id))
      .limit(EXECUTIONS_PER_BATCH);
    return {
      runs: rows.filter((row) => row.status === status && (row.finishedAt?.getTime() ?? Infinity) < endedBefore),
      next: rows.length === EXECUTIONS_PER_BATCH ? rows.at(-1)?.id : undefined,
    };
  }
}
