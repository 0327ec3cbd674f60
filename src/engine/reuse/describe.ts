import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { LARGE_VALUE_SIZE, sizeOf } from "../../values/extent.js";
import { isAlike } from "../../values/growth.js";
import type { Json, JsonObject } from "../../values/json.js";

/** Texts up to this long are their own digest. */
const SHORT_TEXT = 64;

export function digest(text: string): string {
  return text.length <= SHORT_TEXT ? text : `#${createHash("sha256").update(text).digest("base64url")}`;
}

const largeObjects = new WeakMap<object, string>();
const largeTexts = new LRUCache<string, string>({ max: 16, ttl: 10_000, ttlAutopurge: true });

/** A text that stands for the value. A large one is hashed once, however often it is read or wrapped. */
export function describe(value: Json | undefined): string {
  if (value === undefined) return "?";
  if (sizeOf(value) < LARGE_VALUE_SIZE) return JSON.stringify(value);
  if (typeof value === "string") {
    const known = largeTexts.get(value) ?? digest(JSON.stringify(value));
    largeTexts.set(value, known);
    return known;
  }
  const container = value as Json[] | JsonObject;
  const known = largeObjects.get(container) ?? digest(describeParts(container));
  largeObjects.set(container, known);
  return known;
}

function describeParts(container: Json[] | JsonObject): string {
  if (Array.isArray(container) && container.length > BLOCK) return describeLongList(container);
  if (Object.values(container).every((part) => sizeOf(part) < LARGE_VALUE_SIZE)) return JSON.stringify(container);
  if (Array.isArray(container)) return `[${container.map(describe).join()}]`;
  return `{${Object.entries(container).map(([key, part]) => `${JSON.stringify(key)}:${describe(part)}`)}}`;
}

/** A long list is hashed block by block, so that one which grows in each round is not hashed whole each time. */
const BLOCK = 64;
const RECENT_LISTS = 8;

interface HashedList {
  items: WeakRef<Json[]>;
  /** For each whole block, a digest of the list up to its end. */
  digests: string[];
}

/** Oldest first. */
const recentLists: HashedList[] = [];

/** How many whole blocks at the beginning of the two hold the same items. */
function blocksShared(list: Json[], { items }: HashedList): number {
  const other = items.deref() ?? [];
  const length = Math.min(list.length, other.length);
  let same = 0;
  while (same < length && isAlike(list[same], other[same])) same++;
  return Math.floor(same / BLOCK);
}

function describeLongList(list: Json[]): string {
  const shared = recentLists.map((recent) => blocksShared(list, recent));
  const most = Math.max(0, ...shared);
  const [nearest] = most > 0 ? recentLists.splice(shared.indexOf(most), 1) : [];
  const digests = nearest?.digests.slice(0, most) ?? [];
  const upToEndOf = (block: number): string =>
    `${digests[block - 1] ?? ""}+${describeParts(list.slice(block * BLOCK, (block + 1) * BLOCK))}`;
  while ((digests.length + 1) * BLOCK <= list.length) digests.push(digest(upToEndOf(digests.length)));
  if (recentLists.push({ items: new WeakRef(list), digests }) > RECENT_LISTS) recentLists.shift();
  return upToEndOf(digests.length);
}
