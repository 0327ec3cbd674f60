import type { SQL } from "drizzle-orm";
import { sql } from "./drizzle.js";
import { conversations } from "./tables/conversations.js";
import { executions } from "./tables/executions.js";

/** Why an execution can't be deleted yet. */
export type Hold = "UNFINISHED" | "FOLLOW_UP" | "PARENT" | "CHILD" | "BASIS" | "PARENT_BASIS";

// The conditions are about a row of `executions` named `run`.

const IS_CURRENT_TURN = sql`run.conversation_id is not null and (
  select current = run.id from ${conversations}
  where workflow_id = run.workflow_id and mode = run.mode and id = run.conversation_id
)`;

/** A parent looks for its child, and for the outcome, until it has ended itself. */
const HAS_LIVE_ANCESTOR = sql`run.ancestors is not null and exists (
  select from ${executions} where tenant = run.tenant and id = any(run.ancestors) and finished_at is null
)`;

/** The end of a child reads how the outermost execution began. */
const HAS_LIVE_DESCENDANT = sql`exists (
  with recursive family(id, is_live) as (
    select run.id, false
    union all
    select child.* from family, lateral (
      select id, finished_at is null or wake_at is not null from ${executions}
      where ancestors is not null and ancestors[cardinality(ancestors)] = family.id offset 0
    ) as child
  )
  select from family where is_live
)`;

/** Whether an execution that `reads` builds on one of these, directly or through others. */
function isBuiltOn(ids: SQL, reads: SQL): SQL {
  return sql`exists (
    with recursive heirs(id, reads) as (
      select unnest(${ids}), false
      union all
      select heir.* from heirs, lateral (select id, ${reads} from ${executions} where basis_id = heirs.id offset 0) as heir
    )
    select from heirs where reads
  )`;
}

/** An ended partial run or session still shows its basis's results, and can step back. An ended retry has its own. */
const IS_BASIS = isBuiltOn(sql`array[run.id]`, sql`finished_at is null or mode <> 'PRODUCTION'`);

/** The retry of a parent goes on from the children of the run that it retries. */
const IS_CHILD_OF_BASIS = sql`run.ancestors is not null and ${isBuiltOn(sql`run.ancestors`, sql`finished_at is null`)}`;

function holdWith(isBasis: SQL): SQL {
  return sql`case
    when run.finished_at is null then 'UNFINISHED'
    when run.wake_at is not null or ${IS_CURRENT_TURN} then 'FOLLOW_UP'
    when ${HAS_LIVE_ANCESTOR} then 'PARENT'
    when ${HAS_LIVE_DESCENDANT} then 'CHILD'
    when ${isBasis} then 'BASIS'
    when ${IS_CHILD_OF_BASIS} then 'PARENT_BASIS'
  end`;
}

/** A `Hold`, or null for none. */
export const HOLD = holdWith(IS_BASIS);

/** The same where all the executions of its workflow go with it, and so all that build on it. */
export const HOLD_ON_WORKFLOW = holdWith(sql`false`);
