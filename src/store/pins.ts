import type { SQL } from "drizzle-orm";
import type { Json } from "../values/json.js";
import { batchedTexts, QUERIES } from "./batching.js";
import type { Database } from "./database.js";
import { and, eq, sql } from "./drizzle.js";
import { digestOf, type Ref } from "./ids.js";
import { pins } from "./tables/pins.js";

export interface Pin {
  nodeId: string;
  output: Json;
  /** Undefined for `output` alone. */
  ports?: string[];
  /** In milliseconds since 1970. */
  pinnedAt: number;
}

const SELECT_PINS = sql`
  select query.i::text, pin from ${QUERIES} as query(i int, id uuid, tenant text)
  join ${pins} as pins on pins.workflow_id = query.id and pins.tenant = query.tenant
  order by pinned_at, node`;

function named({ tenant, id }: Ref, nodeId: string): SQL | undefined {
  return and(eq(pins.tenant, tenant), eq(pins.workflowId, id), eq(pins.node, digestOf(nodeId)));
}

export class PinStore {
  private readonly selectTexts: (workflow: Ref) => Promise<string[]>;

  constructor(private readonly database: Database) {
    this.selectTexts = batchedTexts(database, SELECT_PINS);
  }

  /** Oldest first. */
  async list({ tenant, id }: Ref): Promise<Pin[]> {
    return (await this.selectTexts({ tenant, id })).map((text) => JSON.parse(text) as Pin);
  }

  /** The size of a workflow's pins as JSON, but for that of one node. */
  async sizeWithout({ tenant, id }: Ref, nodeId: string): Promise<number> {
    const [row] = await this.database.orm
      .select({ size: sql`coalesce(sum(octet_length(${pins.pin})), 0)`.mapWith(Number) })
      .from(pins)
      .where(and(eq(pins.tenant, tenant), eq(pins.workflowId, id), sql`${pins.node} <> ${digestOf(nodeId)}`));
    return row?.size ?? 0;
  }

  async put({ tenant, id }: Ref, pin: Pin): Promise<void> {
    const values = { pin: JSON.stringify(pin), pinnedAt: new Date(pin.pinnedAt) };
    await this.database.orm
      .insert(pins)
      .values({ tenant, workflowId: id, node: digestOf(pin.nodeId), ...values })
      .onConflictDoUpdate({ target: [pins.workflowId, pins.node], set: values });
  }

  /** Whether there was one. */
  async delete(workflow: Ref, nodeId: string): Promise<boolean> {
    return (
      (await this.database.orm.delete(pins).where(named(workflow, nodeId)).returning({ node: pins.node })).length > 0
    );
  }
}
