import type { Json, JsonObject } from "../../values/json.js";

/** A value as the journal holds it: in place, in `journal_values`, in place but for its large parts, or in two pieces. */
export type Packed = Inline | Stored | Shell | Joined;

export type Inline = [Json];

export interface Stored {
  digest: string;
  /** Its length if it is a list, so that counting items loads nothing. */
  items?: number;
}

/** A list or object with null in the place of each large part. */
export interface Shell {
  shell: Json[] | JsonObject;
  parts: [key: string | number, value: Packed][];
}

/** A list that grew by appending: its beginning, which earlier records share, and the rest. */
export interface Joined {
  pieces: [Packed, Packed];
  items: number;
}

export function inline(value: Json): Inline {
  return [value];
}

/** The length of a list, 0 for null, else 1. */
export function countItems(packed: Packed): number {
  if ("digest" in packed || "pieces" in packed) return packed.items ?? 1;
  const value = Array.isArray(packed) ? packed[0] : packed.shell;
  if (Array.isArray(value)) return value.length;
  return value === null ? 0 : 1;
}
