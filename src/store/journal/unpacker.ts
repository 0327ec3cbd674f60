import { LRUCache } from "lru-cache";
import { type JournalRecord, mapValues } from "../../engine/records.js";
import { sizeOf } from "../../values/extent.js";
import { type Json, type JsonObject, setOwn } from "../../values/json.js";
import { batchedTexts, QUERIES } from "../batching.js";
import type { Database } from "../database.js";
import { sql } from "../drizzle.js";
import type { Ref } from "../ids.js";
import { journalValues } from "../tables/journal.js";
import type { Joined, Packed, Shell } from "./packed.js";

interface ValueRef extends Ref {
  digest: string;
}

const SELECT_VALUES = sql`
  select query.i::text, value from ${QUERIES} as query(i int, id uuid, tenant text, digest text),
  lateral (
    select value from ${journalValues}
    where execution_id = query.id and digest = query.digest and tenant = query.tenant
    limit 1
  ) as stored`;

/** In characters of JSON. The cache lets the many records that refer to one value share one copy of it. */
const CACHE_SIZE = 16 * 1024 * 1024;

/** Turns packed values back into JSON. */
export class Unpacker {
  private readonly selectText: (ref: ValueRef) => Promise<string[]>;
  private readonly cache = new LRUCache<string, { value: Json }>({ maxSize: CACHE_SIZE });
  private readonly loading = new Map<string, Promise<Json>>();

  constructor(database: Database) {
    this.selectText = batchedTexts(database, SELECT_VALUES);
  }

  /** A value that is in place costs no promise. */
  unpack(execution: Ref, packed: Packed): Json | Promise<Json> {
    if (Array.isArray(packed)) return packed[0];
    if ("pieces" in packed) return this.join(execution, packed);
    return "digest" in packed ? this.load(execution, packed.digest) : this.fill(execution, packed);
  }

  async unpackRecords(execution: Ref, records: JournalRecord<Packed>[]): Promise<JournalRecord[]> {
    const large = new Set<Packed>();
    const inPlace = records.map((record) =>
      mapValues(record, (packed) => {
        if (Array.isArray(packed)) return packed[0];
        large.add(packed);
        return null;
      }),
    );
    if (large.size === 0) return inPlace;
    const loaded = new Map(
      await Promise.all([...large].map(async (each) => [each, await this.unpack(execution, each)] as const)),
    );
    return records.map((record) =>
      mapValues(record, (packed) => (Array.isArray(packed) ? packed[0] : (loaded.get(packed) as Json))),
    );
  }

  private async fill(execution: Ref, { shell, parts }: Shell): Promise<Json> {
    const values = await Promise.all(parts.map(([, part]) => this.unpack(execution, part)));
    const filled = Array.isArray(shell) ? [...shell] : { ...shell };
    for (const [index, [key]] of parts.entries()) setOwn(filled as JsonObject, String(key), values[index] as Json);
    return filled;
  }

  private async join(execution: Ref, { pieces }: Joined): Promise<Json> {
    const [beginning, rest] = await Promise.all(pieces.map((piece) => this.unpack(execution, piece)));
    return (beginning as Json[]).concat(rest as Json[]);
  }

  private load({ tenant, id }: Ref, digest: string): Json | Promise<Json> {
    const key = id + digest;
    const cached = this.cache.get(key);
    if (cached) return cached.value;
    let loading = this.loading.get(key);
    if (loading === undefined) {
      loading = this.read({ tenant, id, digest }, key).finally(() => this.loading.delete(key));
      this.loading.set(key, loading);
    }
    return loading;
  }

  private async read(ref: ValueRef, key: string): Promise<Json> {
    const [text] = await this.selectText(ref);
    if (text === undefined) throw new Error(`The value ${ref.digest} of execution ${ref.id} is missing.`);
    const value = await this.unpack(ref, JSON.parse(text) as Packed);
    this.cache.set(key, { value }, { size: Math.min(sizeOf(value), CACHE_SIZE) });
    return value;
  }
}
