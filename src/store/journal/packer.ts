import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { LARGE_VALUE_SIZE, sizeOf } from "../../values/extent.js";
import { type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Inline, Packed, Shell, Stored } from "./packed.js";

export interface ValueRow {
  digest: string;
  text: string;
}

/** Strings can't be held weakly, so only the last few are remembered. Any other is found again by its digest. */
const REMEMBERED_TEXTS = 16;

/** Packs the values of one execution, so that a large one is serialised and stored once. */
export class Packer {
  private objects: WeakMap<object, Packed> | undefined;
  private texts: LRUCache<string, Packed> | undefined;
  private rows: ValueRow[] = [];

  readonly pack = (value: Json): Packed => (sizeOf(value) < LARGE_VALUE_SIZE ? [value] : this.packLarge(value));

  /** The rows that the values packed since the last call need. */
  takeRows(): ValueRow[] {
    const { rows } = this;
    if (rows.length > 0) this.rows = [];
    return rows;
  }

  private packLarge(value: Json): Packed {
    if (typeof value === "string") {
      this.texts ??= new LRUCache({ max: REMEMBERED_TEXTS });
      const packed = this.texts.get(value) ?? this.store([value]);
      this.texts.set(value, packed);
      return packed;
    }
    const container = value as Json[] | JsonObject;
    this.objects ??= new WeakMap();
    const packed = this.objects.get(container) ?? this.packContainer(container);
    this.objects.set(container, packed);
    return packed;
  }

  private packContainer(value: Json[] | JsonObject): Packed {
    const parts: Shell["parts"] = [];
    let ownSize = sizeOf(value);
    for (const [key, part] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      const size = sizeOf(part);
      if (size < LARGE_VALUE_SIZE) continue;
      const packed = this.packLarge(part);
      parts.push([key, packed]);
      ownSize += JSON.stringify(packed).length - size;
    }
    const items = Array.isArray(value) ? value.length : undefined;
    if (parts.length === 0) return this.store([value], items);

    const shell = Array.isArray(value) ? [...value] : { ...value };
    for (const [key] of parts) setOwn(shell as JsonObject, String(key), null);
    return ownSize < LARGE_VALUE_SIZE ? { shell, parts } : this.store({ shell, parts }, items);
  }

  private store(content: Inline | Shell, items?: number): Stored {
    const text = JSON.stringify(content);
    const digest = createHash("sha256").update(text).digest().toString("base64url", 0, 18);
    this.rows.push({ digest, text });
    return { digest, items };
  }
}
