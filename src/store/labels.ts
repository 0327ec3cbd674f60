import type { SQL } from "drizzle-orm";
import { sql } from "./drizzle.js";
import { digestOf } from "./ids.js";
import { executionLabels, executions } from "./tables/executions.js";

/** The host's own names for an execution. Never empty: one without labels has undefined. */
export type Labels = Readonly<Record<string, string>>;

/** A filter's labels are compared by how far back their newest executions, so many of them, reach. */
const SAMPLE_SIZE = 200;

/** What the indexes hold in place of the labels, which may be any text. */
export function labelDigests(tenant: string, labels: Labels): string[] {
  return Object.entries(labels).map((label) => digestOf(JSON.stringify([tenant, ...label])));
}

/** The same as the text of a PostgreSQL array. */
export function labelArray(tenant: string, labels: Labels): string {
  return `{${labelDigests(tenant, labels).join()}}`;
}

export function hasLabels(labels: Labels | undefined, wanted: Labels): boolean {
  return Object.entries(wanted).every(([key, value]) => labels?.[key] === value);
}

/** Whether the execution has the label with this digest. PostgreSQL may begin with it, or only test it. */
export function hasLabel(digest: SQL): SQL {
  return sql`exists (select from ${executionLabels} as label
    where label.digest = ${digest} and label.execution_id = ${executions.id})`;
}

/** Follows from `hasLabel`, and spares a search by another index all that came after the label's last use. */
export function isNoNewerThanLabel(digest: string): SQL {
  return sql`${executions.id} <= (select execution_id from ${executionLabels} where digest = (select ${digest}::text)
    order by execution_id desc limit 1)`;
}

/** Whether it has all labels of an array that the planner can't see into. The search begins with the rarest. */
export function hasAllLabels(digests: SQL): SQL {
  const rarest = sql`(select candidate from unnest(${digests}) as candidate order by (
    select execution_id from ${executionLabels} where digest = candidate
    order by execution_id desc offset ${sql.raw(String(SAMPLE_SIZE))} limit 1
  ) nulls first limit 1)`;
  const own = sql`array(select digest from ${executionLabels} where execution_id = ${executions.id})`;
  return sql`${hasLabel(rarest)} and coalesce(${own} @> ${digests}, false)`;
}
