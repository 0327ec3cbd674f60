import type { SQL } from "drizzle-orm";
import type { ExecutionMode, ExecutionStatus } from "../engine/records.js";
import { batchedAlike, groupRows } from "./batching.js";
import type { Database } from "./database.js";
import { and, desc, eq, getTableColumns, inArray, lt, sql } from "./drizzle.js";
import { toExecution } from "./execution-row.js";
import type { Execution } from "./executions.js";
import { digestOf } from "./ids.js";
import { hasAllLabels, hasLabel, isNoNewerThanLabel, type Labels, labelArray, labelDigests } from "./labels.js";
import { executions, IS_IN_SIGHT } from "./tables/executions.js";
import { versions } from "./tables/workflows.js";

/** What a list belongs to. Lists that differ only in this share a statement. */
interface Owner {
  workflowId?: string;
  /** Only beside `workflowId`. */
  conversationId?: string;
  parentId?: string;
  retryOf?: string;
  labels?: Labels;
}

export interface ExecutionQuery extends Owner {
  tenant: string;
  limit: number;
  before?: string;
  status?: readonly ExecutionStatus[];
  mode?: ExecutionMode;
  /** Only beside `workflowId`. */
  version?: number;
  failedNodeId?: string;
  /** In milliseconds since 1970. The first is part of the range, the second is not. */
  startedAfter?: number;
  startedBefore?: number;
}

const OWNER_KEYS: (keyof Owner)[] = ["workflowId", "conversationId", "parentId", "retryOf", "labels"];

/** Each label that the planner weighs is a join, and planning many takes longer than the search. */
const MAX_PLANNED_LABELS = 3;

/** An id holds the time at which it was made, just before its execution began. This allows for delays and clocks. */
const ID_SLACK_MS = 60_000;

/** The lowest id that is made at a time, given in milliseconds since 1970. */
function firstIdAt(time: SQL | number): SQL {
  return sql`rpad(lpad(to_hex(greatest((${time})::bigint, 0)), 12, '0'), 32, '0')::uuid`;
}

/**
 * A range of times is also one of ids, which every index of a list ends with. `coalesce` hides the exact test from the
 * planner, which would take the two for independent, expect next to no rows, and sort the whole range.
 */
function timeConditions({ startedAfter, startedBefore }: ExecutionQuery): (SQL | undefined)[] {
  const bound = (operator: SQL, time: number, slack: number): SQL =>
    sql`${executions.id} ${operator} ${firstIdAt(time + slack)}
      and coalesce(${executions.startedAt} ${operator} to_timestamp(0) + ${`${time} ms`}::text::interval, false)`;
  return [
    startedAfter === undefined ? undefined : bound(sql`>=`, startedAfter, -ID_SLACK_MS),
    startedBefore === undefined ? undefined : bound(sql`<`, startedBefore, ID_SLACK_MS),
  ];
}

/** No index has the version, since every run would pay for it. But none of its runs is older than it is. */
function versionCondition(version: number, workflowId: SQL): SQL {
  const firstId = firstIdAt(sql`extract(epoch from ${versions.createdAt}) * 1000 - ${ID_SLACK_MS}::int`);
  const saved = sql`from ${versions} where ${versions.workflowId} = ${workflowId} and ${versions.number} = ${version}`;
  return sql`exists (select ${saved}) and ${executions.id} >= (select ${firstId} ${saved})
    and ${executions.version} = ${version}`;
}

/**
 * A lone list with another filter shows the planner its labels, so that it can begin with a rare status instead of a
 * common label. Any other hides them: the planner would look for a common label among the newest, however old it is.
 */
