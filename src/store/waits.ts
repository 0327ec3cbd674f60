import { batched, batchedAlike, batchedTexts, groupRows, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, getTableColumns, sql } from "./drizzle.js";
import type { Execution } from "./executions.js";
import { type Interaction, interactionIdOf } from "./interaction.js";
import { type Labels, labelArray } from "./labels.js";
import { waits } from "./tables/waits.js";

export interface QuestionQuery {
  tenant: string;
  limit: number;
  workflowId?: string;
  labels?: Labels;
  /** The last question of the page before. */
  after?: { askedAt: number; executionId: string; run: number };
}

/** An execution, and the outermost one above it, by which questions are indexed. */
interface Family {
  tenant: string;
  id: string;
  root: string;
}

const IS_QUESTION = sql`kind = 'question'`;
const IN_FAMILY = sql`${IS_QUESTION} and lineage[1] = query.root and query.id = any(lineage) and ${waits.tenant} = query.tenant`;

const SELECT_ANY = sql`
  select query.i::text, 'yes'::text from ${QUERIES} as query(i int, tenant text, id uuid, root uuid),
  lateral (select from ${waits} where ${IN_FAMILY} limit 1) as found`;

function familyOf({ tenant, id, parent }: Execution): Family {
  return { tenant, id, root: parent?.ancestors[0] ?? id };
}

function toInteraction(row: typeof waits.$inferSelect): Interaction {
  const { tenant, executionId, workflowId, run, since, expiresAt } = row;
  const shown = JSON.parse(row.question as string) as Pick<
    Interaction,
    "nodeId" | "iteration" | "prompt" | "answerSchema" | "answerers"
  >;
  const times = { askedAt: since.getTime(), expiresAt: expiresAt?.getTime() ?? null };
  return { id: interactionIdOf(executionId, run), tenant, executionId, workflowId, ...shown, ...times };
}

/** Reads what executions wait for. The commit statement writes it. */
export class WaitStore {
  /** Oldest first. Lists of one tick that differ only in their labels share a statement. */
  readonly listQuestions: (query: QuestionQuery) => Promise<Interaction[]>;
  private readonly selectAny: (family: Family) => Promise<string[]>;
  private readonly selectAll: (family: Family) => Promise<Interaction[]>;

  constructor(private readonly database: Database) {
    this.listQuestions = batchedAlike<QuestionQuery, Interaction>(["labels"], (queries) => this.selectAlike(queries));
    this.selectAny = batchedTexts(database, SELECT_ANY);
    this.selectAll = batched((families) => this.selectOfFamilies(families));
  }

  /** Whether it, or an execution below it, has an open question. */
  async hasQuestion(execution: Execution): Promise<boolean> {
    return (await this.selectAny(familyOf(execution))).length > 0;
  }

  async awaitsChild({ tenant, id }: Execution): Promise<boolean> {
    const where = and(eq(waits.executionId, id), eq(waits.tenant, tenant), sql`kind = 'child'`);
    return (await this.database.orm.select({ run: waits.run }).from(waits).where(where).limit(1)).length > 0;
  }

  /** Its open questions and those of the executions below it, oldest first. */
  questionsOf(execution: Execution): Promise<Interaction[]> {
    return this.selectAll(familyOf(execution));
  }

  /** The node runs that wait for an event, by the digest of its key. */
  listAwaiting(tenant: string, eventKey: string): Promise<{ executionId: string; run: number }[]> {
    const where = and(sql`kind = 'event'`, eq(waits.tenant, tenant), eq(waits.eventKey, eventKey));
    return this.database.orm.select({ executionId: waits.executionId, run: waits.run }).from(waits).where(where);
  }

  private async selectAlike(queries: QuestionQuery[]): Promise<Interaction[][]> {
    const { orm } = this.database;
    const { tenant, limit, workflowId, labels, after } = queries[0] as QuestionQuery;
    const arrays = queries.map((query) => query.labels && labelArray(tenant, query.labels));
    const isOneList = arrays.every((array) => array === arrays[0]);
    const where = and(
      IS_QUESTION,
      eq(waits.tenant, tenant),
      workflowId === undefined ? undefined : eq(waits.workflowId, workflowId),
      labels && sql`${waits.labels} @> ${isOneList ? arrays[0] : sql`wanted.digests`}::text::text[]`,
      after &&
        sql`(since, execution_id, run) > (${new Date(after.askedAt).toISOString()}::timestamptz, ${after.executionId}::uuid, ${after.run}::int)`,
    );
    const select = orm.select().from(waits).where(where);
    if (isOneList) {
      const list = (await select.orderBy(waits.since, waits.executionId, waits.run).limit(limit)).map(toInteraction);
      return queries.map(() => list);
    }

    // A limit of its own keeps the search apart, or the planner would go by age, hoping to fill the page early.
    const matching = select.limit(Number.MAX_SAFE_INTEGER).as("matching");
    const page = orm
      .select()
      .from(matching)
      .orderBy(matching.since, matching.executionId, matching.run)
      .limit(limit)
      .as("page");
    const columns = Object.keys(getTableColumns(waits)) as (keyof typeof page._.selectedFields)[];
    const wait = Object.fromEntries(columns.map((name) => [name, page[name]])) as typeof page._.selectedFields;
    const wanted = JSON.stringify(arrays.map((digests, i) => ({ i, digests })));
    const rows = await orm
      .select({ index: sql<number>`wanted.i`, wait })
      .from(sql`json_to_recordset(${wanted}::text::json) as wanted(i int, digests text)`)
      .crossJoinLateral(page)
      .orderBy(page.since, page.executionId, page.run);
    return groupRows(queries, rows, (row) => row.index).map((group) => group.map((row) => toInteraction(row.wait)));
  }

  private async selectOfFamilies(families: readonly Family[]): Promise<Interaction[][]> {
    const queries = JSON.stringify(families.map((family, i) => ({ ...family, i })));
    const rows = await this.database.orm
      .select({ index: sql<number>`query.i`, wait: getTableColumns(waits) })
      .from(waits)
      .innerJoin(
        sql`json_to_recordset(${queries}::text::json) as query(i int, tenant text, id uuid, root uuid)`,
        IN_FAMILY,
      )
      .orderBy(waits.since, waits.executionId, waits.run);
    return groupRows(families, rows, (row) => row.index).map((group) => group.map((row) => toInteraction(row.wait)));
  }
}
