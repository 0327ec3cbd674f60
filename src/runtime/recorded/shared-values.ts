import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { StepgraphError } from "../../errors/stepgraph-error.js";
import { type FileReference, isFileReference } from "../../graph/files.js";
import { sizeOf } from "../../values/extent.js";
import { isObject, type Json, type JsonObject, setOwn } from "../../values/json.js";
import type { Masker } from "../run/masker.js";
import { MAX_RECORDING_BYTES, SIZE_LIMIT } from "./format.js";

/** A smaller value is easier to read where it stands, however often that is. */
const MIN_SHARED_SIZE = 256;

/** A user's own key of this form gets one more `$` in the file. */
const RESERVED_KEY = /^\$+same$/;

export function tooLarge(): StepgraphError {
  const mend = "Export a run on less data.";
  return new StepgraphError("LIMIT_EXCEEDED", `The execution's values and files are beyond ${SIZE_LIMIT}. ${mend}`);
}

function pointerOf(value: Json): Json | undefined {
  return isObject(value) && Object.hasOwn(value, "$same") ? value.$same : undefined;
}

function mapParts(value: Json, convert: (part: Json) => Json, rename = (key: string): string => key): Json {
  if (Array.isArray(value)) return value.map((item) => convert(item));
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const [key, part] of Object.entries(value)) {
    if (part !== undefined) setOwn(copy, rename(key), convert(part));
  }
  return copy;
}

/** Masks values on their way into a file, and keeps each large one once. */
export class SharedValues {
  /** The file references among the packed values. They are copies, for the exporter to change in place. */
  readonly references: FileReference[] = [];
  private size = 0;
  private readonly values: Json[] = [];
  private readonly byDigest = new Map<string, JsonObject>();
  private readonly byIdentity = new WeakMap<object, Json>();
  private readonly recentTexts = new LRUCache<string, JsonObject>({ max: 64 });

  constructor(private readonly masker: Masker) {}

  /** Refuses as soon as the file is known to get too large. */
  charge(bytes: number): void {
    this.size += bytes;
    if (this.size > MAX_RECORDING_BYTES) throw tooLarge();
  }

  pack(value: Json): Json {
    const packed = this.packPart(value);
    this.charge(sizeOf(packed));
    return packed;
  }

  /** Puts back what occurs only once. Gives the file's content, and the values that it still points to. */
  finish(content: JsonObject): JsonObject {
    const uses = new Uint32Array(this.values.length);
    const count = (value: Json): void => {
      const index = pointerOf(value) as number | undefined;
      if (index !== undefined) {
        uses[index] = (uses[index] as number) + 1;
        if (uses[index] === 1) count(this.values[index] as Json);
      } else if (typeof value === "object" && value !== null) Object.values(value).forEach(count);
    };
    count(content);

    const values: Json[] = [];
    const pointers = new Map<number, Json>();
    const place = (value: Json): Json => {
      const index = pointerOf(value) as number | undefined;
      if (index === undefined) return mapParts(value, place);
      const known = pointers.get(index);
      if (known) return known;
      const placed = place(this.values[index] as Json);
      if (uses[index] === 1) return placed;
      const pointer = { $same: values.push(placed) - 1 };
      pointers.set(index, pointer);
      return pointer;
    };
    return { ...(place(content) as JsonObject), values };
  }

  private packPart(value: Json): Json {
    if (sizeOf(value) < MIN_SHARED_SIZE) return this.copy(value);
    const known = typeof value === "string" ? this.recentTexts.get(value) : this.byIdentity.get(value as object);
    if (known) return known;
    const copy = this.copy(value);
    const text = JSON.stringify(copy);
    const digest = createHash("sha256").update(text).digest("base64");
    let pointer = this.byDigest.get(digest);
    if (pointer === undefined) {
      this.charge(text.length);
      pointer = { $same: this.values.push(copy) - 1 };
      this.byDigest.set(digest, pointer);
    }
    if (typeof value === "string") this.recentTexts.set(value, pointer);
    else this.byIdentity.set(value as object, pointer);
    return pointer;
  }

  private copy(value: Json): Json {
    if (typeof value !== "object" || value === null) return this.masker.value(value);
    const rename = (key: string): string => (RESERVED_KEY.test(key) ? `$${key}` : this.masker.text(key));
    const copy = mapParts(value, (part) => this.packPart(part), rename);
    // A short secret may occur in a digest or a size by chance.
    if (isFileReference(value)) {
      this.references.push(Object.assign(copy as FileReference, { $file: value.$file, size: value.size }));
    }
    return copy;
  }
}

/** Resolves every `{ "$same": n }`. A value is shared, not copied, and can only point to those before it. */
export function resolveShared(content: JsonObject, stored: Json[]): JsonObject {
  const values: Json[] = [];
  const resolve = (value: Json): Json => {
    const index = pointerOf(value);
    if (index === undefined) return mapParts(value, resolve, (key) => (RESERVED_KEY.test(key) ? key.slice(1) : key));
    const shared = typeof index === "number" ? values[index] : undefined;
    if (shared !== undefined) return shared;
    const pointer = `{ "$same": ${typeof index === "number" ? index : "…"} }`;
    throw new StepgraphError("BAD_USER_INPUT", `${pointer} points to no entry of "values", or to a later one.`);
  };
  for (const value of stored) values.push(resolve(value));
  return { ...(resolve({ ...content, values: [] }) as JsonObject), values };
}