function labelCondition(queries: ExecutionQuery[]): SQL | undefined {
  const { tenant, labels, status, mode, failedNodeId, workflowId } = queries[0] as ExecutionQuery;
  if (labels === undefined) return undefined;
  if (queries.length > 1) {
    const areSingle = queries.every((query) => Object.keys(query.labels ?? {}).length === 1);
    return areSingle ? hasLabel(sql`wanted.labels[1]`) : hasAllLabels(sql`wanted.labels`);
  }
  const digests = labelDigests(tenant, labels);
  const isPlanned =
    (status ?? mode ?? failedNodeId ?? workflowId) !== undefined && digests.length <= MAX_PLANNED_LABELS;
  if (!isPlanned) return hasAllLabels(sql`${labelArray(tenant, labels)}::text::text[]`);
  return and(...digests.flatMap((digest) => [hasLabel(sql`${digest}`), isNoNewerThanLabel(digest)]));
}

function conditionsOf(query: ExecutionQuery, owner: (key: keyof Owner) => SQL): SQL | undefined {
  const { tenant, before, status, mode, version, failedNodeId } = query;
  const owned = (key: keyof Owner, start: SQL): SQL | undefined =>
    query[key] === undefined ? undefined : sql`${start} = ${owner(key)}`;
  return and(
    eq(executions.tenant, tenant),
    IS_IN_SIGHT,
    owned("workflowId", sql`${executions.workflowId}`),
    owned("conversationId", sql`${executions.conversationId}`),
    owned("parentId", sql`ancestors is not null and ancestors[cardinality(ancestors)]`),
    owned("retryOf", sql`basis_kind = 'RETRY' and basis_id`),
    before === undefined ? undefined : lt(executions.id, before),
    status && inArray(executions.status, [...new Set(status)]),
    mode && eq(executions.mode, mode),
    version === undefined ? undefined : versionCondition(version, owner("workflowId")),
    failedNodeId === undefined ? undefined : eq(executions.failedNode, digestOf(failedNodeId)),
    ...timeConditions(query),
  );
}

/** The queries differ only in their owners. All else is sent as values, by which PostgreSQL picks the index. */
async function selectAlike({ orm }: Database, queries: ExecutionQuery[]): Promise<Execution[][]> {
  const first = queries[0] as ExecutionQuery;
  const isAlone = queries.length === 1;
  const owner = (key: keyof Owner): SQL => (isAlone ? sql`${first[key]}` : sql`wanted.${sql.identifier(key)}`);
  const where = and(conditionsOf(first, owner), labelCondition(queries));
  const select = orm.select().from(executions).where(where).orderBy(desc(executions.id)).limit(first.limit);
  if (isAlone) return [(await select).map(toExecution)];

  const page = select.as("page");
  const columns = Object.keys(getTableColumns(executions)) as (keyof typeof page._.selectedFields)[];
  const row = Object.fromEntries(columns.map((name) => [name, page[name]])) as typeof page._.selectedFields;
  const wanted = JSON.stringify(
    queries.map(({ tenant, workflowId, conversationId, parentId, retryOf, labels }, i) => ({
      i,
      workflowId,
      conversationId,
      parentId,
      retryOf,
      labels: labels && labelDigests(tenant, labels),
    })),
  );
  // Under a limit that it can't read, the planner expects fewer lists, and so spends no 13 ms on JIT compilation.
  const rows = await orm
    .select({ index: sql<number>`wanted.i`, row })
    .from(
      sql`(select * from json_to_recordset(${wanted}::text::json)
        as given(i int, "workflowId" uuid, "conversationId" text, "parentId" uuid, "retryOf" uuid, labels text[])
        limit (select ${queries.length}::int)) as wanted`,
    )
    .crossJoinLateral(page)
    .orderBy(desc(page.id));
  return groupRows(queries, rows, ({ index }) => index).map((group) => group.map(({ row }) => toExecution(row)));
}

/** Lists executions, newest first. One field of a GraphQL query takes one statement, however many rows it is asked of. */
export function executionLister(database: Database): (query: ExecutionQuery) => Promise<Execution[]> {
  return batchedAlike<ExecutionQuery, Execution>(OWNER_KEYS, (queries) => selectAlike(database, queries));
}
