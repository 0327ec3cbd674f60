import type { Database } from "./database.js";
import { sql } from "./drizzle.js";
import { isId, type Ref } from "./ids.js";
import { rowsOf } from "./rows.js";
import { executions } from "./tables/executions.js";

/** The chains of executions that take results from each other. */
export class BasisStore {
  constructor(private readonly database: Database) {}

  /** The id of the first that is not stored, of an execution, its basis, that one's basis and so on. */
  async findMissing({ tenant, id }: Ref): Promise<string | undefined> {
    if (!isId(id)) return id;
    const [missing] = await rowsOf<{ id: string }>(
      this.database.orm,
      sql`with recursive chain(id, depth) as (
        select ${id}::uuid, 0
        union all
        select next.basis_id, depth + 1 from chain, lateral (
          select basis_id from ${executions} where tenant = ${tenant} and id = chain.id limit 1
        ) as next
      )
      select id::text from chain order by depth desc limit 1`,
    );
    // A whole chain ends with the null basis of its oldest execution.
    return missing?.id ?? undefined;
  }
}
