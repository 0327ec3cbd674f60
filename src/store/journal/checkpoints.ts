import type { Json } from "../../values/json.js";
import { batchedTexts, QUERIES } from "../batching.js";
import type { Database } from "../database.js";
import { and, eq, lt, sql } from "../drizzle.js";
import type { Execution } from "../executions.js";
import type { Ref } from "../ids.js";
import { checkpoints, journalValues } from "../tables/journal.js";
import type { Packed } from "./packed.js";
import { Packer } from "./packer.js";

/** Keeps a statement below the limit on its parameters. */
const VALUES_PER_INSERT = 1000;

const SELECT_SNAPSHOT = sql`
  select query.i::text, snapshot from ${QUERIES} as query(i int, id uuid, tenant text, position int, format int),
  lateral (
    select snapshot from ${checkpoints}
    where execution_id = query.id and tenant = query.tenant and position <= query.position and format = query.format
    limit 1
  ) as saved`;

export class CheckpointStore {
  private readonly selectSnapshot: (query: Ref & { position: number; format: number }) => Promise<string[]>;

  constructor(private readonly database: Database) {
    this.selectSnapshot = batchedTexts(database, SELECT_SNAPSHOT);
  }

  async find({ tenant, id, position }: Execution, format: number): Promise<Packed | undefined> {
    const [text] = await this.selectSnapshot({ tenant, id, position, format });
    return text === undefined ? undefined : (JSON.parse(text) as Packed);
  }

  /** Needs no fence: whoever folds a journal up to a position gets the same state. */
  async save({ tenant, id: executionId, position }: Execution, format: number, state: Json): Promise<void> {
    const { orm } = this.database;
    const packer = new Packer();
    const snapshot = JSON.stringify(packer.pack(state));
    const rows = packer.takeRows().map(({ digest, text }) => ({ executionId, tenant, digest, value: text }));
    for (let first = 0; first < rows.length; first += VALUES_PER_INSERT) {
      await orm
        .insert(journalValues)
        .values(rows.slice(first, first + VALUES_PER_INSERT))
        .onConflictDoNothing();
    }
    await orm
      .insert(checkpoints)
      .values({ executionId, tenant, position, format, snapshot })
      .onConflictDoUpdate({
        target: checkpoints.executionId,
        set: { position, format, snapshot },
        setWhere: lt(checkpoints.position, position),
      });
  }

  async delete({ tenant, id }: Ref): Promise<void> {
    await this.database.orm
      .delete(checkpoints)
      .where(and(eq(checkpoints.executionId, id), eq(checkpoints.tenant, tenant)));
  }
}
