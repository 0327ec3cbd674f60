import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { LARGE_VALUE_SIZE, sizeOf } from "../../values/extent.js";
import { grewFrom, MIN_GROWING_LENGTH } from "../../values/growth.js";
import { type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Inline, Joined, Packed, Shell, Stored } from "./packed.js";

export interface ValueRow {
  digest: string;
  text: string;
}

/** Strings can't be held weakly, so only the last few are remembered. Any other is found again by its digest. */
const REMEMBERED_TEXTS = 16;

/** How many lists of one execution are watched for growth. */
const WATCHED_LISTS = 8;

/** A growing list is stored in blocks of 8, 64, 512… items: each item a few times, and any length in a few pieces. */
const BLOCK = 8;

interface GrowingList {
  latest: Json[];
  /** Its stored beginnings, by their length. */
  prefixes: Map<number, Packed>;
}

/** Packs the values of one execution, so that a large one is serialised and stored once. */
export class Packer {
  private objects: WeakMap<object, Packed> | undefined;
  private texts: LRUCache<string, Packed> | undefined;
  private readonly lists: GrowingList[] = [];
  private rows: ValueRow[] = [];

  readonly pack = (value: Json): Packed => (sizeOf(value) < LARGE_VALUE_SIZE ? [value] : this.packLarge(value));

  /** The rows that the values packed since the last call need. */
  takeRows(): ValueRow[] {
    const { rows } = this;
    if (rows.length > 0) this.rows = [];
    return rows;
  }

  /** For an execution that comes to rest. What is left holds few values that its state doesn't. */
  forgetTexts(): void {
    this.texts = undefined;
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
    const packed = this.objects.get(container) ?? this.packGrown(container) ?? this.packContainer(container);
    this.objects.set(container, packed);
    return packed;
  }

  /** Undefined unless the value is a list that grew from one packed before. */
  private packGrown(list: Json[] | JsonObject): Packed | undefined {
    if (!Array.isArray(list) || list.length < MIN_GROWING_LENGTH) return undefined;
    const index = this.lists.findLastIndex(({ latest }) => grewFrom(list, latest));
    const [grown] = index === -1 ? [] : this.lists.splice(index, 1);
    const growing = { latest: list, prefixes: grown?.prefixes ?? new Map<number, Packed>() };
    if (this.lists.push(growing) > WATCHED_LISTS) this.lists.shift();
    return grown && this.join(growing, list.length - (list.length % BLOCK), list.length);
  }

  private join(list: GrowingList, split: number, length: number): Joined {
    return { pieces: [this.prefix(list, split), this.packPiece(list.latest.slice(split, length))], items: length };
  }

  /** `length` is a multiple of `BLOCK`. */
  private prefix(list: GrowingList, length: number): Packed {
    if (length === 0) return [[]];
    let stored = list.prefixes.get(length);
    if (stored === undefined) {
      let block = BLOCK;
      while (length % (block * BLOCK) === 0) block *= BLOCK;
      stored = this.store(this.join(list, length - block, length), length);
      list.prefixes.set(length, stored);
    }
    return stored;
  }

  private packPiece(items: Json[]): Packed {
    return sizeOf(items) < LARGE_VALUE_SIZE ? [items] : this.packContainer(items);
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

  private store(content: Inline | Shell | Joined, items?: number): Stored {
    const text = JSON.stringify(content);
    const digest = createHash("sha256").update(text).digest().toString("base64url", 0, 18);
    this.rows.push({ digest, text });
    return { digest, items };
  }
}
